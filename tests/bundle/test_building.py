import hashlib
import json

import pytest

from tests.harness import manifests
from tests.harness.parts import config_map, crd, resource, text_fields, with_metadata
from tests.harness.repository import Repository

WIDGETS = "widgets.example.com"
FILE = f"crds/{WIDGETS}.yaml"
APP = config_map("settings")


def widgets(*fields, **more):
    return crd("example.com", "Widget", spec_schema=text_fields("size", *fields), **more)


class Bundled(Repository):
    def __init__(self, root, cmp):
        super().__init__(root)
        self.cmp, self.folder = cmp, root / "crd-bundle"

    def build(self, *args):
        """The exit status, and the findings' messages by rule."""
        result = self.cmp("bundle", *args, "--format", "json", cwd=self.root)
        assert result.stdout, result.stderr
        return result.status, {finding["rule"]: finding["message"] for finding in result.json()["findings"]}

    @property
    def record(self):
        return json.loads((self.folder / "bundle.json").read_text())

    @property
    def sources(self):
        return {entry["name"]: entry["source"]["app"] for entry in self.record["objects"]}

    def snapshot(self):
        return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}


@pytest.fixture
def repository(tmp_path, cmp):
    return Bundled(tmp_path, cmp)


def test_a_crd_loses_its_ties_to_its_release_and_gains_provenance(repository):
    marks = {
        "namespace": "stray",
        "labels": {"app.kubernetes.io/instance": "stack", "app.kubernetes.io/managed-by": "Helm", "team": "a"},
        "annotations": {"helm.sh/hook": "pre-install", "argocd.argoproj.io/sync-options": "Prune=true,Validate=false"},
    }
    shipped = with_metadata(widgets(preserveUnknownFields=False), **marks)
    repository.add("stack", [shipped, APP])
    assert repository.build()[0] == 0

    data = (repository.folder / FILE).read_bytes()
    [bundled] = manifests.load(data)
    assert bundled["spec"] == widgets()["spec"]
    assert bundled["metadata"] == {
        "name": WIDGETS,
        "labels": {"team": "a", "crd-steward/bundle": "crd-bundle"},
        "annotations": {
            "argocd.argoproj.io/sync-options": "Prune=false,Validate=false,ServerSideApply=true,Delete=false",
            "crd-steward/owner": "crd-bundle",
            "crd-steward/source": "stack: apps/stack",
            "helm.sh/resource-policy": "keep",
        },
    }
    assert repository.record == {
        "schemaVersion": 1,
        "kind": "CrdBundle",
        "name": "crd-bundle",
        "version": "0.1.0",
        "selection": {"include": [], "exclude": [], "choose": {}, "clusters": []},
        "deployedBy": [],
        "objects": [
            {
                "file": FILE,
                "kind": "CustomResourceDefinition",
                "name": WIDGETS,
                "sha256": hashlib.sha256(data).hexdigest(),
                "source": {"app": "stack", "path": "apps/stack"},
                "chosen": False,
            }
        ],
    }


def test_copies_that_differ_need_a_choice_which_is_then_remembered(repository):
    repository.add("old", [widgets()]).add("new", [widgets("colour"), APP])
    status, findings = repository.build()
    assert (status, repository.folder.exists()) == (1, False)
    assert "old lacks 1 field (spec.colour). new lacks nothing." in findings["bundle-choice-needed"]
    status, findings = repository.build("--choose", "*.example.com=old")
    assert (status, repository.sources) == (0, {WIDGETS: "old"})
    assert "spec.colour" in findings["bundle-loses"]
    assert repository.build("--check")[0] == 0


def test_the_policys_owner_is_a_choice_that_outlives_its_rule(repository):
    plugin = {"name": "crd-steward"}
    repository.add("a", [widgets(), APP], namespace="other", plugin=plugin)
    repository.add("b", [widgets("colour"), APP], plugin=plugin)
    repository.write(".cmp.yaml", f"# Ours.\nversion: 1\nowners:\n  - {{crds: [{WIDGETS}], app: b}}\n")
    assert "bundle-policy-pending" in repository.build()[1]
    assert repository.build("--update-policy") == (0, {})
    assert repository.read(".cmp.yaml").startswith("# Ours.\n")
    assert (repository.build("--check"), repository.sources) == ((0, {}), {WIDGETS: "b"})
    repository.cmp("audit", cwd=repository.root).ok()

    repository.add("b", [APP], plugin=plugin)
    before = repository.snapshot()
    status, findings = repository.build()
    assert (status, repository.snapshot()) == (1, before)
    assert "It came from b, which no longer ships it" in findings["bundle-source-gone"]


def test_check_finds_drift_and_a_rebuild_takes_a_new_version(repository):
    gadgets = crd("example.com", "Gadget")
    repository.add("stack", [widgets("colour"), gadgets]).build()
    for path, data in repository.snapshot().items():
        path.write_bytes(data.replace(b"\n", b"\r\n"))
    assert repository.build("--check")[0] == 0

    repository.add("stack", [widgets(), gadgets])
    edited = repository.folder / "crds/gadgets.example.com.yaml"
    edited.write_text(edited.read_text().replace("Cluster", "Namespaced"))
    before = repository.snapshot()
    result = repository.cmp("bundle", "--check", cwd=repository.root)
    assert (result.status, repository.snapshot()) == (1, before)
    assert "has changed at its source" in result.stdout
    assert "was edited by hand" in result.stdout

    status, findings = repository.build("--exclude", "gadgets.*")
    assert (status, repository.record["version"], edited.exists()) == (0, "0.1.1", False)
    assert "spec.colour" in findings["field-removed"]
    assert repository.build("--check")[0] == 0


