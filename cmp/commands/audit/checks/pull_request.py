"""What a change means for the cluster, and above all whether it can delete anything."""

from collections.abc import Iterator, Sequence

from cmp.commands.audit import rules
from cmp.commands.audit.changes import Change
from cmp.findings import Finding
from cmp.kube.fields import dig, strings
from cmp.output.wording import listing
from cmp.repository.model import App, Repository, ShippedResource
from cmp.review.compare import compare_crds

_ROLLBACK = (
    "Reverting is not a rollback: the old copy would be applied over the new one, which removes newer fields from "
    "stored objects and is refused once a newer version has been stored. Fix forward."
)


def describe(changes: Sequence[Change]) -> Iterator[Finding]:
    for change in changes:
        copy = change.new or change.old
        assert copy is not None
        apps = sorted({copy.app.name for copy in (change.old, change.new) if copy})
        place = (copy.app.file, copy.app.line)
        before, after = listing(change.before), listing(change.after)
        if change.kind == "added":
            yield rules.CRD_ADDED.finding(change.crd, f"{after} now applies it to {change.cluster}.", apps, *place)
        elif change.kind == "dropped":
            message = (
                f"{before} no longer applies it to {change.cluster}, and nothing else does. Give it an owner, or "
                "delete it yourself once no objects of its kind are left."
            )
            yield rules.CRD_DROPPED.finding(change.crd, message, apps, *place)
        elif change.kind == "moved" and not set(change.before) <= set(change.after):
            yield rules.CRD_MOVED.finding(change.crd, _sequence(change), apps, *place)


def breaking_changes(changes: Sequence[Change], base: Repository, head: Repository) -> Iterator[Finding]:
    """Clusters often share a change, which is compared once."""
    upgrades = {(c.old.shipped.digest, c.new.shipped.digest): (c.old, c.new) for c in changes if c.old and c.new}
    for old, new in upgrades.values():
        for finding in compare_crds(base.resource(old.shipped), head.resource(new.shipped)):
            yield finding._replace(apps=(new.app.name,), file=new.app.file, line=new.app.line)


def _sequence(change: Change) -> str:
    leaving = listing(name for name in change.before if name not in change.after)
    after = listing(change.after)
    return (
        f"Moves from {leaving} to {after} on {change.cluster}. The safe sequence: (1) before merging, protect the live "
        f"CRD with `cmp handover {change.crd} --to {change.after[0].split(' (')[0]} --apply`; (2) merge with "
        f"`strip: skip`, and sync {after}, then {leaving}; (3) run the handover again to clear the old marks. "
        f"{_ROLLBACK}"
    )


def prunes(base: Repository, head: Repository) -> Iterator[Finding]:
    """Protection is read from the live object, so only what the base already applied counts."""
    now = {(app.cluster, app.name): app for app in head.apps}
    names = {app.name for app in now.values()}
    missed = {gap.app for gap in head.failures}
    for old in base.apps:
        if old.name in missed or any(step.name in missed for step in old.lineage):
            continue
        new = now.get((old.cluster, old.name))
        if new is None and old.name in names:
            continue  # its destination changed, and Argo CD leaves the old cluster as it is
        rendered = {item.key: item for item in new.contents.shipped} if new else {}
        for item in old.contents.shipped:
            if (item.is_crd or item.is_namespace) and (danger := _danger(old, item, new, rendered.get(item.key))):
                place = new or old
                message = f"On {old.cluster}, {danger}"
                yield rules.CHANGE_COULD_PRUNE.finding(item.name, message, [old.name], place.file, place.line)


def _danger(old: App, before: ShippedResource, new: App | None, after: ShippedResource | None) -> str:
    stakes = "every object of its kind" if before.is_crd else "all that it holds"
    handover = f"`cmp handover {'' if before.is_crd else 'Namespace/'}{before.name} --apply`"
    if new is None:
        finalizers = strings(old.manifest, "metadata", "finalizers")
        cascades = any(name.startswith("resources-finalizer.argocd.argoproj.io") for name in finalizers)
        # Argo CD never deletes a CRD with its app; `helm uninstall` does.
        deletes = before.tracked_by if old.mode == "release" else cascades and before.is_namespace
        if before.action == "stripped" or not deletes or before.survives_app_deletion:
            return ""
        keep = "`helm.sh/resource-policy: keep`" if old.mode == "release" else "the sync option `Delete=false`"
        return f"removing {old.name} deletes it with {stakes}. First deploy it with {keep}, and remove the app later."
    if after and after.is_hook and not before.is_hook and before.action == "kept":
        return f"{new.name} now renders it as a hook, so a sync deletes it with {stakes}. Remove the hook annotation."
    is_still_rendered = after is not None and after.action != "stripped"
    if is_still_rendered or before.action == "stripped" or not before.tracked_by or before.survives_prune:
        return ""
    if new.mode == "release":
        return f"the next `helm upgrade` of {new.name} deletes it with {stakes}. First protect it with {handover}."
    sync = "its next sync" if dig(new.manifest, "spec", "syncPolicy", "automated", "prune") else "a sync with pruning"
    return (
        f"{new.name} no longer renders it but still tracks it ({before.tracked_by}), so {sync} deletes it with "
        f"{stakes}. Keep it in the render with the plugin's `strip: skip`, or first protect it with {handover}."
    )


def not_compared(base: Repository, head: Repository) -> Iterator[Finding]:
    still_missed = {gap.app for gap in head.failures}
    for gap in base.failures:
        if gap.app not in still_missed:
            message = f"It could not be rendered at the base, so review its change yourself: {gap.reason}"
            yield rules.CHANGE_NOT_COMPARED.finding(gap.app, message, [gap.app], gap.file, gap.line)
