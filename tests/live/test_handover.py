"""Every route keeps every UID, with the command killed after each of its writes."""

import stat

import pytest

from tests.harness import manifests
from tests.harness.argocd import App, ArgoCD
from tests.harness.parts import WRITES_CRDS, crd, deployment, resource
from tests.live.estate import Estate

OWNER = "crd-steward/owner"
SETTINGS = resource("v1", "ConfigMap", "settings")
READ_CRDS = {
    "apiGroups": ["apiextensions.k8s.io"],
    "resources": ["customresourcedefinitions"],
    "verbs": ["get", "list"],
}


def test_without_apply_it_prints_the_steps_and_writes_nothing(helm4, estate):
    estate.release().ok()
    estate.fill()
    before = estate.metadata()
    result = estate.handover("platform", "--format", "json")
    first = result.json()["handovers"][0]
    assert (result.status, first["objects"], estate.metadata()) == (1, 1, before)
    assert [(step["name"], step["state"]) for step in first["steps"]] == [
        ("backup", "ready"),
        ("protect", "ready"),
        ("let-go", "waiting"),
        ("transfer", "waiting"),
    ]


def test_the_new_owners_copy_is_compared_with_the_live_one(estate):
    estate.kubectl_apply().ok()
    estate.crds[0]["spec"]["scope"] = "Namespaced"
    (estate.folder / "new.yaml").write_text(manifests.dump(estate.crds))
    result = estate.handover("external:bundle", "--apply", "--new-copy", "new.yaml", "--format", "json")
    assert (result.status, [each["rule"] for each in result.json()["findings"]]) == (1, ["scope-changed"])


def test_helm_to_a_bundle(helm, estate):
    estate.release().ok()
    data = estate.fill()
    assert estate.hand_over_with_kills("external:bundle") == 1
    estate.release(crds=False).ok()
    assert estate.hand_over_with_kills("external:bundle") == 0
    estate.helm("uninstall", "old").ok()
    estate.crds[0]["spec"]["names"]["shortNames"] = [estate.name]
    estate.kubectl_apply("--server-side").ok()  # no conflict with the old owner's fields

    assert estate.identities() == data
    assert estate.metadata()["annotations"][OWNER] == "bundle"
    assert "meta.helm.sh/release-name" not in estate.metadata()["annotations"]
    backups = list((estate.folder / "crd-steward-backups").glob("*.*.*"))
    assert {stat.S_IMODE(path.stat().st_mode) for path in backups} == {0o600}
    saved = {item["kind"] for path in backups for item in manifests.load(path.read_text())}
    assert saved == {"CustomResourceDefinition", "Widget", "Gadget"}


def test_helm_to_another_release(helm, estate):
    estate.release().ok()
    data, new = estate.fill(), f"helm:{estate.name}/new"
    assert estate.hand_over_with_kills(new) == 1
    estate.release(crds=False).ok()
    assert estate.hand_over_with_kills(new) == 0
    estate.release("new").ok()
    estate.helm("uninstall", "old").ok()
    assert estate.identities() == data


def test_an_operator_to_a_bundle(cluster, tmp_path):
    estate = Estate(cluster, tmp_path, "operator-system")
    *account, operator = deployment("operator", WRITES_CRDS)
    for item in (account[0], operator):
        item["metadata"]["namespace"] = estate.name
    cluster.api.apply(*account, operator)
    cluster.api.apply(*estate.crds, manager="widget-operator")
    data = estate.fill()
    assert estate.hand_over_with_kills("external:bundle") == 1
    cluster.api.delete(operator)
    assert estate.hand_over_with_kills("external:bundle") == 0
    estate.kubectl_apply("--server-side").ok()
    assert estate.identities() == data
    assert "widget-operator" not in {entry["manager"] for entry in estate.metadata()["managedFields"]}


@pytest.mark.parametrize("old", ["helm", "kubectl"])
def test_to_an_app(old, helm4, cluster, sidecar, tmp_path):
    estate = Estate(cluster, tmp_path, "shop")
    (estate.release() if old == "helm" else estate.kubectl_apply()).ok()
    data = estate.fill()
    if old == "helm":
        assert estate.hand_over_with_kills("platform") == 1
        estate.release(crds=False).ok()
    assert estate.hand_over_with_kills("platform") == 0

    (tmp_path / "repo").mkdir()
    (tmp_path / "repo/.cmp.yaml").write_text("version: 1\nowners: [{crds: ['*'], app: platform}]")
    argo, app = ArgoCD(cluster, sidecar), App.of(tmp_path / "repo", "platform", estate.crds, plugin=True)
    argo.sync(app).ok()
    assert (estate.identities(), argo.status(app).sync) == (data, "Synced")
    estate.handover("platform").ok()


def test_an_app_that_tracks_the_crds_to_another_app(cluster, tmp_path):
    """Without the handover this very change prunes them, as tests/cold/test_nothing_is_lost.py shows."""
    estate, argo = Estate(cluster, tmp_path, "argocd"), ArgoCD(cluster, tracking="label")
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
    sync("shop", [SETTINGS, *({**item, "metadata": item["metadata"] | label} for item in estate.crds)])
    data = estate.fill()
    assert estate.hand_over_with_kills("platform") == 1
    sync("shop", [SETTINGS])
    assert estate.hand_over_with_kills("platform") == 0
    assert [sync("platform", estate.crds).sync, sync("shop", [SETTINGS]).sync] == ["Synced", "Synced"]
    assert estate.identities() == data


def _applications():
    version = {"name": "v1alpha1", "served": True, "storage": True}
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    names = {"kind": "Application", "plural": "applications"}
    return {"group": "argoproj.io", "scope": "Namespaced", "names": names, "versions": [{**version, "schema": schema}]}


def test_a_namespace_leaves_its_release(helm4, estate, cmp):
    name = f"{estate.name}-data"
    estate.crds = [resource("v1", "Namespace", name)]
    estate.release().ok()
    uid = estate.cluster.api.get("v1", "Namespace", name)["metadata"]["uid"]
    arguments = ("handover", f"Namespace/{name}", "--to", "external:terraform", "--apply")
    assert cmp(*arguments, env=estate.env, cwd=estate.folder).status == 1
    estate.release(crds=False).ok()
    cmp(*arguments, env=estate.env, cwd=estate.folder).ok()
    live = estate.cluster.api.get("v1", "Namespace", name)
    assert (live["metadata"]["uid"], live["status"]["phase"]) == (uid, "Active")


def test_a_read_only_account_gets_unknown_and_never_safe(helm4, estate):
    estate.release().ok()
    estate.fill()
    estate.release(crds=True).ok()
    reader, before = estate.cluster.limited_user(estate.name, [READ_CRDS]), estate.metadata()
    looked = estate.handover("platform", "--format", "json", KUBECONFIG=reader)
    first = looked.json()["handovers"][0]
    assert (looked.status, first["objects"], first["holders"][0]["state"]) == (1, None, "unknown")
    tried = estate.handover("platform", "--apply", KUBECONFIG=reader)
    assert (tried.status, estate.metadata()) == (2, before)
    assert "handover-failed" in tried.stdout
