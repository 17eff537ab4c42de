"""Which apps need which, what order Argo CD gives them today, and the order that a cold cluster needs."""

from collections.abc import Iterable, Mapping
from graphlib import TopologicalSorter
from typing import NamedTuple

from cmp.repository.crds import ClusterCrds, OwnershipEntry
from cmp.repository.model import App


class Dependency(NamedTuple):
    consumer: App
    supplier: App
    entries: list[OwnershipEntry]

    @property
    def blocks_sync(self) -> bool:
        """An unknown kind fails the dry run of the whole sync, unless its objects skip it."""
        uses = [use for entry in self.entries for app, use in entry.users if app is self.consumer]
        return any(not use.skips_dry_run for use in uses)

    @property
    def is_ordered(self) -> bool:
        """Whether the tree of apps creates the consumer after the supplier."""
        if self.supplier.mode == "release":
            return True  # installed before Argo CD syncs anything
        ours, theirs = self.consumer.lineage, self.supplier.lineage
        if not ours or not theirs or ours[0] != theirs[0]:
            return False
        for mine, other in zip(ours, theirs, strict=False):
            if mine != other:
                return mine.wave > other.wave
        if len(ours) > len(theirs):
            return True  # the supplier's own sync creates the consumer
        waves = [use.wave for entry in self.entries for app, use in entry.users if app is self.consumer]
        return not self.blocks_sync and all(wave > theirs[len(ours)].wave for wave in waves)


class ColdStart(NamedTuple):
    outside: list[str]  # what must be there before Argo CD syncs anything
    steps: list[list[str]]  # apps; those of one step can sync together
    cycles: list[list[str]]


def dependencies(ledger: ClusterCrds) -> list[Dependency]:
    found: dict[tuple[str, str], Dependency] = {}
    for entry in ledger.entries:
        consumers = entry.consumers
        suppliers = ledger.suppliers(entry) if consumers else []
        for app in consumers:
            if suppliers and app not in suppliers:
                pair = (app.name, suppliers[0].name)
                found.setdefault(pair, Dependency(app, suppliers[0], [])).entries.append(entry)
    return [found[pair] for pair in sorted(found)]


def cold_start(ledger: ClusterCrds, needs: Iterable[Dependency]) -> ColdStart:
    apps = {app.name: app for app in ledger.cluster.apps}
    graph: dict[str, set[str]] = {name: set() for name in apps}
    for need in needs:
        graph[need.consumer.name].add(need.supplier.name)
    groups = _strongly_connected(graph)
    cycles = sorted(sorted(group) for group in set(groups.values()) if len(group) > 1)
    for name, app in apps.items():
        parents = [step.name for step in app.lineage[:-1] if step.kind == "Application" and step.name in apps]
        graph[name].update(parents[-1:])
    external = {entry.rule.names[0] for entry in ledger.entries if entry.rule and entry.rule.kind == "external"}
    releases = [name for name, app in apps.items() if app.mode == "release"]
    synced = {name: needed - {*releases} for name, needed in graph.items() if name not in releases}
    return ColdStart([*sorted(external - {*releases}), *releases], _levels(synced), cycles)


def _levels(graph: Mapping[str, set[str]]) -> list[list[str]]:
    """Each app as early as it can go. The apps of a cycle share a step."""
    groups = _strongly_connected(graph)
    sorter = TopologicalSorter(
        {group: {groups[needed] for name in group for needed in graph[name]} - {group} for group in groups.values()}
    )
    sorter.prepare()
    levels = []
    while ready := sorter.get_ready():
        levels.append(sorted(name for group in ready for name in group))
        sorter.done(*ready)
    return levels


def _strongly_connected(graph: Mapping[str, set[str]]) -> dict[str, frozenset[str]]:
    """For each app, those that it reaches and that reach it. Chains of apps are short, so each is searched from."""
    reach = {}
    for start in graph:
        seen, pending = {start}, [start]
        while pending:
            fresh = graph[pending.pop()] - seen
            seen |= fresh
            pending += fresh
        reach[start] = seen
    return {name: frozenset(other for other in seen if name in reach[other]) for name, seen in reach.items()}
