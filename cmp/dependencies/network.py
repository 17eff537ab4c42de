"""Finds the pod network in a render. No ordinary pod starts until that runs."""

from cmp.dependencies.app import AppObjects
from cmp.kube.rbac import CRDS, CREATE
from cmp.kube.resource import Resource
from cmp.kube.workloads import Workload


def pod_network(app: AppObjects) -> tuple[Resource, ...]:
    """List what may be the network plugin: its agent, or an operator on the host's network with its resources."""
    found: list[Resource] = []
    for workload in app.index.long_running:
        if workload.on_host_network and (workload.installs_cni or _is_operator(workload, app)):
            controlled = app.controlled_by(workload.resource)
            own = [resource for resource in controlled if app.index.rbac.writes_status(workload, resource.group)]
            found += (workload.resource, *(own or controlled))
    return tuple(found)


def _is_operator(workload: Workload, app: AppObjects) -> bool:
    rights = (app.index.rbac.allowing(workload, CREATE, *what) for what in (CRDS, ("apps", "daemonsets")))
    return workload.resource.key in app.installer_keys or any(rights)
