"""The waits that `cmp init` writes for a repository, and what the audit then says."""

import pytest
import yaml

from tests.harness import corpus, manifests
from tests.harness.parts import (
    ARGO,
    NAMESPACE,
    PLUGIN,
    WRITES_CRDS,
    application,
    config_map,
    crd,
    deployment,
    hook,
    in_wave,
    ingress,
    operator,
    resource,
    rule,
    webhook,
    with_metadata,
)
from tests.harness.repository import Repository
from tests.harness.tools import ROOT
from tests.waits.apps import AGENT, GROUP, GUARD, GUARDED_TOYS, INJECTOR, TOOL, TOOLS, TOY, TOYS, WEB, injector

KIND = {"group": GROUP, "kind": "Toy"}
HEALTH = config_map(
    "argocd-cm", **{"resource.customizations.health.argoproj.io_Application": "return obj.status.health"}
)


class Apps(Repository):
    def __init__(self, root, cmp):
        super().__init__(root)
        self.cmp = cmp

    def put(self, name, objects, namespace=NAMESPACE, cluster="", wave=0, project="default", creates=True):
        options = ("CreateNamespace=true",) if creates else ()
        folder = f"apps/{cluster}/{name}" if cluster else f"apps/{name}"
        app = application(name, namespace, cluster=cluster, sync_options=options, path=folder, plugin=PLUGIN)
        app["spec"] |= {"project": project}
        app["spec"]["syncPolicy"] = {"automated": {}, "syncOptions": list(options)}
        return self.write(f"{folder}/all.yaml", objects).write(f"argocd/{cluster}/{name}.yaml", [in_wave(wave, app)])

    def with_root(self, *objects):
        self.write("argocd/more.yaml", list(objects))
        return self.write("root.yaml", [application("root", "argocd", path="argocd", plugin=PLUGIN, retries=5)])

    def run(self, *args):
        return self.cmp(*args, cwd=self.root)

    def init(self, *args) -> list[dict]:
        self.warnings = self.run("init", "--format=json", *args).ok().json()["findings"]
        return yaml.safe_load(self.read(".cmp.yaml"))["waits"]

    def findings(self) -> list[tuple[str, str]]:
        self.report = self.run("audit", "--format=json").json()
        return [(each["rule"], each["subject"]) for each in self.report["findings"] if each["severity"] != "info"]


@pytest.fixture
def repo(tmp_path, cmp):
    return Apps(tmp_path, cmp)


def subscription(name: str) -> dict:
    return resource("operators.coreos.com/v1alpha1", "Subscription", name, namespace="openshift-operators")


def test_one_finding_for_all_consumers_and_none_once_they_wait(repo):
    repo.put("toys", GUARDED_TOYS).put("shop", [TOY]).put("blog", [TOY]).put("docs", WEB)
    assert repo.findings() == [("consumer-not-after-owner", "blog, shop")]

    assert repo.init() == [{"for": "toys", "apps": ["blog", "shop"], "kinds": [KIND], "webhook": GUARD}]

    assert repo.findings() == []
    assert [app.get("waitsFor") for app in repo.report["clusters"][0]["apps"]] == [["toys"], None, ["toys"], None]


def test_a_waiver_still_names_one_consumer(repo):
    repo.put("toys", [TOYS]).put("shop", [TOY]).put("blog", [TOY])
    repo.write_policy("waivers: [{rule: consumer-not-after-owner, subject: shop, reason: It retries.}]")
    assert repo.findings() == [("consumer-not-after-owner", "blog")]


def test_the_crds_and_the_webhook_may_come_from_two_apps(repo):
    repo.put("crds", [TOYS]).put("guard", GUARDED_TOYS[1:]).put("shop", [TOY])
    assert [(each["for"], each.get("webhook")) for each in repo.init()] == [("crds", None), ("guard", GUARD)]
    assert repo.findings() == []


def test_the_waits_allow_for_the_owners_that_init_chooses(repo):
    repo.put("crds", [TOYS]).put("stack", [TOYS, *WEB])
    assert repo.init() == [{"for": "crds", "apps": ["stack"], "kinds": [KIND]}]
    assert repo.findings() == []


