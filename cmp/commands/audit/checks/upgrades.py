"""Finds what a change does to an app's other objects: an apply that must fail, or data that goes."""

from collections.abc import Iterator
from typing import Any

from cmp.commands.audit.checks.changes import endangered
from cmp.commands.audit.revisions import Revisions
from cmp.commands.audit.updates import updates
from cmp.digest import value_digest
from cmp.findings import Checks, Problem
from cmp.kube.paths import Every
from cmp.kube.resource import ResourceKey
from cmp.output.wording import listing
from cmp.repository.model import App, Copy
from cmp.review.definition import read_crd
from cmp.review.diff.keywords import new_enum_values
from cmp.review.schema import Schema, SchemaPath, field_name, pruned_fields, walk

UPGRADE_CHECKS: Checks[[Revisions], Problem] = Checks()

_RECREATE = "give it the sync options `Replace=true,Force=true`, so that Argo CD deletes it and makes it anew"
_LOST, _RETAINED = "The data is lost", "The volume is retained, but no new claim binds to it by itself"
_CURES = {
    "Job": "Give it a new name, or make it a hook with `argocd.argoproj.io/hook: Sync`.",
    "StatefulSet": "Keep the old value, or run `kubectl delete --cascade=orphan` on it just before the sync.",
    "PersistentVolumeClaim": "Keep the old value, or make a claim of another name and copy the data.",
    "PersistentVolume": "Keep the old value, or make a volume and a claim of other names.",
}


@UPGRADE_CHECKS.rule(
    "change-to-immutable-field",
    "error",
    "The change alters a field that the API server does not let change, so every sync of the app fails.",
)
def change_to_immutable_field(revisions: Revisions) -> Iterator[Problem]:
    refused: dict[tuple[App, str, str], list[ResourceKey]] = {}
    for update in updates(revisions):
        if not update.before.expires and not update.is_forced and (fields := update.refused_fields()):
            cure = _CURES.get(update.key.kind, f"Keep the old value, or {_RECREATE}.")
            refused.setdefault((update.app, listing(fields), cure), []).append(update.key)
    for (app, names, cure), (key, *others) in refused.items():  # as where one new label reaches every selector
        also = f" The same holds for {listing(map(str, others), 3)}." if others else ""
        message = f"The API server refuses to change its {names}, so every sync fails. {cure}{also}"
        yield Problem(str(key), message, [app.name], app.file, app.line)


@UPGRADE_CHECKS.rule(
    "change-deletes-data",
    "error",
    "The change removes or renames an app, takes an object out of one or has Argo CD make an object anew, and stored "
    "data is deleted with that. It is a warning where the volumes are retained.",
)
def change_deletes_data(revisions: Revisions) -> Iterator[Problem]:
    holders = {(app.cluster, key): app for app in revisions.head.apps for key in app.contents.applied}
    objects = ((app.cluster, *each) for app in revisions.base.apps for each in app.contents.applied.items())
    retaining = {(cluster, key) for cluster, key, item in objects if item.retains_data}
    for old, new in revisions.apps():
        lost = list(_lost_with(old, new, holders))
        for_good = [key for key in lost if (old.cluster, old.contents.applied[key].served_by) not in retaining]
        if not lost:
            continue
        names, place = listing(map(str, for_good or lost), 3), new or old
        if new:
            what = f"It no longer renders {names}, so pruning deletes that"
            cure = "first deploy it with the sync option `Prune=false`"
        else:
            heir = next((holders[old.cluster, key] for key in lost if (old.cluster, key) in holders), None)
            what, cure = f"{_how_it_goes(old, heir)} with {names}", _how_to_keep(old)
        message = f"{what}. {_LOST if for_good else _RETAINED}. If that is not meant, {cure}."
        yield Problem(old.name, message, [old.name], place.file, place.line, severity=None if for_good else "warning")
    for update in updates(revisions):
        if update.before.holds_data and update.recreates:
            app, is_retained = update.app, (update.app.cluster, update.before.served_by) in retaining
            message = (
                f"With `Force=true`, the sync deletes {update.key} and makes it anew. "
                f"{_RETAINED if is_retained else _LOST}. If that is not meant, first deploy it without that sync "
                "option and with its old values."
            )
            yield Problem(app.name, message, [app.name], app.file, app.line, "warning" if is_retained else None)


def _lost_with(old: App, new: App | None, holders: dict[tuple[str, ResourceKey], App]) -> Iterator[ResourceKey]:
    """Yield the objects with data that go. Those in a Namespace that goes too are left to `change-could-prune`."""
    doomed = {item.name for item, _ in endangered(old, new) if item.is_namespace}
    for key, item in old.contents.applied.items():
        if not item.holds_data or key.namespace in doomed:
            continue
        if new is None:
            yield from [key] * old.would_delete(item)
        elif key not in new.contents.applied and new.would_prune(item):
            # Without automatic pruning, an app that takes the object over has time to do so.
            yield from [key] * ((old.cluster, key) not in holders or new.prunes_by_itself)


def _how_it_goes(old: App, heir: App | None) -> str:
    if heir is None:
        return "It is deleted"
    if heir.name == old.name:
        return "It gets another parent, and the old one deletes it"
    return f"It becomes {heir.name}, and Argo CD deletes the old app"


def _how_to_keep(app: App) -> str:
    if app.mode == "release":
        return "first deploy that with `helm.sh/resource-policy: keep`"
    return "first deploy that with the sync option `Delete=false`, and remove the app in a later commit"


@UPGRADE_CHECKS.rule(
    "new-field-blocks-diff",
    "error",
    "The change adds a field or an enum value to a CRD, and sets it on an object of the same app that exists already. "
    "Server-side diff tries that object against the old CRD and fails, so the app is Unknown and no sync starts.",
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
        name: list(_additions(before.versions[name].schema, version.schema))
        for name, version in after.versions.items()
        if name in before.versions
    }
    used: dict[ResourceKey, list[str]] = {}
    for key, item in objects.items():
        changed = item.fields - was.contents.applied[key].fields
        for field, value in added.get(item.version, ()):
            digests = [digest for path, digest in changed if _leads_to(field, path)]
            if digests and value is None:
                used.setdefault(key, []).append(field_name(field))
            elif value_digest(value) in digests:
                used.setdefault(key, []).append(f"{field_name(field)} to {value}")
    return used


def _additions(old: Schema, new: Schema) -> Iterator[tuple[SchemaPath, Any]]:
    """Yield each new field with None, and each new value of an enum with its field."""
    yield from ((field, None) for field in pruned_fields(new, old))
    before = dict(walk(old))
    for field, schema in walk(new):
        yield from ((field, value) for value in new_enum_values(before.get(field, {}), schema) if value is not None)


def _leads_to(field: SchemaPath, path: str) -> bool:
    """Whether a field of a schema is on the way to one that an object sets, whose path has no step for a list."""
    steps, names = [step for step in field if step is not Every.ITEMS], path.split(".")
    return len(steps) <= len(names) and all(
        step in (name, Every.VALUES) for step, name in zip(steps, names, strict=False)
    )
