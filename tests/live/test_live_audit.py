import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness.cluster import Cluster
from tests.harness.parts import chart, conversion_webhook, crd, resource
from tests.harness.repository import Repository, write_files
from tests.live.live_crds import LiveCrds

SETTINGS = resource("v1", "ConfigMap", "settings")


@pytest.fixture
def audit(live_crds, cmp):
    repo = Repository(live_crds.folder / "repo")

    def run(*flags, policy="", **env):
        """The exit status, and the rules of the findings about this test's first CRD."""
        repo.write_policy(policy)
        result = cmp("audit", repo.root, "--live", "--format", "json", *flags, env=live_crds.env | env)
        run.report = result.json()
        return {finding["rule"] for finding in run.report["findings"] if finding["subject"] == live_crds.names[0]}

    run.repo = repo.add("web", [SETTINGS])
    return run


def test_a_crd_that_nothing_supplies_is_orphaned(live_crds, audit):
    live_crds.kubectl_apply().ok()
    live_crds.fill()
    assert audit() == {"live-orphaned"}
    [entry] = [item for item in audit.report["live"]["crds"] if item["name"] == live_crds.names[0]]
    assert (entry["objects"], entry["storedVersions"], entry["holders"][0]["kind"]) == (1, ["v1"], "kubectl")


def test_a_release_that_holds_what_the_policy_gives_to_an_app(helm4, live_crds, audit):
    live_crds.release().ok()
    audit.repo.add("platform", live_crds.definitions)
    assert "live-wrong-holder" in audit(policy=f"owners: [{{crds: ['*.{live_crds.group}'], app: platform}}]")


def test_a_crd_that_the_next_upgrade_deletes(helm4, live_crds, audit):
    live_crds.release().ok()
    write_files(audit.repo.root / "chart", chart([SETTINGS]))
    assert "live-helm-will-delete" in audit(
        policy=f"releases: [{{name: old, namespace: {live_crds.name}, chart: ./chart}}]"
    )


def test_drift_from_the_owners_copy(live_crds, audit):
    live_crds.kubectl_apply().ok()
    audit.repo.add("platform", live_crds.definitions)
    assert "live-drift" not in audit()
    audit.repo.add("platform", [crd(live_crds.group, "Widget", spec_schema={"type": "object", "maxProperties": 3})])
    assert "live-drift" in audit()


def test_a_conversion_webhook_with_no_backend_and_a_stuck_deletion(cluster, cmp, tmp_path):
    live_crds = LiveCrds(cluster, tmp_path, "stuck")
    live_crds.definitions[0]["spec"]["conversion"] = conversion_webhook("absent")
    live_crds.definitions[1]["metadata"]["finalizers"] = ["example.com/never"]
    live_crds.kubectl_apply().ok()
    cluster.api.delete(live_crds.definitions[1])
    result = cmp("audit", Repository(tmp_path / "repo").root, "--live", "--format", "json", env=live_crds.env)
    found = {(finding["rule"], finding["subject"]) for finding in result.json()["findings"]}
    assert result.status == 1
    assert {("live-conversion-down", live_crds.names[0]), ("live-terminating", live_crds.names[1])} <= found


def test_it_says_when_strip_skip_can_go(live_crds, audit):
    policy = f"strip: skip\nowners: [{{crds: ['*.{live_crds.group}'], external: kubectl}}]"
    audit.repo.add("shop", [SETTINGS, *live_crds.definitions], plugin={"name": "crd-steward"})
    live_crds.kubectl_apply().ok()

    def advice():
        audit(policy=policy)
        return {finding["rule"] for finding in audit.report["findings"] if "skip" in finding["rule"]}

    assert advice() == {"live-skip-unneeded"}
    mark = f"shop:apiextensions.k8s.io/CustomResourceDefinition:apps/{live_crds.names[0]}"
    live_crds.cluster.api.patch(
        live_crds.definitions[0], {"metadata": {"annotations": {"argocd.argoproj.io/tracking-id": mark}}}
    )
    assert advice() == {"live-skip-needed"}


def test_what_an_account_may_not_list_is_unknown(helm4, live_crds, audit):
    live_crds.release().ok()
    rule = {"apiGroups": ["apiextensions.k8s.io"], "resources": ["customresourcedefinitions"], "verbs": ["list"]}
    audit(KUBECONFIG=live_crds.cluster.limited_user(live_crds.name, [rule]))
    [entry] = [item for item in audit.report["live"]["crds"] if item["name"] == live_crds.names[0]]
    assert (audit.report["live"]["complete"], entry["objects"], entry["holders"][0]["state"]) == (
        False,
        None,
        "unknown",
    )


def test_a_server_that_does_not_answer_is_no_pass(live_crds, cmp, tmp_path):
    config = tmp_path / "kubeconfig"
    config.write_text(live_crds.cluster.kubeconfig.read_text().replace(live_crds.cluster.server, "https://127.0.0.1:1"))
    result = cmp("audit", Repository(tmp_path / "repo").root, "--live", "--format", "json", env={"KUBECONFIG": config})
    assert (result.status, result.json()["live"]["crds"]) == (2, None)


@pytest.mark.parametrize(("crds", "objects"), [(30, 300), pytest.param(300, 10_000, marks=pytest.mark.sweep)])
def test_objects_are_counted_without_being_listed(crds, objects, cmp, tmp_path):
    policy = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["RequestReceived"]}
    policy["rules"] = [{"level": "Metadata", "verbs": ["list"], "resources": [{"group": "many.example.com"}]}]
    (tmp_path / "policy.json").write_text(json.dumps(policy))
    with Cluster(f"--audit-policy-file={tmp_path}/policy.json", f"--audit-log-path={tmp_path}/log") as cluster:
        cluster.api.apply(*(crd("many.example.com", f"Kind{number}") for number in range(crds)))
        cluster.api.wait_for_crd(f"kind{crds - 1}s.many.example.com")

        def create(number):
            item = resource("many.example.com/v1", f"Kind{number % 10}", f"object{number}")
            cluster.api.request("POST", f"/apis/many.example.com/v1/kind{number % 10}s", item)

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(create, range(objects)))
        result = cmp("audit", Repository(tmp_path / "repo").root, "--live", "--format", "json", env=cluster.env)

    assert sum(item["objects"] for item in result.json()["live"]["crds"]) == objects
    assert f"Counting objects: {crds}/{crds}" in result.stderr
    lists = [json.loads(line)["requestURI"] for line in (tmp_path / "log").read_text().splitlines()]
    assert len(lists) == crds and all("limit=1&" in f"{address}&" for address in lists)
