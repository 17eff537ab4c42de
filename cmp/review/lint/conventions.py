"""The API conventions for fields. They apply to the parts of a schema that the CRD's author wrote."""

from collections.abc import Iterator
from typing import NamedTuple

from cmp.findings import Checks
from cmp.kube.fields import mapping, strings
from cmp.review import cel
from cmp.review.finding import Detail, Details, SchemaFinding, as_json, code, run
from cmp.review.lint.kubernetes_types import is_kubernetes_type, redefinition
from cmp.review.lint.prose import unenforced_constraints
from cmp.review.schema import (
    LIST_TYPE,
    RESOURCE_FIELDS,
    Schema,
    SchemaPath,
    cel_rules,
    children,
    has_default,
    is_resource,
    map_values,
    type_of,
)

# The API server knows how long these can be.
_SIZED_FORMATS = ("date", "date-time", "duration")


class _Field(NamedTuple):
    path: SchemaPath
    schema: Schema
    parents: tuple[Schema, ...]

    @property
    def name(self) -> str:
        """Its name, or "" for the root, a list's items and a map's values."""
        return self.path[-1] if self.path and isinstance(self.path[-1], str) else ""


CONVENTIONS: Checks[[_Field], str | Detail] = Checks()


def check_conventions(root: Schema) -> Iterator[SchemaFinding]:
    for field in _authored(_Field((), root, ())):
        yield from run(CONVENTIONS, field, path=field.path)


@CONVENTIONS.rule(
    "bool-toggle", "warning", "A boolean cannot grow a third state.", "Use a string with the enum Enabled, Disabled."
)
def bool_toggle(field: _Field) -> Details:
    # A boolean in the status reports a fact, and switches nothing.
    if type_of(field.schema) == "boolean" and field.name and field.path[0] != "status":
        yield "is a boolean"


@CONVENTIONS.rule(
    "cel-unbounded",
    "warning",
    "A CEL rule uses, or stands in, a value of unlimited size, so its cost is estimated for the largest request.",
    "Set the limit, or the rule may exceed the API server's cost budget.",
)
def cel_unbounded(field: _Field) -> Details:
    for depth, parent in enumerate(field.parents if cel_rules(field.schema) else ()):
        if not isinstance(field.path[depth], str) and (limit := _missing_limit(parent)):
            yield Detail(f"runs a CEL rule for each of its entries and has no {limit}", field.path[:depth])
    for rule in cel_rules(field.schema):
        for path, schema in cel.values_used(rule["rule"], field.schema, field.path):
            if (limit := _missing_limit(schema)) and path[0:1] not in (("apiVersion",), ("kind",), ("metadata",)):
                yield Detail(f"is used by a CEL rule and has no {limit}", path)


@CONVENTIONS.rule(
    "cel-empty-string",
    "warning",
    "A CEL rule compares with '', which gofmt can turn into a curly quote in a marker comment.",
    "Write `size(self.field) == 0` instead.",
)
def cel_empty_string(field: _Field) -> Details:
    for rule in cel_rules(field.schema):
        if cel.compares_with_empty_string(rule["rule"]):
            yield f"CEL rule {code(' '.join(rule['rule'].split()))} compares with an empty string"


@CONVENTIONS.rule(
    "missing-description", "warning", "A field has no description.", "Describe it: `kubectl explain` shows the text."
)
def missing_description(field: _Field) -> Details:
    descriptions = (field.schema.get("description"), mapping(field.schema, "items").get("description"))
    if field.name and not any(str(text or "").strip() for text in descriptions):
        yield "has no description"


@CONVENTIONS.rule(
    "required-with-default",
    "warning",
    "A required field has a default, so it can never be missing.",
    "Make it optional, or drop the default.",
)
def required_with_default(field: _Field) -> Details:
    if field.name and has_default(field.schema) and field.name in strings(field.parents[-1], "required"):
        yield f"is required and has the default {as_json(field.schema['default'])}"


@CONVENTIONS.rule(
    "unenforced-constraint",
    "info",
    "A description states a constraint that the schema does not enforce.",
    "Put it in the schema, so that a bad value is refused at once.",
)
def unenforced_constraint(field: _Field) -> Details:
    if field.name and field.path[0] != "status":
        yield from unenforced_constraints(field.schema, field.parents, field.name)


@CONVENTIONS.rule(
    "shared-type-redefined",
    "warning",
    "Conditions, a label selector or resource requirements have another shape than Kubernetes' own.",
    "Use Kubernetes' type, which tools already understand.",
)
def shared_type_redefined(field: _Field) -> Details:
    if difference := redefinition(field.schema, field.path):
        yield difference


@CONVENTIONS.rule(
    "list-type-missing",
    "warning",
    "A list does not say how server-side apply merges it.",
    "Set x-kubernetes-list-type to atomic, set or map.",
)
def list_type_missing(field: _Field) -> Details:
    if type_of(field.schema) == "array" and field.name and not field.schema.get(LIST_TYPE):
        yield f"has no {LIST_TYPE}"


def _authored(field: _Field) -> Iterator[_Field]:
    """The field and all below it, except what lies inside one of Kubernetes' own types."""
    yield field
    if field.path and is_kubernetes_type(field.schema):
        return
    for step, child in children(field.schema).items():
        if not (step in RESOURCE_FIELDS and is_resource(field.schema, field.path)):
            yield from _authored(_Field((*field.path, step), child, (*field.parents, field.schema)))


def _missing_limit(schema: Schema) -> str:
    kind = "map" if map_values(schema) is not None else type_of(schema)
    if kind == "string" and (schema.get("enum") or schema.get("format") in _SIZED_FORMATS):
        return ""
    limit = {"string": "maxLength", "array": "maxItems", "map": "maxProperties"}.get(kind, "")
    return "" if limit in schema else limit
