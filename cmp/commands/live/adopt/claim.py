"""Whether an app may take a live object, and the metadata that makes it the app's."""

from dataclasses import dataclass, field

from cmp.argocd import sync
from cmp.argocd.plugin import OWNER
from cmp.argocd.tracking import TRACKING_ID
from cmp.clients.cluster import Object
from cmp.commands.live import marks as known
from cmp.commands.live.applications import Tracking
from cmp.commands.live.holders import Holder, Records, holders_of
from cmp.commands.live.marks import Marks, same_app
from cmp.kube import fields
from cmp.kube.resource import ResourceKey

_LONGEST_LABEL = 63


@dataclass(frozen=True)
class App:
    name: str
    instance: str
    """The name that Argo CD tracks by."""
    namespace: str
    tracking: Tracking
    spec: Object = field(default_factory=dict)
    """The Application's, if there is one yet."""

    @property
    def sync_options(self) -> list[str]:
        return fields.strings(self.spec, "syncPolicy", "syncOptions")

    @property
    def own_labels(self) -> tuple[str, ...]:
        return self.tracking.label_keys[:1] if "label" in self.tracking.method else ()

    def tracking_for(self, key: ResourceKey) -> tuple[dict[str, str], dict[str, str]]:
        """The annotations and labels that Argo CD itself would stamp."""
        annotations = {}
        if self.tracking.method != "label":
            place = f"{key.namespace or self.namespace}/{key.name}"
            annotations[TRACKING_ID] = f"{self.instance}:{key.group}/{key.kind}:{place}"
            if self.tracking.installation:
                annotations[known.INSTALLATION_ID] = self.tracking.installation
        return annotations, dict.fromkeys(self.own_labels, self.instance[:_LONGEST_LABEL].rstrip("-._"))

    def tracks(self, marks: Marks) -> bool:
        if self.tracking.method == "label":
            return self.instance in self.tracking.labels_on(marks).values()
        installation = marks.annotations.get(known.INSTALLATION_ID, "")
        return marks.tracked_by == self.instance and self.tracking.installation in ("", installation)


def rivals_for(marks: Marks, app: App, records: Records) -> list[Holder]:
    """Other apps and releases with a claim. One of which no record was found may keep its records elsewhere."""
    rivals = [
        holder
        for holder in holders_of(marks, records)
        if holder.kind in ("helm", "app")
        and not holder.is_anonymous
        and not (holder.kind == "app" and same_app(holder.name, app.instance))
        and (holder.state != "released" or holder.is_gone)
    ]
    if marks.owner and not same_app(marks.owner, app.instance) and all(r.name != marks.owner for r in rivals):
        rivals.append(Holder("operator", marks.owner, "holds", f"named by {OWNER}"))
    return rivals


def ownership(marks: Marks, app: App) -> Object | None:
    """The patch that adopts the object, or None if it is the app's already. A CRD is never given tracking."""
    annotations, labels = ({}, {}) if marks.is_crd else app.tracking_for(marks.key)
    if marks.is_crd or marks.is_namespace:
        annotations |= {OWNER: app.name, **marks.guards()}
        if marks.release:
            annotations[sync.HELM_RESOURCE_POLICY] = "keep"
    foreign = {TRACKING_ID: None} if marks.is_crd and marks.tracked_by not in ("", app.instance) else {}
    return marks.patch({**annotations, **foreign}, {**labels})


def as_synced(rendered: Object, key: ResourceKey, app: App, *, is_crd: bool) -> Object:
    """The rendered object as Argo CD sends it: placed in its namespace, and stamped."""
    annotations, labels = ({}, {}) if is_crd else app.tracking_for(key)
    metadata = {
        name: value
        for name, value in fields.mapping(rendered, "metadata").items()
        if name not in ("namespace", "creationTimestamp", "resourceVersion", "uid", "managedFields")
    }
    metadata["annotations"] = fields.mapping(metadata, "annotations") | annotations
    if labels:
        metadata["labels"] = fields.mapping(metadata, "labels") | labels
    if key.namespace:
        metadata["namespace"] = key.namespace
    return {**{name: value for name, value in rendered.items() if name != "status"}, "metadata": metadata}
