"""Who holds an object, and who would prune it, where Kubernetes or Argo CD has an exception."""

import pytest

from cmp.argocd.tracking import INSTALLATION_ID, AppRef, Tracking
from cmp.clients.cluster import CRDS, connect
from cmp.commands.live.applications import LiveArgo
from cmp.commands.live.checks import live_will_prune
from cmp.commands.live.holders import ClusterRecords, holders_of, read_rbac
from cmp.commands.live.live_crd import GitApp, GitApps, LiveCrd
from cmp.commands.live.releases import LiveReleases
from cmp.kube.index import ResourceIndex
from cmp.kube.resource import Resource
from cmp.policy.model import Policy
from tests.harness.parts import crd, deployment, resource, rule, tracked_to, with_metadata

ARGO = LiveArgo((), Tracking("annotation", installation_id="ours"))
RECORDS = ClusterRecords(LiveReleases(), ARGO, ResourceIndex([]).rbac)
RBAC = "rbac.authorization.k8s.io"


def written_by(manager, item, fields):
    entry = {"manager": manager, "operation": "Update", "fieldsV1": fields}
    return Resource.from_object(with_metadata(item, managedFields=[entry]))


def test_k3s_keeps_its_own_crds_applied_though_it_is_no_workload():
    live = written_by("k3s", crd("k3s.cattle.io", "Addon"), {"f:spec": {"f:versions": {}}})
    assert [(holder.name, holder.state) for holder in holders_of(live, RECORDS)] == [("k3s", "unknown")]


@pytest.mark.parametrize(("manager", "holders"), [("k3s", []), ("kube-apiserver", []), ("maker", ["maker"])])
def test_the_control_plane_does_not_hold_the_namespaces_that_it_made(manager, holders):
    fields = {"f:metadata": {"f:labels": {"f:kubernetes.io/metadata.name": {}}}}
    live = written_by(manager, resource("v1", "Namespace", "default"), fields)
    assert [holder.name for holder in holders_of(live, RECORDS)] == holders


@pytest.mark.parametrize(
    ("annotations", "is_pruned"),
    [
        ({INSTALLATION_ID: "ours"}, True),
        ({INSTALLATION_ID: "theirs"}, False),
        ({INSTALLATION_ID: "ours", "helm.sh/hook": "pre-install"}, False),
        ({INSTALLATION_ID: "ours", "helm.sh/hook": "crd-install"}, True),
    ],
)
def test_a_prune_takes_only_what_this_argo_cd_tracks_and_is_no_hook(annotations, is_pruned):
    item = tracked_to("shop", crd("example.com", "Widget"))
    item["metadata"]["annotations"] |= annotations
    live = LiveCrd(Resource.from_object(item), GitApps([GitApp(AppRef("shop"), [])], Policy()), RECORDS, 0)
    assert bool(live_will_prune(live)) == is_pruned


def test_a_right_that_every_account_has_may_be_an_operators(cluster, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(cluster.kubeconfig))
    cluster.api.apply(crd("example.com", "Widget"), *deployment("maker"), manager="maker")
    client = connect(None)

    def state():
        records = ClusterRecords(LiveReleases(), ARGO, read_rbac(client))
        [holder] = holders_of(client.get(CRDS, "widgets.example.com"), records)
        return holder.state

    assert state() == "released"
    everybody = {"apiGroup": RBAC, "kind": "Group", "name": "system:authenticated"}
    role = {"apiGroup": RBAC, "kind": "ClusterRole", "name": "crds"}
    cluster.api.apply(
        resource(f"{RBAC}/v1", "ClusterRole", "crds", rules=[rule(CRDS.group, CRDS.plural, "patch")]),
        resource(f"{RBAC}/v1", "ClusterRoleBinding", "crds", roleRef=role, subjects=[everybody]),
    )
    assert state() == "unknown"
