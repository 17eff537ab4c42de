"""`--diff`: the edits, field by field. It is made from the patches, so no line of a Secret can stray in as context."""

from collections.abc import Iterator
from typing import Any

from cmp.kube.resource import Resource
from cmp.kube.secrets import shown
from cmp.output.escape import one_line
from cmp.output.text import paint
from cmp.rewrite.draft import Edit
from cmp.rewrite.result import Rewrite
from cmp.yamltext import emitter, patches


def edits_text(rewrite: Rewrite, colour: bool = False) -> str:
    by_object: dict[Resource, list[Edit]] = {}
    for edit in rewrite.edits:
        by_object.setdefault(edit.source, []).append(edit)
    blocks = [[str(source.key), *_edited(source, edits)] for source, edits in by_object.items()]
    blocks += ([str(resource.key), f"  # {reason}", "+ (the whole object)"] for resource, reason in rewrite.additions)
    styles = {"+": "added", "-": "removed", " ": "aside"}
    return "\n".join(
        "".join(paint(styles.get(line[0], "heading"), one_line(line), colour) + "\n" for line in block)
        for block in blocks
    )


def _edited(source: Resource, edits: list[Edit]) -> Iterator[str]:
    data = source.load()
    for edit in edits:
        yield f"  # {edit.reason}"
        for operation in edit.patch:
            path, op = patches.steps(operation["path"]), operation["op"]
            if not path and op == "remove":
                yield "- (the whole object)"
                return
            inserts = op == "add" and not isinstance(patches.value_at(data, path[:-1]), dict)
            old = None if inserts else patches.value_at(data, path)
            if op in ("move", "copy"):
                yield f"+ {'.'.join(path)}: ({op} of {operation['from']})"
            elif op != "test":
                if old is not None or op == "remove":
                    yield from _fields("-", path, shown(source.group_kind, path, old))
                if "value" in operation:
                    yield from _fields("+", path, shown(source.group_kind, path, operation["value"]))
            data = patches.patched(data, operation)


def _fields(sign: str, path: list[str], value: Any) -> Iterator[str]:
    if isinstance(value, dict) and value:
        for key, item in value.items():
            yield from _fields(sign, [*path, key], item)
    else:
        yield f"{sign} {'.'.join(path)}: {emitter.block_scalar(value)}"
