import pytest

from cmp.kube.manifests import read_manifests
from cmp.review.compare import compare_crds
from tests.harness import corpus, manifests
from tests.harness.api import ApiError
from tests.harness.parts import NUMBER, TEXT, crd, object_schema, resource
from tests.harness.repository import Repository

OPEN = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}


def items(schema, **more):
    return {"type": "array", "items": schema, **more}


# The rule, the old and the new schema of `spec.field`, and a value that the change breaks.
TIGHTENINGS = [
    ("field-removed", object_schema(a=TEXT, b=TEXT), object_schema(a=TEXT), {"b": "x"}),
    ("type-changed", TEXT, NUMBER, "x"),
    ("required-added", object_schema(a=TEXT), object_schema(["a"], a=TEXT), {}),
    ("enum-narrowed", TEXT, {**TEXT, "enum": ["a"]}, "x"),
    ("enum-narrowed", items({**TEXT, "enum": ["a", "x"]}), items({**TEXT, "enum": ["a"]}), ["x"]),
    ("bound-tightened", NUMBER, {**NUMBER, "maximum": 1}, 2),
    ("bound-tightened", {**NUMBER, "minimum": 1}, {**NUMBER, "minimum": 1, "exclusiveMinimum": True}, 1),
    ("bound-tightened", NUMBER, {**NUMBER, "multipleOf": 2}, 3),
    (
        "bound-tightened",
        {"type": "object", "additionalProperties": TEXT},
        {"type": "object", "additionalProperties": {**TEXT, "maxLength": 1}},
        {"k": "xx"},
    ),
    ("bound-tightened", {**TEXT, "allOf": [{"minLength": 1}]}, {**TEXT, "allOf": [{"minLength": 2}]}, "x"),
    ("pattern-changed", TEXT, {**TEXT, "pattern": "^a"}, "x"),
    ("format-changed", TEXT, {**TEXT, "format": "ipv4"}, "x"),
    ("cel-rule-changed", NUMBER, {**NUMBER, "x-kubernetes-validations": [{"rule": "self > 5"}]}, 1),
    ("nullable-removed", {**TEXT, "nullable": True}, TEXT, None),
    (
        "alternatives-narrowed",
        {**TEXT, "anyOf": [{"pattern": "^a"}, {"pattern": "^x"}]},
        {**TEXT, "anyOf": [{"pattern": "^a"}]},
        "x",
    ),
    ("list-type-changed", items(TEXT), items(TEXT, **{"x-kubernetes-list-type": "set"}), ["x", "x"]),
    ("unknown-fields-pruned", OPEN, {"type": "object"}, {"b": "x"}),
]
HARMLESS = [
    (TEXT, {**TEXT, "description": "New words."}),
    (object_schema(a=TEXT), object_schema(a=TEXT, b=object_schema(["c"], c=TEXT))),
    (object_schema(a=TEXT), object_schema(["b"], a=TEXT, b={**TEXT, "default": "x"})),
    ({**TEXT, "enum": ["a"]}, {**TEXT, "enum": ["b", "a"]}),
    ({**TEXT, "maxLength": 1, "pattern": "^a"}, {**TEXT, "maxLength": 2}),
]
CRDIFY = {
    "error": "enumnetnew enumvalueremoved existingfieldremoved maxnetnew maxvaluedecreased minnetnew minvalueincreased "
    "multipleincompatible nullableremoved patternadded patternchanged scopechanged typechanged",
    "warning": "defaultvaluechanged defaultvaluenetnew defaultvalueremoved",
    "quiet": "descriptionchanged enumvalueadded nullableadded patternremoved requiredfieldadded validchanges",
}


def widgets(schema, group="example.com"):
    return crd(group, "Widget", spec_schema=object_schema(field=schema))


@pytest.fixture
def diff(cmp, tmp_path):
    def run(old, new, *flags, **options):
        for name, side in (("old", old), ("new", new)):
            (tmp_path / f"{name}.yaml").write_text(side if isinstance(side, str) else manifests.dump(side))
        run.result = cmp("diff", "old.yaml", "new.yaml", "--format", "json", *flags, cwd=tmp_path, **options)
        return [
            (each["rule"], each["severity"]) for each in run.result.json()["findings"] if each["severity"] != "info"
        ]

    return run


@pytest.mark.parametrize("number", range(len(TIGHTENINGS)), ids=[case[0] for case in TIGHTENINGS])
def test_a_tightening_is_one_error_and_the_api_server_agrees(number, diff, shared_cluster, tmp_path):
    rule, old, new, value = TIGHTENINGS[number]
    assert diff([widgets(old)], [widgets(new)]) == [(rule, "error")]
    assert (diff.result.status, "spec.field" in diff.result.json()["findings"][0]["message"]) == (1, True)

    def survives(schema, group):
        shared_cluster.api.apply(widgets(schema, group))
        shared_cluster.api.wait_for_crd(f"widgets.{group}")
        item = resource(f"{group}/v1", "Widget", "first", spec={"field": value})
        try:
            return shared_cluster.api.request("POST", f"/apis/{group}/v1/widgets", item)["spec"] == item["spec"]
        except ApiError as error:
            assert error.status in (400, 422)
            return False

    assert (survives(old, f"old{number}.review.test"), survives(new, f"new{number}.review.test")) == (True, False)

    (tmp_path / "ours.yaml").write_text(
        manifests.dump([resource("example.com/v1", "Widget", "ours", spec={"field": value})])
    )
    diff([widgets(old)], [widgets(new)], "--resources", "ours.yaml")
    impact = {each["rule"] for each in diff.result.json()["findings"]} - {rule}
    assert impact in (
        [{"cel-not-evaluated"}] if rule == "cel-rule-changed" else [{"object-rejected"}, {"object-pruned"}]
    )


