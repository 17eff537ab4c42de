"""`--diff`: the edits, field by field. It is made from the patches, so no line of a Secret can stray in as context."""

from collections.abc import Iterator
from typing import Any

from cmp.documents import emitter, patches
from cmp.documents.document import Document
from cmp.documents.fields import dig
from cmp.output.escape import one_line
from cmp.output.secrecy import HIDDEN, shown_patch
from cmp.output.text import paint
from cmp.rewrite.model import Edit, Rewrite


def edits_text(rewrite: Rewrite, colour: bool = False) -> str:
    by_object: dict[Document, list[Edit]] = {}
    for edit in rewrite.edits:
        by_object.setdefault(edit.source, []).append(edit)
    blocks = [[str(source.key), *_edited(source, edits)] for source, edits in by_object.items()]
    blocks += ([str(document.key), f"  # {reason}", "+ (the whole object)"] for document, reason in rewrite.additions)
    styles = {"+": "added", "-": "removed", " ": "aside"}
    return "\n".join(
        "".join(paint(styles.get(line[0], "heading"), one_line(line), colour) + "\n" for line in block)
        for block in blocks
    )


def _edited(source: Document, edits: list[Edit]) -> Iterator[str]:
    data = source.parse()
    for edit in edits:
        yield f"  # {edit.reason}"
        for operation, shown in zip(edit.patch, shown_patch(edit), strict=True):
            path, is_secret = patches.steps(operation["path"]), source.kind == "Secret" and not _is_plain(operation)
            if not path and operation["op"] == "remove":
                yield "- (the whole object)"
                return
            old = _at(data, path) if operation["op"] != "add" or isinstance(_at(data, path[:-1]), dict) else None
            if operation["op"] in ("move", "copy"):
                yield f"+ {'.'.join(path)}: ({operation['op']} of {operation['from']})"
            elif operation["op"] != "test":
                if old is not None or operation["op"] == "remove":
                    yield from _fields("-", path, HIDDEN if is_secret else old)
                if "value" in shown:
                    yield from _fields("+", path, shown["value"])
            data = patches.patched(data, operation)


def _is_plain(operation: patches.Operation) -> bool:
    path = operation["path"]
    return path.startswith(("/metadata/annotations/", "/metadata/labels")) and "last-applied" not in path


def _at(data: Any, path: list[str]) -> Any:
    for step in path:
        data = (
            data[int(step)] if isinstance(data, list) and step.isdigit() and int(step) < len(data) else dig(data, step)
        )
    return data


def _fields(sign: str, path: list[str], value: Any) -> Iterator[str]:
    if isinstance(value, dict) and value:
        for key, item in value.items():
            yield from _fields(sign, [*path, key], item)
    else:
        yield f"{sign} {'.'.join(path)}: {emitter.block_scalar(value)}"
