"""The API server's conditions for a structural schema. It refuses a CRD that fails one, in an embedded type too."""

from collections.abc import Iterator

from cmp.findings import rule
from cmp.kube.fields import mapping, string
from cmp.kube.paths import Every
from cmp.review.finding import Detail
from cmp.review.schema import (
    EMBEDDED_RESOURCE,
    INT_OR_STRING,
    INT_OR_STRING_BRANCHES,
    JUNCTORS,
    PRESERVE_UNKNOWN,
    TYPES,
    Schema,
    SchemaPath,
    branches,
    children,
    pattern_error,
    properties,
    walk,
)

_UNSUPPORTED = ("$ref", "$schema", "id", "definitions", "dependencies", "patternProperties", "additionalItems")
_NOT_IN_BRANCHES = ("type", "description", "title", "default", "nullable", "additionalProperties")


@rule(
    "non-structural",
    "error",
    "The schema is not structural, so the API server refuses the CRD.",
    "Give every field a type, and keep allOf, anyOf, oneOf and not for validation alone.",
)
def non_structural(root: Schema) -> Iterator[Detail]:
    for path, schema in walk(root):
        for problem in (*_type_problems(schema, path), *_keyword_problems(schema), *_branch_problems(schema, path)):
            yield Detail(problem, path)
    metadata = mapping(root, "properties", "metadata")
    extras = [key for key, value in metadata.items() if value and key not in ("type", "properties", "default")]
    extras += [name for name in properties(metadata) if name not in ("name", "generateName")]
    if extras:
        yield Detail(f"may restrict only name and generateName, and has {', '.join(extras)}", ("metadata",))


@rule(
    "pattern-invalid",
    "error",
    "A pattern is no regular expression of Go's, so the API server refuses the CRD.",
    "Keep to RE2's syntax, which has no look-around and no back references.",
)
def pattern_invalid(root: Schema) -> Iterator[Detail]:
    for path, schema in walk(root):
        if error := pattern_error(string(schema, "pattern")):
            yield Detail(f"has an invalid pattern: {error}", path)


def _type_problems(schema: Schema, path: SchemaPath) -> Iterator[str]:
    declared = schema.get("type")
    if declared and declared not in TYPES:
        yield f"has the type {declared}, which is none of {', '.join(TYPES)}"
    elif declared != "object" and ((declared and not path) or schema.get(EMBEDDED_RESOURCE)):
        yield "is a resource, so its type must be object"
    elif not declared and not schema.get(INT_OR_STRING) and not schema.get(PRESERVE_UNKNOWN):
        yield "has no type"
    elif declared == "array" and not isinstance(schema.get("items"), dict):
        yield "is an array without one schema for its items"


def _keyword_problems(schema: Schema) -> Iterator[str]:
    yield from (f"uses {keyword}, which CRDs do not support" for keyword in _UNSUPPORTED if schema.get(keyword))
    if schema.get("properties") and schema.get("additionalProperties") not in (None, True):
        yield "has both properties and additionalProperties"
    if schema.get("uniqueItems"):
        yield "sets uniqueItems, where CRDs take x-kubernetes-list-type: set"
    if schema.get(PRESERVE_UNKNOWN) is False:
        yield f"sets {PRESERVE_UNKNOWN} to false, where it must be true or absent"
    if schema.get(EMBEDDED_RESOURCE) and not schema.get("properties") and not schema.get(PRESERVE_UNKNOWN):
        yield "is an embedded resource that neither has properties nor preserves unknown fields"


def _branch_problems(schema: Schema, path: SchemaPath) -> Iterator[str]:
    for junctor, branch in _branches(schema):
        # The server looks for undeclared fields only in the branches of the root.
        yield from _only_validates(branch, None if path else schema, junctor)


def _branches(schema: Schema) -> Iterator[tuple[str, Schema]]:
    for junctor in JUNCTORS:
        if schema.get(junctor) != INT_OR_STRING_BRANCHES:
            yield from ((junctor, branch) for branch in branches(schema, junctor))
    if isinstance(schema.get("not"), dict):
        yield "not", schema["not"]


def _only_validates(branch: Schema, declared: Schema | None, junctor: str) -> Iterator[str]:
    for keyword, value in branch.items():
        if value and (keyword in _NOT_IN_BRANCHES or keyword.startswith("x-kubernetes-")):
            yield f"sets {keyword} inside {junctor}"
    for _, nested in _branches(branch):
        yield from _only_validates(nested, declared, junctor)
    for step, child in children(branch).items():
        outside = None if declared is None else children(declared).get(step)
        if declared is not None and outside is None and step is not Every.VALUES:
            yield f"names {'items' if step is Every.ITEMS else step} inside {junctor} and not outside it"
        yield from _only_validates(child, outside, junctor)
