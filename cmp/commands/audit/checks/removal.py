"""Finds the apps that can be deleted together with what removes their finalizers, where nothing orders that."""

from collections.abc import Iterator

from cmp.commands.audit.result import ClusterAudit
from cmp.findings import Problem, rule
from cmp.kube.kinds import is_builtin
from cmp.kube.resource import GroupKind
from cmp.output.wording import listing
from cmp.repository.model import App


@rule(
    "deletion-can-hang",
    "warning",
    "Deleting a parent can remove an operator before the apps whose objects hold its finalizers, and the controller "
    "cannot order that.",
)
def deletion_can_hang(cluster: ClusterAudit) -> Iterator[Problem]:
    by_cure: dict[tuple[str, str], list[tuple[App, App]]] = {}
    for consumer, provider in _finalized(cluster):
        if found := _why_unordered(consumer, provider):
            by_cure.setdefault(found, []).append((consumer, provider))
    for (parent, cure), pairs in by_cure.items():
        consumers, providers = (sorted({pair[side].name for pair in pairs}) for side in (0, 1))
        message = f"Deleting it can hang, as {listing(providers, 3)} may go before {listing(consumers, 3)}. {cure}"
        yield Problem(parent, message, [*providers, *consumers], pairs[0][1].file, pairs[0][1].line)


def _finalized(cluster: ClusterAudit) -> Iterator[tuple[App, App]]:
    """Yield each app that is deleted with its objects, with each other that finalizes some of those."""
    apps = [app for app in cluster.table.cluster.apps if app.cascades and app.mode != "release"]
    kinds, holders = cluster.table.cluster.policy.kind_table(), dict[GroupKind, list[App]]()
    providers = {(entry.group, entry.kind): cluster.table.providers(entry) for entry in cluster.table.crds}
    operators: dict[str, list[App]] = {}
    for app in apps:
        for use in app.contents.uses:
            holders.setdefault(use[:2], []).append(app)
        for group in app.contents.finalizes:
            operators.setdefault(group, []).append(app)
    for kind, users in holders.items():
        able = [] if is_builtin(kind[0]) or kinds.of(kind).observes else operators.get(kind[0], [])
        # Many controllers set owner references, which takes the same right. So the kind's own app counts first.
        found = [app for app in able if app in providers.get(kind, ())] or able[:1] * (len(able) == 1)
        found += (app for other in kinds.finalizers(kind) for app in holders.get(other, ()))
        yield from ((user, app) for user in users for app in found if user not in found)


def _why_unordered(consumer: App, provider: App) -> tuple[str, str] | None:
    """Return the parent that deletes both with no order, and the cure."""
    pairs = enumerate(zip(consumer.lineage, provider.lineage, strict=False))
    depth = next((at for at, (mine, theirs) in pairs if mine != theirs), 0)
    if not depth:
        return None
    parent, mine, theirs = consumer.lineage[depth - 1], consumer.lineage[depth], provider.lineage[depth]
    if parent.kind == "ApplicationSet":
        if parent.is_deleted_in_reverse and theirs.wave < mine.wave:
            return None
        return parent.name, (
            "An ApplicationSet deletes its apps all at once. Move the first into an Application of its own beside the "
            "set, or set `syncPolicy.preserveResourcesOnDeletion`."
        )
    if theirs.wave < mine.wave or (not theirs.wave and theirs.kind == "Application"):
        return None  # the author has ordered them, or the controller does
    return parent.name, f"Give {theirs.name} a lower `argocd.argoproj.io/sync-wave` than what needs it."
