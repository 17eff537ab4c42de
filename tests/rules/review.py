"""Cases for the rules of `cmp diff` and `cmp lint` that need no cluster."""

from tests.harness.parts import NUMBER, TEXT, conversion_webhook, crd, object_schema, text_fields, with_metadata
from tests.rules.case import GADGETS, NAME, WIDGET, WIDGETS, Case

OPEN = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
LIST = {"type": "array", "items": TEXT}
BOTH = ("v1", "v2")


def widgets(field=TEXT, **options):
    return crd("toys.test", "Widget", spec_schema=object_schema(size=field), **options)


def last_version(definition, **changes):
    """A copy of the CRD with these keys of its last version replaced."""
    *others, last = definition["spec"]["versions"]
    return {**definition, "spec": definition["spec"] | {"versions": [*others, last | changes]}}


def schema_of(definition):
    return definition["spec"]["versions"][0]["schema"]


def with_cel(schema, rule):
    return {**schema, "x-kubernetes-validations": [{"rule": rule}]}


def diff(old, new, value=None):
    """`value` is the `spec.size` of a Widget in the repository."""

    def run(repo):
        repo.write("old.yaml", [old]).write("new.yaml", [new])
        if value is not None:
            repo.write("ours.yaml", [{**WIDGET, "spec": {"size": value}}])
        return repo.findings("diff old.yaml new.yaml")

    return run


def field_change(rule, old, new, *mentions):
    return Case(rule, NAME, ["spec.size", *mentions], diff(widgets(old), widgets(new)))


def lint(definition, policy=""):
    return lambda repo: repo.write("crd.yaml", [definition]).write_policy(policy).findings("lint crd.yaml")


def field_violation(rule, schema, *mentions):
    return Case(rule, NAME, ["spec.size", *mentions], lint(widgets(schema)))


def released(version):
    return widgets(labels={"app.kubernetes.io/version": version})


TWO_VERSIONS = widgets(versions=BOTH)
SELECTABLE = last_version(widgets(), selectableFields=[{"jsonPath": ".spec.size"}])

