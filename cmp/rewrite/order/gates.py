"""Decides which gates a render needs, and at which levels. `cmp.rewrite.gate` builds them."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from cmp.argocd import sync
from cmp.findings import Finding, Problem, rule
from cmp.kube.fields import mapping
from cmp.kube.resource import Resource
from cmp.kube.workloads import Workload
from cmp.rewrite.app import RenderedApp
from cmp.rewrite.order.dependencies import Dependency
from cmp.rewrite.order.waves import Level
from cmp.rewrite.providers import CrdProvider

# The kubelet expands $(NAME) in a command, and RBAC reads "*" as everything, so only a well-formed name is used.
CRD_NAME = re.compile(r"[a-z][a-z0-9-]*(\.[a-z0-9-]+)+")


class Gate(NamedTuple):
    level: Level
    namespace: str
    # The workload that it runs beside. There is none when the controller belongs to another app.
    operator: Workload | None
    dependencies: list[Dependency]
    # What it waits for, as far as that is applied by its own level.
    awaited: list[Resource]
    # The custom resources or injected workloads that follow it at once. A later one may need more than is running yet.
    next_dependents: list[Resource]


def place_gates(
    dependencies: Iterable[Dependency], levels: Mapping[Resource, Level], network: Iterable[Resource], app: RenderedApp
) -> tuple[list[Gate], list[Finding]]:
    """One gate for each operator, in the last level ahead of the resources that wait for it.

    That is usually the operator's own. A gate adds no wave, because each costs seconds. `network` are the objects
    that may be the network plugin.
    """
    settings = app.settings.gate
    if not settings.enabled or app.has_our("batch", "Job"):
        return [], []
    wanted, findings = _gated(dependencies, app)
    ordered = sorted(set(levels.values()), key=Level.position) if wanted else []
    has_network = max((levels[each].position() for each in network if each in levels), default=None) if wanted else None
    gates: list[Gate] = []
    for group in _groups(wanted):
        level, next_dependents = _level(group, levels, ordered, app)
        if not next_dependents and not crd_name(group[0]):
            continue
        operator = operator_of(group[0], app)
        awaited = [each for dependency in group for each in dependency.first]
        if operator and operator.resource in levels and levels[operator.resource].position() <= level.position():
            awaited.append(operator.resource)
        # With no namespace at all, kubectl puts the operator in the default one.
        namespace = (
            (operator.namespace or "default") if operator else settings.namespace or sync.home_namespace(app.index)
        )
        twin = next((gate for gate in gates if (gate.level, gate.operator) == (level, operator)), None)
        why = (
            ""
            if namespace
            else "the render uses no namespace that one could run in. Set 'gate.namespace' in the policy."
        )
        if operator is None and has_network and level.position() < has_network:
            why = "its pod would have to start before the network plugin. Give the Application a retry policy."
        if why:
            findings += (finding for each in group if each.provider for finding in no_gate(each.provider, why))
        elif twin and not crd_name(group[0]):
            twin.dependencies.extend(group)
            twin.awaited.extend(awaited)
            twin.next_dependents.extend(next_dependents)
        else:
            gates.append(Gate(level, namespace or "", operator, group, awaited, next_dependents))
    return gates, findings


def in_levels_of_their_own(
    gates: Sequence[Gate], levels: Mapping[Resource, Level]
) -> tuple[list[Gate], dict[Resource, Level]]:
    """Insert a level for each gate that shares one with what it waits for.

    The kubectl gate needs this: it fails at its timeout, which must not count the operator's start.
    """
    ahead_of = {
        gate.level: levels[gate.next_dependents[0]]
        for gate in gates
        if gate.next_dependents and gate.next_dependents[0] in levels and gate.level in map(levels.get, gate.awaited)
    }

    def shifted(level: Level, more: int = 0) -> Level:
        behind = sum(each.written == level.written and each.depth < level.depth for each in ahead_of.values())
        return level._replace(depth=level.depth + behind + more)

    moved = [
        gate._replace(level=shifted(ahead_of[gate.level], 1) if gate.level in ahead_of else shifted(gate.level))
        for gate in gates
    ]
    return moved, {each: shifted(level) for each, level in levels.items()}


def crd_name(dependency: Dependency) -> str:
    """The name of the run-time CRD that a dependency waits for, or "" if there is none or it is not written down."""
    provider = dependency.provider
    if provider is None or provider.source == "aggregated" or not provider.is_surely_crd:
        return ""
    return provider.name if CRD_NAME.fullmatch(provider.name) else ""


def operator_of(dependency: Dependency, app: RenderedApp) -> Workload | None:
    """The rendered workload that a dependency waits for: by name, behind an APIService, or as a controller."""
    first = app.installers(dependency.provider)[0] if dependency.provider else dependency.first[0]
    if first in app.index.workloads:
        return app.index.workloads[first]
    is_aggregated = first.kind == "APIService"
    behind = app.index.servers(mapping(first.data, "spec")) if is_aggregated else app.controllers(first.group)
    return next((app.index.workloads[each] for each in behind), None)


def _gated(dependencies: Iterable[Dependency], app: RenderedApp) -> tuple[list[Dependency], list[Finding]]:
    """The dependencies that a gate can wait for.

    The kubectl gate waits only for named CRDs. So does any gate of a render that holds our report: it has been
    rewritten before, perhaps with that gate, and must come out as it is.
    """
    dependencies = [each for each in dependencies if each.needs_gate]
    if not app.settings.gate.image and not app.has_our("", "ConfigMap"):
        return dependencies, []
    wanted, findings = [], []
    for dependency in dependencies:
        if crd_name(dependency):
            wanted.append(dependency)
        elif dependency.provider and dependency.provider.source != "aggregated":
            fix = "If it is a CRD, write its full name in the policy's 'owners', with 'operator' set to this app."
            findings += no_gate(dependency.provider, f"nothing says for sure which CRD serves it. {fix}")
    return wanted, findings


def _groups(dependencies: Sequence[Dependency]) -> Iterable[list[Dependency]]:
    """The kinds of one installer are waited for together, and so are the defining resources of one kind.

    Gates are numbered in this order. Those for named CRDs come first, so that each has the kubectl gate's name:
    where pruning is off, a ServiceAccount of that gate which left the render would keep the app OutOfSync.
    """
    groups: dict[object, list[Dependency]] = {}
    for dependency in sorted(dependencies, key=lambda each: not crd_name(each)):
        key: object = len(groups)
        if provider := dependency.provider:
            installers = provider.installers[0][:2] if provider.source == "definition" else provider.installers
            triggers = frozenset(each for each in dependency.first if each.key not in provider.installers)
            key = installers, triggers, frozenset(map(sync.wave, dependency.first))
        groups.setdefault(key, []).append(dependency)
    return groups.values()


def _level(
    group: Sequence[Dependency], levels: Mapping[Resource, Level], ordered: Sequence[Level], app: RenderedApp
) -> tuple[Level, list[Resource]]:
    """A gate's level, and the custom resources that come next. Those in a cycle with what they wait for do not."""
    provided = max((levels[each] for dependency in group for each in dependency.first), key=Level.position)
    dependents = [
        each
        for dependency in group
        for each in dependency.dependents
        if each.group_kind in app.providers or dependency.purpose == "injection"
    ]
    later = [each for each in dependents if each in levels and levels[each].position() > provided.position()]
    if later:
        following = min((levels[each] for each in later), key=Level.position)
        return ordered[ordered.index(following) - 1], [each for each in later if levels[each] == following]
    # For PostSync resources the gate joins the last wave, which is awaited already.
    post_sync = [each for each in dependents if each not in levels]
    return ordered[-1] if post_sync else provided, post_sync


@rule("no-gate", "warning", "A CRD appears at run time and no gate waits for it, so the sync may race it.", joins=True)
def no_gate(provider: CrdProvider, why: str) -> Iterator[Problem]:
    message = f"Its resources come after {provider.installers[0]}, but no gate waits for the kind, as {why}"
    yield Problem(provider.label, message)
