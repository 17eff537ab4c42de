"""Cuts a stream into documents as Kubernetes does: at each line that starts with `---`, whatever stands around it."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from cmp.limits import MAX_DEPTH
from cmp.yamltext import emitter, loader

_SEPARATOR = re.compile(rb"\n(?:\xef\xbb\xbf)?---(?=\s|#|\Z)")
_REST_OF_SEPARATOR = re.compile(rb"[ \t]*(?:#[^\n]*)?\r?(?:\n|\Z)")
_CONTENT = re.compile(rb"^(?!%(?:YAML|TAG) |\.\.\.\s*$|(?:null|~)\s*$)[ \t]*[^\s#]", re.MULTILINE)
_DIRECTIVE = re.compile(rb"^%[^\n]*\n", re.MULTILINE)
_MARK = b"\xef\xbb\xbf"


class Piece(NamedTuple):
    """The text of a document, or none at the end of the stream, with all that stands before it."""

    before: bytes
    text: bytes
    line: int


def split(data: bytes, origin: str) -> Iterator[Piece]:
    if data[:4096].lstrip().startswith((b"{", b"[")) and (pieces := _split_json(data, origin)):
        yield from pieces
        return
    before: list[bytes] = []
    line = 1
    for separator, text in _sections(data):
        line += separator.count(b"\n")
        if separator.endswith(b"---"):
            separator += b"\n"  # Kubernetes refuses content on the separator's line, so it moves to the next
        before.append(separator)
        if _CONTENT.search(text):
            yield Piece(b"".join(before), text, line)
            before = []
        else:
            before.append(_DIRECTIVE.sub(b"", text))
        line += text.count(b"\n")
    yield Piece(b"".join(before), b"", line)


def _sections(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Each separator line with the text below it. Joining files can leave a byte order mark on either."""
    starts = [0] if _SEPARATOR.match(b"\n" + data[:8]) else []
    starts += [found.start() + 1 for found in _SEPARATOR.finditer(data)]
    bounds = [*starts, len(data)]
    yield b"", data[: bounds[0]]
    for start, end in zip(starts, bounds[1:], strict=True):
        dashes = data.index(b"---", start)
        rest = _REST_OF_SEPARATOR.match(data, dashes + 3, end)
        body = rest.end() if rest else dashes + 3
        yield data[dashes:body], data[body if rest else body + 1 : end].removeprefix(_MARK)


def _split_json(data: bytes, origin: str) -> list[Piece]:
    """JSON values that follow each other with no separator. Nothing, if the stream is not that."""
    import json

    pieces: list[Piece] = []
    decoder, space = json.JSONDecoder(), re.compile(r"\s*")
    try:
        source, start, line = data.decode(), 0, 1
        while start < len(source):
            value, end = decoder.raw_decode(source, _end(space.match(source, start)))
            end = _end(space.match(source, end))
            pieces.append(Piece(b"", _as_yaml(source[start:end].encode(), value), line))
            line += source.count("\n", start, end)
            start = end
    except ValueError:
        return []
    except RecursionError:
        raise loader.Malformed(f"{origin}: nested deeper than the limit of {MAX_DEPTH} levels; flatten it") from None
    return pieces


def _end(found: re.Match[str] | None) -> int:
    assert found, "the pattern matches the empty string"
    return found.end()


def _as_yaml(text: bytes, value: Any) -> bytes:
    """JSON is YAML, apart from a few spellings, such as a surrogate pair or a tab at the start."""
    if text.isascii() and b"\\u" not in text and b"\t" not in text and b"\x7f" not in text:
        return text
    try:
        if loader.parse(text, "") == [value]:
            return text
    except loader.Malformed:
        pass
    return emitter.dump(value)
