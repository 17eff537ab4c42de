"""The waits that `cmp init` writes for a repository, and what the audit then says."""

import copy

import pytest

from tests.harness import corpus, manifests
from tests.harness.parts import (
    ARGO,
    application,
    config_map,
    deployment,
    hook,
    in_wave,
    ingress,
    operator,
    resource,
    webhook,
    with_metadata,
)
from tests.harness.repository import Repository
from tests.harness.tools import ROOT
from tests.waits.apps import AGENT, GROUP, GUARDED_TOYS, INJECTOR, TOOL, TOOLS, TOY, TOYS, WEB, injector
from tests.waits.repository import HEALTH

INGRESS_GUARD = [*deployment("guard"), *webhook("guard", "networking.k8s.io", "ingresses")]
FOR_INGRESSES = {"for": "guard", "apps": ["*"], "kinds": [{"group": "networking.k8s.io", "kind": "Ingress"}]}
MESH = injector(objectSelector={"matchLabels": {"app": "web"}})
SHOP = [TOY, config_map("settings")]


def subscription(name: str) -> dict:
    return resource("operators.coreos.com/v1alpha1", "Subscription", name, namespace="openshift-operators")


def test_one_finding_for_all_native_consumers_and_none_once_they_are_rewritten(repo):
    repo.put("toys", GUARDED_TOYS).put("docs", WEB).put("shop", SHOP, "shop", plugin=None)
    assert repo.put("blog", SHOP, "blog", plugin=None).findings() == [("consumer-not-after-owner", "blog, shop")]

    assert repo.put("shop", SHOP, "shop").put("blog", SHOP, "blog").findings() == []
    assert [app.get("waitsFor") for app in repo.report["clusters"][0]["apps"]] == [["toys"], None, ["toys"], None]


@pytest.mark.parametrize(
    "providers",
    [{"toys": GUARDED_TOYS}, {"crds": [TOYS], "guard": GUARDED_TOYS[1:]}, {"toys": operator("toys", GROUP, "toys")}],
    ids=["one-app", "two-apps", "run-time"],
)
def test_an_ordinary_app_changes_no_policy(providers, repo):
    for name, objects in providers.items():
        repo.put(name, objects)
    assert repo.init() == []
    repo.put("shop", SHOP)
    assert "up to date" in repo.run("init", "--update").ok().stdout
    assert set(repo.verdicts().values()) == {"syncs"} and repo.apps["shop"]["waitsFor"] == sorted(providers)


def test_a_waiver_still_names_one_consumer(repo):
    repo.put("toys", [TOYS]).put("shop", [TOY]).put("blog", [TOY], "blog")
    repo.write_policy("waivers: [{rule: consumer-not-after-owner, subject: shop, reason: It retries.}]")
    assert repo.findings() == [("consumer-not-after-owner", "blog")]


def test_olm_provides_by_name_or_else_perhaps_and_openshift_provides_its_own(repo):
    route, monitor = resource("route.openshift.io/v1", "Route", "a"), resource("monitoring.coreos.com/v1", "Probe", "a")
    repo.put("a", [subscription("toys-operator")]).put("b", [subscription("other")])
    repo.put("shop", [*SHOP, TOOL, route, monitor])

    assert repo.findings() == [("crd-missing", "Tool.tools.test")]
    assert repo.report["findings"][0]["severity"] == "warning"
    assert repo.verdicts()["shop"] == "syncs" and repo.apps["shop"]["needs"] == ["a"]


def test_without_a_sign_of_openshift_its_shared_kinds_are_missing(repo):
    repo.put("shop", [resource("monitoring.coreos.com/v1", "Probe", "a")])
    assert repo.findings() == [("crd-missing", "Probe.monitoring.coreos.com")]


def test_only_pods_that_opt_in_wait_for_an_injector(repo):
    def annotated(name: str) -> list[dict]:
        *account, workload = deployment("web")
        workload["spec"]["template"]["metadata"]["annotations"] = {name: "enabled"}
        return [*account, workload]

    repo.put("mesh", injector()).put("plain", WEB, "plain")
    repo.put("asks", annotated("mesh.io/inject"), "asks").put("asks-another", annotated("vault.io/inject"), "other")
    assert repo.init() == [{"for": "mesh", "apps": ["asks"], "injector": INJECTOR}]

    labelled = resource("v1", "Namespace", "plain", labels={"mesh": "on"})
    repo.put("mesh", [*injector(namespaceSelector={"matchLabels": {"mesh": "on"}}), labelled])
    assert repo.init("--update") == [{"for": "mesh", "apps": ["plain"], "injector": INJECTOR}]


