"""The output in three parts, for people who apply it with kubectl, which knows nothing of waves and hooks."""

from cmp.argocd import sync
from cmp.argocd.plugin import is_gate
from cmp.kube.resource import Resource
from cmp.rewrite.result import Rewrite

FILE_NAMES = {"crds": "00-crds.yaml", "bootstrap": "10-bootstrap.yaml", "main": "20-main.yaml"}


def split(rewrite: Rewrite) -> dict[str, list[Resource]]:
    """Each part is in the order of the sync. Gates are left out, as is whatever a sync would not apply."""
    stages = {placement.resource: placement.stage for placement in rewrite.placements}
    parts: dict[str, list[Resource]] = {name: [] for name in FILE_NAMES}
    for resource in sorted(filter(sync.is_applied, rewrite.resources), key=_position):
        if is_gate(resource):
            continue
        if resource.is_crd or resource.is_namespace:
            parts["crds"].append(resource)
        elif sync.is_hook(resource) and resource not in stages:
            parts["bootstrap" if "PreSync" in sync.phases(resource) else "main"].append(resource)
        elif (stage := stages.get(resource)) in parts:  # a duplicate that a later one replaces has none
            parts[stage].append(resource)
    return parts


def _position(resource: Resource) -> tuple[int, int]:
    phases = sync.phases(resource)
    return next(index for index, phase in enumerate(sync.SYNC_PHASES) if phase in phases), sync.wave(resource)
