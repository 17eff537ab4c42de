import json
import shlex

import pytest

from tests.harness import manifests
from tests.harness.parts import HOOK, OPTIONS, PLUGIN, application, crd, resource, with_metadata
from tests.harness.repository import Repository

SETTINGS = resource("v1", "ConfigMap", "settings")
WIDGETS, WIDGET = crd("example.com", "Widget"), resource("example.com/v1", "Widget", "first")
GADGETS, GADGET = crd("other.test", "Gadget"), resource("other.test/v1", "Gadget", "first")
OWNED = "owners: [{crds: ['*.example.com'], app: platform}]\n"


@pytest.fixture
def repo(tmp_path):
    return Repository(tmp_path / "repo")


@pytest.fixture
def audit(cmp, repo):
    def run(*flags, policy=None, **options):
        if policy is not None:
            repo.write_policy(policy)
        run.result = cmp("audit", "--format", "json", *flags, cwd=repo.root, **options)
        run.findings = {each["rule"]: each for each in run.result.json()["findings"]}
        return {name for name, each in run.findings.items() if each["severity"] != "info"}

    return run


def test_a_conflict_names_the_apps_and_what_each_copy_loses(repo, audit):
    newer = crd("example.com", "Widget", spec_schema={"type": "object", "properties": {"colour": {"type": "string"}}})
    older = crd("example.com", "Widget", spec_schema={"type": "object"})
    repo.add("new", [newer]).add("old", [older]).add("elsewhere", [older], cluster="east")
    assert (audit(), audit.result.status) == ({"crd-multiple-owners"}, 1)
    finding = audit.findings["crd-multiple-owners"]
    assert (finding["subject"], finding["apps"]) == ("widgets.example.com", ["new", "old"])
    assert "spec.colour" in finding["message"] and finding["file"]

    assert (audit(policy="waivers: [{rule: crd-multiple-owners, reason: until May}]"), audit.result.status) == (
        set(),
        0,
    )
    assert "until May" in audit.findings["crd-multiple-owners"]["message"]


def test_only_a_plugin_app_is_stripped_and_the_cold_order_follows(repo, audit):
    repo.add("shop", [WIDGETS, WIDGET], plugin=PLUGIN).add("platform", [WIDGETS])
    assert audit(policy=OWNED) == {"consumer-not-after-owner"}
    assert audit.result.json()["clusters"][0]["coldStart"]["steps"] == [["platform"], ["shop"]]


def test_waves_between_apps_need_the_health_check_and_retries(repo, audit):
    children = [application("platform", path="apps/platform"), application("shop", path="apps/shop")]
    children[1]["metadata"]["annotations"] = {"argocd.argoproj.io/sync-wave": "1"}
    repo.write("apps/platform/all.yaml", manifests.dump([WIDGETS]))
    repo.write("apps/shop/all.yaml", manifests.dump([WIDGET]))
    repo.add("root", children)
    assert audit() == {"app-waves-do-not-wait", "no-retry-policy"}
    check = {"resource.customizations.health.argoproj.io_Application": "return {}"}
    repo.add("argocd", [resource("v1", "ConfigMap", "argocd-cm", data=check)])
    assert audit() == set()


def test_a_change_that_moves_a_crd_and_one_that_could_prune(repo, audit):
    tracked = {**GADGETS, "metadata": GADGETS["metadata"] | {"namespace": "apps"}}
    repo.add("shop", [WIDGETS, tracked, SETTINGS]).commit()
    repo.add("shop", [SETTINGS]).add("platform", [WIDGETS])
    assert audit("--base", "HEAD") == {"crd-moved", "crd-dropped", "change-could-prune"}
    assert audit.findings["change-could-prune"]["subject"] == "gadgets.other.test"
    assert {(each["crd"], each["change"]) for each in audit.result.json()["changes"]} == {
        ("widgets.example.com", "moved"),
        ("gadgets.other.test", "dropped"),
    }


def test_a_change_that_breaks_a_crd(repo, audit):
    def widgets(**limit):
        sizes = {name: {"type": "integer", **limit} for name in ("width", "height")}
        return [crd("example.com", "Widget", spec_schema={"type": "object", "properties": sizes})]

    repo.add("platform", widgets()).commit()
    repo.add("platform", widgets(maximum=3))
    assert (audit("--base", "HEAD"), audit.result.status) == ({"bound-tightened"}, 1)
    assert audit.findings["bound-tightened"]["message"].endswith("lists 1 more.")


def test_the_kept_files_are_stable_and_checked(repo, audit):
    repo.add("platform", [WIDGETS])
    assert (audit("--check"), audit.result.status) == ({"ownership-stale"}, 1)
    audit("--write")
    assert "widgets.example.com" in repo.read("OWNERSHIP.md") and str(repo.root) not in repo.read("ownership.json")
    assert audit("--check", "--no-cache") == set()
    repo.add("platform", [WIDGETS, GADGETS])
    assert audit("--check") == {"ownership-stale"}


