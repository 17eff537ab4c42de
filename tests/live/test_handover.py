"""Every route keeps every UID, with the command killed after each of its writes."""

import shlex
import stat

import pytest

from tests.harness import manifests
from tests.harness.argocd import App, ArgoCD
from tests.harness.command import run_cmp
from tests.harness.parts import WRITES_CRDS, crd, deployment, resource, tracked_to, with_metadata
from tests.live.live_crds import LiveCrds

OWNER = "crd-steward/owner"
SETTINGS = resource("v1", "ConfigMap", "settings")
READ_CRDS = {
    "apiGroups": ["apiextensions.k8s.io"],
    "resources": ["customresourcedefinitions"],
    "verbs": ["get", "list"],
}


def test_without_apply_it_prints_the_steps_and_writes_nothing(helm4, live_crds):
    live_crds.release().ok()
    live_crds.fill()
    before = live_crds.metadata()
    result = live_crds.handover("platform", "--format", "json")
    first = result.json()["handovers"][0]
    assert (result.status, first["objects"], live_crds.metadata()) == (1, 1, before)
    assert [(step["name"], step["state"]) for step in first["steps"]] == [
        ("backup", "ready"),
        ("protect", "ready"),
        ("let-go", "waiting"),
        ("transfer", "waiting"),
    ]


def test_the_new_owners_copy_is_compared_with_the_live_one(live_crds):
    live_crds.kubectl_apply().ok()
    live_crds.definitions[0]["spec"]["scope"] = "Namespaced"
    (live_crds.folder / "new.yaml").write_text(manifests.dump(live_crds.definitions))
    result = live_crds.handover("external:bundle", "--apply", "--new-copy", "new.yaml", "--format", "json")
    assert (result.status, [each["rule"] for each in result.json()["findings"]]) == (1, ["scope-changed"])


def test_helm_to_a_bundle(helm, live_crds):
    live_crds.release().ok()
    data = live_crds.fill()
    assert live_crds.hand_over_with_kills("external:bundle") == 1
    live_crds.release(crds=False).ok()
    assert live_crds.hand_over_with_kills("external:bundle") == 0
    live_crds.helm("uninstall", "old").ok()
    live_crds.definitions[0]["spec"]["names"]["shortNames"] = [live_crds.name]
    live_crds.kubectl_apply("--server-side").ok()  # no conflict with the old owner's fields

    assert live_crds.identities() == data
    assert live_crds.metadata()["annotations"][OWNER] == "bundle"
    assert "meta.helm.sh/release-name" not in live_crds.metadata()["annotations"]
    backups = list((live_crds.folder / "crd-steward-backups").glob("*.*.*"))
    assert {stat.S_IMODE(path.stat().st_mode) for path in backups} == {0o600}
    saved = {item["kind"] for path in backups for item in manifests.load(path.read_text())}
    assert saved == {"CustomResourceDefinition", "Widget", "Gadget"}


def test_helm_to_another_release(helm, live_crds):
    live_crds.release().ok()
    data, new = live_crds.fill(), f"helm:{live_crds.name}/new"
    assert live_crds.hand_over_with_kills(new) == 1
    live_crds.release(crds=False).ok()
    assert live_crds.hand_over_with_kills(new) == 0
    live_crds.release("new").ok()
    live_crds.helm("uninstall", "old").ok()
    assert live_crds.identities() == data


def test_an_operator_to_a_bundle(cluster, tmp_path):
    live_crds = LiveCrds(cluster, tmp_path, "operator-system")
    *account, operator = deployment("operator", WRITES_CRDS)
    for item in (account[0], operator):
        item["metadata"]["namespace"] = live_crds.name
    cluster.api.apply(*account, operator)
    cluster.api.apply(*live_crds.definitions, manager="widget-operator")
    data = live_crds.fill()
    assert live_crds.hand_over_with_kills("external:bundle") == 1
    cluster.api.delete(operator)
    assert live_crds.hand_over_with_kills("external:bundle") == 0
    live_crds.kubectl_apply("--server-side").ok()
    assert live_crds.identities() == data
    assert "widget-operator" not in {entry["manager"] for entry in live_crds.metadata()["managedFields"]}


@pytest.mark.parametrize("old", ["helm", "kubectl"])
def test_to_an_app(old, helm4, cluster, sidecar, tmp_path):
    live_crds = LiveCrds(cluster, tmp_path, "shop")
    (live_crds.release() if old == "helm" else live_crds.kubectl_apply()).ok()
    data = live_crds.fill()
    if old == "helm":
        assert live_crds.hand_over_with_kills("platform") == 1
        live_crds.release(crds=False).ok()
    assert live_crds.hand_over_with_kills("platform") == 0

    (tmp_path / "repo").mkdir()
    (tmp_path / "repo/.cmp.yaml").write_text("version: 1\nowners: [{crds: ['*'], app: platform}]")
    argo, app = ArgoCD(cluster, sidecar), App.of(tmp_path / "repo", "platform", live_crds.definitions, plugin=True)
    argo.sync(app).ok()
    assert (live_crds.identities(), argo.status(app).sync) == (data, "Synced")
    live_crds.handover("platform").ok()