def test_a_kind_that_an_operator_creates(repo):
    repo.put("toys", operator("toys", GROUP, "toys")).put("shop", [TOY])
    assert repo.init() == [{"for": "toys", "apps": ["shop"], "kinds": [KIND]}]


def test_olm_provides_by_name_or_else_perhaps_and_openshift_provides_its_own(repo):
    route, monitor = resource("route.openshift.io/v1", "Route", "a"), resource("monitoring.coreos.com/v1", "Probe", "a")
    repo.put("a", [subscription("toys-operator")]).put("b", [subscription("other")])
    repo.put("shop", [TOY, TOOL, route, monitor])

    waits = repo.init()

    assert [(each.get("for"), each["kinds"][0]["kind"]) for each in waits] == [(None, "Tool"), ("a", "Toy")]
    assert repo.findings() == [("crd-missing", "Tool.tools.test")]
    assert repo.report["findings"][0]["severity"] == "warning"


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
    service, configuration = webhook("guard", "networking.k8s.io", "ingresses")
    repo.put("guard", [*deployment("guard"), service, configuration]).put("shop", [ingress("a")]).put("docs", WEB)
    assert [(each["apps"], each["webhook"]) for each in repo.init()] == [(["shop"], GUARD)]

    configuration["webhooks"][0]["failurePolicy"] = "Ignore"
    assert repo.put("guard", [*deployment("guard"), service, configuration]).init("--update") in ([], None)


def test_the_network_waits_last_for_an_app_whose_pre_sync_job_needs_it(repo):
    repo.put("network", [*AGENT, TOY]).put("toys", [TOYS, *hook("certificates", "pre-install")])
    assert repo.findings() == [("dependency-cycle", "network, toys")]
    assert repo.report["clusters"][0]["coldStart"]["steps"] == [["network"], ["toys"]]

    assert repo.init() == [{"for": "toys", "apps": ["network"], "kinds": [KIND], "last": True}]
    assert [each for each in repo.findings() if each[0] != "no-retry-policy"] == []


def test_a_gate_needs_no_pod_network(repo):
    rights = (rule("apps", "daemonsets"), rule(GROUP, "toys toys/status"), WRITES_CRDS)
    repo.put("operator", deployment("operator", *rights, hostNetwork=True, tolerations=[{"operator": "Exists"}]))
    assert repo.put("installation", [TOY]).init() == [{"for": "operator", "apps": ["installation"], "kinds": [KIND]}]


def test_a_cycle_is_broken_by_waiting_last(repo):
    repo.put("toys", [TOYS, TOOL]).put("tools", [TOOLS, TOY])
    assert [each["last"] for each in repo.init()] == [True, True]
    assert repo.findings() == []


def test_a_cycle_that_no_order_breaks_gets_no_waits(repo):
    repo.put("toys", [in_wave(1, TOYS), TOOL]).put("tools", [in_wave(1, TOOLS), TOY])
    assert repo.init() == []
    assert repo.findings() == [("dependency-cycle", "tools, toys")]


def test_an_injector_that_needs_its_consumer_is_not_awaited(repo):
    mesh = [*injector(objectSelector={"matchLabels": {"app": "toys"}}), in_wave(-1, TOY)]
    repo.put("toys", operator("toys", GROUP, "toys")).put("mesh", mesh)
    waits = repo.init()
    assert [(each["for"], each.get("last", False)) for each in waits if each["for"] == "toys"] == [("toys", False)]
    assert all(each["last"] for each in waits if each["for"] == "mesh")


@pytest.mark.parametrize(("wave", "count"), [(0, 0), (1, 1)])
def test_a_parent_waits_for_its_child_only_once_it_has_created_it(wave, count, repo):
    assert len(repo.put("toys", [TOYS]).with_root(in_wave(wave, TOY)).init()) == count


def test_no_app_waits_for_an_injector_in_a_later_wave_of_apps(repo):
    mesh = injector(objectSelector={"matchLabels": {"app": "web"}})
    assert repo.put("mesh", mesh, wave=1).put("shop", WEB).with_root(HEALTH).init() == []
    assert len(repo.put("mesh", mesh, wave=0).init("--update")) == 1


