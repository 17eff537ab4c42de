"""Decides which waves need a gate, and what each gate requires. `cmp.rewrite.gate` builds their ConfigMaps."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from cmp.argocd import sync
from cmp.dependencies.model import THIS_APP, Requirement
from cmp.findings import Finding, Problem, rule
from cmp.kube.kinds import is_cluster_scoped
from cmp.kube.resource import Resource
from cmp.rewrite.app import RenderedApp
from cmp.rewrite.order.dependencies import Dependency

NO_NAMESPACE = "the render uses no namespace that one could go in. Set 'gate.namespace' in the policy."

_NOT_CONTENT = ("apiVersion", "kind", "metadata", "status")
# A key with any other character is a key of a map, such as a label's name, and no field of a CRD.
_FIELD_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,62}")
_MOST_FIELDS = 200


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
        if not dependency.needs_gate:
            continue
        if dependency.registers_later:
            findings += needs_retries(dependency)
        provided = max(waves[resource] for resource in dependency.first)
        # What is in a cycle with its provider shares that wave. PostSync hooks have none, and come after all.
        held = [resource for resource in dependency.dependents if waves.get(resource, provided + 1) > provided]
        namespace = own_namespace(dependency.first, app)
        if held and namespace is not None:
            step = sync.Step(sync.SYNC, wave_ahead_of(held, waves))
            gates.append(Gate(step, namespace, tuple(_requirements(dependency, held, app)), app.settings.gate.timeout))
        elif held:
            findings += no_gate(dependency)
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


def kind_requirements(resources: Iterable[Resource], provider: str) -> Iterator[Requirement]:
    """Require each kind and version among some objects. It is required unless the author skips their dry run."""
    is_required: dict[tuple[str, str, str], bool] = {}
    for resource in resources:
        kind = resource.group, resource.version, resource.kind
        is_required[kind] = is_required.get(kind, False) or not sync.has_sync_option(resource, sync.SKIP_DRY_RUN)
    for kind, required in is_required.items():
        yield Requirement("kind", *kind, provider=provider, is_required=required)


def webhook_requirements(resources: Iterable[Resource], provider: str, app: RenderedApp) -> set[Requirement]:
    """Require the webhooks that some objects will meet. Only the cluster knows all of them."""
    return {
        Requirement("webhooks", resource.group, resource.version, resource.kind, _namespace(resource, app))._replace(
            provider=provider
        )
        for resource in resources
    }


def _namespace(resource: Resource, app: RenderedApp) -> str:
    return "" if is_cluster_scoped(*resource.group_kind) else app.index.namespace_of(resource)


def _requirements(dependency: Dependency, held: Sequence[Resource], app: RenderedApp) -> Iterator[Requirement]:
    if dependency.purpose == "injection":
        yield Requirement("injector", name=dependency.service, provider=THIS_APP)
        return
    if dependency.service:
        yield Requirement("webhook", name=dependency.service, provider=THIS_APP)
    yield from webhook_requirements(held, THIS_APP, app)
    if provider := dependency.provider:
        yield from kind_requirements(held, THIS_APP)
        # Nobody updates any other CRD during the sync, so a field that it lacks is not worth a wait.
        if provider.source in ("operator", "definition") and not provider.is_assumed:
            yield from _field_requirements(held)


def _field_requirements(resources: Sequence[Resource]) -> Iterator[Requirement]:
    """Require the fields in use, which the API server would drop in silence while an older CRD is in place."""
    found = set()
    for resource in resources:
        content = {key: value for key, value in resource.load().items() if key not in _NOT_CONTENT}
        found |= {(resource.group, resource.version, resource.kind, path) for path in _field_paths(content) if path}
    for group, version, kind, path in sorted(found, key=lambda field: (field[3].count("."), field))[:_MOST_FIELDS]:
        yield Requirement("field", group, version, kind, name=path, provider=THIS_APP)


def _field_paths(value: Any, path: str = "") -> Iterator[str]:
    """Yield the path of each innermost field. A list adds no step.

    >>> sorted(_field_paths({"a": [{"b": 1}, {"c": 2}], "labels": {"example.com/tier": "web"}, "unset": None}))
    ['a.b', 'a.c', 'labels']
    """
    if isinstance(value, list) and value:
        for item in value:
            yield from _field_paths(item, path)
    elif isinstance(value, dict) and value and all(_FIELD_NAME.fullmatch(key) for key in value):
        for key, item in value.items():
            if item is not None:
                yield from _field_paths(item, f"{path}.{key}".lstrip("."))
    else:
        yield path


@rule("no-gate", "warning", "Objects wait for a kind or a webhook, and no gate holds them back.", joins=True)
def no_gate(dependency: Dependency) -> Iterator[Problem]:
    subject = dependency.provider.label if dependency.provider else dependency.dependents[0].subject
    yield Problem(subject, f"It comes after {dependency.first[0].key}, but no gate waits for that, as {NO_NAMESPACE}")


@rule("needs-retries", "info", "An operator may register a webhook after its gate has opened.")
def needs_retries(dependency: Dependency) -> Iterator[Problem]:
    yield Problem(
        dependency.first[0].subject,
        "It may register a webhook once it runs, and the gate waits only for those that are registered by then. A "
        "first sync can therefore need a retry.",
    )
