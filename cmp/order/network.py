"""A render that holds the network plugin: no ordinary pod starts until that runs, so nothing may wait for one first."""

from collections.abc import Iterator

from cmp.documents.fields import mappings, string
from cmp.documents.rbac import CRDS, CREATE
from cmp.documents.workloads import Workload
from cmp.order.model import Need
from cmp.order.scene import Scene

_ROLE = "may provide the pod network that a bootstrapped workload needs"


def network_needs(scene: Scene) -> Iterator[Need]:
    for workload in scene.long_running:
        if workload.on_host_network and (_installs_cni(workload) or _is_operator(workload, scene)):
            yield Need(workload.document, _ROLE)
            groups = {group for group, _ in scene.supplies if workload.document in scene.controllers(group)}
            own = {group for group in groups if scene.access.writes_status(workload, group)}
            yield from (Need(resource, _ROLE) for resource in scene.resources(own or groups))


def _installs_cni(workload: Workload) -> bool:
    return any("/cni" in string(volume, "hostPath", "path") for volume in mappings(workload.pod, "volumes"))


def _is_operator(workload: Workload, scene: Scene) -> bool:
    if any(workload.document in supply.makers for supply in scene.supplies.values()):
        return True
    return any(scene.access.allowing(workload, CREATE, *what) for what in (CRDS, ("apps", "daemonsets")))
