"""Walks a sync step by step, and finds the waits that cannot end: our own, and the author's."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from cmp.argocd import sync
from cmp.dependencies.finder import Finder
from cmp.dependencies.model import Dependency, Effect, Evidence
from cmp.findings import Checks, Problem, rule
from cmp.kube.resource import Resource
from cmp.rewrite.app import RenderedApp
from cmp.rewrite.order.waves import Level


class Schedule(NamedTuple):
    """When the sync applies each object, once all waves are written."""

    app: RenderedApp
    finder: Finder
    dependencies: Sequence[Dependency]
    steps: Mapping[Resource, sync.Step]


def endless_wait(levels: Mapping[Resource, Level], app: RenderedApp, finder: Finder) -> Problem | None:
    """An object that we moved and that could never turn healthy there, with the reason.

    Only objects of one written wave are compared: between waves, the order is still the author's.
    """
    if any(level.depth for level in levels.values()) and (problem := awaited_with_a_hook(levels, app)):
        return problem
    latest: dict[tuple[int, int], Resource | None] = {}
    for resource, level in levels.items():
        if level.depth and (what := app.waits_for(resource)):
            return Problem(resource.subject, f"it waits for {what}")
        if level.depth and app.may_lack_namespace(resource) and (maker := _later_maker(level, levels, app)):
            return Problem(resource.subject, f"its namespace may be one that {maker.key} creates later")
        for each in finder.of(resource) if level.depth and app.kinds.has_health_check(resource) else ():
            if (key := (id(each.providers), level.written)) not in latest:
                beside = (it for it in each.providers if it in levels and levels[it].written == level.written)
                latest[key] = min(beside, key=lambda it: levels[it].depth, default=None)
            if (needed := latest[key]) and each.effect is not Effect.UNKNOWN and levels[needed].depth < level.depth:
                return Problem(resource.subject, f"{needed.key}, which {each.reason}, would come after it")
    return None


def awaited_with_a_hook(levels: Mapping[Resource, Level], app: RenderedApp) -> Problem | None:
    """An object that could hang a sync of one step if that got a second.

    Argo CD waits only for the hooks of a sole wave, but for all of a last wave that has a hook.
    """
    hook = next((each for each, level in levels.items() if not level.depth and sync.is_hook(each)), None)
    if hook is None or len(set(map(sync.step, app.index.resources))) > 1:
        return None
    mounted = {name for workload in app.index.workloads.values() for _, name, _ in workload.references}
    unused = {each: "a pod" for each in app.index.of_kind("", "PersistentVolumeClaim") if each.name not in mounted}
    stuck = ((each, what) for each in levels if (what := app.waits_for(each) or unused.get(each)))
    return next(
        (Problem(it.subject, f"it waits for {what}, and would be awaited with {hook.key}") for it, what in stuck), None
    )


def _later_maker(level: Level, levels: Mapping[Resource, Level], app: RenderedApp) -> Resource | None:
    """A workload that may create namespaces, and comes after `level`, unless one is there by then."""
    creators = [each for each in app.namespace_creators if each in levels and each.kind != "Job"]
    return None if any(levels[it].position() <= level.position() for it in creators) else next(iter(creators), None)


@rule("order-abandoned", "warning", "The waves that the app needs would hang its sync, so the written order is kept.")
def order_abandoned(wait: Problem) -> Iterator[Problem]:
    yield Problem(
        wait.subject,
        f"With the waves that this app needs the sync could hang here, as {wait.message}. So the written order is "
        "kept. Give the Application a retry policy.",
    )


SCHEDULE_CHECKS: Checks[[Schedule], Problem] = Checks()


@SCHEDULE_CHECKS.rule(
    "hook-needs-sync-object", "warning", "A PreSync hook needs an ordinary object, which a first sync applies later."
)
def hook_needs_sync_object(schedule: Schedule) -> Iterator[Problem]:
    for hook, needed in _unstartable(schedule):
        if schedule.steps[hook].phase == sync.PRE_SYNC and schedule.steps[needed[-1]].phase != sync.PRE_SYNC:
            yield Problem(
                hook.subject,
                f"This PreSync hook needs {_names(needed)}, which a first sync applies after it, and so hangs. To keep "
                f"it, run it as a Sync hook ahead of the rest: add {hook.key} to 'order.intoSync' in the policy.",
            )


@SCHEDULE_CHECKS.rule(
    "wave-needs-later-object", "warning", "Argo CD waits for an object that needs another from later in the sync."
)
def wave_needs_later_object(schedule: Schedule) -> Iterator[Problem]:
    for workload, needed in _unstartable(schedule):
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
    app, steps = schedule.app, schedule.steps
    last = max(steps.values(), default=None)
    early = [each for each, step in steps.items() if step != last and app.may_lack_namespace(each)]
    # An operator mostly creates a namespace for one of its own resources.
    makers = [it for each in (app.namespace_creators if early else ()) for it in app.controlled_by(each) or [each]]
    if not makers:
        return
    maker = min(makers, key=steps.__getitem__)
    inhabited = {app.index.namespace_of(each) for each in (*app.namespace_creators, *makers)}
    for each in early:
        if steps[each] < steps[maker] and (namespace := app.index.namespace_of(each)) not in inhabited:
            yield Problem(
                each.subject,
                f"Its namespace, {namespace}, is neither rendered nor the destination. If it appears only with "
                f"{maker.key}, which comes later, every sync fails. Render that Namespace.",
            )


@SCHEDULE_CHECKS.rule(
    "webhook-blocks-itself", "warning", "A fail-closed webhook covers the pods or the certificate of its own server."
)
def webhook_blocks_itself(schedule: Schedule) -> Iterator[Problem]:
    for configuration, block in schedule.finder.webhooks.self_blocking.items():
        is_after = all(schedule.steps[each] < schedule.steps[configuration] for each in block.workloads)
        effect = (
            "It is registered after its server, but can still keep that from coming back once no pod is left"
            if is_after
            else "It cannot be registered after its server, so a first sync is a race"
        )
        message = f"This webhook would refuse {block.refused}. {effect}. Exempt the server's namespace by a selector."
        yield Problem(configuration.subject, message, severity="info" if is_after else None)


@SCHEDULE_CHECKS.rule(
    "operator-deleted-first", "warning", "Deleting the app can remove an operator before resources with its finalizers."
)
def operator_deleted_first(schedule: Schedule) -> Iterator[Problem]:
    for dependency in (each for each in schedule.dependencies if each.effect is Effect.UNDELETABLE):
        operator = dependency.providers[0]
        if stuck := [
            each for each in dependency.dependents if schedule.steps[each].wave <= schedule.steps[operator].wave
        ]:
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
    app, last = schedule.app, max(schedule.steps.values(), default=None)
    for kind in app.index.custom_kinds:
        for each in app.index.by_kind[kind]:
            if schedule.steps[each] != last and app.kinds.of(kind).degraded_at_first:
                yield Problem(
                    each.subject,
                    "A later wave waits for it, and Argo CD calls it Degraded while it is being installed or upgraded, "
                    "which fails that attempt. Give the Application a retry policy, or give argocd-cm a health check "
                    f"for {kind[0]}/{kind[1]} that says Progressing.",
                )


def _unstartable(schedule: Schedule) -> Iterator[tuple[Resource, list[Resource]]]:
    """Each awaited object that needs others from a later step, with those in the order of the sync."""
    app, finder, steps = schedule.app, schedule.finder, schedule.steps
    last = max(steps.values(), default=None)
    for resource, step in steps.items():
        workload = app.index.workloads.get(resource)
        if step == last or not (workload or (app.is_custom(resource) and app.kinds.has_health_check(resource))):
            continue
        certain = [found.providers for found in finder.of(resource) if found.evidence >= Evidence.RBAC]
        if workload and resource.kind == "Job":
            certain += ((namesake,) for namesake in finder.pods.namesakes(workload))
        earliest = dict.fromkeys(min(providers, key=steps.__getitem__) for providers in certain)
        if late := [provider for provider in earliest if steps[provider] > step]:
            yield resource, sorted(late, key=steps.__getitem__)


def _names(resources: Sequence[Resource]) -> str:
    return ", ".join(str(each.key) for each in resources)
