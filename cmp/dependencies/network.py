"""Finds what other pods need in order to run at all: the network plugin, a cloud controller and the cluster's DNS."""

from cmp.dependencies.app import AppObjects
from cmp.kube.fields import mappings, string
from cmp.kube.rbac import CRDS, CREATE
from cmp.kube.resource import Resource
from cmp.kube.workloads import Workload

_UNINITIALIZED = "node.cloudprovider.kubernetes.io/uninitialized"
_NOT_READY = "node.kubernetes.io/not-ready"


def pod_network(app: AppObjects) -> tuple[Resource, ...]:
    """List what may be the network plugin: its agent, or an operator on the host's network with its resources."""
    found: list[Resource] = []
    for workload in app.index.long_running:
        if _is_on_host_network(workload) and (workload.installs_cni or _is_operator(workload, app)):
            controlled = app.controlled_by(workload.resource)
            own = [resource for resource in controlled if app.index.rbac.writes_status(workload, resource.group)]
            found += (workload.resource, *(own or controlled))
    return tuple(found)


def is_essential(workload: Workload, app: AppObjects) -> bool:
    """Whether other apps' pods surely need a workload. Its operator or its cloud controller runs on unready nodes."""
    if workload.resource.may_contain(b"kube-dns") and workload.labels.get("k8s-app") == "kube-dns":
        return True
    if not _is_on_host_network(workload):
        return False
    tolerations = mappings(workload.pod, "tolerations")
    taints = {string(toleration, "key") for toleration in tolerations if toleration.get("effect") != "NoExecute"}
    starts_early = bool(taints & {"", _NOT_READY})
    return workload.installs_cni or _UNINITIALIZED in taints or (starts_early and _is_operator(workload, app))


def _is_on_host_network(workload: Workload) -> bool:
    return workload.resource.may_contain(b"hostNetwork") and workload.on_host_network


def _is_operator(workload: Workload, app: AppObjects) -> bool:
    rights = (app.index.rbac.allowing(workload, CREATE, *what) for what in (CRDS, ("apps", "daemonsets")))
    return workload.resource.key in app.installer_keys or any(rights)
