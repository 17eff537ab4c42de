"""Validates an object as the API server does, CEL apart, with jsonschema.

The CRD's schema is first translated keyword by keyword. Nothing else reaches the library, so a `$ref` is never fetched
and a malformed keyword cannot crash it. Patterns run in RE2, the server's dialect, which takes linear time.
"""

import json
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from jsonschema import Draft7Validator, ValidationError, validators

from cmp.kube.fields import mapping, strings
from cmp.kube.paths import FieldPath
from cmp.output.wording import listing
from cmp.review.finding import as_json, code
from cmp.review.impact.formats import fits_format
from cmp.review.schema import (
    INT_OR_STRING,
    JUNCTORS,
    LIST_MAP_KEYS,
    LIST_TYPE,
    TYPES,
    Schema,
    branches,
    compiled_pattern,
    field_name,
    is_number,
    properties,
    sequence,
)

_SIZES = ("maxLength", "minLength", "maxItems", "minItems", "maxProperties", "minProperties")


class Invalid(NamedTuple):
    """A field whose value a keyword of the schema refuses."""

    path: FieldPath
    keyword: str
    reason: str

    def __str__(self) -> str:
        return f"`{field_name(self.path)}` {self.reason}"


class Validator:
    def __init__(self, schema: Schema) -> None:
        self._validator = _Kubernetes(_translate(schema))

    def violations(self, stored: Any) -> list[Invalid]:
        found = (violation for error in self._validator.iter_errors(stored) for violation in _explain(error))
        return list(dict.fromkeys(found))


def _translate(schema: Schema) -> dict[str, Any]:
    plain: dict[str, Any] = {key: schema[key] for key in _SIZES if is_number(schema.get(key))}
    plain |= {key: schema[key] for key in ("pattern", "format") if isinstance(schema.get(key), str)}
    plain |= {key: list(map(_translate, branches(schema, key))) for key in JUNCTORS if branches(schema, key)}
    plain |= {
        key: _translate(schema[key])
        for key in ("items", "additionalProperties", "not")
        if isinstance(schema.get(key), dict)
    }
    plain["properties"] = {name: _translate(field) for name, field in properties(schema).items()}
    plain["required"] = strings(schema, "required")
    for key, exclusive in (("maximum", "exclusiveMaximum"), ("minimum", "exclusiveMinimum")):
        if is_number(schema.get(key)):
            plain[exclusive if schema.get(exclusive) else key] = schema[key]
    if is_number(schema.get("multipleOf")) and 0 < schema["multipleOf"] < math.inf:
        plain["multipleOf"] = schema["multipleOf"]
    if sequence(schema.get("enum")):
        plain["enum"] = schema["enum"]
    if schema.get(LIST_TYPE) in ("set", "map"):
        plain["uniqueBy"] = strings(schema, LIST_MAP_KEYS)
    types = ["integer", "string"] if schema.get(INT_OR_STRING) else [one for one in TYPES if one == schema.get("type")]
    if types:
        plain["type"] = types + ["null"] * bool(schema.get("nullable"))
    return plain


def _explain(error: ValidationError) -> Iterator[Invalid]:
    """Reword the library's error, whose own message would quote the value: that may be a credential."""
    path, keyword = tuple(error.absolute_path), str(error.validator)
    limit: Any = error.validator_value
    if keyword == "required":
        absent = (name for name in limit if name not in mapping(error.instance))
        yield from (Invalid((*path, name), keyword, "is required") for name in absent)
    elif keyword == "type":
        yield Invalid(path, keyword, f"must be of type {' or '.join(limit)}")
    elif keyword == "enum":
        yield Invalid(path, keyword, f"must be one of {listing(map(as_json, limit), 8)}")
    elif keyword == "pattern":
        yield Invalid(path, keyword, f"does not match {code(limit)}")
    elif keyword == "uniqueBy":
        yield Invalid(path, keyword, f"has two items with the same {' and '.join(limit) or 'value'}")
    elif keyword in (*JUNCTORS, "not"):
        yield Invalid(path, keyword, f"does not satisfy its `{keyword}`")
    else:
        yield Invalid(path, keyword, f"violates {keyword} {limit}")


def _pattern(_validator: Any, pattern: str, value: Any, _schema: Any) -> Iterator[ValidationError]:
    compiled, _ = compiled_pattern(pattern)  # the API server would refuse an invalid one with the CRD
    if isinstance(value, str) and compiled and not compiled.search(value.encode(errors="replace")):
        yield ValidationError("pattern")


def _format(_validator: Any, name: str, value: Any, _schema: Any) -> Iterator[ValidationError]:
    if not fits_format(value, name):
        yield ValidationError("format")


def _multiple_of(_validator: Any, factor: float, value: Any, _schema: Any) -> Iterator[ValidationError]:
    """Check `multipleOf` with the server's tolerance for rounding, by which 0.3 is a multiple of 0.1."""
    if is_number(value) and abs(value) < math.inf and abs(math.remainder(value, factor)) > factor * 1e-9:
        yield ValidationError("multipleOf")


def _unique_by(_validator: Any, keys: list[str], value: Any, _schema: Any) -> Iterator[ValidationError]:
    items = ([mapping(item).get(key) for key in keys] if keys else item for item in sequence(value))
    identities = [json.dumps(item, sort_keys=True) for item in items]
    if len(set(identities)) < len(identities):
        yield ValidationError("uniqueBy")


_Kubernetes: Any = validators.extend(  # type: ignore[no-untyped-call]
    Draft7Validator, {"pattern": _pattern, "format": _format, "multipleOf": _multiple_of, "uniqueBy": _unique_by}
)