@pytest.mark.parametrize(("old", "new"), HARMLESS)
def test_a_compatible_change_is_quiet(old, new, diff):
    assert (diff([widgets(old)], [widgets(new)]), diff.result.status) == ([], 0)


def edited(change):
    result = widgets(TEXT)
    result["spec"]["versions"].append({**result["spec"]["versions"][0], "name": "v2", "storage": False})
    change(result["spec"], *result["spec"]["versions"])
    return [result]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda spec, v1, v2: spec.update(scope="Namespaced"), ("scope-changed", "error")),
        (lambda spec, v1, v2: spec["names"].update(kind="Gizmo"), ("names-changed", "error")),
        (lambda spec, v1, v2: v2.update(served=False), ("version-removed", "error")),
        (lambda spec, v1, v2: spec.update(versions=[{**v2, "storage": True}]), ("stored-version-dropped", "error")),
        (lambda spec, v1, v2: v1.pop("subresources"), ("subresource-removed", "error")),
        (
            lambda spec, v1, v2: (v1.update(storage=False), v2.update(storage=True)),
            ("storage-version-changed", "warning"),
        ),
        (lambda spec, v1, v2: spec.update(conversion={"strategy": "Webhook"}), ("conversion-changed", "warning")),
    ],
)
def test_a_change_to_the_definition_is_one_finding(change, expected, diff):
    assert diff(edited(lambda *_: None), edited(change)) == [expected]


def test_a_removed_crd_and_a_severity_from_the_policy(diff, tmp_path):
    both = [widgets(TEXT), crd("example.com", "Gadget")]
    assert diff(both, both[:1]) == [("crd-removed", "error")]
    (tmp_path / ".cmp.yaml").write_text("version: 1\nrules: {crd-removed: warning}")
    assert (diff(both, both[:1]), diff.result.status) == ([("crd-removed", "warning")], 0)


def test_a_git_revision_against_the_repositorys_own_objects(cmp, tmp_path):
    repo = Repository(tmp_path).add("shop", [resource("example.com/v1", "Widget", "ours", spec={"field": "x"})])
    repo.write("crds/widgets.yaml", manifests.dump([widgets(TEXT)]))
    repo.commit()
    repo.write("crds/widgets.yaml", manifests.dump([widgets(NUMBER)]))
    for output_format in ("text", "markdown", "sarif"):
        result = cmp("diff", "git:HEAD:crds", "crds", "--format", output_format, cwd=tmp_path)
        assert (result.status, "object-rejected" in result.stdout, "ours" in result.stdout) == (1, True, True)


def test_the_cluster_as_a_side_and_its_objects(cmp, cluster, tmp_path):
    cluster.api.apply(widgets(TEXT))
    cluster.api.wait_for_crd("widgets.example.com")
    cluster.api.apply(resource("example.com/v1", "Widget", "running", spec={"field": "x"}))

    def against(schema):
        arguments = ("diff", "cluster", "-", "--live", "--format", "json")
        return cmp(*arguments, stdin=manifests.dump([widgets(schema)]), env=cluster.env, cwd=tmp_path).json()[
            "findings"
        ]

    assert against(TEXT) == []
    assert "running" in str([each for each in against(NUMBER) if each["rule"] == "object-rejected"])


@pytest.mark.parametrize(
    ("case", "verdict"), [(case, verdict) for verdict in CRDIFY for case in CRDIFY[verdict].split()]
)
def test_crdifys_cases(case, verdict, diff, shared):
    old, new = ((shared / "crdify-cases" / case / name).read_text() for name in ("a.yaml", "b.yaml"))
    assert min((severity for _, severity in diff(old, new)), default="quiet") == verdict


@pytest.mark.parametrize("pair", ["calico", "external-secrets", "gateway-api-standard", "prometheus-operator"])
def test_a_real_upgrade_fits_on_a_page(pair, cmp, tmp_path):
    for side in ("old", "new"):
        (tmp_path / f"{side}.yaml").write_text(corpus.shared_text(f"upgrades/{pair}/{side}.yaml.gz"))
    result = cmp("diff", "old.yaml", "new.yaml", cwd=tmp_path)
    assert result.status == 1 and len(result.stdout.split()) < 700


@corpus.each_release()
def test_a_crd_compared_with_itself_gives_nothing(release):
    """A comment keeps the two texts from being equal, which would skip the comparison."""
    old = [each for each in read_manifests(release.text.encode(), "old") if each.is_crd]
    assert [found for each in old for found in compare_crds(each, each.with_text(b"# new\n" + each.text))] == []
