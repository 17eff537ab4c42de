"""YAML to plain data, with the meaning that Kubernetes gives it.

The data is built from libyaml's events, without recursion, so that nesting and aliases are counted as they arrive.
Errors give a place and never quote the text, which may be a Secret.
"""

import re
from sys import intern
from typing import Any

import yaml

from cmp.errors import StewardError
from cmp.limits import MAX_DEPTH, MAX_NODES
from cmp.yamltext import scalars
from cmp.yamltext.encoding import check_characters, to_utf8

if not yaml.__with_libyaml__:
    raise StewardError("PyYAML was built without libyaml, and would read manifests wrongly; install a PyYAML wheel")

Parser: Any = yaml.cyaml.CParser  # type: ignore[attr-defined]

_ALIAS = re.compile(rb"\*(?<![^\s\[{,:]\*)[\w-]")
_NO_KEY = object()
_MERGE = object()
_TYPED_TAGS = frozenset(f"tag:yaml.org,2002:{name}" for name in ("int", "float", "bool", "null"))


class Malformed(StewardError):
    """The text is not YAML that Kubernetes would read."""


class _Refused(Exception):
    """Raised where the place is not known; `parse` adds it."""


def load_all(data: bytes, origin: str) -> list[Any]:
    """The documents of a whole file, in any encoding, without the empty ones."""
    text = to_utf8(data, origin)
    check_characters(text, origin)
    return [value for value in _parse(text, origin, 1) if value is not None]


def load_one(data: bytes, origin: str) -> Any:
    """The only document of a file, or None for an empty file."""
    values = load_all(data, origin)
    if len(values) > 1:
        raise Malformed(f"{origin}: holds {len(values)} YAML documents; keep one")
    return values[0] if values else None


def parse(text: bytes, origin: str, first_line: int = 1) -> list[Any]:
    """The documents of a manifest. Kubernetes ends its last line first, which a block scalar there takes in."""
    documents = _parse(text, origin, first_line)  # an error's place is in the text as it was given
    is_open = not text.endswith(b"\n") and (b"|" in text or b">" in text)
    return _parse(text + b"\n", origin, first_line) if is_open else documents


def _parse(text: bytes, origin: str, first_line: int) -> list[Any]:
    builder = _Builder()
    try:
        return builder.build(Parser(text))
    except _Refused as error:
        raise Malformed(f"{origin}:{first_line + builder.line}: {error}") from None
    except yaml.YAMLError as error:
        raise _syntax_error(error, text, origin, first_line) from None


def check_syntax(text: bytes, origin: str, first_line: int = 1) -> None:
    """Fail where `parse` would. Text that can neither nest deeply nor use an alias is checked without leaving C."""
    may_nest = text.count(b"[") + text.count(b"{") > 100 or b"- " * 8 in text or b" " * 100 in text
    if _ALIAS.search(text) or may_nest or b"? " in text:
        parse(text, origin, first_line)
        return
    try:
        Parser(text).raw_parse()
    except yaml.YAMLError as error:
        raise _syntax_error(error, text, origin, first_line) from None


def scalar_value(event: Any) -> Any:
    if event.tag is None:
        return event.value if event.style else scalars.resolve(event.value)
    if event.tag in _TYPED_TAGS:
        return scalars.resolve(event.value)
    if event.tag.endswith(":binary"):
        import base64

        try:
            return base64.b64decode(event.value).decode(errors="replace")
        except ValueError:
            raise _Refused("a !!binary value is not base64; correct it or remove the tag") from None
    return event.value


