"""Picks the Git tag that a `targetRevision` such as `v1.*` or `>=1.2.0-rc.1 <2` stands for.

The `semver` library orders the versions. It knows no ranges, so those are read here as Masterminds/semver reads them
for Argo CD. A chart's range never comes here: helm resolves it.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from semver import Version

_LABELS = r"[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*"
_SUFFIXES = rf"(?:-({_LABELS}))?(?:\+{_LABELS})?"
_VERSION = re.compile(rf"v?([0-9]+(?:\.[0-9]+){{0,2}}){_SUFFIXES}")
_NUMBER = r"(?:[0-9]+|[xX*])"
_TERM = re.compile(
    rf"(!=|>=|<=|=>|=<|~>|[=<>~^]|)\s*v?({_NUMBER}(?:\.{_NUMBER}){{0,2}}){_SUFFIXES}(?:\s*,\s*(?=\S)|\s+|$)"
)
_SYNONYMS = {"": "=", "=>": ">=", "=<": "<=", "~>": "~"}


class _Term(NamedTuple):
    """One comparison of a range. `given` counts the numbers before the first wildcard: 2 for `1.2` and for `1.2.x`."""

    operator: str
    bound: Version
    given: int


def parse_version(text: str) -> Version | None:
    """The version that a tag spells, or None. As in Argo CD, it may start with `v` and leave out the minor or patch."""
    match = _VERSION.fullmatch(text)
    return _version(match[1].split("."), match[2]) if match else None


def newest(tags: Iterable[str], revision: str) -> str | None:
    """The highest tag in the range `revision`. None if there is none, or if `revision` is no range.

    A pre-release counts only where the range names one.

    >>> newest(["v1.0.0", "v1.1.0", "v1.2.0-rc.1", "v2.0.0"], "v1.*")
    'v1.1.0'
    """
    alternatives = [] if _VERSION.fullmatch(revision) else _parse_range(revision)
    if not alternatives:
        return None
    versions = {tag: version for tag in tags if (version := parse_version(tag)) is not None}
    fitting = (tag for tag, version in versions.items() if any(_fits(version, terms) for terms in alternatives))
    return max(fitting, key=versions.__getitem__, default=None)


def prefixed_tag(tags: Iterable[str], revision: str, prefix: str) -> str | None:
    """The tag that a version or a range stands for among those that start with a source's `tagPrefix`.

    >>> prefixed_tag(["shop/1.1.0", "1.9.0"], "1.*", "shop/")
    'shop/1.1.0'
    """
    if prefix and parse_version(revision) is not None:
        return prefix + revision
    tag = newest((tag.removeprefix(prefix) for tag in tags if tag.startswith(prefix)), revision)
    return tag and prefix + tag


def _version(numbers: list[str], pre_release: str | None) -> Version | None:
    if pre_release and re.search(r"(^|\.)0[0-9]+($|\.)", pre_release):
        return None  # A number in a pre-release must not start with 0.
    major, minor, patch = map(int, [*numbers, "0", "0", "0"][:3])
    return Version(major, minor, patch, pre_release or None)


def _parse_range(text: str) -> list[list[_Term]]:
    """The alternatives between `||`, each with the terms that must all hold. Empty if the text is no range."""
    alternatives = []
    for part in text.split("||"):
        rest, terms = re.sub(r"([^\s,]+)\s+-\s+([^\s,]+)", r">=\1 <=\2", part.strip()), []
        while match := _TERM.match(rest):
            numbers = re.findall(r"[0-9]+", re.split(r"[xX*]", match[2])[0])
            if (bound := _version(numbers, match[3])) is None:
                return []
            terms.append(_Term(_SYNONYMS.get(match[1], match[1]), bound, len(numbers)))
            rest = rest[match.end() :]
        if rest or not terms:
            return []
        alternatives.append(terms)
    return alternatives


def _fits(version: Version, terms: list[_Term]) -> bool:
    if version.prerelease and not any(term.bound.prerelease for term in terms):
        return False
    return all(_holds(version, *term) for term in terms)


def _holds(version: Version, operator: str, bound: Version, given: int) -> bool:
    numbers, wanted = version.to_tuple()[:3], bound.to_tuple()[:3]

    def agree(count: int) -> bool:
        return numbers[:count] == wanted[:count]

    if operator == "^":  # Fixes the numbers up to the first that is not 0.
        return version >= bound and agree(next((place + 1 for place in range(given) if wanted[place]), given or 3))
    if operator == "~" or (operator == "=" and given < 3):  # Fixes the major and minor. `~0.0.0` fixes nothing.
        return version >= bound and agree(0 if given == 3 and not any(wanted) else min(given, 2))
    if operator in ("<", ">="):
        return (version < bound) == (operator == "<")
    if operator in ("=", "!="):
        is_equal = agree(given) and (given == 1 or version.prerelease == bound.prerelease)
        return (is_equal if given else version == bound) == (operator == "=")
    # With a wildcard only the given numbers count: 1.2.9 is not above 1.2.
    if given in (1, 2):
        is_above = numbers[:given] > wanted[:given]
    else:
        is_above = numbers[:2] > wanted[:2] if operator == "<=" and not given else version > bound
    return is_above == (operator == ">")
