"""Which apps need which, what order Argo CD gives them today, and the order that a cold cluster needs."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from cmp.graphs import components
from cmp.repository.crds import ClusterCrds, OwnershipEntry
from cmp.repository.model import App


class AppDependency(NamedTuple):
    """One app needs CRDs or Namespaces that another provides."""

    consumer: App
    provider: App
    entries: list[OwnershipEntry]

    @property
    def blocks_sync(self) -> bool:
        """Whether the consumer's whole sync fails without the provider, as an unknown kind fails the dry run."""
        uses = [use for entry in self.entries for app, use in entry.users if app is self.consumer]
        return any(not use.skips_dry_run for use in uses)

    @property
    def is_ordered(self) -> bool:
        """Whether the tree of apps creates the consumer after the provider."""
        if self.provider.mode == "release":
            return True  # installed before Argo CD syncs anything
        ours, theirs = self.consumer.lineage, self.provider.lineage
        if not ours or not theirs or ours[0] != theirs[0]:
            return False
        for mine, other in zip(ours, theirs, strict=False):
            if mine != other:
                return mine.wave > other.wave
        if len(ours) > len(theirs):
            return True  # the provider's own sync creates the consumer
        waves = [use.wave for entry in self.entries for app, use in entry.users if app is self.consumer]
        return not self.blocks_sync and all(wave > theirs[len(ours)].wave for wave in waves)


class ColdStart(NamedTuple):
    """The order in which an empty cluster needs its apps."""

    outside: list[str]  # what must be there before Argo CD syncs anything
    steps: list[list[str]]  # apps; those of one step can sync together
    cycles: list[list[str]]


def dependencies(table: ClusterCrds) -> list[AppDependency]:
    """Each pair of apps of which one needs the other, sorted by name."""
    found: dict[tuple[str, str], AppDependency] = {}
    for entry in table.entries:
        consumers = entry.consumers
        providers = table.providers(entry) if consumers else []
        for app in consumers:
            if providers and app not in providers:
                pair = (app.name, providers[0].name)
                found.setdefault(pair, AppDependency(app, providers[0], [])).entries.append(entry)
    return [found[pair] for pair in sorted(found)]


def cold_start(table: ClusterCrds, needs: Iterable[AppDependency]) -> ColdStart:
    """Order a cluster's apps so that each comes after its providers and its parent."""
    apps = {app.name: app for app in table.cluster.apps}
    graph: dict[str, set[str]] = {name: set() for name in apps}
    for need in needs:
        graph[need.consumer.name].add(need.provider.name)
    cycles = sorted(sorted(group) for group in components(graph) if len(group) > 1)
    for name, app in apps.items():
        parents = [step.name for step in app.lineage[:-1] if step.kind == "Application" and step.name in apps]
        graph[name].update(parents[-1:])
    external = {entry.rule.names[0] for entry in table.entries if entry.rule and entry.rule.kind == "external"}
    releases = [name for name, app in apps.items() if app.mode == "release"]
    synced = {name: needed - {*releases} for name, needed in graph.items() if name not in releases}
    return ColdStart([*sorted(external - {*releases}), *releases], _steps(synced), cycles)


def _steps(graph: Mapping[str, set[str]]) -> list[list[str]]:
    """Put each app in the earliest step after all that it needs. The apps of a cycle share a step."""
    step_of: dict[str, int] = {}
    for group in components(graph):
        earlier = (step_of[needed] for name in group for needed in graph[name] if needed in step_of)
        step_of.update(dict.fromkeys(group, max(earlier, default=-1) + 1))
    steps: list[list[str]] = [[] for _ in set(step_of.values())]
    for name in sorted(step_of):
        steps[step_of[name]].append(name)
    return steps