def test_a_conversion_webhook_is_called_out_and_an_operators_crd_left_out(repository):
    converted = widgets(versions=("v1", "v2"))
    client = {"service": {"namespace": "shop", "name": "converter"}}
    converted["spec"]["conversion"] = {"strategy": "Webhook", "webhook": {"clientConfig": client}}
    repository.add("stack", [converted, crd("example.com", "Gadget")])
    repository.write(".cmp.yaml", "version: 1\nowners: [{crds: [gadgets.example.com], operator: stack}]\n")
    _, findings = repository.build()
    assert "Service shop/converter" in findings["bundle-conversion-webhook"]
    assert "Service shop/converter" in (repository.folder / "README.md").read_text()
    assert (list(repository.sources), "bundle-left-out" in findings) == ([WIDGETS], True)


def test_companions_come_from_the_app_whose_crds_were_chosen(repository):
    group = "admissionregistration.k8s.io/v1"
    rule = {"apiGroups": ["apiextensions.k8s.io"], "resources": ["customresourcedefinitions"], "operations": ["UPDATE"]}
    spec = {
        "matchConstraints": {"resourceRules": [rule]},
        "validations": [{"expression": "object.spec.group != 'example.com'"}],
    }
    guard = [
        resource(group, "ValidatingAdmissionPolicy", "guard.example.com", spec=spec),
        resource(
            group, "ValidatingAdmissionPolicyBinding", "guard.example.com", spec={"policyName": "guard.example.com"}
        ),
    ]
    repository.add("a", [widgets(), *guard]).add("b", [widgets("colour"), *guard, APP]).build("--choose", "b")
    assert [(entry["file"], entry["source"]["app"]) for entry in repository.record["objects"]] == [
        (FILE, "b"),
        ("crds/validatingadmissionpolicy_guard.example.com.yaml", "b"),
        ("crds/validatingadmissionpolicybinding_guard.example.com.yaml", "b"),
    ]


def test_an_app_that_deploys_the_bundle_is_no_source_for_it(repository):
    repository.add("stack", [widgets(), APP]).build("--app", "crds")
    repository.add("crds", None, path="crd-bundle/crds").add("stack", [widgets("colour"), APP])
    assert (repository.build()[0], repository.sources) == (0, {WIDGETS: "stack"})
    assert manifests.load((repository.folder / "policy.yaml").read_text())[0]["owners"] == [
        {"crds": [WIDGETS], "app": ["crds"]}
    ]


def test_files_that_it_did_not_write_are_never_touched(repository):
    repository.add("stack", [widgets()])
    assert "holds no bundle.json" in repository.cmp("bundle", "-o", "apps", cwd=repository.root).stderr
    repository.build()
    repository.write("crd-bundle/crds/mine.yaml", "a: b")
    status, findings = repository.build()
    assert (status, "bundle-stray-file" in findings, repository.read("crd-bundle/crds/mine.yaml")) == (1, True, "a: b")
    repository.write(
        "crd-bundle/bundle.json", repository.read("crd-bundle/bundle.json").replace(FILE, "../apps/stack/all.yaml")
    )
    assert "is no file of a bundle" in repository.cmp("bundle", cwd=repository.root).stderr


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--crd", "*.exmaple.com"], "no app ships a CRD that matches '*.exmaple.com'"),
        (["--choose", "stakc"], "did you mean 'stack'?"),
        (["--version", "latest"], "cannot be a chart's version"),
        (["--exclude", "*"], "no app ships a CRD that could be bundled"),
    ],
)
def test_a_mistaken_option_is_refused(repository, args, message):
    result = repository.add("stack", [widgets()]).cmp("bundle", *args, cwd=repository.root)
    assert (result.status, result.stdout, repository.folder.exists()) == (2, "", False)
    assert message in result.stderr


def test_an_app_that_cannot_be_rendered_stops_it(repository):
    repository.add("stack", [widgets()]).add("broken", None)
    assert (repository.cmp("bundle", cwd=repository.root).status, repository.folder.exists()) == (2, False)
    assert repository.build("--allow-incomplete")[0] == 0


def test_a_damaged_record_is_refused_with_the_place_and_the_fix(repository):
    repository.add("stack", [widgets()]).build()
    record = repository.record
    record["objects"][0]["chosen"] = "yes"
    before = repository.write("crd-bundle/bundle.json", json.dumps(record)).snapshot()
    result = repository.cmp("bundle", cwd=repository.root)
    assert (result.status, repository.snapshot()) == (2, before)
    assert "objects[0].chosen" in result.stderr and "Restore it from Git" in result.stderr


def test_the_conversion_webhook_of_a_v1beta1_crd_is_reported(repository):
    conversion = {"strategy": "Webhook", "webhookClientConfig": {"service": {"namespace": "apps", "name": "convert"}}}
    repository.add("stack", [{**widgets(conversion=conversion), "apiVersion": "apiextensions.k8s.io/v1beta1"}])
    assert "at Service apps/convert" in repository.build()[1]["bundle-conversion-webhook"]
