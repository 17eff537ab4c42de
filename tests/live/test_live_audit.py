import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness.cluster import Cluster
from tests.harness.parts import client_config, crd, resource
from tests.harness.repository import Repository
from tests.live.estate import Estate

SETTINGS = resource("v1", "ConfigMap", "settings")


@pytest.fixture
def audit(estate, cmp):
    repo = Repository(estate.folder / "repo")

    def run(*flags, policy="", **env):
        """The exit status, and the rules of the findings about this test's first CRD."""
        repo.write(".cmp.yaml", f"version: 1\n{policy}")
        result = cmp("audit", repo.root, "--live", "--format", "json", *flags, env=estate.env | env)
        run.report = result.json()
        return {finding["rule"] for finding in run.report["findings"] if finding["subject"] == estate.names[0]}

    run.repo = repo.add("web", [SETTINGS])
    return run


def test_a_crd_that_nothing_supplies_is_orphaned(estate, audit):
    estate.kubectl_apply().ok()
    estate.fill()
    assert audit() == {"live-orphaned"}
    [entry] = [item for item in audit.report["live"]["crds"] if item["name"] == estate.names[0]]
    assert (entry["objects"], entry["storedVersions"], entry["holders"][0]["kind"]) == (1, ["v1"], "kubectl")


def test_a_release_that_holds_what_the_policy_gives_to_an_app(helm4, estate, audit):
    estate.release().ok()
    audit.repo.add("platform", estate.crds)
    assert "live-wrong-holder" in audit(policy=f"owners: [{{crds: ['*.{estate.group}'], app: platform}}]")


def test_a_crd_that_the_next_upgrade_deletes(helm4, estate, audit):
    estate.release().ok()
    audit.repo.write("chart/Chart.yaml", "apiVersion: v2\nname: chart\nversion: 1.0.0\n")
    audit.repo.write("chart/templates/other.yaml", json.dumps(SETTINGS))
    assert "live-helm-will-delete" in audit(
        policy=f"releases: [{{name: old, namespace: {estate.name}, chart: ./chart}}]"
    )


def test_drift_from_the_owners_copy(estate, audit):
    estate.kubectl_apply().ok()
    audit.repo.add("platform", estate.crds)
    assert "live-drift" not in audit()
    audit.repo.add("platform", [crd(estate.group, "Widget", spec_schema={"type": "object", "maxProperties": 3})])
    assert "live-drift" in audit()


def test_a_conversion_webhook_with_no_backend_and_a_stuck_deletion(cluster, cmp, tmp_path):
    estate = Estate(cluster, tmp_path, "stuck")
    webhook = {"conversionReviewVersions": ["v1"], "clientConfig": client_config("absent")}
    estate.crds[0]["spec"]["conversion"] = {"strategy": "Webhook", "webhook": webhook}
    estate.crds[1]["metadata"]["finalizers"] = ["example.com/never"]
    estate.kubectl_apply().ok()
    cluster.api.delete(estate.crds[1])
    result = cmp("audit", Repository(tmp_path / "repo").root, "--live", "--format", "json", env=estate.env)
    found = {(finding["rule"], finding["subject"]) for finding in result.json()["findings"]}
    assert result.status == 1
    assert {("live-conversion-down", estate.names[0]), ("live-terminating", estate.names[1])} <= found


def test_it_says_when_strip_skip_can_go(estate, audit):
    policy = f"strip: skip\nowners: [{{crds: ['*.{estate.group}'], external: kubectl}}]"
    audit.repo.add("shop", [SETTINGS, *estate.crds], plugin={"name": "crd-steward"})
    estate.kubectl_apply().ok()

    def advice():
        audit(policy=policy)
        return {finding["rule"] for finding in audit.report["findings"] if "skip" in finding["rule"]}

    assert advice() == {"live-skip-unneeded"}
    mark = f"shop:apiextensions.k8s.io/CustomResourceDefinition:apps/{estate.names[0]}"
    estate.cluster.api.patch(estate.crds[0], {"metadata": {"annotations": {"argocd.argoproj.io/tracking-id": mark}}})
    assert advice() == {"live-skip-needed"}


def test_what_an_account_may_not_list_is_unknown(helm4, estate, audit):
    estate.release().ok()
    rule = {"apiGroups": ["apiextensions.k8s.io"], "resources": ["customresourcedefinitions"], "verbs": ["list"]}
    audit(KUBECONFIG=estate.cluster.limited_user(estate.name, [rule]))
    [entry] = [item for item in audit.report["live"]["crds"] if item["name"] == estate.names[0]]
    assert (audit.report["live"]["complete"], entry["objects"], entry["holders"][0]["state"]) == (
        False,
        None,
        "unknown",
    )


def test_a_server_that_does_not_answer_is_no_pass(estate, cmp, tmp_path):
    config = tmp_path / "kubeconfig"
    config.write_text(estate.cluster.kubeconfig.read_text().replace(estate.cluster.server, "https://127.0.0.1:1"))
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
