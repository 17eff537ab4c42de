"""Writes the plugin form into an Application's text, leaving other lines as they are and carrying comments along."""

import copy
import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

from cmp.argocd.application import SourceSpec
from cmp.kube.resource import Resource
from cmp.source.parameters import TOOLS
from cmp.yamltext import emitter, loader, patches
from cmp.yamltext.spans import Span, locate

# The native fields whose parameter has another name.
_RENAMED = {"helm.valuesObject": "helm.values", "directory.jsonnet": "directory.jsonnet.extVars"}


def replace_source(resource: Resource, path: Sequence[str], old: SourceSpec, new: SourceSpec | None) -> Resource:
    """The Application with the source at `path` changed from `old` to `new`, or removed if that is None."""
    at = patches.pointer(*path)
    if new is None:
        return resource.patched([{"op": "remove", "path": at}])
    if new == old:
        return resource
    plain = [
        {"op": "add", "path": at + patches.pointer(key), "value": new[key]} for key in new if new[key] != old.get(key)
    ]
    plain += [{"op": "remove", "path": at + patches.pointer(key)} for key in old if key not in new]
    blocks = {f"{at}/{name}" for name in (*TOOLS, "plugin")}
    addressed = resource.patched([operation for operation in plain if operation["path"] not in blocks])
    spliced = resource.patched(plain)
    try:
        # Flow style and anchors can make the readable form mean something else.
        readable = resource.with_text(_with_block(addressed.text.decode(), path, new["plugin"]).encode())
        return readable if _comparable(readable.load(), path) == _comparable(spliced.load(), path) else spliced
    except (loader.Malformed, LookupError, TypeError):
        return spliced


def _comparable(data: Any, path: Sequence[str]) -> Any:
    """A copy of the object with its inline values parsed, so that comments in them make no difference."""
    source = data = copy.deepcopy(data)
    for step in path:
        source = source[int(step) if isinstance(source, list) else step]
    for parameter in source["plugin"].get("parameters", ()):
        if parameter["name"] == "helm.values" and "{{" not in parameter["string"]:
            parameter["string"] = loader.load_all(parameter["string"].encode(), "")
    return data


def _with_block(text: str, path: Sequence[str], plugin: SourceSpec) -> str:
    """The text with a `plugin` block in place of the source's native blocks, and with their comments."""
    newline, text = "\r\n" if "\r\n" in text else "\n", text.replace("\r\n", "\n")
    text += "" if text.endswith("\n") else "\n"
    source = locate(text)
    for step in path:
        source = source.children[_found(source.position(step))][1]
    entries = [(key, value) for key, value in source.children if key]
    natives = [(key, value) for key, value in entries if key.name in TOOLS]
    indent = " " * entries[0][0].column
    comments: dict[str, list[str]] = {}
    for key, value in natives:
        comments |= _comments_by_parameter(text, key, value)
        plugin = _with_values_as_written(plugin, text, value)
    block = textwrap.indent("\n".join(_block(plugin, comments)) + "\n", indent)
    if not natives:
        end = _line_end(text, source.end)
        text = text[:end] + block + text[end:]
    for key, value in reversed(natives):
        end = _line_end(text, max(value.end, key.end))
        if key is natives[0][0]:
            text = text[: key.start] + block.lstrip(" ") + text[end:]
        else:
            text = text[: key.start - key.column] + text[end:]
    return text.replace("\n", newline)


def _block(plugin: SourceSpec, comments: dict[str, list[str]]) -> Iterator[str]:
    parameters = plugin.get("parameters", ())
    names = {parameter["name"] for parameter in parameters}
    yield "plugin:"
    yield from (f"  {comment}" for name in comments if name not in names for comment in comments[name])
    yield f"  name: {plugin['name']}"
    yield from ["  parameters:"] if parameters else ()
    for parameter in parameters:
        yield from (f"    {comment}" for comment in comments.get(parameter["name"], ()))
        yield f"    - name: {parameter['name']}"
        value = emitter.dump({key: value for key, value in parameter.items() if key != "name"}).decode()
        if "array" in parameter:
            value = value.replace("\n- ", "\n  - ")
        yield from (f"      {line}" if line else "" for line in value.splitlines())


def _comments_by_parameter(text: str, tool: Span, block: Span) -> dict[str, list[str]]:
    """The comments in a native block, by the parameter whose field they stand above, beside or in."""
    comments, start = {}, tool.end
    for key, value in block.children:
        name = f"{tool.name}.{key.name if key else ''}"
        end = _line_end(text, value.end)
        is_copied = name == "helm.valuesObject" and not value.flow
        comments[_RENAMED.get(name, name)] = _comments(
            text, start, _line_end(text, key.end) if key and is_copied else end, [key, value]
        )
        start = end
    comments[tool.name] = _comments(text, start, _line_end(text, max(block.end, tool.end)), [])
    return comments


def _comments(text: str, start: int, end: int, spans: list[Span | None]) -> list[str]:
    """The comments between two offsets. A `#` inside one of the scalars of `spans` is none."""
    visible = list(text[start:end])
    for span in spans:  # grows as it goes, to reach every scalar
        if span and span.children:
            spans += (part for child in span.children for part in child)
        elif span:
            first = _line_end(text, span.start + 1) if text[span.start : span.start + 1] in ("|", ">") else span.start
            for index in range(max(first, start), min(span.end, end)):
                visible[index - start] = "\n" if text[index] == "\n" else "x"
    return re.findall(r"(?:^|(?<=\s))#.*", "".join(visible), re.MULTILINE)


def _with_values_as_written(plugin: SourceSpec, text: str, block: Span) -> SourceSpec:
    """`plugin` with `valuesObject` as its author wrote it, comments included, if that gives the same values."""
    position = block.position("valuesObject") if block.is_mapping else None
    key, value = block.children[position] if position is not None else (None, block)
    if key is None or value.flow or not value.children:
        return plugin
    written = textwrap.dedent(text[_line_end(text, key.end) : _line_end(text, value.end)])
    same = loader.load_all(written.encode(), "")
    parameters = [
        {**each, "string": written}
        if each["name"] == "helm.values" and loader.load_all(each["string"].encode(), "") == same
        else each
        for each in plugin["parameters"]
    ]
    return {**plugin, "parameters": parameters}


def _line_end(text: str, at: int) -> int:
    return text.index("\n", max(at - 1, 0)) + 1


def _found(position: int | None) -> int:
    if position is None:
        raise LookupError
    return position
