"""The type that the API server gives a schema's values in CEL, and the size that it assumes for them."""

from typing import NamedTuple

from cmp.kube.fields import mapping, strings
from cmp.review.cel import property_name
from cmp.review.schema import EMBEDDED_RESOURCE, INT_OR_STRING, Schema, has_default, is_number, properties, sequence

MAX_REQUEST_BYTES = 3 * 1024 * 1024
_ROOM = MAX_REQUEST_BYTES - 2
_BYTES_IN_A_CHARACTER = 4
_TYPES = {"boolean": "bool", "integer": "int", "number": "double", "string": "string", "array": "list"}
_FORMATS = {"byte": "bytes", "duration": "duration", "date": "timestamp", "date-time": "timestamp"}
_LEAST_BYTES = {"bool": 4, "int": 1, "double": 1, "dyn": 1, "duration": 3, "timestamp": 21}
_NOTHING: Schema = {}
_TEXT = {"type": "string"}
_RESOURCE_FIELDS = {
    "apiVersion": _TEXT,
    "kind": _TEXT,
    "metadata": {"type": "object", "properties": {"name": _TEXT, "generateName": _TEXT}},
}


class Value(NamedTuple):
    """`size` is the most characters, items or entries that it can have, or 0 where that is not followed here."""

    type: str = "dyn"
    size: int = 0
    schema: Schema = _NOTHING

    @property
    def element(self) -> "Value":
        """A list's item, or a map's value."""
        return value_of(_element(self.schema)) or Value()

    def field(self, identifier: str) -> "Value | None":
        fields = _fields(self.schema)
        return value_of(mapping(fields.get(property_name(identifier)) or fields.get(identifier)))


def value_of(schema: Schema) -> Value | None:
    """None for a schema whose values CEL cannot see, such as one with no type."""
    kind = _type(schema)
    return Value(kind, _size(schema, kind), schema) if kind else None


def as_resource(root: Schema) -> Schema:
    """The schema of a whole object, in which CEL also sees the kind and the name."""
    return {**root, EMBEDDED_RESOURCE: True}


def limit_of(schema: Schema, keyword: str) -> int | None:
    return max(int(schema[keyword]), 0) if is_number(schema.get(keyword)) and abs(schema[keyword]) < 2**63 else None


def least_bytes(schema: Schema) -> int:
    """The length of the shortest JSON that the schema accepts."""
    kind = _type(schema)
    if kind != "object":
        return 12 if schema.get("format") == "date" else _LEAST_BYTES.get(kind, 2)
    fields = _fields(schema)
    needed = {name: fields[name] for name in strings(schema, "required") if _type(fields.get(name, {}))}
    return 2 + sum(len(name) + least_bytes(each) + 4 for name, each in needed.items() if not has_default(each))


def _type(schema: Schema) -> str:
    declared = str(schema.get("type"))
    if schema.get(INT_OR_STRING):
        return "dyn"
    if declared == "string":
        return _FORMATS.get(str(schema.get("format")), declared)
    if declared == "array" or (declared == "object" and isinstance(schema.get("additionalProperties"), dict)):
        return _TYPES.get(declared, "map") if _type(_element(schema)) else ""
    return declared if declared == "object" else _TYPES.get(declared, "")


def _size(schema: Schema, kind: str) -> int:
    if kind in ("list", "map"):
        limit = limit_of(schema, "maxItems" if kind == "list" else "maxProperties")
        return _ROOM // (least_bytes(_element(schema)) + (1 if kind == "list" else 6)) if limit is None else limit
    if kind not in ("string", "bytes", "dyn"):
        return 0
    if (limit := limit_of(schema, "maxLength")) is not None:
        return limit if kind == "bytes" else limit * _BYTES_IN_A_CHARACTER
    choices = sequence(schema.get("enum")) if kind == "string" else []
    return max((len(str(choice)) for choice in choices), default=_ROOM)


def _element(schema: Schema) -> Schema:
    return mapping(schema, "items") or mapping(schema, "additionalProperties")


def _fields(schema: Schema) -> dict[str, Schema]:
    fields = properties(schema)
    if not schema.get(EMBEDDED_RESOURCE):
        return fields
    metadata = {**properties(fields.get("metadata", {})), **properties(mapping(_RESOURCE_FIELDS, "metadata"))}
    return {**fields, **_RESOURCE_FIELDS, "metadata": {"type": "object", "properties": metadata}}  # type: ignore[dict-item]