def test_an_app_that_tracks_the_crds_to_another_app(cluster, tmp_path):
    """Without the handover this very change prunes them, as tests/cold/test_nothing_is_lost.py shows."""
    live_crds, argo = LiveCrds(cluster, tmp_path, "argocd"), ArgoCD(cluster, tracking="label")
    cluster.api.apply(crd("argoproj.io", "Application", scope="Namespaced") | {"spec": _applications()})
    cluster.api.wait_for_crd("applications.argoproj.io")

    def sync(name, objects):
        """The driver has no controller to record an Application's status, so that is copied in."""
        app = App.of(tmp_path / "repo", name, objects)
        assert argo.sync(app).ok().pruned == []
        status = argo.status(app)
        cluster.api.apply(app.manifest | {"status": {"sync": {"status": status.sync}, "resources": status.resources}})
        return status

    label = {"labels": {"app.kubernetes.io/instance": "shop"}}
    sync("shop", [SETTINGS, *({**item, "metadata": item["metadata"] | label} for item in live_crds.definitions)])
    data = live_crds.fill()
    assert live_crds.hand_over_with_kills("platform") == 1
    sync("shop", [SETTINGS])
    assert live_crds.hand_over_with_kills("platform") == 0
    assert [sync("platform", live_crds.definitions).sync, sync("shop", [SETTINGS]).sync] == ["Synced", "Synced"]
    assert live_crds.identities() == data


def _applications():
    version = {"name": "v1alpha1", "served": True, "storage": True}
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    names = {"kind": "Application", "plural": "applications"}
    return {"group": "argoproj.io", "scope": "Namespaced", "names": names, "versions": [{**version, "schema": schema}]}


def test_a_namespace_leaves_its_release(helm4, live_crds, cmp):
    name = f"{live_crds.name}-data"
    live_crds.definitions = [resource("v1", "Namespace", name)]
    live_crds.release().ok()
    uid = live_crds.cluster.api.get("v1", "Namespace", name)["metadata"]["uid"]
    arguments = ("handover", f"Namespace/{name}", "--to", "external:terraform", "--apply")
    assert cmp(*arguments, env=live_crds.env, cwd=live_crds.folder).status == 1
    live_crds.release(crds=False).ok()
    cmp(*arguments, env=live_crds.env, cwd=live_crds.folder).ok()
    live = live_crds.cluster.api.get("v1", "Namespace", name)
    assert (live["metadata"]["uid"], live["status"]["phase"]) == (uid, "Active")


def test_a_read_only_account_gets_unknown_and_never_safe(helm4, live_crds):
    live_crds.release().ok()
    live_crds.fill()
    live_crds.release(crds=True).ok()
    reader, before = live_crds.cluster.limited_user(live_crds.name, [READ_CRDS]), live_crds.metadata()
    looked = live_crds.handover("platform", "--format", "json", KUBECONFIG=reader)
    first = looked.json()["handovers"][0]
    assert (looked.status, first["objects"], first["holders"][0]["state"]) == (1, None, "unknown")
    tried = live_crds.handover("platform", "--apply", KUBECONFIG=reader)
    assert (tried.status, live_crds.metadata()) == (2, before)
    assert "handover-failed" in tried.stdout


def test_a_backup_is_never_stale_nor_overwritten_and_restores_in_one_run(helm4, live_crds):
    def backup(*flags):
        report = live_crds.handover("external:bundle", "--format", "json", *flags).json()
        [status] = [each for each in report["handovers"] if each["name"] == live_crds.names[0]]
        return status["steps"][0]["state"], status["backup"], status["restore"]

    api, version = live_crds.cluster.api, f"{live_crds.group}/v1"
    live_crds.release().ok()
    live_crds.fill()
    first = backup("--apply")
    assert backup() == first
    owner = {"apiVersion": version, "kind": "Widget", "name": "data", "uid": live_crds.identities()["Widget", "data"]}
    api.apply(with_metadata(resource(version, "Widget", "later", spec={"size": 2}), ownerReferences=[owner]))
    assert backup() == ("ready", None, None)
    state, path, restore = backup("--apply")
    assert (state, path != first[1], (live_crds.folder / first[1]).exists()) == ("done", True, True)

    live_crds.cluster.kubectl("delete", "crd", *live_crds.names).ok()
    assert (live_crds.folder / path).read_text().startswith(f"# To restore: {restore}\n")
    for command in restore.split(" && "):
        live_crds.cluster.kubectl(*shlex.split(command)[1:], cwd=live_crds.folder).ok()
    restored = [(each.get("spec"), each["metadata"].get("ownerReferences")) for each in api.list(version, "Widget")]
    assert restored == [(None, None), ({"size": 2}, None)]


def test_a_tenants_app_of_the_owners_name_is_a_former_holder(live_crds):
    live_crds.definitions = [tracked_to("team_platform", each) for each in live_crds.definitions]
    live_crds.cluster.api.apply(*live_crds.definitions, manager="argocd-controller")
    policy = live_crds.folder / "admin.yaml"
    policy.write_text(f"version: 1\nowners: [{{crds: ['*.{live_crds.group}'], app: platform}}]")
    arguments = ("handover", live_crds.names[0], "--format", "json")
    [status] = run_cmp(*arguments, env=live_crds.env | {"CMP_POLICY": policy}, cwd=live_crds.folder).json()["handovers"]
    assert ["team_platform" in step["text"] for step in status["steps"] if step["name"] == "let-go"] == [True]
