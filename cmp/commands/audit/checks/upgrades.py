"""Finds what a change does to an app's other objects: an apply that must fail, or data that goes."""

from collections.abc import Iterator

from cmp.commands.audit.checks.changes import Revisions
from cmp.findings import Checks, Problem
from cmp.kube.fields import dig
from cmp.kube.resource import ResourceKey
from cmp.output.wording import listing
from cmp.repository.model import App, Copy
from cmp.review.definition import read_crd
from cmp.review.schema import pruned_fields

UPGRADE_CHECKS: Checks[[Revisions], Problem] = Checks()

_RECREATE = "give it the sync options `Replace=true,Force=true`, so that Argo CD deletes it and makes it anew"
_CURES = {
    "Job": "Give it a new name, or make it a hook with `argocd.argoproj.io/hook: Sync`.",
    "StatefulSet": "Keep the old value, or run `kubectl delete --cascade=orphan` on it just before the sync.",
    "PersistentVolumeClaim": "Keep the old value, or make a claim of another name and copy the data.",
}


@UPGRADE_CHECKS.rule(
    "change-to-immutable-field",
    "error",
    "The change alters a field that the API server does not let change, so every sync of the app fails.",
)
def change_to_immutable_field(revisions: Revisions) -> Iterator[Problem]:
    for old, new in revisions.apps():
        for key, after in new.contents.applied.items() if new else ():
            before = old.contents.applied.get(key)
            fields = [
                name for name, value in after.immutable.items() if before and before.immutable.get(name, value) != value
            ]
            if fields and new:
                cure = _CURES.get(key.kind, f"Keep the old value, or {_RECREATE}.")
                message = f"The API server refuses to change its {listing(fields)}, so every sync fails. {cure}"
                yield Problem(str(key), message, [new.name], new.file, new.line)


@UPGRADE_CHECKS.rule(
    "change-deletes-data",
    "error",
    "The change removes or renames an app, or takes an object out of one, and stored data is deleted with that.",
)
def change_deletes_data(revisions: Revisions) -> Iterator[Problem]:
    holders = {(app.cluster, key): app for app in revisions.head.apps for key in app.contents.applied}
    for old, new in revisions.apps():
        lost = list(_lost_with(old, new, holders))
        if not lost:
            continue
        names, place = listing(map(str, lost), 3), new or old
        if new:
            message = (
                f"It no longer renders {names}, so pruning deletes that with its data. If that is not meant, first "
                "deploy it with the sync option `Prune=false`."
            )
        else:
            heir = next((holders[old.cluster, key] for key in lost if (old.cluster, key) in holders), None)
            what = f"It becomes {heir.name}, and Argo CD deletes the old app" if heir else "It is deleted"
            message = f"{what} with {names} and the data in that. If that is not meant, {_how_to_keep(old)}."
        yield Problem(old.name, message, [old.name], place.file, place.line)


def _lost_with(old: App, new: App | None, holders: dict[tuple[str, ResourceKey], App]) -> Iterator[ResourceKey]:
    """Yield the objects with data that go. Those in a Namespace that goes too are left to `change-could-prune`."""
    namespaces = (item for item in old.contents.shipped if item.is_namespace and item.action == "kept")
    doomed = {item.name for item in namespaces if not item.survives_app_deletion and not new}
    for key, item in old.contents.applied.items():
        if new is None:
            is_lost = old.cascades and item.loses_data_with_its_app
        else:
            is_lost = item.loses_data_if_pruned and key not in new.contents.applied
            # Without automatic pruning, an app that takes the object over has time to do so.
            is_lost &= (old.cluster, key) not in holders or bool(
                dig(new.manifest, "spec", "syncPolicy", "automated", "prune")
            )
        if is_lost and key.namespace not in doomed:
            yield key


def _how_to_keep(app: App) -> str:
    if app.mode == "release":
        return "first deploy that with `helm.sh/resource-policy: keep`"
    return "first deploy that with the sync option `Delete=false`, and remove the app in a later commit"


@UPGRADE_CHECKS.rule(
    "new-field-blocks-diff",
    "error",
    "The change adds a field to a CRD, and sets it on an object of the same app that exists already. Server-side diff "
    "tries that object against the old CRD and fails, so the app is Unknown and no sync starts.",
)
def new_field_blocks_diff(revisions: Revisions) -> Iterator[Problem]:
    before = {(old.cluster, old.name): old for old, _ in revisions.apps()}
    for change in revisions.changes:
        old = before.get((change.cluster, change.new.app.name)) if change.new else None
        if old and change.old and change.new and (found := _new_fields_in_use(old, change.old, change.new, revisions)):
            app, fields = change.new.app, sorted({field for names in found.values() for field in names})
            message = (
                f"{listing(map(str, found), 2)} sets {listing(fields)}, which the live {change.crd} does not have yet. "
                "Server-side diff fails on that, so no sync starts. Merge the CRD first, in a commit of its own."
            )
            yield Problem(app.name, message, [app.name], app.file, app.line)


def _new_fields_in_use(was: App, old: Copy, new: Copy, revisions: Revisions) -> dict[ResourceKey, list[str]]:
    kind, applied = (new.shipped.group, new.shipped.kind), new.app.contents.applied
    objects = {
        key: item for key, item in applied.items() if key[:2] == kind and item.fields and key in was.contents.applied
    }
    if not objects:
        return {}
    before, after = read_crd(revisions.base.resource(old.shipped)), read_crd(revisions.head.resource(new.shipped))
    added = {
        name: [
            ".".join(step for step in path if isinstance(step, str))
            for path in pruned_fields(version.schema, before.versions[name].schema)
        ]
        for name, version in after.versions.items()
        if name in before.versions
    }
    used = {
        key: [
            field
            for field in added.get(item.version, ())
            if any(f"{path}.".startswith(f"{field}.") for path in item.fields - was.contents.applied[key].fields)
        ]
        for key, item in objects.items()
    }
    return {key: fields for key, fields in used.items() if fields}