def test_a_webhook_on_a_built_in_kind_is_awaited_unless_it_fails_open(repo):
    *server, configuration = copy.deepcopy(INGRESS_GUARD)
    assert repo.put("guard", INGRESS_GUARD).put("shop", [ingress("a")]).put("docs", WEB).init() == [FOR_INGRESSES]
    assert repo.put("blog", [ingress("b")]).findings() == []

    configuration["webhooks"][0]["failurePolicy"] = "Ignore"
    assert repo.put("guard", [*server, configuration]).init("--update") in ([], None)


def test_the_network_does_not_wait_for_an_app_whose_pre_sync_job_needs_it(repo):
    repo.put("network", [*AGENT, TOY], plugin=None).put("toys", [TOYS, *hook("certificates", "pre-install")])
    assert repo.findings() == [("dependency-cycle", "network, toys")]
    assert repo.report["clusters"][0]["coldStart"]["steps"] == [["network"], ["toys"]]

    assert repo.put("network", [*AGENT, TOY]).verdicts() == {"network": "syncs", "toys": "syncs"}


def test_apps_that_use_each_others_kinds_need_no_policy(repo):
    repo.put("toys", [TOYS, TOOL, config_map("toys")]).put("tools", [TOOLS, TOY, config_map("tools")])
    assert (repo.findings(), repo.init()) == ([], [])


def test_a_cycle_that_no_order_breaks_is_an_error(repo):
    repo.put("toys", [in_wave(1, TOYS), TOOL, config_map("a")]).put("tools", [in_wave(1, TOOLS), *SHOP])
    assert repo.findings() == [("dependency-cycle", "tools, toys")]
    assert repo.verdicts() == {"tools": "never", "toys": "never"}


def test_an_app_that_its_injector_needs_waits_last_for_it(repo):
    mesh = [*injector(objectSelector={"matchLabels": {"app": "toys"}}), in_wave(-1, TOY)]
    waits = repo.put("toys", operator("toys", GROUP, "toys")).put("mesh", mesh).init()
    assert [(wait["for"], wait["last"]) for wait in waits] == [("mesh", True)]


@pytest.mark.parametrize("wave", [0, 1])
def test_a_parent_creates_its_child_before_it_waits_for_its_kinds(wave, repo):
    repo.put("toys", [TOYS]).with_root(in_wave(wave, TOY))
    assert (repo.verdicts(), repo.apps["root"]["waitsFor"]) == ({"root": "syncs", "toys": "syncs"}, ["toys"])


def test_no_app_waits_for_an_injector_in_a_later_wave_of_apps(repo):
    assert repo.put("mesh", MESH, wave=1).put("shop", WEB).with_root(HEALTH).init() == []
    assert len(repo.put("mesh", MESH, wave=0).init("--update")) == 1


def test_a_gate_leaves_a_namespace_that_another_app_creates(repo):
    repo.put("toys", [TOYS, *WEB], "toys").put("shop", [TOY], "toys", creates=False)
    assert (repo.init(), repo.policy["apps"]) == ([], {"shop": {"gate": {"namespace": "default"}}})
    assert repo.findings() == []


def project(**spec) -> dict:
    return resource(ARGO, "AppProject", "tenant", spec={"destinations": [{"namespace": "shop"}], **spec})


def test_no_wait_is_written_that_would_stop_a_tenant(repo):
    forbidding = project(namespaceResourceBlacklist=[{"group": "", "kind": "ConfigMap"}])
    repo.put("toys", GUARDED_TOYS).put("shop", [TOY], "shop", project="tenant", creates=False).with_root(forbidding)

    assert (repo.init(), "apps" in repo.policy) == ([], False)
    assert ("consumer-not-after-owner", "shop") in repo.findings()


