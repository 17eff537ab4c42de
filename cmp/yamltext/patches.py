"""JSON patches (RFC 6902) and merge patches (RFC 7386) on plain data."""

from collections.abc import Sequence
from typing import Any

from cmp.errors import StewardError

Operation = dict[str, Any]


class PatchFailed(StewardError):
    """An operation does not fit the object."""


def pointer(*path: str | int) -> str:
    """The JSON pointer to `path`."""
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in path)


def steps(path: str) -> list[str]:
    """The keys and positions in a JSON pointer."""
    return [step.replace("~1", "/").replace("~0", "~") for step in path.split("/")[1:]]


def value_at(data: Any, path: Sequence[str | int]) -> Any:
    """The value at `path`, through mappings and lists, or None."""
    for step in path:
        if isinstance(data, list):
            data = data[int(step)] if str(step).isdecimal() and int(step) < len(data) else None
        else:
            data = data.get(step) if isinstance(data, dict) else None
    return data


def patched(data: Any, operation: Operation) -> Any:
    """A copy of `data` with the operation applied. Values that an alias shares are changed in one place only."""
    path = steps(operation["path"])
    if operation["op"] in ("add", "replace", "remove") and _is_key_of_mappings(data, path, operation["op"] == "add"):
        return _with_key(data, path, operation)
    return _patched_by_library(data, operation)


def merge_patch(target: Any, patch: Any) -> Any:
    """A copy of `target` with a merge patch applied: mappings merge, null removes a key, and anything else replaces.

    >>> merge_patch({"a": {"b": 1, "c": 2}, "d": [1]}, {"a": {"b": None}, "d": [2]})
    {'a': {'c': 2}, 'd': [2]}
    """
    if not isinstance(patch, dict):
        return patch
    merged = dict(target) if isinstance(target, dict) else {}
    for key, value in patch.items():
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = merge_patch(merged.get(key), value)
    return merged


def _is_key_of_mappings(data: Any, path: Sequence[str], may_be_new: bool) -> bool:
    """Whether `path` runs through mappings alone. All our own edits do, and need no library and no deep copy."""
    for step in path[:-1]:
        data = data.get(step) if isinstance(data, dict) else None
    return bool(path) and isinstance(data, dict) and (may_be_new or path[-1] in data)


def _with_key(data: dict[str, Any], path: Sequence[str], operation: Operation) -> dict[str, Any]:
    if len(path) > 1:
        return {**data, path[0]: _with_key(data[path[0]], path[1:], operation)}
    if operation["op"] == "remove":
        return {key: value for key, value in data.items() if key != path[0]}
    return {**data, path[0]: operation["value"]}


def _patched_by_library(data: Any, operation: Operation) -> Any:
    import json

    import jsonpatch
    import jsonpointer

    try:
        return jsonpatch.apply_patch(json.loads(json.dumps(data)), [operation], in_place=True)
    except jsonpatch.JsonPatchTestFailed:
        raise PatchFailed(f"the test of {operation['path']} failed") from None
    except (jsonpatch.JsonPatchException, jsonpointer.JsonPointerException, TypeError, LookupError):
        # The library's message quotes the object, which may be a Secret.
        raise PatchFailed(f"cannot {operation['op']} {operation['path']}, as the object has no such place") from None
