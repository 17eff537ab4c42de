import pytest

from tests.harness import corpus, manifests
from tests.harness.parts import config_map, crd, deployment, operator, resource

WIDGET = resource("example.com/v1", "Widget", "one")


@pytest.fixture
def plan(cmp, tmp_path):
    def run(objects, policy=None, more=""):
        """The plan's items, by list and name."""
        (tmp_path / "app.yaml").write_text(objects if isinstance(objects, str) else manifests.dump(objects))
        if policy:
            (tmp_path / ".cmp.yaml").write_text(f"version: 1\nowners: [{policy}]\n{more}")
        [document] = cmp("plan", "app.yaml", "--app", "shop", "--namespace", "shop", cwd=tmp_path).ok().objects()
        lists = document["spec"]["bases"]["default"]
        return [
            {entry["name"]: entry for entry in lists[name]} for name in ("requiredBeforeApply", "requiredBeforeObserve")
        ]

    return run


def test_a_stripped_crd_is_required_from_its_owner(plan):
    before, after = plan([crd("example.com", "Widget"), WIDGET], "{crds: ['*.example.com'], app: platform}")
    needed = before["widgets.example.com"]
    assert (needed["status"], needed["providedBy"]) == ("target-prerequisite", {"type": "app", "name": "platform"})
    assert needed["serves"] == {"group": "example.com", "kind": "Widget", "versions": ["v1"]}
    assert after == {}


def test_a_kept_crd_is_only_observed(plan):
    before, after = plan([crd("example.com", "Widget"), WIDGET])
    assert "widgets.example.com" not in before
    assert after["widgets.example.com"]["providedBy"] == {"type": "app", "name": "shop"}


def test_a_kind_that_nobody_provides_gets_no_guessed_name(plan):
    before, _ = plan([WIDGET])
    assert before["Widget.example.com"]["providedBy"] == {"type": "unknown"}


def test_an_operators_crd_comes_with_the_sync_and_the_operator_is_observed(plan):
    before, after = plan([*operator("maker", "example.com", "widgets", "shop"), WIDGET])
    needed = before["widgets.example.com"]
    assert (needed["status"], needed["providedBy"]) == ("provided-by-sync", {"type": "operator", "name": "shop"})
    assert [(entry["kind"], entry["namespace"], name) for name, entry in after.items()] == [
        ("Deployment", "shop", "maker")
    ]


def test_namespaces_that_the_render_uses_and_does_not_create_are_required(plan):
    placed = [resource("v1", "ConfigMap", "a", namespace=name) for name in ("own", "theirs", "lost", "kube-system")]
    namespaces = [resource("v1", "Namespace", name) for name in ("own", "theirs")]
    before, _ = plan([*namespaces, *placed, config_map("b")], "{namespaces: [theirs], external: terraform}")
    assert {name: (entry["status"], entry["providedBy"]["type"]) for name, entry in before.items()} == {
        "lost": ("target-prerequisite", "unknown"),
        "shop": ("created-on-request", "argo-cd"),
        "theirs": ("target-prerequisite", "external"),
    }


def test_calico_needs_the_crds_that_helm_expt_found(plan, shared):
    [theirs] = manifests.load((shared / "prerequisite-plan.yaml").read_text())
    text = corpus.release("tigera-operator").text
    before, after = plan(text)
    crds = [name for name, entry in before.items() if entry["kind"] == "CustomResourceDefinition"]
    assert crds == [entry["name"] for entry in theirs["spec"]["bases"]["default"]["requiredBeforeApply"]]
    assert after["tigera-operator"]["kind"] == "Deployment"


def test_both_formats_hold_one_plan_with_no_secret_in_it(cmp, tmp_path):
    source = manifests.dump([WIDGET, resource("v1", "Secret", "word", stringData={"word": "sesame"})])
    cmp("plan", "-", "-o", tmp_path / "plan.yaml", stdin=source).ok()
    text = (tmp_path / "plan.yaml").read_text()
    assert manifests.load(text) == [cmp("plan", "-", "--format", "json", stdin=source).json()]
    assert "sesame" not in text


def test_a_plan_saved_beside_the_manifests_is_not_rendered(cmp, tmp_path):
    (tmp_path / "app.yaml").write_text(manifests.dump([config_map("a")]))
    cmp("plan", tmp_path, "-o", tmp_path / "plan.yaml").ok()
    assert [entry["kind"] for entry in cmp("render", tmp_path).ok().objects()] == ["ConfigMap"]


def test_a_failed_render_leaves_no_plan(cmp, tmp_path):
    result = cmp("plan", "-", "-o", tmp_path / "plan.yaml", stdin="a: [")
    assert (result.status, result.stdout, list(tmp_path.iterdir())) == (2, "", [])


@pytest.mark.parametrize("objects", [[WIDGET], []], ids=["used", "unused"])
def test_a_stripped_crd_that_the_app_installs_at_run_time_comes_with_the_sync(plan, objects):
    installer = deployment("maker", annotations={"crd-steward/installs-crds": "widgets.example.com"})
    before, _ = plan([crd("example.com", "Widget"), *installer, *objects], "{crds: ['*.example.com'], app: platform}")
    assert before["widgets.example.com"]["status"] == "provided-by-sync"


def test_a_stripped_crd_that_a_patch_renamed_is_required_from_its_owner(plan):
    rename = "{op: replace, path: /metadata/name, value: things.example.com}"
    patches = f"apps: {{shop: {{patches: [{{target: {{kind: CustomResourceDefinition}}, patch: [{rename}]}}]}}}}"
    before, _ = plan(
        [crd("example.com", "Widget"), config_map("a")], "{crds: [things.example.com], app: base}", patches
    )
    assert before["things.example.com"]["providedBy"] == {"type": "app", "name": "base"}
