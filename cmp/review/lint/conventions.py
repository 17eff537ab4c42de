"""The conventions for fields, as a table of small checks over the parts of a schema that the CRD's author wrote."""

from collections.abc import Iterator
from typing import NamedTuple

from cmp.kube.fields import mapping, strings
from cmp.review import cel, rules
from cmp.review.lint.embedded import is_kubernetes_type
from cmp.review.lint.prose import unenforced_constraints
from cmp.review.lint.shared_types import redefinition
from cmp.review.remark import Remark
from cmp.review.schema import (
    LIST_TYPE,
    RESOURCE_FIELDS,
    FieldPath,
    Schema,
    cel_rules,
    children,
    has_default,
    is_resource,
    map_values,
    type_of,
)
from cmp.review.wording import code, shown

# The API server knows how long these can be.
_SIZED_FORMATS = ("date", "date-time", "duration")


class _Node(NamedTuple):
    path: FieldPath
    schema: Schema
    parents: tuple[Schema, ...]

    @property
    def name(self) -> str:
        """Empty for the root, a list's items and a map's values."""
        return self.path[-1] if self.path and isinstance(self.path[-1], str) else ""


def check_conventions(root: Schema) -> Iterator[Remark]:
    for node in _authored(_Node((), root, ())):
        for check in _CHECKS:
            yield from check(node)


def _authored(node: _Node) -> Iterator[_Node]:
    """A field that holds a Kubernetes type is the author's; what lies inside it is not."""
    yield node
    if node.path and is_kubernetes_type(node.schema):
        return
    for step, child in children(node.schema).items():
        if not (step in RESOURCE_FIELDS and is_resource(node.schema, node.path)):
            yield from _authored(_Node((*node.path, step), child, (*node.parents, node.schema)))


def _bool_toggle(node: _Node) -> Iterator[Remark]:
    # A boolean in the status reports a fact, and switches nothing.
    if type_of(node.schema) == "boolean" and node.name and node.path[0] != "status":
        yield Remark(rules.BOOL_TOGGLE, "is a boolean", node.path)


def _cel_unbounded(node: _Node) -> Iterator[Remark]:
    for rule in cel_rules(node.schema):
        for path, schema in cel.values_used(rule["rule"], node.schema, node.path):
            if (limit := _missing_limit(schema)) and path[0:1] not in (("apiVersion",), ("kind",), ("metadata",)):
                yield Remark(rules.CEL_UNBOUNDED, f"is used by a CEL rule and has no {limit}", path)


def _missing_limit(schema: Schema) -> str:
    kind = "map" if map_values(schema) is not None else type_of(schema)
    if kind == "string" and (schema.get("enum") or schema.get("format") in _SIZED_FORMATS):
        return ""
    limit = {"string": "maxLength", "array": "maxItems", "map": "maxProperties"}.get(kind, "")
    return "" if limit in schema else limit


def _cel_empty_string(node: _Node) -> Iterator[Remark]:
    for rule in cel_rules(node.schema):
        if cel.compares_with_empty_string(rule["rule"]):
            text = code(" ".join(rule["rule"].split()))
            yield Remark(rules.CEL_EMPTY_STRING, f"CEL rule {text} compares with an empty string", node.path)


def _missing_description(node: _Node) -> Iterator[Remark]:
    descriptions = (node.schema.get("description"), mapping(node.schema, "items").get("description"))
    if node.name and not any(str(text or "").strip() for text in descriptions):
        yield Remark(rules.MISSING_DESCRIPTION, "has no description", node.path)


def _required_with_default(node: _Node) -> Iterator[Remark]:
    if node.name and has_default(node.schema) and node.name in strings(node.parents[-1], "required"):
        detail = f"is required and has the default {shown(node.schema['default'])}"
        yield Remark(rules.REQUIRED_WITH_DEFAULT, detail, node.path)


def _unenforced_constraint(node: _Node) -> Iterator[Remark]:
    if node.name and node.path[0] != "status":
        for detail in unenforced_constraints(node.schema, node.parents, node.name):
            yield Remark(rules.UNENFORCED_CONSTRAINT, detail, node.path)


def _shared_type_redefined(node: _Node) -> Iterator[Remark]:
    if detail := redefinition(node.schema, node.path):
        yield Remark(rules.SHARED_TYPE_REDEFINED, detail, node.path)


def _list_type_missing(node: _Node) -> Iterator[Remark]:
    if type_of(node.schema) == "array" and node.name and not node.schema.get(LIST_TYPE):
        yield Remark(rules.LIST_TYPE_MISSING, f"has no {LIST_TYPE}", node.path)


_CHECKS = (
    _bool_toggle,
    _cel_unbounded,
    _cel_empty_string,
    _missing_description,
    _required_with_default,
    _unenforced_constraint,
    _shared_type_redefined,
    _list_type_missing,
)