def test_a_gate_leaves_a_namespace_that_another_app_creates(repo):
    repo.put("toys", [TOYS, *WEB], "toys").put("shop", [TOY], "toys", creates=False)
    assert repo.init()[0]["namespace"] == "default"


def project(**spec) -> dict:
    return resource(ARGO, "AppProject", "tenant", spec={"destinations": [{"namespace": "shop"}], **spec})


def test_no_wait_is_written_that_would_stop_a_tenant(repo):
    forbidding = project(namespaceResourceBlacklist=[{"group": "", "kind": "ConfigMap"}])
    repo.put("toys", GUARDED_TOYS).put("shop", [TOY], "shop", project="tenant", creates=False).with_root(forbidding)

    assert repo.init() == []
    assert ("consumer-not-after-owner", "shop") in repo.findings()
    assert "ConfigMap" in str(repo.report["findings"])


def test_one_name_on_two_clusters_waits_only_for_a_webhook_that_both_have(repo):
    repo.put("toys-east", GUARDED_TOYS, cluster="east").put("toys-west", [TOYS], cluster="west")
    repo.put("shop", [TOY], cluster="east").put("shop", [TOY], cluster="west")
    repo.run("init", "--root=argocd/east/shop.yaml", "--dry-run").ok()
    assert not any("webhook" in each for each in repo.init("--allow-incomplete"))


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_update_keeps_comments_and_the_audit_fails_until_it_has_run(line_end, repo):
    repo.put("toys", [TOYS]).put("tools", [TOOLS]).put("shop", [TOY]).put("old", [TOOL]).init()
    text = repo.read(".cmp.yaml").replace("  - for: toys", "  # Ask the toys team.\n  - for: toys  # since May")
    (repo.root / ".cmp.yaml").write_bytes((text + "# The end.\n").replace("\n", line_end).encode())
    assert "up to date" in repo.run("init", "--update").ok().stdout

    dice = crd(GROUP, "Dice", "dice", scope="Namespaced")
    repo.put("toys", [TOYS, dice]).put("blog", [resource(f"{GROUP}/v1", "Dice", "a")]).put("old", WEB)
    repo.put("mesh", injector(objectSelector={"matchLabels": {"app": "web"}}))
    assert ("waits-stale", "waits") in repo.findings() and repo.run("audit").status == 1

    waits = repo.init("--update")

    assert [(each["for"], sorted(each["apps"])) for each in waits] == [("toys", ["blog", "shop"]), ("mesh", ["old"])]
    assert repo.findings() == []
    comments = [line[line.index("#") :] for line in text.splitlines() if "#" in line]
    assert all(each in repo.read(".cmp.yaml") for each in (*comments, "# The end."))
    written = (repo.root / ".cmp.yaml").read_bytes()
    assert written.count(b"\n") == written.count(line_end.encode())


@pytest.mark.parametrize("text", ["# Mine.\n", "{version: 1}  # Mine.\n", "version: 1\nwaits:  # Mine.\nunowned: keep"])
def test_update_adds_owners_and_waits_to_any_policy(text, repo):
    repo.put("crds", [TOYS]).put("stack", [TOYS, *WEB]).write(".cmp.yaml", text)
    assert repo.init("--update") == [{"for": "crds", "apps": ["stack"], "kinds": [KIND]}]
    assert "# Mine." in repo.read(".cmp.yaml") and repo.findings() == []


def test_update_keeps_the_waits_for_an_app_that_cannot_be_rendered(repo):
    waits = repo.put("toys", [TOYS]).put("shop", [TOY]).init()
    repo.write("apps/toys/all.yaml", "kind: [")
    assert repo.init("--update", "--allow-incomplete") == waits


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

    cmp("init", f"--repo-map=https://git.example.com/cold-start.git={tmp_path}", cwd=tmp_path).ok()

    assert repo.read(".cmp.yaml") == (example / ".cmp.yaml").read_text()
