"""Reduces each object that an app applies to what an upgrade or a removal can do to it."""

import json
from collections.abc import Collection, Iterator
from typing import Any

from cmp.argocd import sync
from cmp.argocd.plugin import is_ours
from cmp.argocd.tracking import survives_app_deletion
from cmp.dependencies.app import AppObjects
from cmp.dependencies.requirements import fields_in_use
from cmp.digest import sha256
from cmp.kube.index import key_in_cluster
from cmp.kube.rbac import CHANGE
from cmp.kube.resource import Resource, ResourceKey
from cmp.repository.model import AppliedObject

_RECREATED = {"Replace=true", "Force=true"}
# What charts write in a claim template or leave out, with no difference to the API server.
_IMPLIED = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "volumeMode": "Filesystem"}


def applied_objects(
    app: AppObjects, sync_options: Collection[str], diffs_on_the_server: bool
) -> Iterator[tuple[ResourceKey, AppliedObject]]:
    """`sync_options` are the Application's own."""
    for resource in app.index.resources:
        if sync.is_hook(resource) or is_ours(resource):
            continue
        options = {*sync_options, *sync.sync_options(resource)}
        has_data = app.kinds.of(resource.group_kind).holds_data or _deletes_its_claims(resource)
        applied = AppliedObject(
            resource.version,
            sync.wave(resource),
            {} if options >= _RECREATED else dict(_immutable(resource, app)),
            loses_data_with_its_app=has_data and not survives_app_deletion(resource) and "Delete=false" not in options,
            loses_data_if_pruned=has_data and options.isdisjoint(("Prune=false", "Prune=confirm")),
            fields=frozenset(fields_in_use(resource) if diffs_on_the_server and app.is_custom(resource) else ()),
        )
        yield key_in_cluster(resource, app.index.default_namespace), applied


def finalized_groups(app: AppObjects) -> frozenset[str]:
    grants = (grant for workload in app.index.long_running for grant in app.index.rbac.grants(workload))
    able = (grant for grant in grants if any(name.endswith("/finalizers") for name in grant.resources))
    return frozenset(group for grant in able if grant.has_verb(CHANGE) for group in grant.groups)


def _immutable(resource: Resource, app: AppObjects) -> Iterator[tuple[str, str]]:
    if resource.kind == "Job" and resource.get("spec", "ttlSecondsAfterFinished") is not None:
        return  # it is likely to be gone by the next sync
    for path, default in app.kinds.of(resource.group_kind).immutable.items():
        value = resource.get(*path.split("."))
        if (value := default if value is None else value) is not None:
            yield path, sha256(json.dumps(_bare(value), sort_keys=True, default=str).encode())[:16]


def _bare(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_bare, value))
    if not isinstance(value, dict):
        return value
    entries = ((key, _bare(item)) for key, item in value.items() if key not in _IMPLIED or item != _IMPLIED[key])
    return {key: item for key, item in entries if item not in (None, "", [], {})}


def _deletes_its_claims(resource: Resource) -> bool:
    policy = ("spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted")
    return resource.kind == "StatefulSet" and resource.get(*policy) == "Delete"
