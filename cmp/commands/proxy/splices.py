"""A rewritten reply as stretches of the repo server's own, with a few new bytes between them.

Nearly all edits are to metadata, so this is small however large the render is, and a Secret's data is no part of it.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec

from cmp.commands.proxy.messages import ManifestResponse

# New bytes, or a stretch of the repo server's reply.
Splice = bytes | slice


def splices(data: bytes, old: Sequence[bytes], new: Iterable[tuple[int | None, bytes]]) -> Iterator[Splice]:
    """From the reply `data`, whose manifests are `old`, to the manifests `new`, each with its position in `old`."""
    starts, end = [], 0
    for manifest in old:
        starts.append(data.index(manifest, end))
        end = starts[-1] + len(manifest)
    for position, text in new:
        field = ManifestResponse(manifests=[text]).SerializeToString()
        if position is None:
            yield field
            continue
        start, before = starts[position], old[position]
        head, tail = _same_ends(before, text)
        yield field[: len(field) - len(text)]
        yield slice(start, start + head)
        yield text[head : len(text) - tail]
        yield slice(start + len(before) - tail, start + len(before))


def edited(manifest: bytes, old: dict[str, Any], new: dict[str, Any]) -> bytes:
    """The JSON of `new`, with the repo server's own text for each value that is as it was in `old`."""
    return msgspec.json.encode(_keeping_text(msgspec.Raw(manifest), old, new))


def _keeping_text(text: msgspec.Raw, old: Any, new: Any) -> Any:
    if new is old or (isinstance(new, str) and new == old):
        return text
    if not isinstance(old, dict) or not isinstance(new, dict):
        return new
    fields = msgspec.json.decode(text, type=dict[str, msgspec.Raw])
    return {key: _keeping_text(fields[key], old[key], value) if key in old else value for key, value in new.items()}


def _same_ends(one: bytes, other: bytes) -> tuple[int, int]:
    """How many bytes the two share at their start, and how many more at their end."""
    if one == other:
        return len(one), 0
    shortest = min(len(one), len(other))
    head = bisect_left(range(shortest), True, key=lambda size: one[: size + 1] != other[: size + 1])
    return head, bisect_left(range(shortest - head), True, key=lambda size: one[-size - 1 :] != other[-size - 1 :])
