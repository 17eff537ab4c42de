"""Looks one rendered object up in the cluster, and decides what the first sync and the adoption would do to it."""

from dataclasses import dataclass, field, replace
from typing import Literal

from cmp.argocd import sync
from cmp.argocd.ignore_differences import RESPECT
from cmp.clients.cluster import ApiResource, Cluster
from cmp.commands.live.adopt.ignore_differences import is_ignored
from cmp.commands.live.adopt.ownership import AdoptingApp, adoption_patch, as_synced, other_holders
from cmp.commands.live.adopt.predict import DryRun, FieldChange
from cmp.commands.live.holders import ClusterRecords, Holder
from cmp.kube.fields import mappings
from cmp.kube.index import key_in_cluster
from cmp.kube.resource import Resource, ResourceKey

AdoptAction = Literal["adopt", "add", "change", "unchanged", "leave", "hook", "unknown"]


@dataclass(frozen=True)
class PlannedObject:
    """A rendered object, its live copy if it has one, and what would happen to that."""

    rendered: Resource
    # Its key in the cluster, with the namespace that it has there.
    key: ResourceKey
    action: AdoptAction
    api: ApiResource | None = None
    live: Resource | None = None
    changes: list[FieldChange] = field(default_factory=list)
    # The fields that would keep the app OutOfSync, as somebody else keeps writing them.
    ignorable: list[FieldChange] = field(default_factory=list)
    other_holders: list[Holder] = field(default_factory=list)
    # Whether it is left alone because of those holders.
    is_refused: bool = False
    is_recreated: bool = False
    # Why the server rejects the rendered object, or "".
    rejection: str = ""
    # Why it could not be read, or its changes are an estimate; or "".
    unsure_because: str = ""

    @property
    def is_generated(self) -> bool:
        """Whether an operator made the live object, and keeps it."""
        return bool(self.live and self.live.owner_references)


def look_up(cluster: Cluster, rendered: Resource, app: AdoptingApp) -> PlannedObject:
    """Fetch the live copy. It may be in another version, as when the same sync upgrades its CRD."""
    api = cluster.resource(rendered.api_version, rendered.kind)
    api = api or next(iter(cluster.served_versions(*rendered.group_kind)), None)
    key = key_in_cluster(rendered, app.destination)
    if api and not api.namespaced:
        key = key._replace(namespace="")
    live = cluster.get(api, key.name, key.namespace) if api and rendered.metadata.get("name") else None
    return PlannedObject(rendered, key, "hook" if sync.is_hook(rendered) else "add", api, live)


def examine(
    cluster: Cluster, item: PlannedObject, app: AdoptingApp, records: ClusterRecords, take_ownership: bool
) -> PlannedObject:
    """Fill in the action, the changes and the holders of an object that `look_up` found."""
    live = item.live
    if live is None or item.api is None:
        return item
    if item.action == "hook":
        return item if _is_leftover_hook(live) else replace(item, action="change", is_recreated=True)
    options = app.sync_options(item.rendered)
    dry_run = DryRun(cluster, item.api, live, app.tracking.stamped_labels)
    prediction = dry_run.predict(as_synced(item.rendered, item.key, app), options)
    ignored = mappings(app.spec, "ignoreDifferences")
    changes = [each for each in prediction.changes if not (RESPECT in options and is_ignored(each, item.key, ignored))]
    mutated = [each for each in prediction.mutated if not is_ignored(each, item.key, ignored)]
    is_recreated = {"Force=true", "Replace=true"} <= options and not (live.is_crd or live.is_namespace)
    holders = other_holders(live, app, records)
    action: AdoptAction = "adopt" if adoption_patch(live, app) else "unchanged"
    if changes or prediction.rejection or is_recreated:
        action = "change"
    elif item.is_generated:
        action = "leave"
    return replace(
        item,
        action=action,
        changes=changes,
        ignorable=[*(change for change in changes if change.overwrites_others), *mutated],
        other_holders=holders,
        is_refused=bool(holders) and not (take_ownership or app.has_adopted(live) or item.is_generated),
        is_recreated=is_recreated,
        rejection="" if is_recreated else prediction.rejection,
        unsure_because=prediction.estimated_because,
    )


def _is_leftover_hook(live: Resource) -> bool:
    """Whether an earlier run of a hook left this object, and it holds no data, so that replacing it loses nothing."""
    return sync.is_hook(live) and not (live.is_crd or live.is_namespace or live.kind == "PersistentVolumeClaim")
