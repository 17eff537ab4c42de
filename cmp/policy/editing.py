"""Edits a policy's text, keeping its comments, its layout and its line ends."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from cmp.policy.reader import read_policy
from cmp.yamltext.comments import patch_keeping_comments
from cmp.yamltext.encoding import to_utf8
from cmp.yamltext.loader import load_one
from cmp.yamltext.patches import pointer
from cmp.yamltext.spans import locate


class PolicyText:
    def __init__(self, data: bytes, origin: str) -> None:
        original = to_utf8(data, origin).decode()
        self.origin, self._line_end = origin, "\r\n" if "\r\n" in original else "\n"
        self.text = original.replace("\r\n", "\n").rstrip("\n") + "\n"
        if not self.values:
            self.text = self.text.lstrip("\n") + "version: 1\n"

    @property
    def values(self) -> Any:
        return load_one(self.text.encode(), self.origin)

    def patch(self, *operations: dict[str, Any]) -> None:
        self.text = patch_keeping_comments(self.text, operations, self.origin)

    def merge(self, values: dict[str, Any]) -> None:
        """Add each of these keys, at any depth, that the policy lacks."""
        self.patch(*_additions(self.values, values, ()))

    def append(self, key: str, items: Sequence[str]) -> None:
        """Add items to a top-level list. They are given as lines of block style, with no indentation."""

        def lines(indent: str) -> str:
            return "\n".join(line and indent + line for line in items)

        text, root = self.text, locate(self.text)
        position = root.position(key)
        found = None if position is None else root.children[position][1]
        empty = re.search(rf"^({key}:)[ \t]*(?:\[[ \t]*\]|null|~)?([ \t]+#.*)?$", text, re.MULTILINE)
        if found and found.children and not found.flow:
            end, dash = text.find("\n", found.end - 1), text.rfind("-", 0, found.children[0][1].start)
            indent = " " * (dash - text.rfind("\n", 0, dash) - 1)
            self.text = f"{text[:end]}\n{lines(indent)}{text[end:]}"
        elif found is None and not root.flow and root.column == 0:
            end = text.find("\n", root.end - 1)
            self.text = f"{text[:end]}\n{key}:\n{lines('  ')}{text[end:]}"
        elif found and not found.children and empty:
            self.text = f"{text[: empty.start()]}{empty[1]}{empty[2] or ''}\n{lines('  ')}{text[empty.end() :]}"
        elif found and found.children:
            values = load_one(lines("").encode(), self.origin)
            self.patch(*({"op": "add", "path": f"/{key}/-", "value": value} for value in values))
        else:
            self.patch({"op": "add", "path": f"/{key}", "value": load_one(lines("").encode(), self.origin)})

    def checked(self) -> bytes:
        """The text to write. Raises if it is no valid policy."""
        result = self.text.replace("\n", self._line_end).encode()
        read_policy(result, self.origin)
        return result


def _additions(old: dict[str, Any], new: dict[str, Any], path: tuple[str, ...]) -> Iterator[dict[str, Any]]:
    for key, value in new.items():
        if not old.get(key):
            yield {"op": "add", "path": pointer(*path, key), "value": value}
        elif isinstance(value, dict):
            yield from _additions(old[key], value, (*path, key))
