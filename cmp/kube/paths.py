"""The path to a field of an object, and its spellings: for people, as a JSON pointer and as a jq expression."""

import json
import re
from collections.abc import Iterator, Sequence
from enum import Enum
from typing import Any, NamedTuple

from cmp.yamltext import patches

_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_WORD = re.compile(r"[A-Za-z_][A-Za-z0-9_-]*")


class ListItem(NamedTuple):
    """An item of a list that Kubernetes merges by key, such as a container by its name."""

    key: tuple[tuple[str, Any], ...]
    position: int


class Every(Enum):
    """A step of a path through a schema that stands for all the items of a list, or all the values of a map."""

    ITEMS = "[*]"
    VALUES = ".*"


Step = str | int | ListItem
FieldPath = tuple[Step, ...]


def path_text(path: Sequence[Step | Every], *, quote_hyphens: bool = False) -> str:
    """The path as a message shows it. `quote_hyphens` writes `["my-key"]`, as the JSON of `cmp adopt` does.

    >>> path_text(("spec", "containers", ListItem((("name", "web"),), 0), "ports", 1))
    'spec.containers[name=web].ports[1]'
    >>> path_text(("metadata", "labels", "app.kubernetes.io/name"))
    'metadata.labels["app.kubernetes.io/name"]'
    """
    plain = _IDENTIFIER if quote_hyphens else _WORD
    parts = []
    for step in path:
        if isinstance(step, Every):
            parts.append(step.value)
        elif isinstance(step, ListItem):
            parts.append(f"[{','.join(f'{name}={value}' for name, value in step.key)}]")
        else:
            parts.append(f".{step}" if isinstance(step, str) and plain.fullmatch(step) else f"[{json.dumps(step)}]")
    return "".join(parts).removeprefix(".")


def json_pointer(path: FieldPath) -> str:
    return patches.pointer(*by_position(path))


def jq_expression(path: FieldPath) -> str:
    """The path as Argo CD's `jqPathExpressions` takes it. It finds a list's item by key, wherever that stands."""
    text = ""
    for step in path:
        if isinstance(step, ListItem):
            test = " and ".join(_jq_test(name, value) for name, value in step.key)
            text += f"[]? | select({test}) | "
        elif isinstance(step, str) and _IDENTIFIER.fullmatch(step):
            text += f".{step}"
        else:
            text += f"{'.' if text.endswith(' ') or not text else ''}[{json.dumps(step)}]"
    return text.removesuffix(" | ")


def value_at(data: Any, path: FieldPath) -> Any:
    """The value at `path`, or None."""
    return patches.value_at(data, by_position(path))


def changed_paths(one: Any, other: Any, path: FieldPath = ()) -> Iterator[FieldPath]:
    """Where two values differ at all, in value or in type."""
    if isinstance(one, dict) and isinstance(other, dict):
        for name in {**one, **other}:
            if name in one and name in other:
                yield from changed_paths(one[name], other[name], (*path, name))
            else:
                yield (*path, name)
    elif isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
        for index, pair in enumerate(zip(one, other, strict=True)):
            yield from changed_paths(pair[0], pair[1], (*path, index))
    elif not is_equal(one, other):
        yield path


def is_equal(one: Any, other: Any) -> bool:
    """Equality as JSON has it, where 1 is not true."""
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


def by_position(path: FieldPath) -> tuple[str | int, ...]:
    """The same path, with each item of a list named by its position."""
    return tuple(step.position if isinstance(step, ListItem) else step for step in path)


def _jq_test(name: str, value: Any) -> str:
    # The expression also runs on the rendered object, which may leave a port's protocol to its default.
    field = '(.protocol // "TCP")' if name == "protocol" else jq_expression((name,))
    return f"{field} == {json.dumps(value)}"
