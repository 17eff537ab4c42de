"""Picking objects by `Kind`, `Kind/name` or `Kind/namespace/name`, and by Kubernetes label selectors."""

from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from typing import Any

from cmp.errors import StewardError
from cmp.kube import fields
from cmp.kube.resource import Resource

_OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist")


def selects(selectors: Iterable[str], resource: Resource, default_namespace: str = "") -> bool:
    """Whether any selector picks the object. Each part may be a glob, and the kind may be in any letter case."""
    return any(_matches(selector, resource, default_namespace) for selector in selectors)


def labels_match(selector: Any, labels: Mapping[str, Any]) -> bool:
    """Evaluate a LabelSelector as the API server does. An absent or empty one matches everything."""
    if any(labels.get(key) != value for key, value in fields.mapping(selector, "matchLabels").items()):
        return False
    return all(_holds(expression, labels) for expression in fields.mappings(selector, "matchExpressions"))


def check_label_selector(selector: Any) -> None:
    """Raise for a LabelSelector that has the wrong shape or an unknown operator."""
    if not isinstance(selector, dict) or not isinstance(selector.get("matchLabels") or {}, dict):
        raise StewardError("a selector must be a mapping of matchLabels and matchExpressions")
    for expression in fields.mappings(selector, "matchExpressions"):
        if (operator := str(expression.get("operator"))) not in _OPERATORS:
            raise StewardError(f"the selector operator {operator!r} is none of {', '.join(_OPERATORS)}")


def _matches(selector: str, resource: Resource, default_namespace: str) -> bool:
    kind, _, rest = selector.partition("/")
    namespace, _, name = rest.rpartition("/")
    return (
        fnmatchcase(resource.kind.lower(), kind.lower())
        and fnmatchcase(resource.namespace or default_namespace, namespace or "*")
        and fnmatchcase(resource.name, name or "*")
    )


def _holds(expression: dict[str, Any], labels: Mapping[str, Any]) -> bool:
    key, operator = fields.string(expression, "key"), fields.string(expression, "operator")
    if operator in ("Exists", "DoesNotExist"):
        return (key in labels) == (operator == "Exists")
    return (labels.get(key) in fields.strings(expression, "values")) == (operator == "In")
