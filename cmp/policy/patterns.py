"""Globs on names, and which of two is the more specific."""

import re
from fnmatch import fnmatchcase

_WILDCARD = re.compile(r"\[[^\]]*\]|[*?]")


def is_literal(pattern: str) -> bool:
    return not _WILDCARD.search(pattern)


def specificity(pattern: str) -> tuple[bool, int]:
    """A full name beats every glob. Among globs, the one that spells out more characters wins."""
    return is_literal(pattern), len(_WILDCARD.sub("", pattern))


def names_app(pattern: str, app: str) -> bool:
    """`app` is `name`, or `namespace_name` outside Argo CD's namespace. A pattern may give the namespace or not."""
    return fnmatchcase(app, pattern.replace("/", "_")) or fnmatchcase(app.rpartition("_")[2], pattern)


def plurals(kind: str) -> tuple[str, ...]:
    """The usual spellings, for matching names that are written down. None of them may be taken for a CRD's name."""
    name = kind.lower()
    return name + "s", name + "es", name[:-1] + "ies", name[:-2] + "es", name[:-2] + "ices", name[:-1] + "ves", name


def covers_kind(pattern: str, group: str, kind: str) -> bool:
    return any(fnmatchcase(f"{plural}.{group}", pattern) for plural in plurals(kind))
