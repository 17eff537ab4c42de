"""The rows that generators produce, and Go's ways of flattening, merging and selecting them."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from cmp.errors import StewardError
from cmp.kube.fields import mappings

Row = dict[str, Any]

_MAX_NAME = 253


def normalize(name: str) -> str:
    return re.sub(r"[^-a-z0-9.]", "-", name.lower())[:_MAX_NAME].strip("-.")


def flatten(row: Mapping[str, Any]) -> dict[str, str]:
    return dict(pair for key, value in row.items() for pair in _leaves(str(key), value))


def _leaves(path: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(f"{path}.{key}", item)
    else:
        yield path, _as_go_prints(value)


def _as_go_prints(value: Any) -> str:
    if value is None:
        return "<nil>"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)


def overlay(base: Mapping[str, Any], top: Mapping[str, Any]) -> Row:
    """Maps merge at every depth; anything else in `top` replaces what is under it."""
    merged = dict(base)
    for key, value in top.items():
        under = merged.get(key)
        merged[key] = overlay(under, value) if isinstance(under, dict) and isinstance(value, dict) else value
    return merged


def selects(selector: Any, labels: Mapping[str, str]) -> bool:
    """Evaluate a Kubernetes label selector. An absent one selects everything."""
    if not selector:
        return True
    if not isinstance(selector, dict) or not isinstance(selector.get("matchLabels") or {}, dict):
        raise StewardError("a selector must be a mapping of matchLabels and matchExpressions")
    wanted = flatten(selector.get("matchLabels") or {})
    return all(labels.get(key) == value for key, value in wanted.items()) and all(
        _holds(expression, labels) for expression in mappings(selector.get("matchExpressions"))
    )


def _holds(expression: Mapping[str, Any], labels: Mapping[str, str]) -> bool:
    value = labels.get(str(expression.get("key")))
    listed = value in [_as_go_prints(item) for item in expression.get("values") or []]
    verdicts = {"In": listed, "NotIn": not listed, "Exists": value is not None, "DoesNotExist": value is None}
    operator = str(expression.get("operator"))
    if operator not in verdicts:
        raise StewardError(f"the selector operator {operator!r} is none of {', '.join(verdicts)}")
    return verdicts[operator]
