"""Globs on names, and which of two is the more specific."""

import re

_WILDCARD = re.compile(r"\[[^\]]*\]|[*?]")


def is_literal(pattern: str) -> bool:
    return not _WILDCARD.search(pattern)


def specificity(pattern: str) -> tuple[bool, int]:
    """A key to sort patterns by. A full name beats every glob, and a glob that spells out more beats one with less."""
    return is_literal(pattern), len(_WILDCARD.sub("", pattern))
