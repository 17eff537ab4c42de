"""Looks one rendered object up in the cluster and decides what adopting it means."""

from collections.abc import Iterator
from dataclasses import replace

from cmp.argocd import sync
from cmp.clients.cluster import ApiResource, Cluster
from cmp.commands.live import rules
from cmp.commands.live.adopt import claim
from cmp.commands.live.adopt.claim import App
from cmp.commands.live.adopt.ignoring import RESPECT, is_ignored
from cmp.commands.live.adopt.model import Action, Item
from cmp.commands.live.adopt.predict import predict
from cmp.commands.live.holders import Records
from cmp.commands.live.marks import GUARDS, Marks
from cmp.findings import Finding
from cmp.kube import fields, kinds
from cmp.kube.resource import Resource, ResourceKey
from cmp.output.wording import listing


def look_up(cluster: Cluster, resource: Resource, app: App) -> Item:
    api = cluster.resource(resource.api_version, resource.kind) or _in_another_version(cluster, resource)
    key = key_of(resource, app, api)
    has_name = bool(resource.metadata.get("name"))
    live = cluster.get(api, key.name, key.namespace) if api and has_name else None
    return Item(resource, key, "hook" if sync.is_hook(resource) else "add", api, live)


def key_of(resource: Resource, app: App, api: ApiResource | None = None) -> ResourceKey:
    namespaced = api.namespaced if api else not kinds.is_cluster_scoped(resource.group, resource.kind)
    return resource.key._replace(namespace=(resource.namespace or app.namespace) if namespaced else "")


def examine(cluster: Cluster, item: Item, app: App, records: Records, take_ownership: bool) -> Item:
    if item.live is None or item.api is None:
        return item
    marks = Marks(item.live)
    if item.action == "hook":
        return replace(item, action="change", is_recreated=True) if _loses_data_as_hook(item, marks) else item
    options = _options(item.resource, app)
    wanted = claim.as_synced(item.resource.data, item.key, app, is_crd=marks.is_crd)
    prediction = predict(cluster, item.api, item.live, wanted, options, app.own_labels)
    entries = fields.mappings(app.spec, "ignoreDifferences")
    changes = [c for c in prediction.changes if not (RESPECT in options and is_ignored(c, item.key, entries))]
    rewritten = [change for change in prediction.rewritten if not is_ignored(change, item.key, entries)]
    is_recreated = {"Force=true", "Replace=true"} <= options and not (marks.is_crd or marks.is_namespace)
    rivals = claim.rivals_for(marks, app, records)
    is_ours = app.tracks(marks) or marks.owner == app.name
    action: Action = "adopt" if claim.ownership(marks, app) else "unchanged"
    if changes or prediction.refusal or is_recreated:
        action = "change"
    elif item.is_generated:
        action = "leave"
    return replace(
        item,
        action=action,
        changes=changes,
        ignorable=[*(change for change in changes if change.is_contested), *rewritten],
        rivals=rivals,
        is_refused=bool(rivals) and not (take_ownership or is_ours or item.is_generated),
        is_recreated=is_recreated,
        rejection="" if is_recreated else prediction.refusal,
        doubt=prediction.doubt,
    )


def findings_of(item: Item, app: App) -> Iterator[Finding]:
    subject, apps = item.key.name if item.resource.is_crd else str(item.key), [app.name]
    if item.live is None:
        return
    marks = Marks(item.live)
    if item.is_generated:
        message = (
            f"{listing(marks.owner_references)} generates it, so it is not adopted; "
            "take it out of the render, or a sync will fight its operator"
        )
        yield rules.ADOPT_GENERATED.finding(subject, message, apps)
    elif item.rivals:
        held = "; ".join(f"{rival} ({rival.evidence})" for rival in item.rivals)
        if item.is_refused:
            other = "run `cmp handover`" if marks.is_crd or marks.is_namespace else "take it out of the render"
            yield rules.ADOPT_HELD.finding(subject, f"claimed by {held}; {other}, or pass --take-ownership", apps)
        elif any(rival.state != "released" for rival in item.rivals):
            message = (
                f"also claimed by {held}, which can still overwrite or delete it; "
                "end that claim without an uninstall or a prune"
            )
            yield rules.ADOPT_HELD.finding(subject, message, apps, severity="warning")
    if item.rejection:
        message = f"the server refuses the rendered object: {item.rejection}; make the render match the live object"
        yield rules.ADOPT_REJECTED.finding(subject, message, apps)
    if item.is_recreated:
        how = "as a hook" if sync.is_hook(item.resource) else "with Force=true,Replace=true"
        message = f"is rendered {how}, so each sync deletes it and creates it again; render it as an ordinary object"
        yield rules.ADOPT_DESTROY.finding(subject, message, apps)
    own_options = sync.sync_options(item.resource)
    if marks.is_namespace and own_options and not set(GUARDS) <= set(own_options):
        message = f"its rendered sync options will replace the protection; add {','.join(GUARDS)} to them in Git"
        yield rules.ADOPT_UNPROTECTED.finding(subject, message, apps)


def _options(resource: Resource, app: App) -> set[str]:
    """The app's sync options, overridden by the object's."""
    pairs = dict(option.partition("=")[::2] for option in (*app.sync_options, *reversed(sync.sync_options(resource))))
    return {f"{name}={value}" for name, value in pairs.items()}


def _loses_data_as_hook(item: Item, live: Marks) -> bool:
    """A hook that an earlier run left behind is meant to be replaced. Anything else that shares its name is not."""
    was_hook = sync.HOOK in live.annotations or sync.HELM_HOOK in live.annotations
    return not was_hook or live.is_crd or live.is_namespace or item.key.kind == "PersistentVolumeClaim"


def _in_another_version(cluster: Cluster, resource: Resource) -> ApiResource | None:
    """The object may well exist when only its version is new, as when the same sync upgrades its CRD."""
    versions = (version for version in cluster.group_versions() if version.rpartition("/")[0] == resource.group)
    return next(filter(None, (cluster.resource(version, resource.kind) for version in versions)), None)
