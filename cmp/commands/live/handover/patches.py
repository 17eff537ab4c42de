"""The two writes of a handover. Each is one patch of metadata, so a kill leaves it either done or not begun."""

from collections.abc import Sequence

from cmp.argocd import sync
from cmp.argocd.plugin import BUNDLE_LABEL, MANAGED_BY, OWNER
from cmp.argocd.tracking import INSTANCE_LABELS, TRACKING_ID
from cmp.clients.cluster import Object
from cmp.commands.live import marks as known
from cmp.commands.live.applications import Tracking
from cmp.commands.live.holders import Holder
from cmp.commands.live.marks import Manager, Marks, same_app
from cmp.commands.live.owners import Owner


def protection(marks: Marks, owner: Owner) -> Object | None:
    """Helm, Argo CD and the garbage collector each need telling in their own way.

    An ownerReference cannot wait until its owner has let go: deleting that owner is what would delete the object.
    """
    references = {} if owner.kind == "operator" else {"ownerReferences": None}
    return marks.patch({sync.HELM_RESOURCE_POLICY: "keep", **marks.guards()}, {}, **references)


def transfer(marks: Marks, owner: Owner, former: Sequence[Holder], tracking: Tracking) -> Object | None:
    """Remove what the `former` holders left behind and name the new owner. The protection stays."""
    kept = [manager for manager in marks.managers if not _is_stale(manager, marks, owner, former)]
    # What the new owner renders is not a leftover, and removing it would only start a fight.
    renewed = [
        manager for manager in kept if marks.owner == owner.name and manager.owns("metadata", "annotations", OWNER)
    ]
    annotations: dict[str, str | None] = {OWNER: owner.name}
    labels = dict.fromkeys(_former_labels(marks, owner, former, tracking))
    if marks.tracked_by and not (owner.kind == "app" and same_app(marks.tracked_by, owner.name)):
        annotations |= dict.fromkeys((TRACKING_ID, known.INSTALLATION_ID))
    if former and not any(manager.owns("metadata", "annotations", known.LAST_APPLIED) for manager in kept):
        annotations[known.LAST_APPLIED] = None
    if any(holder.kind == "helm" and holder.name == str(marks.release) for holder in former):
        annotations |= dict.fromkeys((known.RELEASE_NAME, known.RELEASE_NAMESPACE))
        if marks.labels.get(MANAGED_BY) == "Helm":
            labels[MANAGED_BY] = None
    labels = {key: None for key in labels if not any(m.owns("metadata", "labels", key) for m in renewed)}
    if owner.kind == "helm":
        annotations |= {known.RELEASE_NAME: owner.name, known.RELEASE_NAMESPACE: owner.namespace}
        labels[MANAGED_BY] = "Helm"
    # The server ignores an empty list here, and takes one empty entry to mean "none".
    managed = {"managedFields": [m.entry for m in kept] or [{}]} if len(kept) < len(marks.managers) else {}
    return marks.patch(annotations, labels, **managed)


def _is_stale(manager: Manager, marks: Marks, owner: Owner, former: Sequence[Holder]) -> bool:
    """Server-side apply cannot remove a field that another manager holds, and conflicts with it over the rest."""
    if manager not in marks.authors or owner.is_manager(manager):
        return False
    kinds = {holder.kind for holder in former}
    if manager.tool == "argo":
        # All apps apply under one name. Left in place, that entry lets the new app's sync clear the old app's fields.
        is_shared = owner.kind == "app" and (manager.applies or manager.owns("metadata", "annotations", OWNER))
        return "app" in kinds and not is_shared
    if manager.tool == "other":
        return any(holder.name == manager.name for holder in former)
    return manager.tool in kinds


def _former_labels(marks: Marks, owner: Owner, former: Sequence[Holder], tracking: Tracking) -> list[str]:
    """Under label tracking, an instance label gives the object to the app of that name, which may then prune it."""
    names = {holder.name.rpartition("/")[2] for holder in former if not holder.is_anonymous}
    return [
        key
        for key in dict.fromkeys((*INSTANCE_LABELS, *tracking.label_keys, BUNDLE_LABEL))
        if marks.labels.get(key) in names and marks.labels[key] != owner.name
    ]