DIFF_CASES = [
    Case("crd-removed", NAME, ["cmp handover"], diff(WIDGETS, GADGETS)),
    Case("crd-added", "gadgets.tools.test", [], diff(WIDGETS, GADGETS)),
    Case("scope-changed", NAME, ["Cluster", "Namespaced"], diff(widgets(), widgets(scope="Namespaced"))),
    Case("names-changed", NAME, ["Widget", "Gizmo"], diff(WIDGETS, crd("toys.test", "Gizmo", "widgets"))),
    Case("version-removed", NAME, ["v2"], diff(TWO_VERSIONS, widgets())),
    Case("stored-version-dropped", NAME, ["v1", "cmp migrate-storage"], diff(TWO_VERSIONS, widgets(versions=("v2",)))),
    Case("stored-version-unknown", NAME, ["v2", "--live"], diff(last_version(TWO_VERSIONS, served=False), widgets())),
    Case("storage-version-changed", NAME, ["v1", "v2"], diff(TWO_VERSIONS, widgets(versions=BOTH[::-1]))),
    Case("version-added", NAME, ["v2"], diff(widgets(), TWO_VERSIONS)),
    Case("version-deprecated", NAME, ["v2"], diff(TWO_VERSIONS, last_version(TWO_VERSIONS, deprecated=True))),
    Case(
        "versions-disagree",
        NAME,
        ["v1", "v2", "spec.size"],
        diff(widgets(), last_version(TWO_VERSIONS, schema=schema_of(widgets(NUMBER)))),
    ),
    Case("subresource-removed", NAME, ["status"], diff(widgets(), last_version(widgets(), subresources={}))),
    Case("subresource-changed", NAME, ["status"], diff(last_version(widgets(), subresources={}), widgets())),
    Case(
        "conversion-changed", NAME, ["converter"], diff(widgets(), widgets(conversion=conversion_webhook("converter")))
    ),
    Case("downgrade", NAME, ["1.10.0", "1.9.0"], diff(released("1.10.0"), released("1.9.0"))),
    Case("unexplained-change", NAME, ["spec.size"], diff(SELECTABLE, widgets())),
    field_change("field-removed", text_fields("width", "depth"), text_fields("width"), "depth"),
    field_change("field-added", text_fields("width"), text_fields("width", "depth"), "depth"),
    field_change("type-changed", TEXT, NUMBER, "string", "integer"),
    field_change("required-added", text_fields("width"), object_schema(["width"], width=TEXT), "width"),
    field_change("enum-narrowed", {**TEXT, "enum": ["Tiny", "Huge"]}, {**TEXT, "enum": ["Tiny"]}, "Huge"),
    field_change("enum-value-added", {**TEXT, "enum": ["Tiny"]}, {**TEXT, "enum": ["Tiny", "Huge"]}, "Huge"),
    field_change("bound-tightened", {**NUMBER, "maximum": 99}, {**NUMBER, "maximum": 42}, "99", "42"),
    field_change("validation-loosened", {**NUMBER, "maximum": 42}, {**NUMBER, "maximum": 99}, "42", "99"),
    field_change("pattern-changed", TEXT, {**TEXT, "pattern": "^x"}, "^x"),
    field_change("format-changed", TEXT, {**TEXT, "format": "ipv4"}, "ipv4"),
    field_change("cel-rule-changed", NUMBER, with_cel(NUMBER, "self > 5"), "self > 5"),
    field_change("nullable-removed", {**TEXT, "nullable": True}, TEXT, "null"),
    field_change("alternatives-narrowed", TEXT, {**TEXT, "anyOf": [{"pattern": "^a"}, {"pattern": "^b"}]}, "anyOf"),
    field_change("list-type-changed", LIST, {**LIST, "x-kubernetes-list-type": "set"}, "set"),
    field_change("map-type-changed", OPEN, {**OPEN, "x-kubernetes-map-type": "atomic"}, "atomic"),
    field_change("unknown-fields-pruned", OPEN, {"type": "object"}),
    field_change("unknown-field-declared", OPEN, OPEN | text_fields("width"), "width"),
    field_change("default-changed", {**TEXT, "default": "Tiny"}, {**TEXT, "default": "Huge"}, "Tiny", "Huge"),
    Case("object-rejected", "Widget/first", ["spec.size"], diff(widgets(), widgets(NUMBER), "large")),
    Case(
        "object-pruned", "Widget/first", ["spec.size.depth"], diff(widgets(OPEN), widgets(text_fields()), {"depth": 1})
    ),
    Case("cel-not-evaluated", NAME, ["Widget/first"], diff(widgets(NUMBER), widgets(with_cel(NUMBER, "self > 5")), 1)),
]
LINT_CASES = [
    field_violation("non-structural", {"description": "It has no type."}, "type"),
    Case("storage-version-count", NAME, ["storage"], lint(last_version(TWO_VERSIONS, storage=True))),
    Case("crd-name", "widget.toys.test", [NAME], lint(with_metadata(WIDGETS, name="widget.toys.test"))),
    Case("licence-header", "crd.yaml", ["header"], lint(WIDGETS, "lint: {licenceHeader: Copyright The Authors}")),
    field_violation("cel-invalid", with_cel(NUMBER, "self >"), "self >", "parse"),
    field_violation("cel-too-costly", with_cel(LIST, "self.all(a, a.contains('b'))"), "budget", "maxItems"),
    field_violation("list-type-invalid", {**LIST, "x-kubernetes-list-type": "map"}, "x-kubernetes-list-map-keys"),
    field_violation("pattern-invalid", {**TEXT, "pattern": "(?=a)"}, "(?="),
    field_violation("bool-toggle", {"type": "boolean"}, "enum"),
    field_violation("cel-unbounded", with_cel(TEXT, "self.startsWith('a')"), "maxLength"),
    field_violation("cel-empty-string", with_cel({**TEXT, "maxLength": 9}, "self != ''"), "size("),
    field_violation("missing-description", TEXT),
    field_violation("required-with-default", object_schema(["unit"], unit={**TEXT, "default": "cm"}), "unit"),
    field_violation("unenforced-constraint", {**NUMBER, "description": "Must be at least 1."}, "at least 1"),
    field_violation("shared-type-redefined", object_schema(podSelector=text_fields("matchLabels")), "podSelector"),
    field_violation("list-type-missing", LIST, "x-kubernetes-list-type"),
    Case("status-without-subresource", NAME, ["subresources"], lint(last_version(WIDGETS, subresources={}))),
]
CASES = [*DIFF_CASES, *LINT_CASES]
