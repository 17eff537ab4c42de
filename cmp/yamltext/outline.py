"""Finds the entries of a block mapping by indentation alone, so that one can be parsed without the others.

Indentation can lie: a quoted or flow value may continue at any column, on a line that looks like a key. So a key line
is believed only once the text above it is known to be complete. Whatever is not plainly block style raises `Unclear`,
and the caller parses the whole document.
"""

import functools
import re
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from cmp.yamltext import loader, scalars

_KEY = re.compile(rb"""([A-Za-z_][\w./-]*|"[\w./-]*"|'[\w./-]*'):(?=\s|\Z)""")
_NOTHING_MORE = re.compile(rb"[ \t]*(?:#[^\n]*)?\r?(?=\n)")
_OPENER = re.compile(rb"""["'\[{]""")
_CONTENT = re.compile(rb"^( *)[^ \r\n#]", re.MULTILINE)
_OTHER_BREAKS = ("\x85".encode(), "\u2028".encode(), "\u2029".encode(), "\ufeff".encode())


class Unclear(Exception):
    """The outline cannot be trusted here."""


class Entry(NamedTuple):
    """A key with its value: whole lines, up to the next key."""

    start: int
    after_colon: int
    end: int


class Outline:
    __slots__ = ("_mappings", "text")

    def __init__(self, text: bytes) -> None:
        self.text = text
        self._mappings: dict[tuple[str, ...], dict[str, Entry]] = {}
        require_plain_breaks(text)

    def entry(self, path: Sequence[str]) -> Entry | None:
        """Where the value at `path` is written, or None when it is certainly absent."""
        found = None
        for depth, key in enumerate(path):
            found = self.entries(tuple(path[:depth])).get(key)
            if found is None:
                return None
        return found

    def parse_entry(self, path: Sequence[str]) -> Any:
        """The entry at `path`, as a mapping of its one key, or None when it is absent."""
        entry = self.entry(path)
        return entry and loader.parse(self.text[entry.start : entry.end], "")[0]

    def parse_entries(self, names: Collection[str]) -> dict[str, Any]:
        """The top-level entries that have these names."""
        text = b"".join(self.text[at.start : at.end] for name, at in self.entries(()).items() if name in names)
        values = loader.parse(text, "")
        return values[0] if values else {}

    def replaced(self, entry: Entry, window: bytes) -> "Outline":
        """The outline after a top-level entry is written anew. The others only move, and are not scanned again."""
        edited = object.__new__(Outline)
        edited.text = b"".join((self.text[: entry.start], window, memoryview(self.text)[entry.end :]))
        growth = len(edited.text) - len(self.text)

        def moved(at: Entry) -> Entry:
            if at.start >= entry.end:
                return Entry(at.start + growth, at.after_colon + growth, at.end + growth)
            return at._replace(end=at.end + growth) if at is entry else at

        edited._mappings = {
            path: {name: moved(at) for name, at in entries.items()}
            for path, entries in self._mappings.items()
            if not path or self._mappings[()][path[0]] is not entry
        }
        return edited

    def entries(self, path: tuple[str, ...]) -> dict[str, Entry]:
        if path not in self._mappings:
            start, end = 0, len(self.text)
            if path:
                parent = self.entries(path[:-1])[path[-1]]
                rest = _NOTHING_MORE.match(self.text, parent.after_colon, parent.end)
                if rest is None:
                    raise Unclear
                start, end = rest.end() + 1, parent.end
            self._mappings[path] = self._scan(start, end)
        return self._mappings[path]

    def _scan(self, start: int, end: int) -> dict[str, Entry]:
        text = self.text
        first = _CONTENT.search(text, start, end)
        if first is None:
            raise Unclear
        indent = len(first[1])
        keys: list[tuple[str, int, int]] = []
        for line in [
            first.start(),
            *(found.start() + 1 for found in _shallow(indent).finditer(text, first.end(), end)),
        ]:
            if keys and text[line : line + indent + 2] in _item_starts(indent):
                continue  # a list may sit at its key's own indentation
            key = _KEY.match(text, line + indent)
            if key is None or text[line : line + indent].strip(b" "):
                raise Unclear
            keys.append((key_name(key[1].decode()), line, key.end()))
        ends = [line for _, line, _ in keys[1:]] + [end]
        entries = {name: Entry(line, colon, stop) for (name, line, colon), stop in zip(keys, ends, strict=True)}
        if len(entries) < len(keys):
            raise Unclear
        for entry in list(entries.values())[:-1]:
            self._require_closed(entry)
        return entries

    def _require_closed(self, entry: Entry) -> None:
        """An entry that leaves no quote or bracket open is followed by a real key."""
        text = self.text[entry.start : entry.end]
        if _OPENER.search(text):
            try:
                loader.check_syntax(text, "")
            except loader.Malformed:
                raise Unclear from None


def require_plain_breaks(text: bytes) -> None:
    """Raise unless each line ends with a line feed. YAML also ends one at a few other characters."""
    if b"\r" in text and text.count(b"\r") != text.count(b"\r\n"):
        raise Unclear
    # A search for one byte is fifty times as fast as one for several.
    if not text.isascii() and any(mark[-1] in text and mark in text for mark in _OTHER_BREAKS):
        raise Unclear


@functools.cache
def _shallow(indent: int) -> re.Pattern[bytes]:
    """Matches before each line with content at `indent` or less."""
    return re.compile(rb"\n(?! {%d}) *+[^\r\n#]" % (indent + 1))


@functools.cache
def _item_starts(indent: int) -> tuple[bytes, ...]:
    return tuple(b" " * indent + b"-" + after for after in (b" ", b"\n", b"\r"))


@functools.lru_cache(maxsize=4096)
def key_name(written: str) -> str:
    """What a key that needs no escapes is called, so that `on` is "true"."""
    return written[1:-1] if written[0] in "\"'" else scalars.as_key(scalars.resolve(written))
