"""Walks a sync step by step, and finds the waits that cannot end: our own, and the author's."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from cmp.argocd import sync
from cmp.dependencies.app import AppObjects
from cmp.dependencies.finder import Finder
from cmp.dependencies.model import Dependency, Effect, Evidence
from cmp.findings import Checks, Problem
from cmp.kube.resource import Resource
from cmp.rewrite.app import RenderedApp
from cmp.rewrite.order.timeouts import bounded
from cmp.rewrite.order.waves import Level


class Schedule(NamedTuple):
    """When the sync applies each object, once all waves are written. `dependencies` are those within the app."""

    finder: Finder
    dependencies: Sequence[Dependency]
    steps: Mapping[Resource, sync.Step]


def endless_wait(levels: Mapping[Resource, Level], finder: Finder) -> Problem | None:
    """Find an object that we moved and that could never turn healthy there, with the reason.

    Only objects of one written wave are compared: between waves, the order is still the author's.
    """
    app, moved = finder.app, {resource: level for resource, level in levels.items() if level.depth}
    if moved and (problem := awaited_with_a_hook(levels, app)):
        return problem
    latest: dict[tuple[int, int], Resource | None] = {}
    for resource, level in moved.items():
        if what := app.waits_for(resource):
            return Problem(resource.subject, f"it waits for {what}")
        if app.may_lack_namespace(resource) and (maker := _later_maker(level, levels, app)):
            return Problem(resource.subject, f"its namespace may be one that {maker.key} creates later")
        for dependency in finder.of(resource) if app.kinds.has_health_check(resource) else ():
            if dependency.evidence is Evidence.GUESS or dependency.effect is Effect.UNKNOWN:
                continue
            if (key := (id(dependency.providers), level.written)) not in latest:
                beside = [one for one in dependency.providers if one in levels and levels[one].written == level.written]
                latest[key] = min(beside, key=lambda provider: levels[provider].depth, default=None)
            if (needed := latest[key]) and levels[needed].depth < level.depth:
                return Problem(resource.subject, f"{needed.key}, which {dependency.reason}, would come after it")
    return None


def awaited_with_a_hook(levels: Mapping[Resource, Level], app: AppObjects) -> Problem | None:
    """Find an object that could hang a sync of one step if that got a second.

    Argo CD waits only for the hooks of a sole wave, but for all of a last wave that has a hook.
    """
    hook = next((resource for resource, level in levels.items() if not level.depth and sync.is_hook(resource)), None)
    if hook is None or not app.is_one_step:
        return None
    mounted = {name for workload in app.index.workloads.values() for _, name, _ in workload.references}
    for resource in levels:
        is_unused = resource.kind == "PersistentVolumeClaim" and resource.name not in mounted
        if what := app.waits_for(resource) or ("a pod" if is_unused else ""):
            return Problem(resource.subject, f"it waits for {what}, and would be awaited with {hook.key}")
    return None


def unstartable(finder: Finder, steps: Mapping[Resource, sync.Step]) -> Iterator[tuple[Resource, list[Resource]]]:
    """Yield each awaited object that needs others from a later step, with those in the order of the sync."""
    app, last, is_bounded = finder.app, max(steps.values(), default=None), bounded(finder.app)
    for resource, step in steps.items():
        workload = app.awaited_pods(resource)
        if step == last or not (workload or (app.is_custom(resource) and app.kinds.has_health_check(resource))):
            continue
        if is_bounded(resource):
            continue
        certain = [dependency.providers for dependency in finder.of(resource) if _is_certain(dependency)]
        certain += finder.pods.stoppers(workload) if workload else ()
        earliest = dict.fromkeys(min(providers, key=steps.__getitem__) for providers in certain)
        if late := [provider for provider in earliest if steps[provider] > step]:
            yield resource, sorted(late, key=steps.__getitem__)


def _is_certain(dependency: Dependency) -> bool:
    return dependency.evidence >= Evidence.RBAC and dependency.effect is not Effect.UNKNOWN


def _later_maker(level: Level, levels: Mapping[Resource, Level], app: AppObjects) -> Resource | None:
    """Find a workload that may create namespaces and comes after `level`, unless one is there by then."""
    creators = [creator for creator in app.namespace_creators if creator in levels and creator.kind != "Job"]
    if any(levels[creator].position() <= level.position() for creator in creators):
        return None
    return next(iter(creators), None)


SCHEDULE_CHECKS: Checks[[Schedule], Problem] = Checks()


@SCHEDULE_CHECKS.rule(
    "hook-needs-sync-object", "warning", "A PreSync hook needs an ordinary object, which a first sync applies later."
)
def hook_needs_sync_object(schedule: Schedule) -> Iterator[Problem]:
    for hook, needed in unstartable(schedule.finder, schedule.steps):
        if schedule.steps[hook].phase == sync.PRE_SYNC and schedule.steps[needed[-1]].phase != sync.PRE_SYNC:
            yield Problem(
                hook.subject,
                f"This PreSync hook needs {_names(needed)}, which a first sync applies after it, and so hangs. To keep "
                f"it, run it as a Sync hook ahead of the rest: add {hook.key} to 'order.intoSync' in the policy.",
            )


@SCHEDULE_CHECKS.rule(
    "wave-needs-later-object",
    "warning",
    "Argo CD waits for an object that needs another from later in the sync.",
    joins=True,
)
def wave_needs_later_object(schedule: Schedule) -> Iterator[Problem]:
    for workload, needed in unstartable(schedule.finder, schedule.steps):
        own, last = schedule.steps[workload], schedule.steps[needed[-1]]
        if own.phase == last.phase:
            cure = f"Give it the wave of {needed[-1].key}, or a later one"
        elif own.phase == sync.SYNC:
            cure = f"Add {needed[-1].key} to 'order.intoSync' in the policy"
        else:
            continue
        message = (
            f"It needs {_names(needed)}, which a first sync applies only once it is healthy, and so hangs. {cure}."
        )
        yield Problem(workload.subject, message)


@SCHEDULE_CHECKS.rule(
    "namespace-comes-later",
    "warning",
    "An object comes before the operator that may be what creates its namespace.",
    joins=True,
)
def namespace_comes_later(schedule: Schedule) -> Iterator[Problem]:
    app, steps = schedule.finder.app, schedule.steps
    last = max(steps.values(), default=None)
    early = [resource for resource, step in steps.items() if step != last and app.may_lack_namespace(resource)]
    if not early or not app.namespace_creators:
        return
    # An operator mostly creates a namespace for one of its own resources.
    makers = [maker for creator in app.namespace_creators for maker in app.controlled_by(creator) or [creator]]
    first = min(makers, key=steps.__getitem__)
    inhabited = set(map(app.index.namespace_of, (*app.namespace_creators, *makers)))
    for resource in early:
        if steps[resource] < steps[first] and (namespace := app.index.namespace_of(resource)) not in inhabited:
            yield Problem(
                resource.subject,
                f"Its namespace, {namespace}, is neither rendered nor the destination. If it appears only with "
                f"{first.key}, which comes later, every sync fails. Render that Namespace.",
            )


@SCHEDULE_CHECKS.rule(
    "webhook-blocks-itself", "warning", "A fail-closed webhook covers the pods or the certificate of its own server."
)
def webhook_blocks_itself(schedule: Schedule) -> Iterator[Problem]:
    for configuration, block in schedule.finder.webhooks.self_blocking.items():
        is_after = all(schedule.steps[resource] < schedule.steps[configuration] for resource in block.workloads)
        effect = (
            "It is registered after its server, but can still keep that from coming back once no pod is left"
            if is_after
            else "It cannot be registered after its server, so a first sync is a race"
        )
        message = f"This webhook would refuse {block.refused}. {effect}. Exempt the server's namespace by a selector."
        yield Problem(configuration.subject, message, severity="info" if is_after else None)


@SCHEDULE_CHECKS.rule(
    "operator-deleted-first",
    "warning",
    "Deleting the app can remove an operator or a broker before the resources that it finalizes.",
)
def operator_deleted_first(schedule: Schedule) -> Iterator[Problem]:
    app = schedule.finder.app
    cleans_up = isinstance(app, RenderedApp) and any(map(sync.is_pre_delete_hook, app.resources))
    for dependency in () if cleans_up else schedule.dependencies:
        operator, steps = dependency.providers[0], schedule.steps
        stuck = [resource for resource in dependency.dependents if steps[resource].wave <= steps[operator].wave]
        if stuck and dependency.effect is Effect.UNDELETABLE:
            yield Problem(
                operator.subject,
                f"It is in no earlier wave than {stuck[0].key}, which may hold its finalizer, so deleting the app can "
                "hang. Delete such resources first.",
            )


@SCHEDULE_CHECKS.rule(
    "degraded-at-first",
    "warning",
    "Argo CD waits for an object that its health check calls Degraded while it is being installed.",
    joins=True,
)
def degraded_at_first(schedule: Schedule) -> Iterator[Problem]:
    app, last = schedule.finder.app, max(schedule.steps.values(), default=None)
    for kind in app.index.custom_kinds:
        for resource in app.index.by_kind[kind]:
            if schedule.steps[resource] != last and app.kinds.of(kind).degraded_at_first:
                yield Problem(
                    resource.subject,
                    "A later wave waits for it, and Argo CD calls it Degraded while it is being installed or upgraded, "
                    "which fails that attempt. Give the Application a retry policy, or give argocd-cm a health check "
                    f"for {kind[0]}/{kind[1]} that says Progressing.",
                )


def _names(resources: Sequence[Resource]) -> str:
    return ", ".join(str(resource.key) for resource in resources)
