"""Finds home-made versions of conditions, label selectors and resource requirements."""

from collections.abc import Iterator

from cmp.kube.fields import mapping, strings
from cmp.review.schema import LIST_MAP_KEYS, LIST_TYPE, FieldPath, Schema, map_values, properties, type_of

_CONDITION = {
    "type": "string",
    "status": "string",
    "reason": "string",
    "message": "string",
    "lastTransitionTime": "string",
    "observedGeneration": "integer",
}
_SELECTOR = {"matchLabels": "map", "matchExpressions": "array"}
_REQUIREMENTS = {"limits": "map", "requests": "map", "claims": "array"}
# These came later, so a CRD that was generated before them is not wrong.
_NEWER_FIELDS = ("observedGeneration", "claims")


def redefinition(schema: Schema, path: FieldPath) -> str:
    """How a field that stands for a shared type differs from it, or nothing."""
    name, fields = str(path[-1]) if path else "", properties(schema)
    if name == "conditions" and "status" in path and type_of(schema) in ("array", "object"):
        shared, differences = "a list of metav1.Condition", list(_conditions(schema))
    elif _is_selector(name, fields):
        shared, differences = "metav1.LabelSelector", list(_differences(fields, _SELECTOR))
    elif _is_requirements(name, fields):
        shared, differences = "corev1.ResourceRequirements", list(_differences(fields, _REQUIREMENTS))
    else:
        return ""
    return f"differs from {shared}: {'; '.join(differences)}" if differences else ""


def _is_selector(name: str, fields: dict[str, Schema]) -> bool:
    """A type that only adds to the selector's fields embeds it, and one with matchFields selects nodes."""
    if "matchFields" in fields or (fields.keys() > _SELECTOR.keys()):
        return False
    is_named_so = name.lower().endswith("labelselector") or (name.lower().endswith("selector") and "labels" in fields)
    return bool(fields) and (is_named_so or bool(fields.keys() & _SELECTOR.keys()))


def _is_requirements(name: str, fields: dict[str, Schema]) -> bool:
    if fields.keys() > {"limits", "requests", "claims"}:
        return False
    is_named_so = name.lower().endswith(("resources", "resourcerequirements"))
    holds_amounts = any(field.lower().startswith(("cpu", "memory", "limits", "requests")) for field in fields)
    return (is_named_so and holds_amounts) or fields.keys() == {"limits", "requests"}


def _conditions(schema: Schema) -> Iterator[str]:
    if type_of(schema) != "array":
        yield "it is no list"
        return
    fields = properties(mapping(schema, "items"))
    if type_of(mapping(schema, "items")) != "object":
        yield f"its items are of type {type_of(mapping(schema, 'items'))}"
    elif fields:
        yield from _differences(fields, _CONDITION)
    if schema.get(LIST_TYPE) == "map" and strings(schema, LIST_MAP_KEYS) != ["type"]:
        yield "it is not keyed by type"


def _differences(fields: dict[str, Schema], shared: dict[str, str]) -> Iterator[str]:
    if missing := [name for name in shared if name not in fields and name not in _NEWER_FIELDS]:
        yield f"it lacks {', '.join(missing)}"
    if extra := [name for name in fields if name not in shared]:
        yield f"it adds {', '.join(extra)}"
    for name, expected in shared.items():
        if name in fields and _shape(fields[name]) != expected:
            yield f"{name} is of type {_shape(fields[name])}, not {expected}"


def _shape(schema: Schema) -> str:
    is_map = map_values(schema) is not None or (type_of(schema) == "object" and not properties(schema))
    return "map" if is_map else type_of(schema)
