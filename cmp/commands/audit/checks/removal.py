"""Finds the apps that can be deleted together with what removes their finalizers, where nothing orders that."""

from collections.abc import Collection, Iterable, Iterator

from cmp.argocd import sync
from cmp.commands.audit.result import ClusterAudit
from cmp.findings import Problem, rule
from cmp.kube.kinds import builtin_plural, is_builtin
from cmp.kube.resource import GroupKind
from cmp.output.wording import listing
from cmp.repository.model import App, AppliedObject, Finalizer


@rule(
    "deletion-can-hang",
    "warning",
    "Deleting a parent can remove an operator before the apps whose objects hold its finalizers, and the controller "
    "cannot order that.",
)
def deletion_can_hang(cluster: ClusterAudit) -> Iterator[Problem]:
    by_cure: dict[tuple[str, str], list[tuple[str, App, App]]] = {}
    for consumer, provider, wave in _finalized(cluster):
        if found := _why_unordered(consumer, provider, wave):
            by_cure.setdefault(found, []).append((provider.name, consumer, provider))
    for consumer, parent in _outliving_their_projects(cluster):
        cure = "Give the AppProject a lower `argocd.argoproj.io/sync-wave` than its apps, or none."
        by_cure.setdefault((parent.name, cure), []).append((f"AppProject/{consumer.project}", consumer, parent))
    for (name, cure), cases in by_cure.items():
        needed, consumers, providers = zip(*cases, strict=True)
        firsts, lasts = listing(sorted(set(needed)), 3), listing(sorted({app.name for app in consumers}), 3)
        apps = dict.fromkeys(name for side in (providers, consumers) for name in sorted(app.name for app in side))
        message = f"Deleting it can hang, as {firsts} may go before {lasts}. {cure}"
        yield Problem(name, message, list(apps), providers[0].file, providers[0].line)


def _finalized(cluster: ClusterAudit) -> Iterator[tuple[App, App, int]]:
    """Yield each app whose objects go with it, each other app that finalizes some, and the wave of what does that."""
    apps = [app for app in cluster.table.cluster.apps if app.cascades and app.mode != "release"]
    kinds = cluster.table.cluster.policy.kind_table()
    providers = {(entry.group, entry.kind): cluster.table.providers(entry) for entry in cluster.table.crds}
    holders: dict[GroupKind, dict[App, list[AppliedObject]]] = {}
    rights: dict[str, list[tuple[App, Finalizer]]] = {}
    for app in apps:
        for key, item in app.contents.applied.items():
            if app.would_delete(item) and key[:2] not in sync.OWN_KINDS:  # no order lets Argo CD outlive itself
                holders.setdefault(key[:2], {}).setdefault(app, []).append(item)
        for right in app.contents.finalizers:
            rights.setdefault(right.group, []).append((app, right))
    for kind, users in holders.items():
        makers = {
            app: items[0].wave for other in kinds.finalizers(kind) for app, items in holders.get(other, {}).items()
        }
        if is_builtin(kind[0]):
            # Most ingress controllers may write only the status, and so can add no finalizer.
            able = {app for app, right in rights.get(kind[0], ()) if right.resource in (builtin_plural(kind[1]), "*")}
            found = {app: wave for app, wave in makers.items() if app in able}
        else:
            is_finalized = any(item.has_finalizer for items in users.values() for item in items)
            own = () if kinds.of(kind).observes else rights.get(kind[0], ())
            found = makers | _operators(own, providers.get(kind, ()), is_finalized)
        for user, items in users.items():
            serving = [each for each in found.items() if any(_may_serve(each[0], item) for item in items)]
            yield from ((user, *each) for each in serving if user not in found)


def _may_serve(app: App, item: AppliedObject) -> bool:
    return item.served_by is None or item.served_by in app.contents.applied


def _operators(
    rights: Iterable[tuple[App, Finalizer]], shippers: Collection[App], is_finalized: bool
) -> dict[App, int]:
    """Choose among those with rights on a kind's group. `is_finalized` says that a finalizer is in Git."""
    able = {
        app: right.wave
        for app, right in rights
        if is_finalized or right.resource == "*" or right.resource.endswith("/finalizers")
    }
    # Many controllers set owner references, which takes the same right. So the kind's own app counts first.
    return {app: wave for app, wave in able.items() if app in shippers} or (able if len(able) == 1 else {})


def _outliving_their_projects(cluster: ClusterAudit) -> Iterator[tuple[App, App]]:
    """Yield each app with an ancestor that deletes its AppProject no later. The controller lowers one with no wave."""
    projects = {
        (app.lineage, key.name): (app, item.wave)
        for app in cluster.table.cluster.apps
        for key, item in app.contents.applied.items()
        if key[:2] == ("argoproj.io", "AppProject") and item.wave and not item.has_finalizer and app.would_delete(item)
    }
    for app in cluster.table.cluster.apps if projects else ():
        for depth, node in enumerate(app.lineage):
            parent, wave = projects.get((app.lineage[:depth], app.project), (None, 0))
            if parent and app.cascades and wave >= node.wave:
                yield app, parent


def _why_unordered(consumer: App, provider: App, wave: int) -> tuple[str, str] | None:
    """Return the parent that deletes both with no order, and the cure. `wave` is the finalizer's within `provider`."""
    above, below = consumer.lineage[: len(provider.lineage)], consumer.lineage[len(provider.lineage) :]
    if above and below and above == provider.lineage:
        cure = f"Give {below[0].name} an `argocd.argoproj.io/sync-wave` above {wave}, which is its operator's."
        return None if below[0].wave > wave else (provider.name, cure)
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
