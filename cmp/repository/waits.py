"""Works out the waits that a repository's policy should have. `cmp init` writes them, and the audit compares."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from cmp.argocd.tracking import AppRef
from cmp.kube.kinds import is_builtin
from cmp.policy.waits import Wait
from cmp.repository.crds import ClusterCrds, OwnershipEntry
from cmp.repository.deadlocks import resolve
from cmp.repository.gate_place import place_for_gate
from cmp.repository.model import App, Repository
from cmp.repository.needs import Need, find_needs

_ENDLESS = "that app cannot come up until this one has"


class Omission(NamedTuple):
    """A need that gets no wait. `why` completes "No gate can wait for it, as ..."."""

    need: Need
    why: str


class WaitPlan(NamedTuple):
    waits: list[Wait]
    omissions: list[Omission]


def plan_waits(repository: Repository, tables: Sequence[ClusterCrds]) -> WaitPlan:
    """The waits for every cluster, with those that the policy has for apps of which nothing is known now."""
    wanted: dict[str, list[list[Wait] | None]] = {}
    omissions: list[Omission] = []
    for table in tables:
        for app, waits in _of_cluster(table, repository, omissions).items():
            wanted.setdefault(policy_name(app), []).append(waits)
    refused = {(policy_name(need.consumer), policy_name(need.provider)) for need, _ in omissions}
    single = [
        wait._replace(apps=(name,))
        for name, by_cluster in wanted.items()
        for wait in _on_all_clusters(by_cluster)
        if (name, wait.provider) not in refused
    ]
    return WaitPlan(join_waits([*single, *_unjudged(repository)]), omissions)


def policy_name(app: App) -> str:
    return f"{app.ref.namespace}/{app.ref.name}".lstrip("/")


def one_app_each(waits: Iterable[Wait]) -> set[Wait]:
    """The same waits in a form that can be compared, however their entries are split or sorted."""
    return {wait._replace(apps=(app,), kinds=tuple(sorted(wait.kinds))) for wait in waits for app in wait.apps}


def join_waits(waits: Iterable[Wait]) -> list[Wait]:
    """One entry for all the apps that wait in the same way. Each of them waits only for the kinds that it uses."""
    groups: dict[Wait, list[Wait]] = {}
    for wait in waits:
        groups.setdefault(wait._replace(apps=(), kinds=()), []).append(wait)
    return sorted(
        key._replace(
            apps=tuple(sorted({app for each in group for app in each.apps})),
            kinds=tuple(sorted({kind for each in group for kind in each.kinds})),
        )
        for key, group in groups.items()
    )


def _of_cluster(table: ClusterCrds, repository: Repository, omissions: list[Omission]) -> dict[App, list[Wait] | None]:
    """Each app's waits, or None if it can have no gate."""
    apps = [app for app in table.cluster.apps if app.manifest]
    needs = [need for need in find_needs(table, once_stripped=True) if need.consumer.manifest and _is_awaitable(need)]
    unplaced = [entry for entry in table.crds if entry.possible_installers and not table.providers(entry)]
    waiting = {need.consumer for need in needs} | {app for entry in unplaced for app, _ in entry.users}
    rooms = {app: place_for_gate(app, table.cluster, repository) for app in apps if app in waiting}
    omissions += (Omission(need, rooms[need.consumer].refusal) for need in needs if rooms[need.consumer].refusal)
    needs = [need for need in needs if not rooms[need.consumer].refusal]
    last, endless = resolve(needs, table.cluster, repository.argo)
    omissions += (Omission(need, _ENDLESS) for need in needs if need in endless)

    waits: dict[App, list[Wait]] = {app: [] for app in apps}
    for need in (each for each in needs if each not in endless):
        base = Wait(policy_name(need.provider), last=need in last, namespace=rooms[need.consumer].namespace)
        waits[need.consumer] += _for_need(need, base)
    for entry in unplaced:
        needed = {need.provider for need in needs if need.consumer in entry.possible_installers}
        for app in (
            app for app, _ in entry.users if app in rooms and app not in needed and _can_wait_for_anyone(app, entry)
        ):
            waits[app].append(Wait(kinds=((entry.group, entry.kind),), namespace=rooms[app].namespace))
    return {app: None if app in rooms and rooms[app].refusal else found for app, found in waits.items()}


def _is_awaitable(need: Need) -> bool:
    """A release is there before Argo CD syncs, and a stripped CRD matters only to a workload."""
    kinds = need.kinds if need.consumer.contents.surroundings.pods else need.uses
    return need.provider.mode != "release" and bool(kinds or need.webhooks or need.injectors)


def _can_wait_for_anyone(app: App, entry: OwnershipEntry) -> bool:
    """Whether it cannot be holding up any of the apps that may install the kind."""
    is_above = any(other.lineage[: len(app.lineage)] == app.lineage for other in entry.possible_installers)
    return not is_above and not app.contents.surroundings.is_essential


def _for_need(need: Need, base: Wait) -> Iterator[Wait]:
    for address, kinds in need.webhooks.items():
        yield base._replace(webhook=address, kinds=tuple(kinds))
    yield from (base._replace(injector=address) for address in need.injectors)
    needed = need.kinds if need.consumer.contents.surroundings.pods else {use[:2] for use in need.uses}
    if rest := needed.difference(*need.webhooks.values()):
        yield base._replace(kinds=tuple(rest))


def _on_all_clusters(by_cluster: Sequence[Sequence[Wait] | None]) -> Iterator[Wait]:
    """The waits for an app name, which hold wherever it runs. A kind is safe to wait for, but not an absent Service."""
    found = [waits for waits in by_cluster if waits is not None]
    if len(found) < len(by_cluster):
        return
    everywhere = set.intersection(*({each for it in waits for each in (it.webhook, it.injector)} for waits in found))
    for wait in (wait for waits in found for wait in waits):
        if (address := wait.webhook or wait.injector) in everywhere or not address:
            yield wait
        elif kinds := tuple(kind for kind in wait.kinds if not is_builtin(kind[0])):
            yield wait._replace(webhook="", kinds=kinds)


def _unjudged(repository: Repository) -> Iterator[Wait]:
    """The policy's waits of or for an app that may exist, and was not rendered."""
    if repository.failures or repository.is_partial:
        known = {app.ref for app in repository.apps} - {AppRef.parse(each.app) for each in repository.failures}
        for wait in one_app_each(repository.policy.waits or ()):
            if not known.issuperset(AppRef.parse(name) for name in (*wait.apps, wait.provider) if name):
                yield wait
