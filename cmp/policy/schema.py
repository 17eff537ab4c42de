"""Checks a policy against `policy.schema.json`, the same file that editors use.

A schema library would cost the render path more than the whole rewrite, and could not name the nearest valid key.
So this reads the few keywords that the schema uses; a test holds it to the library's verdicts.
"""

import functools
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from cmp.errors import suggestion

SCHEMA_FILE = Path(__file__).with_name("policy.schema.json")

Place = tuple[str | int, ...]
JsonSchema = dict[str, Any]

_TYPES = {dict: "object", list: "array", str: "string", bool: "boolean", int: "integer", type(None): "null"}
_WORDS = {
    "object": "a mapping",
    "array": "a list",
    "string": "a string",
    "boolean": "true or false",
    "integer": "a whole number",
}


class Violation(NamedTuple):
    place: Place
    text: str


@functools.cache
def load_schema() -> JsonSchema:
    schema: JsonSchema = json.loads(SCHEMA_FILE.read_bytes())
    return schema


def resolved(schema: JsonSchema) -> JsonSchema:
    target: JsonSchema = load_schema()["$defs"][schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
    return target


def problems(value: Any, schema: JsonSchema | None = None, place: Place = ()) -> Iterator[Violation]:
    schema = resolved(load_schema() if schema is None else schema)
    if text := _type_problem(value, schema) or _value_problem(value, schema):
        yield Violation(place, text)
    elif isinstance(value, dict):
        yield from _mapping_problems(value, schema, place)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from problems(item, schema.get("items", {}), (*place, index))


def _type_problem(value: Any, schema: JsonSchema) -> str:
    wanted = [schema["type"]] if isinstance(schema.get("type"), str) else schema.get("type", [])
    if not wanted or _TYPES.get(type(value)) in wanted:
        return ""
    text = "must be " + " or ".join(_WORDS[name] for name in wanted if name != "null")
    if "string" in wanted and isinstance(value, bool | int | float):
        return text + "; put it in quotes"
    return text + ("; put it in [brackets]" if "array" in wanted and isinstance(value, str) else "")


def _value_problem(value: Any, schema: JsonSchema) -> str:
    if "enum" in schema and not any(type(value) is type(option) and value == option for option in schema["enum"]):
        valid = [str(option) for option in schema["enum"] if option is not False]
        if value in valid:
            return "must be written without quotes"
        if isinstance(value, str):
            return f"'{value}' is not a valid value; {suggestion(value, valid)}"
        return f"must be {' or '.join(valid)}"
    if value in ("", []) and schema.get("minLength" if value == "" else "minItems"):
        return "must not be empty"
    if isinstance(value, str) and "pattern" in schema and (not re.search(schema["pattern"], value) or "\n" in value):
        return f"must be {schema['title']}"
    if "minimum" in schema and value < schema["minimum"]:
        return f"must be at least {schema['minimum']}"
    return ""


def _mapping_problems(value: dict[str, Any], schema: JsonSchema, place: Place) -> Iterator[Violation]:
    known, others = schema.get("properties", {}), schema.get("additionalProperties", {})
    valid = resolved(schema.get("propertyNames", {})).get("enum") or (known if others is False else None)
    unknown = [key for key in value if valid is not None and key not in valid]
    for key, item in value.items():
        if key in unknown:
            yield Violation((*place, key), f"unknown key '{key}'; {suggestion(key, valid or ())}")
        else:
            yield from problems(item, known.get(key, others), (*place, key))
    if not unknown:  # a mistyped key is also the missing one
        yield from (Violation(place, text) for text in _missing_keys(value, schema))


def _missing_keys(value: dict[str, Any], schema: JsonSchema) -> Iterator[str]:
    dependent = [key for given, keys in schema.get("dependentRequired", {}).items() if given in value for key in keys]
    yield from (f"needs '{key}'; add it" for key in [*schema.get("required", ()), *dependent] if key not in value)
    for keyword, amount in (("anyOf", "at least"), ("oneOf", "exactly")):
        keys = [option["required"][0] for option in schema.get(keyword, ())]
        given = sum(key in value for key in keys)
        if keys and (not given or (given > 1 and keyword == "oneOf")):
            yield f"needs {amount} one of: {', '.join(keys)}"
