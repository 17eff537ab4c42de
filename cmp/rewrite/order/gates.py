"""Decides what an app waits for at a gate, and where each gate goes. `cmp.rewrite.gate` builds their ConfigMaps.

A gate goes in the last wave ahead of what it holds back. That is often an operator's own wave, and so adds none.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from cmp.argocd import sync
from cmp.argocd.plugin import ALLOW_LOSS
from cmp.dependencies.admission import may_register_any
from cmp.dependencies.app import AppObjects
from cmp.dependencies.model import Dependency, Effect, Evidence, Requirement
from cmp.dependencies.requirements import spelled_out
from cmp.findings import Finding, Problem, rule
from cmp.kube.kinds import BUILTIN_NAMESPACES
from cmp.kube.resource import CRD, Resource
from cmp.rewrite.app import RenderedApp
from cmp.rewrite.order.waves import MAIN, Level, level_ahead_of

NO_NAMESPACE = "the render uses no namespace that one could go in. Set 'gate.namespace' in the policy"


class Gate(NamedTuple):
    """An empty `namespace` is the destination, where that is not known."""

    step: sync.Step
    namespace: str
    requirements: tuple[Requirement, ...]
    timeout: int
    # See `timeouts.objects_after`.
    objects_after: int | None = None


class Guard(NamedTuple):
    """Where the guard goes, and the CRDs that it checks. `cmp.rewrite.guard` builds its ConfigMaps."""

    step: sync.Step
    namespace: str
    crds: list[Resource]


class Hold(NamedTuple):
    """The objects that a gate holds back for one dependency. Its place is a level, or a PreSync step."""

    dependency: Dependency
    held: list[Resource]
    place: Level | sync.Step


def own_namespace(app: AppObjects) -> str | None:
    """Choose a namespace for gates that asks nothing new of the cluster or of the AppProject."""
    destination, used = app.index.default_namespace, app.inhabitants
    if destination in used or destination in BUILTIN_NAMESPACES:
        return destination
    with_pods = {workload.namespace for workload in app.index.workloads.values()}

    def preference(name: str) -> tuple[bool, bool, int, str]:
        return not app.has_namespace(name), name not in with_pods, -len(used[name]), name

    return min(used, key=preference, default=None)


def gate_namespace(app: RenderedApp) -> str | None:
    """Choose the namespace of an app's gates. Another source, or the author of a wait, vouches for the destination."""
    if chosen := chosen_namespace(app):
        return chosen
    namespace = own_namespace(app)
    if namespace is None and (app.has_other_sources or app.waits):
        return app.index.default_namespace or None
    return namespace


def chosen_namespace(app: AppObjects) -> str:
    return app.settings.gate.namespace or next((wait.namespace for wait in app.waits if wait.namespace), "")


def worth_a_gate(
    dependencies: Iterable[Dependency], is_awaited: Callable[[Resource], bool], app: RenderedApp
) -> list[Dependency]:
    """Keep the dependencies on other apps without which an apply would fail, a wave would hang or a pod would be wrong.

    An app of built-in kinds gets no gate for a namespace alone, unless the policy has chosen a place for one.
    """
    kept, namespaces = [], []
    for dependency in dependencies:
        assert dependency.requirement
        if dependency.requirement.is_namespace:
            namespaces.append(dependency)
        elif held := tuple(found for found in dependency.dependents if _matters(dependency, found, is_awaited, app)):
            kept.append(_when_ready(dependency._replace(dependents=held), is_awaited))
    if not (kept or app.providers or chosen_namespace(app)):
        return []
    cannot_wait_for = {gate_namespace(app), *([] if chosen_namespace(app) else [app.index.default_namespace])}
    return kept + [found for found in namespaces if found.requirement and found.requirement.name not in cannot_wait_for]


def guard(namespace: str | None, hang: Problem | None, app: RenderedApp) -> tuple[Guard | None, list[Finding]]:
    """Place the guard ahead of all else, or say why there can be none. `hang` is what a second step could hang on."""
    crds = [crd for crd in app.index.of_kind(*CRD) if crd.version == "v1" and crd.annotations.get(ALLOW_LOSS) != "true"]
    if not crds or not app.has_gates:
        return None, []
    if namespace is None or hang:
        return None, no_guard(crds, why_it_hangs(hang) if hang else NO_NAMESPACE, app)
    first_wave = min((step.wave for step in app.pre_sync_steps), default=0)
    return Guard(sync.Step(sync.PRE_SYNC, first_wave - 1), namespace, crds), []


def why_it_hangs(hang: Problem) -> str:
    return f"a second step could hang at {hang.subject}: {hang.message}. Give {hang.subject} a later wave"


def holds(dependencies: Iterable[Dependency], levels: Mapping[Resource, Level], app: RenderedApp) -> Iterator[Hold]:
    """Place a gate for each dependency that has a requirement, and another ahead of its PreSync hooks."""
    for dependency in dependencies:
        if dependency.requirement is None:
            continue
        hooks = [found for found in dependency.dependents if found not in levels and _is_pre_sync(found)]
        later = [found for found in dependency.dependents if found in levels or not _is_pre_sync(found)]
        if dependency.providers:
            # What is in a cycle with its provider shares that level. PostSync hooks have none, and come after all.
            provided = max(levels[provider].position() for provider in dependency.providers)
            later = [found for found in later if found not in levels or levels[found].position() > provided]
        found = [Hold(dependency, hooks, _pre_sync_step(hooks, app))] if hooks else []
        found += [Hold(dependency, later, level_ahead_of(later, levels, app))] if later else []
        yield from (hold for hold in found if not _holds_up_a_child(hold, levels, app))


