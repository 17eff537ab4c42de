"""Applies a patch to a document's text, changing only the lines that it points at.

The fast path works on one entry of the outline, such as `metadata`; the slow path on the whole text. Either way the
result is parsed and compared with the patched data. Where they differ, as when an alias shares the edited value, the
document is written out afresh from its data.
"""

import functools
import re
from collections.abc import Callable, Sequence
from typing import Any

from cmp.yamltext import emitter, loader, patches
from cmp.yamltext.outline import Outline, Unclear
from cmp.yamltext.patches import Operation
from cmp.yamltext.spans import Span, locate

_SIMPLE = ("add", "replace", "remove")
_METADATA_MAPS = ("/metadata/annotations", "/metadata/labels")
_ANCHOR = re.compile(rb"(?:^|[\s\[{,])&\S")
_KEEPS_BLANK_LINES = re.compile(rb"[|>][1-9]?\+")
_TRAILING_COMMENTS = re.compile(rb"(?:^[ \t]*(?:#[^\n]*)?\r?\n)*\Z", re.MULTILINE)


def patch_text(text: bytes, patch: Sequence[Operation], origin: str = "", line: int = 1, *, fast: bool = True) -> bytes:
    """The text of one document after a patch. Without `fast`, every operation takes the slow path."""
    for operation in patch:
        text = (fast and _edit_entry(text, operation)) or _edit_whole(text, operation, origin, line)
    return text


def patch_metadata(
    get_outline: Callable[[], Outline], metadata: dict[str, Any], patch: Sequence[Operation]
) -> tuple[Outline, dict[str, Any]] | None:
    """The new outline and metadata after a patch of labels and annotations, or None if it needs `patch_text`.

    Nearly every patch is of this kind, and then the rest of the text is not even scanned.
    """
    if not all(each["op"] in _SIMPLE and each["path"].startswith(_METADATA_MAPS) for each in patch):
        return None
    try:
        outline = get_outline()
        entry = outline.entry(("metadata",))
        if entry is None or _ANCHOR.search(window := outline.text[entry.start : entry.end]):
            return None
        data = functools.reduce(patches.patched, patch, {"metadata": metadata})
        edited = _edit_at_once(window, {each["path"]: each["op"] for each in patch}, data)
    except (Unclear, loader.Malformed, patches.PatchFailed):
        return None
    return (outline.replaced(entry, edited), data["metadata"]) if edited else None


def _edit_at_once(text: bytes, last_ops: dict[str, str], expected: Any) -> bytes | None:
    """As `_edit`, given the last operation at each path, with one reading of the text before and one after."""
    source = text.decode()
    root, changes = locate(source), []
    for pointer, op in last_ops.items():
        if pointer.rpartition("/")[0] not in last_ops:  # or else the parent is written whole
            path = patches.steps(pointer)
            changes.append(change_for(source, root, path, op, patches.value_at(expected, path)))
    if None in changes or not source.endswith("\n"):
        return None
    return _spliced(source, sorted(filter(None, changes), key=lambda change: change[:2]), expected)


def _edit_entry(text: bytes, operation: Operation) -> bytes | None:
    path = patches.steps(operation["path"])
    if operation["op"] not in _SIMPLE or len(path) < 2:
        return None
    try:
        outline = Outline(text)
        # Going below `spec` spares parsing a CRD's schema.
        depth = 2 if path[0] == "spec" and (len(path) > 2 or operation["op"] == "remove") else 1
        entry = outline.entry(path[:depth])
        if entry is None or _ANCHOR.search(window := text[entry.start : entry.end]):
            return None
        data = loader.parse(window, "")[0]
        if depth == len(path):
            edited = _left_after_removal(window, text) if len(outline.entries(("spec",))) > 1 else None
        else:
            relative = {**operation, "path": patches.pointer(*path[depth - 1 :])}
            edited = _edit(window, relative, patches.patched(data, relative))
    except (Unclear, loader.Malformed, patches.PatchFailed):
        return None
    return None if edited is None else text[: entry.start] + edited + text[entry.end :]


def _left_after_removal(window: bytes, text: bytes) -> bytes | None:
    """The comments and blank lines that end an entry, or None if a block scalar above could take them in."""
    left = found[0] if (found := _TRAILING_COMMENTS.search(window)) else b""
    deeper = b" " * (len(window) - len(window.lstrip(b" ")) + 1)
    return None if left and (b"\n" + deeper in b"\n" + left or _KEEPS_BLANK_LINES.search(text)) else left