class _Builder:
    def __init__(self) -> None:
        self.line = 0
        self.anchors: dict[str, tuple[Any, int, int]] = {}

    def build(self, parser: Any) -> list[Any]:  # noqa: C901 - the hot loop: a call for each branch would double its time
        scalar, alias, resolve = yaml.ScalarEvent, yaml.AliasEvent, scalars.resolve
        opens = {yaml.MappingStartEvent: dict, yaml.SequenceStartEvent: list}
        closes = (yaml.MappingEndEvent, yaml.SequenceEndEvent)
        documents: list[Any] = []
        parent: Any = documents
        key: Any = _NO_KEY
        stack: list[tuple[Any, Any, str | None, int]] = []
        plain: dict[str, Any] = {}
        nodes = 0
        try:
            for event in iter(parser.get_event, None):
                kind = type(event)
                if kind is scalar:
                    value = event.value
                    if event.tag is not None:
                        value = scalar_value(event)
                    elif not event.style:
                        if value in plain:
                            value = plain[value]
                        elif value != "<<":
                            value = plain[event.value] = resolve(value)
                        elif key is _NO_KEY and type(parent) is dict:
                            value = _MERGE
                    if event.anchor:
                        self.anchors[event.anchor] = (event.value if value is _MERGE else value, 1, 0)
                    nodes += 1 + (len(event.value) >> 6)
                elif kind in opens:
                    stack.append((parent, key, event.anchor, nodes))
                    if len(stack) > MAX_DEPTH:
                        raise _too_deep()
                    parent, key = opens[kind](), _NO_KEY
                    nodes += 1
                    continue
                elif kind in closes:
                    value = parent
                    parent, key, anchor, before = stack.pop()
                    if anchor:
                        self.anchors[anchor] = (value, nodes - before, _depth(value))
                elif kind is alias:
                    value, size = self._expand(event.anchor, len(stack))
                    nodes += size
                else:
                    self.anchors.clear()
                    continue
                if nodes > MAX_NODES:
                    raise _Refused(f"more than the limit of {MAX_NODES:,} values, with aliases expanded; split it")
                if type(parent) is list:
                    parent.append(value)
                elif key is _NO_KEY:
                    key = intern(value) if type(value) is str else value if value is _MERGE else _key(value)
                else:
                    if key is _MERGE:
                        _merge(parent, value)
                    else:
                        parent[key] = value
                    key = _NO_KEY
        except _Refused:
            self.line = event.start_mark.line
            raise
        return documents

    def _expand(self, anchor: str, depth: int) -> tuple[Any, int]:
        if anchor not in self.anchors:
            raise _Refused("an alias has no finished anchor before it; quote a value that starts with '*'")
        value, size, height = self.anchors[anchor]
        if depth + height > MAX_DEPTH:
            raise _too_deep()
        return value, max(size, 1 + (len(value) >> 6)) if isinstance(value, str) else size


def _too_deep() -> _Refused:
    return _Refused(f"nested deeper than the limit of {MAX_DEPTH} levels; flatten it")


def _depth(value: Any) -> int:
    level, depth = [value], 0
    while level:
        depth += 1
        children = (child for parent in level for child in (parent.values() if type(parent) is dict else parent))
        level = list({id(child): child for child in children if type(child) in (dict, list)}.values())
    return depth


def _key(value: Any) -> str:
    if isinstance(value, dict | list):
        raise _Refused("a key is a mapping or a list; if this is a '{{ template }}', render or quote it")
    return scalars.as_key(value)


def _merge(mapping: dict[str, Any], value: Any) -> None:
    """go-yaml applies a merge where it stands, over the keys before it; in a list, the first mapping wins."""
    for merged in reversed(value) if isinstance(value, list) else [value]:
        if not isinstance(merged, dict):
            raise _Refused("'<<' merges a mapping or a list of mappings; quote the key to use it as text")
        mapping.update(merged)


def _syntax_error(error: yaml.YAMLError, text: bytes, origin: str, first_line: int) -> Malformed:
    mark = getattr(error, "problem_mark", None)
    if mark is None:
        return Malformed(f"{origin}:{first_line}: invalid YAML: {getattr(error, 'reason', 'unreadable text')}")
    cause = " ".join(filter(None, (getattr(error, "problem", ""), getattr(error, "context", ""))))
    if "nesting depth" in cause:  # libyaml looks ahead, so it can meet its own limit before we meet ours
        return Malformed(f"{origin}:{first_line + mark.line}: {_too_deep()}")
    lines = text.split(b"\n")
    line = lines[mark.line] if mark.line < len(lines) else b""
    if b"\t" in line[: len(line) - len(line.lstrip())]:
        fix = "indent with spaces, not tabs"
    elif line.startswith(b"```"):
        fix = "remove the Markdown fence"
    elif any("\xa0".encode() in near for near in lines[max(mark.line - 1, 0) : mark.line + 1]):
        fix = "replace the no-break space on this line or the one above with a plain space"
    elif not b"".join(lines[mark.line + 1 :]).strip() and mark.column >= len(line.rstrip()):
        fix = "the text ends too early: check that it was not cut off"
    else:
        fix = "check the indentation and quoting there"
    return Malformed(f"{origin}:{first_line + mark.line}:{mark.column + 1}: invalid YAML: {cause}; {fix}")
