"""Works out how the apps of a cold cluster come up: in which order, and whether each does at all.

Each app's sync is a chain of nodes, one for each step that it reaches and one for its end. A node can be reached once
all its conditions are met, and a condition is met by any one of some other nodes. An app whose end cannot be reached
never syncs. One that can fail on the way needs retries. Two more nodes stand for the app being Healthy, and for it
being Synced as well.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Literal, NamedTuple

from cmp.argocd import sync
from cmp.dependencies.model import Effect
from cmp.graphs import components, reachable
from cmp.repository.crds import ClusterCrds
from cmp.repository.model import App, Repository, TreeNode
from cmp.repository.needs import ClusterNeeds, Link, Need, Offer

_NETWORK = "the pod network"

Lineage = tuple[TreeNode, ...]


class Verdict(NamedTuple):
    outcome: Literal["syncs", "retries", "never"]
    why: str = ""
    # What the app needs, and no app is known to provide. The outcome takes it to be there.
    assumes: tuple[str, ...] = ()
    # Whether the cause is in the app itself.
    is_own: bool = False


class ColdStart(NamedTuple):
    outside: list[str]  # what must be there before Argo CD syncs anything
    steps: list[list[str]]  # apps; those of one step can sync together
    cycles: list[list[str]]
    verdicts: Mapping[str, Verdict]
    # Each need that its provider cannot meet until the consumer has got past it.
    deadlocks: set[Link]


class _Condition(NamedTuple):
    options: Sequence[Hashable]
    # Why the app never syncs if none of them is reached.
    why: str = ""
    is_own: bool = False
    link: Link | None = None

    @property
    def gives_up(self) -> bool:
        """Whether it is a gate's wait for an app, which ends in time and lets the sync go on."""
        return self.link is not None and self.link.needed.requirement.type == "app"


@dataclass(frozen=True)
class _Health:
    app: App
    is_synced: bool


def cold_start(table: ClusterCrds, found: ClusterNeeds, repository: Repository) -> ColdStart:
    """Order a cluster's apps so that each comes after its providers, its parent and the pod network."""
    apps = {app.name: app for app in table.cluster.apps}
    network = {name for name, app in apps.items() if app.contents.sync.network}
    graph = {name: set(network if app.contents.sync.pods and name not in network else ()) for name, app in apps.items()}
    for need in found.needs:
        graph[need.consumer.name].add(need.provider.name)
    cycles = sorted(sorted(group) for group in components(graph) if len(group) > 1)
    # The network never comes after an app that needs it.
    for cycle in cycles:
        for name in network.intersection(cycle):
            graph[name].difference_update(cycle)
    for name, app in apps.items():
        parents = [step.name for step in app.lineage[:-1] if step.kind == "Application" and step.name in apps]
        graph[name].update(parents[-1:])
    external = {entry.rule.names[0] for entry in table.entries if entry.rule and entry.rule.kind == "external"}
    releases = [name for name, app in apps.items() if app.mode == "release"]
    synced = {name: needed - {*releases} for name, needed in graph.items() if name not in releases}
    syncs, outside = _Syncs(table, found, repository), [*sorted(external - {*releases}), *releases]
    return ColdStart(outside, _steps(synced), cycles, syncs.verdicts(), syncs.deadlocks())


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