def room_for_other_sources(all_holds: Iterable[Hold], levels: Mapping[Resource, Level], app: RenderedApp) -> set[Level]:
    """Add a level ahead of a first gate that waits for an injector's settings.

    Another source may hold those, behind a gate of its own in wave 0. They then come in the wave of this gate.
    """
    first = min((level for level in levels.values() if level.written == 0), key=Level.position, default=MAIN)
    return {
        place._replace(depth=place.depth + 1)
        for dependency, _, place in (all_holds if app.has_other_sources else ())
        if dependency.effect is Effect.SILENT and dependency.requirement and dependency.requirement.type == "object"
        if isinstance(place, Level) and place.written == 0 and place.depth > first.depth
    }


def gates_of(all_holds: Iterable[Hold], numbers: Mapping[Level, int], namespace: str, app: RenderedApp) -> list[Gate]:
    found = []
    for dependency, held, place in all_holds:
        step = sync.Step(sync.SYNC, numbers[place]) if isinstance(place, Level) else place
        timeout = app.settings.gate.timeout if dependency.providers else app.settings.gate.wait_timeout
        found.append(Gate(step, namespace, tuple(spelled_out(dependency, held, app)), timeout))
    return found


def merged(gates: Iterable[Gate]) -> list[Gate]:
    """Make one gate of those that share a step."""
    by_step: dict[sync.Step, list[Gate]] = {}
    for gate in gates:
        by_step.setdefault(gate.step, []).append(gate)
    return [
        group[0]._replace(
            requirements=tuple(sorted({needed for gate in group for needed in gate.requirements}, key=str)),
            timeout=max(gate.timeout for gate in group),
            objects_after=next((gate.objects_after for gate in group if gate.objects_after is not None), None),
        )
        for _, group in sorted(by_step.items())
    ]


def _matters(
    dependency: Dependency, resource: Resource, is_awaited: Callable[[Resource], bool], app: RenderedApp
) -> bool:
    """An object that just waits heals by itself. That matters if a wave waits for it, or pods for its Secret."""
    return dependency.effect is not Effect.UNHEALTHY or is_awaited(resource) or bool(app.kinds.secrets(resource))


def _when_ready(dependency: Dependency, is_awaited: Callable[[Resource], bool]) -> Dependency:
    """Wait for Ready only where Degraded fails a wave. Otherwise an outage of a store would hold up every sync."""
    if dependency.requirement and dependency.effect is Effect.DEGRADED and any(map(is_awaited, dependency.dependents)):
        return dependency._replace(requirement=dependency.requirement._replace(condition="Ready"))
    return dependency


def _is_pre_sync(resource: Resource) -> bool:
    return sync.step(resource).phase == sync.PRE_SYNC


def _pre_sync_step(hooks: Sequence[Resource], app: RenderedApp) -> sync.Step:
    first = min(map(sync.step, hooks))
    earlier = [step for step in app.pre_sync_steps if step < first]
    return max(earlier, default=first._replace(wave=first.wave - 1))


def _holds_up_a_child(hold: Hold, levels: Mapping[Resource, Level], app: RenderedApp) -> bool:
    """Whether a gate would come ahead of a child Application that may bring what it waits for.

    Without its kind an object fails anyway, so a gate for that holds up no child which the object would not.
    """
    children = [levels[child] for kind in sync.CHILD_APPS for child in app.index.of_kind(*kind) if child in levels]
    if not children or hold.dependency.providers or hold.dependency.evidence is Evidence.DECLARED:
        return False
    place = hold.place
    are_later = [not isinstance(place, Level) or child.position() > place.position() for child in children]
    return all(are_later) if hold.dependency.effect is Effect.UNSERVED else any(are_later)


@rule("no-gate", "warning", "Objects need something first, and no gate can hold them back for it.", joins=True)
def no_gate(dependency: Dependency, why: str, app: RenderedApp) -> Iterator[Problem]:
    first = dependency.dependents[0]
    subject = app.providers[first.group_kind].label if dependency.effect is Effect.UNSERVED else first.subject
    yield Problem(subject, f"No gate holds it back until what it needs is there, as {why}.")


@rule("no-guard", "info", "Nothing stops a sync whose CRDs would drop a stored version, or a field in use.")
def no_guard(crds: Sequence[Resource], why: str, app: RenderedApp) -> Iterator[Problem]:
    yield Problem(app.ref.name or crds[0].name, f"No guard checks its CRDs before an upgrade, as {why}.")


@rule("needs-retries", "info", "An operator may register a webhook after its gate has opened.", joins=True)
def needs_retries(dependency: Dependency, app: RenderedApp) -> Iterator[Problem]:
    operators = [app.index.workloads[found] for found in dependency.providers if found in app.index.workloads]
    if dependency.effect is Effect.UNSERVED:
        registers = any(may_register_any(operator, app.index) for operator in operators)
    else:
        registers = (dependency.effect, dependency.evidence) == (Effect.REFUSED, Evidence.RBAC)
    if registers:
        yield Problem(
            dependency.providers[0].subject,
            "It may register a webhook once it runs, and the gate waits only for those that are registered by then. A "
            "first sync can therefore need a retry.",
        )
