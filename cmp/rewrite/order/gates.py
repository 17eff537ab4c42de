"""Decides which waves need a gate, and what each gate requires. `cmp.rewrite.gate` builds their ConfigMaps."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from cmp.argocd import sync
from cmp.dependencies.admission import may_register_any
from cmp.dependencies.model import Dependency, Effect, Evidence, Requirement
from cmp.dependencies.requirements import spelled_out
from cmp.findings import Finding, Problem, rule
from cmp.kube.resource import Resource
from cmp.rewrite.app import RenderedApp

NO_NAMESPACE = "the render uses no namespace that one could go in. Set 'gate.namespace' in the policy."


class Gate(NamedTuple):
    """An empty `namespace` is the destination, where that is not known."""

    step: sync.Step
    namespace: str
    requirements: tuple[Requirement, ...]
    timeout: int


def own_gates(
    dependencies: Iterable[Dependency], waves: Mapping[Resource, int], app: RenderedApp
) -> tuple[list[Gate], list[Finding]]:
    """Place a gate for each dependency that health does not prove, in the last wave ahead of what it holds back.

    That is usually the operator's own wave. Such a gate adds no wave, because each costs seconds.
    """
    gates: list[Gate] = []
    findings: list[Finding] = []
    for dependency in dependencies:
        if dependency.requirement is None:
            continue
        findings += needs_retries(dependency, app)
        provided = max(waves[resource] for resource in dependency.providers)
        # What is in a cycle with its provider shares that wave. PostSync hooks have none, and come after all.
        held = [resource for resource in dependency.dependents if waves.get(resource, provided + 1) > provided]
        namespace = own_namespace(dependency.providers, app)
        if held and namespace is not None:
            step = sync.Step(sync.SYNC, wave_ahead_of(held, waves))
            gates.append(
                Gate(step, namespace, tuple(spelled_out(dependency.requirement, held, app)), app.settings.gate.timeout)
            )
        elif held:
            findings += no_gate(dependency, app)
    return gates, findings


def merged(gates: Iterable[Gate]) -> list[Gate]:
    """Make one gate of those that share a wave."""
    by_step: dict[sync.Step, list[Gate]] = {}
    for gate in gates:
        by_step.setdefault(gate.step, []).append(gate)
    return [
        group[0]._replace(
            requirements=tuple(sorted({needed for gate in group for needed in gate.requirements}, key=str)),
            timeout=max(gate.timeout for gate in group),
        )
        for _, group in sorted(by_step.items())
    ]


def wave_ahead_of(held: Iterable[Resource], waves: Mapping[Resource, int]) -> int:
    """Find the last wave ahead of some objects, or a new one if they are the first."""
    first = min((waves[resource] for resource in held if resource in waves), default=None)
    return max((wave for wave in waves.values() if first is None or wave < first), default=(first or 0) - 1)


def own_namespace(beside: Iterable[Resource], app: RenderedApp) -> str | None:
    """Choose the namespace of a workload among `beside`, which exists by its wave, or else any that will do."""
    for resource in beside:
        if resource in app.index.workloads:
            return app.index.namespace_of(resource)
    return app.settings.gate.namespace or sync.home_namespace(app.index)


@rule("no-gate", "warning", "Objects wait for a kind or a webhook, and no gate holds them back.", joins=True)
def no_gate(dependency: Dependency, app: RenderedApp) -> Iterator[Problem]:
    first = dependency.dependents[0]
    subject = app.providers[first.group_kind].label if dependency.effect is Effect.UNSERVED else first.subject
    yield Problem(
        subject, f"It comes after {dependency.providers[0].key}, but no gate waits for that, as {NO_NAMESPACE}"
    )


@rule("needs-retries", "info", "An operator may register a webhook after its gate has opened.")
def needs_retries(dependency: Dependency, app: RenderedApp) -> Iterator[Problem]:
    operators = [app.index.workloads[found] for found in dependency.providers if found in app.index.workloads]
    installs_and_may = dependency.effect is Effect.UNSERVED and any(may_register_any(it, app.index) for it in operators)
    if installs_and_may or (dependency.effect, dependency.evidence) == (Effect.REFUSED, Evidence.RBAC):
        yield Problem(
            dependency.providers[0].subject,
            "It may register a webhook once it runs, and the gate waits only for those that are registered by then. A "
            "first sync can therefore need a retry.",
        )