def test_the_cure_for_stale_files_writes_to_the_folder_that_was_checked(repo, audit, tmp_path):
    repo.add("platform", [WIDGETS])
    folder = str(tmp_path / "kept files")
    audit("--check", "--report-dir", folder)
    command = shlex.split(audit.findings["ownership-stale"]["message"].split("`")[1])
    audit(*command[2:])
    assert (command[:2], audit("--check", "--report-dir", folder)) == (["cmp", "audit"], set())


def test_publishing_sends_the_token_and_retries(repo, audit, web):
    repo.add("platform", [WIDGETS])
    web.faults = [503]
    audit("--publish", web.url, env={"CMP_PUBLISH_TOKEN": "sesame"})
    assert [(login, json.loads(body)) for login, body in web.posts] == [("Bearer sesame", audit.result.json())]
    web.faults = [403]
    audit("--publish", web.url, env={"CMP_PUBLISH_TOKEN": "sesame"})
    assert (audit.result.status, "sesame" in audit.result.stderr) == (2, False)


def test_the_kept_files_of_another_release_are_stale_only_if_an_owner_has_changed(repo, audit):
    repo.add("shop", [WIDGETS])
    audit("--write")
    repo.write("OWNERSHIP.md", "# In another layout\n")
    assert audit("--check") == {"ownership-stale"}

    kept = json.loads(repo.read("ownership.json")) | {"writtenBy": "0.0.1", "findings": [{"rule": "retired"}]}
    repo.write("ownership.json", json.dumps(kept))
    assert audit("--check") == set()
    repo.add("shop", [SETTINGS]).add("platform", [WIDGETS])
    assert audit("--check") == {"ownership-stale"}


def test_a_change_could_prune_only_what_argo_cd_would(repo, audit):
    def namespace(name, **metadata):
        return with_metadata(resource("v1", "Namespace", name), **metadata)

    dropped = [
        namespace("plain"),
        namespace("protected", annotations={OPTIONS: "Prune=false"}),
        namespace("overruled", annotations={OPTIONS: "Prune=confirm,Prune=false"}),
        namespace("skipped", annotations={HOOK: "Skip", OPTIONS: "Prune=false"}),
        namespace("dependent", ownerReferences=[{"apiVersion": "a.test/v1", "kind": "Team", "name": "a", "uid": "1"}]),
    ]
    repo.add("shop", [*dropped, SETTINGS]).commit()
    repo.add("shop", [SETTINGS])
    assert audit("--base", "HEAD") == {"change-could-prune"}
    assert {each["subject"] for each in audit.result.json()["findings"]} == {"plain", "overruled", "skipped"}


def test_of_two_sources_with_one_object_the_later_counts(repo, audit):
    shop = application("shop", "apps", retries=5)
    source = shop["spec"].pop("source")
    shop["spec"]["sources"] = [{**source, "path": path} for path in ("first", "second")]
    skipped = with_metadata(WIDGET, namespace="apps", annotations={HOOK: "Skip"})
    repo.write("argocd/shop.yaml", [shop]).write("first/all.yaml", [WIDGET, GADGET]).write("second/all.yaml", [skipped])
    audit()
    assert [each["subject"] for each in audit.result.json()["findings"]] == ["Gadget.other.test"]


@pytest.mark.parametrize(
    ("selected", "joined", "is_refused"),
    [("red", "Whitelist", False), ("blue", "Whitelist", True), ("red", "Blacklist", True)],
)
def test_a_global_project_adds_its_lists_to_those_that_it_selects(selected, joined, is_refused, repo, audit):
    def project(name, lists, **metadata):
        spec = {f"namespaceResource{key}": [{"group": "", "kind": kind}] for key, kind in lists.items()}
        return resource("argoproj.io/v1alpha1", "AppProject", name, spec=spec, **metadata)

    own = project("default", {"Whitelist": "Secret" if joined == "Whitelist" else "*"}, labels={"team": "red"})
    entry = json.dumps([{"projectName": "common", "labelSelector": {"matchLabels": {"team": selected}}}])
    settings = resource("v1", "ConfigMap", "argocd-cm", data={"globalProjects": entry})
    repo.write("projects.yaml", [own, project("common", {joined: "ConfigMap"}), settings])
    repo.add("shop", [WIDGETS, resource("v1", "Secret", "db")], plugin=PLUGIN)
    assert ("project-forbids-object" in audit()) == is_refused


def test_a_suggested_command_survives_a_shell(repo, audit):
    repo.add("platform", [WIDGETS]).add("shop", [WIDGETS])
    (repo.root / "argocd/shop.yaml").rename(repo.root / "argocd/Bob's $shop.yaml")
    audit(policy=OWNED)
    command = audit.findings["shipped-by-non-owner"]["message"].split("`")[-2]
    assert shlex.split(command) == ["cmp", "migrate", "argocd/Bob's $shop.yaml"]


def test_names_are_utf_8_in_any_locale(repo, audit):
    repo.add("café", [WIDGETS])
    audit(env={"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"})
    assert audit.result.json()["coverage"] == {"rendered": ["café"], "missed": []}
