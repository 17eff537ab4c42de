"""Compares two revisions of a repository: what happens to each CRD, and above all whether anything can be deleted."""

from collections.abc import Iterator, Sequence
from shlex import quote

from cmp.commands.audit.result import ChangeKind, CrdChange
from cmp.commands.audit.revisions import Revisions
from cmp.findings import Checks, Finding, Problem
from cmp.output.wording import listing
from cmp.repository.crds import ClusterCrds, OwnershipEntry
from cmp.repository.model import App, Copy, RenderFailure, Repository, ShippedResource
from cmp.review.compare import compare_crds, crd_added
from cmp.review.definition import read_crd
from cmp.review.diff.crds import stored_version_dropped, version_removed

_VERSION_RULES = (stored_version_dropped.name, version_removed.name)
_ROLLBACK = (
    "Reverting is not a rollback: the old copy would be applied over the new one, which removes newer fields from "
    "stored objects and is refused once a newer version has been stored. Fix forward."
)


CHANGE_CHECKS: Checks[[Revisions], Problem] = Checks()


def crd_changes(
    before: Sequence[ClusterCrds], after: Sequence[ClusterCrds], failures: Sequence[RenderFailure]
) -> Iterator[CrdChange]:
    """Each CRD that was added, dropped, moved or changed. Those of an app that failed to render are left out."""
    missed = {failure.app for failure in failures}
    old, new = _providers(before), _providers(after)
    for cluster, name in sorted(old.keys() | new.keys()):
        were, old_entry = old.get((cluster, name), ([], None))
        are, new_entry = new.get((cluster, name), ([], None))
        copies = [copy for entry in (old_entry, new_entry) if entry for copy in entry.applied]
        if not copies or any(step.name in missed for copy in copies for step in copy.app.lineage):
            continue
        if any(copy.app.name in missed for copy in copies):
            continue
        first, last = _copy(old_entry, avoid=are), _copy(new_entry, avoid=were)
        kind: ChangeKind = "added" if not were else "dropped" if not are else "moved" if were != are else "changed"
        if kind == "changed":
            first, last = _changed_copies(old_entry, new_entry)
        if first or last:
            yield CrdChange(kind, cluster, name, were, are, first, last)


def _providers(tables: Sequence[ClusterCrds]) -> dict[tuple[str, str], tuple[list[str], OwnershipEntry | None]]:
    """By cluster and CRD, the names of those who provide it, and its entry."""
    found: dict[tuple[str, str], tuple[list[str], OwnershipEntry | None]] = {}
    for table in tables:
        for entry in table.crds:
            outside = [table.owner(entry)] if entry.rule and entry.rule.kind != "app" else []
            found[table.cluster.name, entry.name] = ([app.name for app in entry.shippers] or outside, entry)
    return found


def _copy(entry: OwnershipEntry | None, avoid: Sequence[str]) -> Copy | None:
    """An applied copy, if possible from an app that is not in `avoid`."""
    return min(entry.applied if entry else [], key=lambda copy: copy.app.name in avoid, default=None)


def _changed_copies(old: OwnershipEntry | None, new: OwnershipEntry | None) -> tuple[Copy | None, Copy | None]:
    pairs = zip(old.applied if old else [], new.applied if new else [], strict=False)
    return next(((a, b) for a, b in pairs if a.shipped.digest != b.shipped.digest), (None, None))


def review_changes(revisions: Revisions) -> Iterator[Finding]:
    """The findings that `cmp diff` has for the added and the changed CRDs."""
    base, head, changes = revisions.base, revisions.head, revisions.changes
    for change in changes:
        if change.kind == "added":
            message = f"{listing(change.after)} now applies it to {change.cluster}."
            yield from crd_added(change.crd, message, *_place(change))
    # Clusters often share an upgrade, which is compared once.
    upgrades = {(c.old.shipped.digest, c.new.shipped.digest): (c.old, c.new) for c in changes if c.old and c.new}
    for old, new in upgrades.values():
        for finding in compare_crds(base.resource(old.shipped), head.resource(new.shipped)):
            users = _users_of_lost_versions(new, head) if finding.rule in _VERSION_RULES else []
            message = f"{finding.message} {listing(users)} still uses such a version." if users else finding.message
            apps = tuple(dict.fromkeys((new.app.name, *users)))
            yield finding._replace(message=message, apps=apps, file=new.app.file, line=new.app.line)


def _users_of_lost_versions(copy: Copy, head: Repository) -> list[str]:
    """Name the apps with an object in a version that this copy of a CRD does not serve, wherever that is applied."""
    crd = read_crd(head.resource(copy.shipped))
    clusters = (
        cluster for cluster in head.clusters if copy.shipped in (one.shipped for one in cluster.crds.get(crd.name, ()))
    )
    objects = ((app, *each) for cluster in clusters for app in cluster.apps for each in app.contents.versions())
    return sorted(
        {app.name for app, key, version in objects if key[:2] == (crd.group, crd.kind) and not crd.serves(version)}
    )


