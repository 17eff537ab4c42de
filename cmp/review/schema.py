"""Reads a CRD's OpenAPI schema. Nobody has validated it, so a keyword of the wrong type reads as absent."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

from cmp.kube.fields import mapping
from cmp.kube.paths import Every, Step, path_text

Schema = dict[str, Any]

PRESERVE_UNKNOWN = "x-kubernetes-preserve-unknown-fields"
INT_OR_STRING = "x-kubernetes-int-or-string"
EMBEDDED_RESOURCE = "x-kubernetes-embedded-resource"
LIST_TYPE = "x-kubernetes-list-type"
LIST_MAP_KEYS = "x-kubernetes-list-map-keys"
MAP_TYPE = "x-kubernetes-map-type"
VALIDATIONS = "x-kubernetes-validations"

TYPES = ("array", "boolean", "integer", "number", "object", "string")
JUNCTORS = ("allOf", "anyOf", "oneOf")
PROSE = frozenset({"description", "title", "example", "externalDocs"})

# What generators write beside x-kubernetes-int-or-string. It says nothing more.
INT_OR_STRING_BRANCHES = [{"type": "integer"}, {"type": "string"}]

# The API server keeps these on a resource whether or not its schema names them.
RESOURCE_FIELDS = frozenset({"apiVersion", "kind", "metadata"})


SchemaPath = tuple[str | Every, ...]


def field_name(path: Sequence[Step | Every]) -> str:
    """A path as a review shows it, such as `spec.ports[*].name` or `(root)`."""
    return path_text(path) or "(root)"


def sequence(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def type_of(schema: Schema) -> str:
    return "int-or-string" if schema.get(INT_OR_STRING) else str(schema.get("type") or "any")


def properties(schema: Schema) -> dict[str, Schema]:
    return {str(name): mapping(child) for name, child in mapping(schema, "properties").items()}


def map_values(schema: Schema) -> Schema | None:
    """The schema of a map's values, or None where the object is no map."""
    values = schema.get("additionalProperties")
    return {} if values is True else values if isinstance(values, dict) else None


def branches(schema: Schema, junctor: str) -> list[Schema]:
    return [mapping(branch) for branch in sequence(schema.get(junctor))]


def cel_rules(schema: Schema) -> list[dict[str, Any]]:
    return [rule for rule in sequence(schema.get(VALIDATIONS)) if isinstance(mapping(rule).get("rule"), str)]


@functools.cache
def compiled_pattern(pattern: str) -> tuple[Any, str]:
    """A pattern compiled by RE2, whose syntax is Go's; or None, and why it is invalid."""
    import re2

    options = re2.Options()
    options.log_errors, options.max_mem = False, 2**28
    try:
        return re2.compile(pattern.encode(errors="replace"), options), ""
    except re2.error as error:
        return None, error.args[0].decode(errors="replace")


def pattern_error(pattern: str) -> str:
    return compiled_pattern(pattern)[1]


def has_default(schema: Schema) -> bool:
    return schema.get("default") is not None


def is_resource(schema: Schema, path: tuple[object, ...]) -> bool:
    """Whether the schema is of a whole Kubernetes object: the root, or an embedded resource."""
    return not path or bool(schema.get(EMBEDDED_RESOURCE))


def children(schema: Schema) -> dict[str | Every, Schema]:
    """The schemas of its fields, of its items if it is a list, and of its values if it is a map."""
    found: dict[str | Every, Schema] = {}
    found.update(properties(schema).items())
    if isinstance(schema.get("items"), dict):
        found[Every.ITEMS] = schema["items"]
    if isinstance(schema.get("additionalProperties"), dict):
        found[Every.VALUES] = schema["additionalProperties"]
    return found


def walk(schema: Schema, path: SchemaPath = ()) -> Iterator[tuple[SchemaPath, Schema]]:
    """The schema and all below it, parents first."""
    pending = [(path, schema)]
    while pending:
        path, schema = pending.pop()
        yield path, schema
        pending.extend(((*path, step), child) for step, child in reversed(children(schema).items()))


def without_prose(schema: Schema) -> Schema:
    """The schema less its documentation. A field that is called `description` stays."""
    bare = {key: value for key, value in schema.items() if key not in PROSE}
    for key, value in bare.items():
        if key == "properties":
            bare[key] = {name: without_prose(child) for name, child in properties(schema).items()}
        elif key in JUNCTORS:
            bare[key] = [without_prose(branch) for branch in branches(schema, key)]
        elif key in ("items", "additionalProperties", "not") and isinstance(value, dict):
            bare[key] = without_prose(value)
    return bare


def pruned_fields(old: Schema, new: Schema, path: SchemaPath = ()) -> Iterator[SchemaPath]:
    """The topmost fields that the API server keeps under the old schema and drops under the new one."""
    if old == new:
        return
    keeps_unknown = bool(new.get(PRESERVE_UNKNOWN))
    new_children, values = children(new), map_values(new)
    for step, child in children(old).items():
        if step in RESOURCE_FIELDS and is_resource(new, path):
            continue
        counterpart = new_children.get(step, None if step is Every.ITEMS else values)
        if counterpart is not None:
            yield from pruned_fields(child, counterpart, (*path, step))
        elif not keeps_unknown:
            yield (*path, step)
    if old.get(PRESERVE_UNKNOWN) and not keeps_unknown and values is None:
        yield (*path, Every.VALUES)
