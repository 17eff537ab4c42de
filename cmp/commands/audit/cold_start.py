"""The order in which a cold cluster needs its apps."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from cmp.graphs import components
from cmp.repository.crds import ClusterCrds
from cmp.repository.needs import Need


class ColdStart(NamedTuple):
    outside: list[str]  # what must be there before Argo CD syncs anything
    steps: list[list[str]]  # apps; those of one step can sync together
    cycles: list[list[str]]


def cold_start(table: ClusterCrds, needs: Iterable[Need]) -> ColdStart:
    """Order a cluster's apps so that each comes after its providers, its parent and the pod network.

    The network never comes after an app that needs it.
    """
    apps = {app.name: app for app in table.cluster.apps}
    network = {name for name, app in apps.items() if app.contents.surroundings.is_essential}
    graph = {
        name: set(network if app.contents.surroundings.pods and name not in network else ())
        for name, app in apps.items()
    }
    for need in needs:
        graph[need.consumer.name].add(need.provider.name)
    cycles = sorted(sorted(group) for group in components(graph) if len(group) > 1)
    for cycle in cycles:
        for name in network.intersection(cycle):
            graph[name].difference_update(cycle)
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
