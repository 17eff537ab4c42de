"""A rewritten render as its differences from the repo server's.

Nearly all edits are to metadata, so this is small however large the render is, and a Secret's data is no part of it.
"""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import msgspec


class Splice(NamedTuple):
    """One manifest of the output: that at `position` in the input, with `text` in place of all but its two ends."""

    position: int | None
    head: int
    text: bytes
    tail: int


def added(data: dict[str, Any]) -> Splice:
    return Splice(None, 0, msgspec.json.encode(data), 0)


def edited(position: int, manifest: bytes, old: dict[str, Any], new: dict[str, Any]) -> Splice:
    """The splice that turns `manifest`, whose value is `old`, into one whose value is `new`."""
    text = manifest if new is old else msgspec.json.encode(_keeping_text(msgspec.Raw(manifest), old, new))
    if text == manifest:
        return Splice(position, len(manifest), b"", 0)
    shortest = min(len(manifest), len(text))
    head = bisect_left(range(shortest), True, key=lambda size: manifest[: size + 1] != text[: size + 1])
    tail = bisect_left(range(shortest - head), True, key=lambda size: manifest[-size - 1 :] != text[-size - 1 :])
    return Splice(position, head, text[head : len(text) - tail], tail)


def applied(splices: Iterable[Splice], manifests: Sequence[bytes]) -> list[bytes]:
    output = []
    for position, head, text, tail in splices:
        manifest = b"" if position is None else manifests[position]
        output.append(manifest[:head] + text + manifest[len(manifest) - tail :])
    return output


def _keeping_text(text: msgspec.Raw, old: Any, new: Any) -> Any:
    """`new`, with the repo server's own text for each value that is still the same."""
    if new is old or (isinstance(new, str) and new == old):
        return text
    if not isinstance(old, dict) or not isinstance(new, dict):
        return new
    fields = msgspec.json.decode(text, type=dict[str, msgspec.Raw])
    return {key: _keeping_text(fields[key], old[key], value) if key in old else value for key, value in new.items()}