class _Syncs:
    def __init__(self, table: ClusterCrds, found: ClusterNeeds, repository: Repository) -> None:
        self._apps, self._needs = [app for app in table.cluster.apps if app.mode != "release"], found.needs
        self._waves_wait = repository.argo.has_application_health
        self._waves_wait_until_synced = repository.argo.health_checks_sync
        self._conditions: dict[Hashable, list[_Condition]] = {_NETWORK: []}
        self._assumed: dict[App, list[str]] = {}
        for app in self._apps:
            self._add_app(app)
        for link in (link for need in found.needs for link in need.links):
            self._add_link(link)
        may_be_hidden = {(entry.group, entry.kind) for entry in table.crds if entry.possible_installers}
        is_whole = table.cluster.is_complete and not repository.is_partial
        for link in found.unmet:
            requirement = link.needed.requirement
            is_missing = link.needed.effect is Effect.UNSERVED and requirement.target[:2] not in may_be_hidden
            if is_missing and is_whole:
                self._add_link(link)
            elif link.can_fail:
                self._assumed.setdefault(link.consumer, []).append(link.name)
        self._add_tree()
        self._unreached = self._unmet(with_waits=False)

    def verdicts(self) -> dict[str, Verdict]:
        races = {need.consumer: why for need in reversed(self._needs) if (why := self._race(need))}
        verdicts = {}
        for app in self._apps:
            assumed = tuple(dict.fromkeys(self._assumed.get(app, ())))
            own = next((fault.why for fault in app.contents.sync.faults), "")
            nodes = ((app, number) for number in range(len(app.contents.sync.steps) + 1))
            if first := next((self._unreached[node][0] for node in nodes if node in self._unreached), None):
                verdicts[app.name] = Verdict("never", first.why, assumed, first.is_own)
            elif own or app in races:
                verdicts[app.name] = Verdict("retries", own or races[app], assumed, is_own=bool(own))
            else:
                verdicts[app.name] = Verdict("syncs", assumes=assumed)
        return verdicts

    def deadlocks(self) -> set[Link]:
        found = set()
        for with_waits, unmet in ((False, self._unreached), (True, self._unmet(with_waits=True))):
            edges = {node: [option for one in each for option in one.options] for node, each in unmet.items()}
            for cycle in map(set, components(edges)):
                closing = (one for node in cycle for one in unmet[node] if not cycle.isdisjoint(one.options))
                found |= {one.link for one in closing if one.link and one.gives_up == with_waits}
        return found

    def _unmet(self, with_waits: bool) -> dict[Hashable, list[_Condition]]:
        """Map each node that cannot be reached to the conditions that it lacks."""
        counted = {
            node: [one for one in found if with_waits or not one.gives_up] for node, found in self._conditions.items()
        }
        reached = reachable({node: [one.options for one in found] for node, found in counted.items()})
        return {
            node: [one for one in found if reached.isdisjoint(one.options)]
            for node, found in counted.items()
            if node not in reached
        }

    def _add_app(self, app: App) -> None:
        summary = app.contents.sync
        self._conditions[app, 0] = []
        for number in range(len(summary.steps)):
            self._conditions[app, number + 1] = [_Condition([(app, number)])]
        # Neither hooks count towards an app's health, nor what is not applied yet, once anything is.
        first, last = (summary.applying[0], summary.applying[-1]) if summary.applying else (None, None)
        self._conditions[_Health(app, is_synced=False)] = [_Condition([_at(app, first)])]
        self._conditions[_Health(app, is_synced=True)] = [_Condition([_after(app, last) if last else _at(app, None)])]
        for fault in summary.faults:
            if fault.is_final:
                node = _after(app, fault.step) if fault.step else (app, 0)
                self._require(node, _Condition([], fault.why, is_own=True))
        on_the_network = _Condition([_NETWORK], "its pods need the pod network, which never comes up")
        for step in summary.awaits_pods:
            self._require(_after(app, step), on_the_network)
            if step == first:
                self._require(_Health(app, is_synced=False), on_the_network)
        if summary.network:
            self._require(_NETWORK, _Condition([_at(app, summary.network)]))

    def _add_link(self, link: Link) -> None:
        """A webhook and an injector stop no sync for good: one that never comes is not registered either."""
        app, needed = link.consumer, link.needed
        is_there = any(offer.app.mode == "release" for offer in link.offers)
        if app.mode == "release" or is_there or needed.requirement.type == "webhook":
            return
        if needed.requirement.type == "app":
            if needed.gate:
                awaited = [_Health(offer.app, is_synced=True) for offer in link.offers]
                self._require(_after(app, needed.gate.step), _Condition(awaited, link=link))
            return
        why = f"it needs {link.name}, and no app provides that"
        if link.offers:
            why = f"it needs {link.name} from {link.offers[0].app.name}, which never gets that far"
        condition = _Condition(list(map(self._offered, link.offers)), why, link=link)
        # Only pods are refused for want of a class, and their workload is applied all the same.
        is_unhealthy = needed.requirement.is_named and needed.effect is not Effect.SILENT
        if needed.is_awaited if is_unhealthy else link.can_fail:
            step = needed.gate.step if needed.gate and needed.gate.is_required else needed.step
            self._require((app, 0) if needed.fails_the_dry_run else _after(app, step), condition)
        if needed.unhealthy_from:
            self._require(_Health(app, is_synced=True), condition)
            if needed.unhealthy_from == app.contents.sync.applying[0]:
                self._require(_Health(app, is_synced=False), condition)

    def _offered(self, offer: Offer) -> Hashable:
        node = _at(offer.app, offer.step)
        if not offer.needs_pods or offer.app.contents.sync.network:
            return node
        self._conditions[node, _NETWORK] = [_Condition([node]), _Condition([_NETWORK])]
        return node, _NETWORK

    def _add_tree(self) -> None:
        """A pair of a parent and a wave stands for the moment when that parent creates the apps of that wave."""
        by_lineage = {app.lineage: app for app in self._apps}
        children: dict[Lineage, dict[int, set[Lineage]]] = {}
        for app in self._apps:
            for depth in range(1, len(app.lineage)):
                child = app.lineage[: depth + 1]
                children.setdefault(child[:-1], {}).setdefault(child[-1].wave, set()).add(child)
            if app.lineage[1:]:
                why = f"{app.lineage[-2].name} never gets as far as creating it"
                self._require((app, 0), _Condition([(app.lineage[:-1], app.lineage[-1].wave)], why))
        for lineage, by_wave in children.items():
            parent, is_set = by_lineage.get(lineage), lineage[-1].kind == "ApplicationSet"
            for wave in by_wave:
                created = [(lineage[:-1], lineage[-1].wave)] if lineage[1:] else []
                nodes = [_at(parent, sync.Step(sync.SYNC, wave))] if parent else created
                self._conditions[lineage, wave] = [_Condition([node]) for node in nodes]
            if is_set or self._waves_wait:
                apps = {wave: list(filter(None, map(by_lineage.get, found))) for wave, found in by_wave.items()}
                self._add_waves(lineage, parent, apps)

    def _add_waves(self, lineage: Lineage, parent: App | None, by_wave: Mapping[int, list[App]]) -> None:
        """Have each wave of apps, and what their parent applies later, wait for the apps of the wave before."""
        is_synced = self._waves_wait_until_synced or lineage[-1].kind == "ApplicationSet"
        for earlier, later in pairwise(sorted(by_wave)):
            self._require((lineage, later), _Condition([(lineage, earlier)]))
            for child in by_wave[earlier]:
                self._require((lineage, later), _Condition([_Health(child, is_synced)]))
        if parent is None:
            return
        # Such a check calls a child Progressing, which its parent then is too. A Missing child would not count.
        for child in chain.from_iterable(by_wave.values()) if is_synced else ():
            self._require(_Health(parent, is_synced), _Condition([_Health(child, is_synced)]))
        for step in parent.contents.sync.awaits_children:
            for child in by_wave.get(step.wave, ()):
                why = f"it waits for {child.name}, which never comes up"
                self._require(_after(parent, step), _Condition([_Health(child, is_synced)], why))

    def _require(self, node: Hashable, condition: _Condition) -> None:
        self._conditions[node].append(condition)

    def _race(self, need: Need) -> str:
        """Say how the consumer's first attempt can fail for want of the provider, or return ""."""
        is_parent = need.consumer.lineage[: len(need.provider.lineage)] == need.provider.lineage
        waits = self._waves_wait or is_parent or need.provider.mode == "release" or _shares_a_set(need)
        link = next((link for link in need.open_links if link.can_fail), None)
        if link is None or (waits and need.is_ordered):
            return ""
        return f"it needs {link.name} from {need.provider.name}, and nothing makes it wait for that"


def _shares_a_set(need: Need) -> bool:
    parents = need.consumer.lineage[:-1]
    return bool(parents) and parents == need.provider.lineage[:-1] and parents[-1].kind == "ApplicationSet"


def _at(app: App, step: sync.Step | None) -> tuple[App, int]:
    """Return the node at which an app's sync has reached a step, or with None its end."""
    steps = app.contents.sync.steps
    return app, len(steps) if step is None else sum(earlier < step for earlier in steps)


def _after(app: App, step: sync.Step) -> tuple[App, int]:
    return app, _at(app, step)[1] + 1