def _edit_whole(text: bytes, operation: Operation, origin: str, line: int) -> bytes:
    data = loader.parse(text, origin, line)[0]
    expected = patches.patched(data, operation)
    if operation["op"] == "test":
        return text
    return _edit(text, operation, expected) or emitter.dump(expected)


def _edit(text: bytes, operation: Operation, expected: Any) -> bytes | None:
    """The edited text, if there is one that means `expected`."""
    source = text.decode()
    path = patches.steps(operation["path"])
    root = locate(source)
    # A failed attempt is repeated one level up, by writing the parent again.
    attempts = [(path, operation["op"])] if operation["op"] in _SIMPLE and path else []
    attempts += [(path[:depth], "replace") for depth in range(len(path) - 1, 0, -1)]
    for steps, op in attempts:
        value = operation.get("value") if steps is path else patches.value_at(expected, steps)
        change = change_for(source, root, steps, op, value)
        if change and (edited := _spliced(source, [change], expected)):
            return edited
    return None


def _spliced(source: str, changes: Sequence[tuple[int, int, str]], expected: Any) -> bytes | None:
    """The text with spans replaced, if it means `expected`. They come in the order of the text."""
    line_end = "\r\n" if "\r\n" in source else "\n"
    for start, end, new in reversed(changes):
        source = source[:start] + new.replace("\n", line_end) + source[end:]
    edited = source.encode()
    try:
        return edited if _same(loader.parse(edited, ""), [expected]) else None
    except loader.Malformed:
        return None


def change_for(source: str, parent: Span, path: Sequence[str], op: str, value: Any) -> tuple[int, int, str] | None:
    """The span to replace, and its new text."""
    for step in path[:-1]:
        if (position := parent.position(step)) is None:
            return None
        parent = parent.children[position][1]
    position = parent.position(path[-1])
    if op == "add" and (position is None or not parent.is_mapping):
        return _insert(source, parent, position, path[-1], value)
    if position is None:
        return None
    key, old = parent.children[position]
    if op == "remove":
        return _remove(source, parent, position)
    end = old.start + len(source[old.start : old.end].rstrip())
    if parent.flow or key is None:
        return old.start, end, emitter.inline(value)
    return key.end, max(end, source.find(":", key.end) + 1), ":" + _block_value(value, key.column)


def _insert(source: str, parent: Span, before: int | None, name: str, value: Any) -> tuple[int, int, str] | None:
    if parent.flow:
        member = (f"{emitter.inline(name)}: " if parent.is_mapping else "") + emitter.inline(value)
        if before is not None:
            at, member = parent.children[before][1].start, member + ", "
        elif parent.children:
            at, member = parent.children[-1][1].end, ", " + member
        else:
            at = parent.end - 1
        return at, at, member
    if not parent.children:
        return None
    key, first = parent.children[0]
    if key:
        line = " " * key.column + emitter.block_scalar(name) + ":" + _block_value(value, key.column)
    else:
        line = source[line_start(source, first.start) : first.start] + emitter.inline(value)
    at = _line_end(source, parent.end) if before is None else line_start(source, parent.children[before][1].start)
    return at, at, ("" if source[at - 1] == "\n" else "\n") + line + "\n"


def _remove(source: str, parent: Span, position: int) -> tuple[int, int, str]:
    starts = [(key or value).start for key, value in parent.children]
    end = parent.children[position][1].end
    if not parent.flow:
        return line_start(source, starts[position]), _line_end(source, end), ""
    if position:
        return parent.children[position - 1][1].end, end, ""
    return starts[0], starts[1] if starts[1:] else parent.end - 1, ""


def _block_value(value: Any, column: int) -> str:
    if isinstance(value, dict) and value:
        indent = "\n" + " " * (column + 2)
        return "".join(f"{indent}{emitter.block_scalar(key)}:{_block_value(value[key], column + 2)}" for key in value)
    return " " + emitter.block_scalar(value)


def line_start(source: str, at: int) -> int:
    return source.rfind("\n", 0, at) + 1


def _line_end(source: str, at: int) -> int:
    """Just past the line on which a value ends. A block scalar's span holds its last line break already."""
    return source.find("\n", max(at - 1, 0)) + 1 or len(source)


def _same(left: Any, right: Any) -> bool:
    """Equality that tells 1 from true."""
    if isinstance(left, dict):
        return isinstance(right, dict) and left.keys() == right.keys() and all(_same(left[k], right[k]) for k in left)
    if isinstance(left, list):
        return isinstance(right, list) and len(left) == len(right) and all(map(_same, left, right))
    return type(left) is type(right) and (left == right or left != left)
