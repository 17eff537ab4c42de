"""Globs on names: which of two is the more specific, and which of many a name matches."""

import re
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from typing import Generic, TypeVar

_WILDCARD = re.compile(r"\[[^\]]*\]|[*?]")
_FIXED_START, _FIXED_END = re.compile(r"[^*?\[]*"), re.compile(r"[^*?\]]*")
_REMEMBERED = 16

T = TypeVar("T")
R = TypeVar("R")


def is_literal(pattern: str) -> bool:
    return not _WILDCARD.search(pattern)


def matches(name: str, pattern: str) -> bool:
    """As `fnmatchcase`, which compiles each pattern. Nearly all are a name, or a star and an ending."""
    ending = pattern.removeprefix("*")
    if not is_literal(ending):
        return fnmatchcase(name, pattern)
    return name == pattern or (ending != pattern and name.endswith(ending))


def specificity(pattern: str) -> tuple[bool, int]:
    """A key to sort patterns by. A full name beats every glob, and a glob that spells out more beats one with less."""
    return is_literal(pattern), len(_WILDCARD.sub("", pattern))


class PatternIndex(Generic[T]):
    """Values by glob. Each is filed under the fixed text at one end of its glob, so a name tries only those near it.

    >>> PatternIndex([("*.a.io", 1), ("x.*", 2), ("x.a.io", 3), ("*.b.io", 4)]).matching("x.a.io")
    [('*.a.io', 1), ('x.*', 2), ('x.a.io', 3)]
    """

    def __init__(self, entries: Iterable[tuple[str, T]]) -> None:
        self._entries = list(entries)
        self._whole: dict[str, list[int]] = {}
        # By length, then by text. Ends are spelled backwards.
        self._starts: dict[int, dict[str, list[int]]] = {}
        self._ends: dict[int, dict[str, list[int]]] = {}
        for position, (pattern, _) in enumerate(self._entries):
            start, end = _FIXED_START.findall(pattern)[0], _FIXED_END.findall(pattern[::-1])[0]
            if start == pattern:
                self._whole.setdefault(pattern, []).append(position)
            else:
                side, text = (self._starts, start) if len(start) > len(end) else (self._ends, end)
                side.setdefault(len(text), {}).setdefault(text, []).append(position)

    def matching(self, *names: str) -> list[tuple[str, T]]:
        """The entries whose glob matches any of the names, in the order in which they were given."""
        found: set[int] = set()
        for name in names:
            found.update(self._whole.get(name, ()))
            for side, text in ((self._starts, name), (self._ends, name[::-1])):
                near = (position for length, filed in side.items() for position in filed.get(text[:length], ()))
                found.update(position for position in near if matches(name, self._entries[position][0]))
        return [self._entries[position] for position in sorted(found)]


def once_for_each(build: Callable[[T], R]) -> Callable[[T], R]:
    """Remember what `build` gives for an object, by its identity. `functools.cache` would hash every rule each time."""
    built: dict[int, tuple[T, R]] = {}

    def remembered(value: T) -> R:
        if (known := built.get(id(value))) is None:
            if len(built) >= _REMEMBERED:
                built.clear()
            known = built[id(value)] = (value, build(value))
        return known[1]

    return remembered
