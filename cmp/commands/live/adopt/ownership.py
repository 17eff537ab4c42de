"""Whether an app may take a live object, and the metadata that makes the object the app's."""

from dataclasses import dataclass
from typing import Any

from cmp.argocd import sync
from cmp.argocd.plugin import OWNER
from cmp.argocd.tracking import TRACKING_ID, AppRef, PruneRisk, Tracking, app_in_tracking_id, prune_risk
from cmp.commands.live.holders import ClusterRecords, Holder, holders_of
from cmp.commands.live.metadata import annotated_owner, metadata_patch, protective_annotation
from cmp.commands.live.owners import LiveOwner
from cmp.commands.live.releases import annotated_release
from cmp.kube.compare import SET_BY_SERVER
from cmp.kube.fields import strings
from cmp.kube.resource import Resource, ResourceKey


@dataclass(frozen=True)
class AdoptingApp:
    ref: AppRef
    # The namespace of its objects that name none.
    destination: str
    tracking: Tracking
    # The Application's spec. It is empty if there is no Application yet.
    spec: dict[str, Any]

    def sync_options(self, resource: Resource) -> set[str]:
        """The sync options in force for an object: the app's, overridden by the object's own."""
        written = (*strings(self.spec, "syncPolicy", "syncOptions"), *reversed(sync.sync_options(resource)))
        return set({option.partition("=")[0]: option for option in written}.values())

    def prune_risk(self, live: Resource) -> PruneRisk:
        return prune_risk(live, self.ref, self.tracking, is_live=True)

    def has_adopted(self, live: Resource) -> bool:
        """Whether Argo CD's tracking, or our annotation, already gives the object to this app."""
        return self.prune_risk(live).is_certain or annotated_owner(live) == self.ref.name

    def stamp(self, resource: Resource, key: ResourceKey) -> tuple[dict[str, str], dict[str, str]]:
        """The annotations and labels that Argo CD puts on an object of this app. It puts none on a CRD."""
        return ({}, {}) if resource.is_crd else self.tracking.stamp(key, self.ref, self.destination)


def other_holders(live: Resource, app: AdoptingApp, records: ClusterRecords) -> list[Holder]:
    """The other apps and releases that may hold the object. One that is gone counts: its records may be elsewhere."""
    itself = LiveOwner("app", app.ref.instance, is_exact=records.argo.has(app.ref))
    others = [
        holder
        for holder in holders_of(live, records)
        if holder.kind in ("helm", "app")
        and not holder.is_anonymous
        and not itself.is_app(holder.app)
        and (holder.state != "released" or holder.is_gone)
    ]
    owner = annotated_owner(live)
    if owner and not AppRef.parse(owner).may_be(app.ref) and all(holder.name != owner for holder in others):
        others.append(Holder("operator", owner, "holds", f"named by {OWNER}"))
    return others


def adoption_patch(live: Resource, app: AdoptingApp) -> dict[str, Any] | None:
    """The patch that gives the object to the app, or None if it is the app's already."""
    tracking, labels = app.stamp(live, live.key)
    annotations: dict[str, str | None] = {**tracking}
    if live.is_crd or live.is_namespace:
        annotations |= {OWNER: app.ref.name, **protective_annotation(live)}
        if annotated_release(live):
            annotations[sync.HELM_RESOURCE_POLICY] = "keep"
    if live.is_crd and app_in_tracking_id(live) not in (None, app.ref):
        annotations[TRACKING_ID] = None
    return metadata_patch(live, annotations, labels)


def as_synced(rendered: Resource, key: ResourceKey, app: AdoptingApp) -> dict[str, Any]:
    """The rendered object as Argo CD sends it: in its namespace, and with its tracking."""
    annotations, labels = app.stamp(rendered, key)
    metadata = {name: value for name, value in rendered.metadata.items() if name not in (*SET_BY_SERVER, "namespace")}
    metadata["annotations"] = rendered.annotations | annotations
    if labels:
        metadata["labels"] = rendered.labels | labels
    if key.namespace:
        metadata["namespace"] = key.namespace
    return {**{name: value for name, value in rendered.data.items() if name != "status"}, "metadata": metadata}