def test_one_name_on_two_clusters_waits_only_for_an_injector_that_both_have(repo):
    repo.put("mesh-east", MESH, cluster="east").put("shop", WEB, cluster="east").put("shop", WEB, cluster="west")
    repo.run("init", "--root=argocd/east/shop.yaml", "--dry-run").ok()
    assert repo.init("--allow-incomplete") == []


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_update_keeps_comments_and_the_audit_fails_until_it_has_run(line_end, repo):
    repo.put("mesh", MESH).put("shop", WEB, "shop").put("old", WEB, "old").init()
    text = repo.read(".cmp.yaml").replace("  - for: mesh", "  # Ask the mesh team.\n  - for: mesh  # since May")
    (repo.root / ".cmp.yaml").write_bytes((text + "# The end.\n").replace("\n", line_end).encode())
    assert "up to date" in repo.run("init", "--update").ok().stdout

    repo.put("blog", WEB, "blog").put("old", [ingress("old")], "old").put("guard", INGRESS_GUARD)
    assert ("waits-stale", "waits") in repo.findings() and repo.run("audit").status == 1

    waits = repo.init("--update")

    assert [(each["for"], sorted(each["apps"])) for each in waits] == [("mesh", ["blog", "shop"]), ("guard", ["*"])]
    assert repo.findings() == []
    comments = [line[line.index("#") :] for line in text.splitlines() if "#" in line]
    assert all(each in repo.read(".cmp.yaml") for each in (*comments, "# The end."))
    written = (repo.root / ".cmp.yaml").read_bytes()
    assert written.count(b"\n") == written.count(line_end.encode())


@pytest.mark.parametrize("text", ["# Mine.\n", "{version: 1}  # Mine.\n", "version: 1\nwaits:  # Mine.\nunowned: keep"])
def test_update_adds_owners_and_waits_to_any_policy(text, repo):
    repo.put("crds", [TOYS]).put("stack", [TOYS, *WEB]).put("mesh", MESH).write(".cmp.yaml", text)
    assert repo.init("--update") == [{"for": "mesh", "apps": ["stack"], "injector": INJECTOR}]
    assert "# Mine." in repo.read(".cmp.yaml") and repo.findings() == []


def test_update_keeps_the_waits_for_an_app_that_cannot_be_rendered(repo):
    waits = repo.put("mesh", MESH).put("shop", WEB).init()
    repo.write("apps/mesh/all.yaml", "kind: [")
    assert repo.init("--update", "--allow-incomplete") == waits != []


def test_a_wait_for_a_whole_app_is_kept(repo):
    repo.put("database", WEB, "database").put("shop", WEB).write_policy("waits: [{for: database, apps: [shop]}]")
    assert repo.init("--update") == [{"for": "database", "apps": ["shop"]}]
    assert repo.findings() == [] and repo.report["clusters"][0]["coldStart"]["steps"] == [["database"], ["shop"]]


def test_a_wave_does_not_wait_for_an_application_set(repo):
    template = {"metadata": {"name": "toys"}, "spec": application("toys", path="apps/toys")["spec"]}
    spec = {"generators": [{"list": {"elements": [{}]}}], "template": template}
    repo.write("apps/toys/all.yaml", [TOYS]).put("shop", [TOY], wave=1)
    repo.with_root(HEALTH, with_metadata(resource(ARGO, "ApplicationSet", "set", spec=spec), namespace="argocd"))
    assert repo.findings() == [("consumer-not-after-owner", "shop")]


def test_the_graph_shows_webhooks_and_injectors(repo):
    repo.put("toys", GUARDED_TOYS).put("mesh", injector(objectSelector={"matchLabels": {"app": "web"}}))
    repo.put("shop", [TOY, *WEB]).run("audit", "--write")
    graph = repo.read("OWNERSHIP.md").split("```")[1]
    assert "<b>mesh</b><br/>injector" in graph and "webhook" in graph and graph.count("shop") == 2


def test_the_examples_policy_is_what_init_writes(cmp, tmp_path, shared):
    """Public renders of its three charts stand in for them. The example turns off their optional parts."""
    example, repo = ROOT / "examples/cold-start", Repository(tmp_path)
    for path in (each for each in example.rglob("*.yaml") if each.name not in (".cmp.yaml", "values.yaml")):
        name = path.relative_to(example)
        if path.name == "Chart.yaml":
            documents = corpus.Release(path.parent.name, "").text.split("\n---\n")
            kept = (it for it in documents if "kind: PodMonitor" not in it and "/frr-k8s/" not in it)
            repo.write(f"{name.parent}/all.yaml", manifests.join(*kept))
        else:
            repo.write(str(name), path.read_text())

    cmp("init", "--repo-map=https://git.example.com/cold-start.git=.", cwd=tmp_path).ok()

    assert repo.read(".cmp.yaml") == (example / ".cmp.yaml").read_text()


def test_a_health_check_that_ignores_the_sync_lets_a_consumer_start_between_its_providers_waves(repo):
    repo.put("toys", [in_wave(-1, config_map("first")), TOYS]).put("shop", [TOY], wave=1).with_root(HEALTH)
    assert repo.findings() == [("app-waves-do-not-wait", "toys")]
