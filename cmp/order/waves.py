"""Numbers the levels. Each of the author's waves keeps its number unless the levels ahead of it need the room."""

from collections.abc import Collection
from typing import NamedTuple

# One number for every app, so that two apps that ship a CRD write the same annotation.
CRD_WAVE = -1000


class Level(NamedTuple):
    written: int
    depth: int


def number_levels(levels: Collection[Level], fixed: Collection[Level] = ()) -> dict[Level, int]:
    """Wave 0 stays put, so that most objects need no edit. `fixed` levels keep their written wave in its place."""
    numbers = _around(levels, Level(0, 0))
    if any(numbers[level] != level.written for level in fixed):
        numbers = _around(levels, max(fixed, key=_position))
    return numbers


def _around(levels: Collection[Level], anchor: Level) -> dict[Level, int]:
    ordered = sorted({*levels, anchor}, key=_position)
    at = ordered.index(anchor)
    numbers = {anchor: anchor.written}
    previous = anchor.written
    for level in ordered[at + 1 :]:
        numbers[level] = previous = max(level.written - level.depth, previous + 1)
    previous = anchor.written
    for level in reversed(ordered[:at]):
        numbers[level] = previous = min(level.written - level.depth, previous - 1)
    return numbers


def _position(level: Level) -> tuple[int, int]:
    return level.written, -level.depth
