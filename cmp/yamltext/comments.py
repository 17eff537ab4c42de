"""Applies a long patch to a file that people maintain: in one pass, and with no comment lost."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence

import jsonpatch

from cmp.yamltext import loader, patches
from cmp.yamltext.patches import Operation
from cmp.yamltext.spans import Span, locate
from cmp.yamltext.splice import change_for, line_start, patch_text

_COMMENT = re.compile(r"(?<!\S)#.*")


def patch_keeping_comments(text: str, patch: Sequence[Operation], origin: str) -> str:
    """The text of one document after a patch. A comment inside what is removed stays, on a line of its own.

    It takes one pass if no operation moves what a later one points at, and else one for each operation.
    """
    if not patch:
        return text
    data = json.loads(json.dumps(loader.load_one(text.encode(), origin)))
    expected = jsonpatch.apply_patch(data, patch, in_place=True)
    try:
        edited = _in_one_pass(text, patch)
        if loader.load_one(edited.encode(), origin) == expected:
            return edited
    except loader.Malformed:
        pass
    edited = patch_text(text.encode(), patch, origin, fast=False).decode()
    lost = Counter(_comments(text).values()) - Counter(_comments(edited).values())
    return edited + "".join(f"{comment}\n" for comment in lost.elements())


def _in_one_pass(text: str, patch: Sequence[Operation]) -> str:
    root, comments = locate(text), _comments(text)
    changes = list(_changes(text, root, patch))
    for start, end, _ in tuple(changes):
        above = line_start(text, start)
        indent = re.compile(" *").match(text, above)
        inside = (comments[at] for at in range(start, end) if at in comments)
        changes += [(above, above, f"{indent[0] if indent else ''}{comment}\n") for comment in inside]
    pieces, done = [], 0
    for start, end, new in sorted(changes, key=lambda change: change[:2]):
        pieces += [text[done:start], new]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def _changes(text: str, root: Span, patch: Sequence[Operation]) -> Iterator[tuple[int, int, str]]:
    """Yield each span to replace, with its new text."""
    removed: dict[tuple[str, ...], set[str]] = {}
    for operation in patch:
        path = patches.steps(operation["path"])
        if operation["op"] == "remove":
            removed.setdefault(tuple(path[:-1]), set()).add(path[-1])
        else:
            yield from filter(None, [change_for(text, root, path, operation["op"], operation.get("value"))])
    for above, steps in removed.items():
        yield from filter(None, _removals(text, root, above, steps))


def _removals(text: str, root: Span, above: tuple[str, ...], steps: set[str]) -> Iterator[tuple[int, int, str] | None]:
    parent = root
    for step in above:
        if (position := parent.position(step)) is None:
            return
        parent = parent.children[position][1]
    gone = set(map(parent.position, steps))
    kept = next((at for at in range(len(parent.children)) if at not in gone), None)
    if kept is None and above:
        yield change_for(text, root, above, "replace", {} if parent.is_mapping else [])
        return
    if parent.flow and kept:  # the first items take the commas that follow them, and the others those before
        first, next_kept = (key or value for key, value in (parent.children[0], parent.children[kept]))
        yield first.start, next_kept.start, ""
        steps = {step for step in steps if (parent.position(step) or 0) > kept}
    yield from (change_for(text, root, (*above, step), "remove", None) for step in steps)


def _comments(text: str) -> dict[int, str]:
    """Each comment, by where it starts."""
    found: dict[int, str] = {}
    done = 0
    for start, end in (*_scalars(locate(text)), (len(text), len(text))):
        found |= {each.start(): each[0] for each in _COMMENT.finditer(text, done, start)}
        done = end
    return found


def _scalars(span: Span) -> Iterator[tuple[int, int]]:
    if not span.children and not span.flow:
        yield span.start, span.end
    for pair in span.children:
        for child in filter(None, pair):
            yield from _scalars(child)
