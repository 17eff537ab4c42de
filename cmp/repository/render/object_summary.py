"""Reduces each object that an app applies to what an upgrade or a removal can do to it."""

from collections.abc import Iterator

from cmp.argocd import sync
from cmp.argocd.plugin import is_ours
from cmp.argocd.tracking import helm_keeps
from cmp.dependencies.app import AppObjects
from cmp.dependencies.requirements import values_in_use
from cmp.digest import value_digest
from cmp.kube.fields import string
from cmp.kube.immutable import immutable_values
from cmp.kube.index import key_in_cluster
from cmp.kube.rbac import CHANGE
from cmp.kube.resource import Resource, ResourceKey
from cmp.repository.model import AppliedObject, Finalizer

_SERVED_BY = {
    ("", "PersistentVolumeClaim"): {
        "volumeName": ("", "PersistentVolume"),
        "storageClassName": ("storage.k8s.io", "StorageClass"),
    },
    ("networking.k8s.io", "Ingress"): {"ingressClassName": ("networking.k8s.io", "IngressClass")},
}


def applied_objects(app: AppObjects, diffs_on_the_server: bool) -> Iterator[tuple[ResourceKey, AppliedObject]]:
    for resource in app.index.resources:
        if sync.is_hook(resource) or is_ours(resource):
            continue
        facts = app.kinds.of(resource.group_kind)
        values = values_in_use(resource) if diffs_on_the_server and app.is_custom(resource) else ()
        applied = AppliedObject(
            resource.version,
            sync.wave(resource),
            tuple(sync.sync_options(resource)),
            immutable_values(resource, facts.immutable),
            is_kept_by_helm=helm_keeps(resource),
            has_finalizer=bool(resource.metadata.get("finalizers")),
            expires=resource.kind == "Job" and resource.get("spec", "ttlSecondsAfterFinished") is not None,
            holds_data=facts.holds_data or _deletes_its_claims(resource),
            served_by=_served_by(resource),
            retains_data=_retains_data(resource),
            fields=frozenset((path, value_digest(value)) for path, value in values),
        )
        yield key_in_cluster(resource, app.index.default_namespace), applied


def finalizers(app: AppObjects) -> tuple[Finalizer, ...]:
    """List what the app's workloads may change, by rules that name an API group."""
    found = (
        Finalizer(group, plural, sync.wave(workload.resource))
        for workload in app.index.long_running
        for grant in app.index.rbac.grants(workload)
        if grant.has_verb(CHANGE)
        for group in grant.groups
        for plural in grant.resources
    )
    return tuple(dict.fromkeys(each for each in found if "." in each.group))


def _deletes_its_claims(resource: Resource) -> bool:
    policy = ("spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted")
    return resource.kind == "StatefulSet" and resource.get(*policy) == "Delete"


def _served_by(resource: Resource) -> ResourceKey | None:
    for field, kind in _SERVED_BY.get(resource.group_kind, {}).items():
        if name := string(resource.get("spec", field)):
            return ResourceKey(*kind, "", name)
    return None


def _retains_data(resource: Resource) -> bool:
    if resource.group_kind == ("", "PersistentVolume"):
        return resource.get("spec", "persistentVolumeReclaimPolicy") in (None, "Retain")
    return resource.kind == "StorageClass" and resource.get("reclaimPolicy") == "Retain"
