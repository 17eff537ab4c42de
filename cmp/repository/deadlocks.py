"""Checks the waits of a whole cluster together, and finds those that could never end.

A wait can hold up the app that it waits for through other waits, through the pod network, through a parent that has
yet to create that app, or through a wave of apps that waits for the consumer to turn Healthy.
"""

from collections.abc import Collection, Hashable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from cmp.graphs import components
from cmp.repository.model import App, ArgoSettings, ClusterApps, TreeNode
from cmp.repository.needs import Need

_NETWORK = "the pod network"

Lineage = tuple[TreeNode, ...]
Edge = tuple[Hashable, Hashable]


class Resolution(NamedTuple):
    """The needs that an app must wait for last, and those that it cannot wait for at all."""

    last: set[Need]
    endless: set[Need]


def resolve(needs: Sequence[Need], cluster: ClusterApps, argo: ArgoSettings) -> Resolution:
    """Break each cycle by waiting last, or else by leaving out what a sync can do without, or else the rest."""
    last = {need for need in needs if need.consumer.contents.surroundings.is_essential and _can_be_last(need)}
    last |= set(filter(_can_be_last, _in_cycles(needs, last, cluster, apps_wait=False)))
    # Where the repository does not show Argo CD's settings, its waves may wait.
    may_wait = argo.has_application_health or not argo.is_known
    endless = {need for need in _in_cycles(needs, last, cluster, may_wait) if not need.uses}
    rest = [need for need in needs if need not in endless]
    return Resolution(last, endless | _in_cycles(rest, last, cluster, argo.has_application_health))


def _can_be_last(need: Need) -> bool:
    return need.consumer.contents.surroundings.early_kinds.isdisjoint(need.kinds.union(*need.webhooks.values()))


def _in_cycles(needs: Sequence[Need], last: Collection[Need], cluster: ClusterApps, apps_wait: bool) -> set[Need]:
    """An app stands for what it provides, and its lineage for its health."""
    graph: dict[Hashable, list[Hashable]] = {}
    for waiting, awaited in (*_by_waits(needs, last, cluster), *_by_tree(needs, cluster, apps_wait)) if needs else ():
        graph.setdefault(waiting, []).append(awaited)
        graph.setdefault(awaited, [])
    return {node for cycle in components(graph) if cycle[1:] for node in cycle if isinstance(node, Need)}


def _by_waits(needs: Sequence[Need], last: Collection[Need], cluster: ClusterApps) -> Iterator[Edge]:
    for app in cluster.apps:
        yield app.lineage, app
        if app.contents.surroundings.is_essential:
            yield _NETWORK, app
        elif app.contents.surroundings.pods:
            yield app, _NETWORK
    for need in needs:
        app = need.consumer
        yield app.lineage if need in last else app, need
        yield need, need.provider


def _by_tree(needs: Sequence[Need], cluster: ClusterApps, apps_wait: bool) -> Iterator[Edge]:
    """A pair of a parent and a wave stands for the moment when that parent creates the apps of that wave."""
    children: dict[Lineage, dict[int, set[Lineage]]] = {}
    for app in cluster.apps:
        yield from _created(app, app.lineage)
        for depth in range(1, len(app.lineage)):
            child = app.lineage[: depth + 1]
            children.setdefault(child[:-1], {}).setdefault(child[-1].wave, set()).add(child)
    for parent, by_wave in children.items():
        is_set = parent[-1].kind == "ApplicationSet"
        awaited = {
            wave: [each for each in found if (is_set or apps_wait) and each[-1].kind == "Application"]
            for wave, found in by_wave.items()
        }
        yield from _created((parent, min(by_wave)), parent)
        yield from ((parent, child) for found in awaited.values() for child in found if not is_set)
        for earlier, later in pairwise(sorted(by_wave)):
            yield from (((parent, later), each) for each in ((parent, earlier), *awaited[earlier]))
    for need in needs:
        held_from = min((use.wave for use in need.uses), default=None)
        waves = children.get(need.consumer.lineage, {})
        yield from (((need.consumer.lineage, it), need) for it in waves if held_from is None or it >= held_from)


def _created(node: Hashable | App, lineage: Lineage) -> Iterator[Edge]:
    if lineage[1:]:
        yield node, (lineage[:-1], lineage[-1].wave)
