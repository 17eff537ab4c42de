"""Reading manifests that nobody has validated: a field of the wrong type reads as absent, and never crashes a rule."""

from collections.abc import Iterator, Sequence
from typing import Any


def dig(value: Any, *path: str) -> Any:
    for key in path:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def string(value: Any, *path: str) -> str:
    found = dig(value, *path)
    return found if isinstance(found, str) else ""


def mapping(value: Any, *path: str) -> dict[str, Any]:
    found = dig(value, *path)
    return found if isinstance(found, dict) else {}


def mappings(value: Any, *path: str) -> list[dict[str, Any]]:
    found = dig(value, *path)
    return [item for item in found if isinstance(item, dict)] if isinstance(found, list) else []


def strings(value: Any, *path: str) -> list[str]:
    found = dig(value, *path)
    return [item for item in found if isinstance(item, str)] if isinstance(found, list) else []


def fields_of(value: Any) -> Iterator[tuple[str, Any]]:
    """Every key at every depth, with its value."""
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            yield from item.items()
            pending += item.values()
        elif isinstance(item, list):
            pending += item


def values_at(value: Any, path: Sequence[str]) -> Iterator[Any]:
    """Yield each value at a path, to which a list adds no step.

    >>> list(values_at({"data": [{"store": "a"}, {}, {"store": ["b"]}]}, ["data", "store"]))
    ['a', 'b']
    """
    if isinstance(value, list):
        for item in value:
            yield from values_at(item, path)
    elif not path:
        yield value
    elif isinstance(value, dict) and value.get(path[0]) is not None:
        yield from values_at(value[path[0]], path[1:])
