"""Places in an object, and who manages them.

The server's `managedFields` also tell which lists are keyed and by what, so no schema is needed to pair up their items.
"""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from cmp.clients.cluster import Object
from cmp.commands.live.marks import Manager, Marks
from cmp.kube import fields

_PLAIN = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


class Keyed(NamedTuple):
    """An item of a keyed list, such as a container by its name."""

    key: tuple[tuple[str, Any], ...]
    position: int


Step = str | int | Keyed
Path = tuple[Step, ...]


class Shape:
    """The field sets of all managers at one place."""

    def __init__(self, nodes: Iterable[Object]) -> None:
        self._nodes = [node for node in nodes if node]

    @classmethod
    def of(cls, *objects: Object) -> "Shape":
        return cls(fields.mapping(manager.entry, "fieldsV1") for live in objects for manager in Marks(live).managers)

    def field(self, name: str) -> "Shape":
        return Shape(fields.mapping(node, f"f:{name}") for node in self._nodes)

    def item(self) -> "Shape":
        return Shape(child for node in self._nodes for name, child in node.items() if name.startswith("k:"))

    @property
    def keys(self) -> list[str]:
        """The fields that identify this list's items; none where the list is replaced as a whole."""
        names = (name for node in self._nodes for name in node if name.startswith("k:"))
        return sorted(json.loads(next(names, "k:{}")[2:]))


def partner(item: Any, others: Sequence[Any], keys: Sequence[str]) -> Object | None:
    """The item of `others` with the same key. A part of the key that one leaves to its default does not count."""
    if not isinstance(item, dict):
        return None
    for other in others:
        shared = [key for key in keys if key in item and isinstance(other, dict) and key in other]
        if shared and all(item[key] == other[key] for key in shared):
            found: Object = other
            return found
    return None


def managers_of(live: Object, path: Path) -> list[Manager]:
    return [manager for manager in Marks(live).managers if _owns(fields.mapping(manager.entry, "fieldsV1"), path)]


def readable(path: Path) -> str:
    parts = []
    for step in path:
        if isinstance(step, Keyed):
            parts.append(f"[{','.join(f'{name}={value}' for name, value in step.key)}]")
        else:
            parts.append(f".{step}" if isinstance(step, str) and _PLAIN.fullmatch(step) else f"[{json.dumps(step)}]")
    return "".join(parts).removeprefix(".")


def pointer(path: Path) -> str:
    steps = (step.position if isinstance(step, Keyed) else step for step in path)
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in steps)


def jq(path: Path) -> str:
    text = ""
    for step in path:
        if isinstance(step, Keyed):
            test = " and ".join(_jq_test(name, value) for name, value in step.key)
            text += f"[]? | select({test}) | "
        elif isinstance(step, str) and _PLAIN.fullmatch(step):
            text += f".{step}"
        else:
            text += f"{'.' if text.endswith(' ') or not text else ''}[{json.dumps(step)}]"
    return text.removesuffix(" | ")


def _jq_test(name: str, value: Any) -> str:
    # The expression also runs on the rendered object, which may leave a port's protocol to its default.
    field = '(.protocol // "TCP")' if name == "protocol" else jq((name,))
    return f"{field} == {json.dumps(value)}"


def _owns(node: Object, path: Path) -> bool:
    for depth, step in enumerate(path):
        if not node:
            return depth > 0  # The manager owns this list or map as a whole.
        if isinstance(step, Keyed):
            name = next((name for name in node if name[:2] == "k:" and json.loads(name[2:]) == dict(step.key)), "")
        else:
            name = f"f:{step}"
        if name not in node:
            return False
        node = node[name]
    return True