@CHANGE_CHECKS.rule(
    "crd-dropped",
    "warning",
    "After the change no app applies a CRD. It stays in the cluster with nobody to upgrade it, "
    "until you give it an owner or delete it.",
)
def crd_dropped(revisions: Revisions) -> Iterator[Problem]:
    for change in revisions.changes:
        if change.kind == "dropped":
            message = (
                f"{listing(change.before)} no longer applies it to {change.cluster}, and nothing else does. Give it "
                "an owner, or delete it yourself once no objects of its kind are left."
            )
            yield Problem(change.crd, message, *_place(change))


@CHANGE_CHECKS.rule(
    "crd-moved",
    "warning",
    "The change moves a CRD to another owner. Follow the sequence in the message.",
)
def crd_moved(revisions: Revisions) -> Iterator[Problem]:
    for change in revisions.changes:
        leaving = listing(name for name in change.before if name not in change.after)
        if change.kind == "moved" and leaving:
            after, new_owner = listing(change.after), change.after[0].split(" (")[0]
            message = (
                f"Moves from {leaving} to {after} on {change.cluster}. The safe sequence: (1) before merging, protect "
                f"the live CRD with `cmp handover {quote(change.crd)} --to {quote(new_owner)} --apply`; (2) merge with "
                f"`strip: skip`, and sync {after}, then {leaving}; (3) run the handover again to clear the old marks. "
                f"{_ROLLBACK}"
            )
            yield Problem(change.crd, message, *_place(change))


def _place(change: CrdChange) -> tuple[list[str], str, int]:
    """The apps that a change is about, and the file and line to edit."""
    apps = [copy.app for copy in (change.new, change.old) if copy]
    return sorted({app.name for app in apps}), apps[0].file, apps[0].line


@CHANGE_CHECKS.rule(
    "change-could-prune",
    "error",
    "The change can make Argo CD or Helm delete a CRD or a Namespace, and all its objects with it. "
    "Protect the live object first, and remove it in a later commit.",
)
def change_could_prune(revisions: Revisions) -> Iterator[Problem]:
    """Argo CD reads `Prune=false` and its like from the live object, so only those that the base applied count."""
    for old, new in revisions.apps():
        for item, danger in endangered(old, new):
            place = new or old
            yield Problem(item.name, f"On {old.cluster}, {danger}", [old.name], place.file, place.line)


def endangered(old: App, new: App | None) -> Iterator[tuple[ShippedResource, str]]:
    """Yield each CRD or Namespace of an app that the change could delete, and how."""
    rendered = {item.key: item for item in new.contents.shipped} if new else {}
    for item in old.contents.shipped:
        if (item.is_crd or item.is_namespace) and (danger := _danger(old, item, new, rendered.get(item.key))):
            yield item, danger


def _danger(old: App, before: ShippedResource, new: App | None, after: ShippedResource | None) -> str:
    """How the change could delete an object that the app `old` rendered, and how to prevent it; or ""."""
    contents = "every object of its kind" if before.is_crd else "all that it holds"
    handover = f"`cmp handover {before.argument} --apply`"
    if new is None:
        # Argo CD never deletes a CRD with its app; `helm uninstall` does.
        deletes = before.prune_risk.tracked_because if old.mode == "release" else old.cascades and before.is_namespace
        if before.action == "stripped" or not deletes or before.survives_app_deletion:
            return ""
        keep = "`helm.sh/resource-policy: keep`" if old.mode == "release" else "the sync option `Delete=false`"
        return f"removing {old.name} deletes it with {contents}. First deploy it with {keep}, and remove the app later."
    if after and after.is_hook and not before.is_hook and before.action == "kept":
        return f"{new.name} now renders it as a hook, so a sync deletes it with {contents}. Remove the hook annotation."
    is_still_rendered = after is not None and after.action != "stripped"
    if is_still_rendered or before.action == "stripped" or not before.prune_risk.would_prune:
        return ""
    if new.mode == "release":
        return f"the next `helm upgrade` of {new.name} deletes it with {contents}. First protect it with {handover}."
    sync = "its next sync" if new.prunes_by_itself else "a sync with pruning"
    return (
        f"{new.name} no longer renders it but still tracks it ({before.prune_risk.tracked_because}), so {sync} "
        f"deletes it with {contents}. Keep it in the render with the plugin's `strip: skip`, or first protect it with "
        f"{handover}."
    )


@CHANGE_CHECKS.rule(
    "change-not-compared",
    "warning",
    "An app could not be rendered at the base revision, so what the change does to its CRDs is unknown. "
    "Review that app's change yourself.",
)
def change_not_compared(revisions: Revisions) -> Iterator[Problem]:
    base, head = revisions.base, revisions.head
    still_missed = {failure.app for failure in head.failures}
    for failure in base.failures:
        if failure.app not in still_missed:
            message = f"It could not be rendered at the base, so review its change yourself: {failure.reason}"
            yield Problem(failure.app, message, [failure.app], failure.file, failure.line)
