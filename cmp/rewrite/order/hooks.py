"""Moves the hooks that the policy's `order.intoSync` names into the Sync phase, where waves can order them.

The other way round would lose data: an object that is made a hook is deleted and made again at every sync.
"""

import itertools
from collections.abc import Iterator, Mapping, Sequence

from cmp.argocd import sync
from cmp.dependencies.finder import Finder
from cmp.dependencies.model import Effect
from cmp.kube.kinds import is_builtin
from cmp.kube.resource import Resource
from cmp.kube.selectors import selects
from cmp.kube.workloads import WORKLOADS
from cmp.policy.kinds import KindTable
from cmp.rewrite.draft import Change

_STATEFUL = (("", "Namespace"), ("", "PersistentVolume"), ("", "PersistentVolumeClaim"), ("apps", "StatefulSet"))


def is_stateful(resource: Resource, kinds: KindTable) -> bool:
    """Whether deleting it loses something that applying it again does not bring back: data, or an address."""
    if is_builtin(resource.group):
        return resource.group_kind in _STATEFUL or (resource.kind == "Service" and bool(kinds.waits_for(resource)))
    return not kinds.of(resource.group_kind).stateless


def hooks_to_move(
    resources: Sequence[Resource], selectors: Sequence[str], destination: str
) -> dict[Resource, sync.Step]:
    """Find the selected hooks, and those that must follow to keep the order, each with the step that it had."""
    candidates = resources if selectors else ()
    hooks = {
        hook: sync.step(hook) for hook in filter(sync.is_hook, candidates) if sync.is_applied(hook) and not hook.is_crd
    }
    chosen = {hook: step for hook, step in hooks.items() if selects(selectors, hook, destination)}
    if not chosen:
        return {}
    earliest, latest = min(chosen.values()), max(chosen.values())

    def follows(hook: Resource, step: sync.Step) -> bool:
        if hook.group_kind in WORKLOADS:
            return step.phase == sync.PRE_SYNC and step >= earliest
        if step.phase == sync.PRE_SYNC:
            return step > earliest and not is_builtin(hook.group)
        return step.phase == sync.POST_SYNC and step <= latest and is_builtin(hook.group)

    return chosen | {hook: step for hook, step in hooks.items() if follows(hook, step)}


def into_sync(hooks: Mapping[Resource, sync.Step], kinds: KindTable) -> Iterator[Change]:
    """A stateful hook becomes an ordinary object, and any other a Sync hook. A wave of another phase is dropped."""
    for hook, step in hooks.items():
        annotations: dict[str, str | None] = {}
        if step.phase != sync.SYNC:
            phases = ["Sync", *(["PostSync"] if sync.phases(hook) >= {"PreSync", "PostSync"} else [])]
            annotations = {sync.HOOK: ",".join(phases), sync.SYNC_WAVE: None, sync.HELM_HOOK_WEIGHT: None}
        if is_stateful(hook, kinds) and hook.metadata.get("name"):
            annotations |= dict.fromkeys(sync.HOOK_ANNOTATIONS)
        yield Change(hook, "the policy moves this hook into the sync", annotations)


def waves_of_moved(
    hooks: Mapping[Resource, sync.Step], written: Mapping[Resource, int], finder: Finder
) -> dict[Resource, int]:
    """Choose the author's wave that each moved hook joins, and each object that is brought forward for one.

    One from PreSync starts from the earliest wave, and one from PostSync from wave 0. What it needs comes forward if
    that cannot block a wave. For anything else, the hook and those after it go later.
    """
    if not hooks:
        return {}
    others = {resource: wave for resource, wave in written.items() if resource not in hooks}
    waves: dict[Resource, int] = {}
    floor = min(others.values(), default=0)
    for step, turn in _turns(hooks):
        floor = max(floor, 0) if step.phase == sync.POST_SYNC else floor
        plain: list[Resource] = []
        for dependency in (found for hook in turn for found in finder.of(hook) if found.effect is not Effect.UNKNOWN):
            if any(_runs(provider, finder.app.kinds) for provider in dependency.providers):
                floor = max(floor, min(others.get(provider, floor) for provider in dependency.providers))
            else:
                plain += dependency.providers
        waves = {**{needed: floor for needed in plain if others.get(needed, floor) > floor}, **waves}
        waves |= dict.fromkeys(turn, floor)
    return waves


def pre_sync_turns(hooks: Mapping[Resource, sync.Step], kinds: KindTable) -> list[list[Resource]]:
    """List the hooks from PreSync that do something, in the order of their waves there. A claim goes with its pod."""
    turns = (turn for step, turn in _turns(hooks) if step.phase == sync.PRE_SYNC)
    awaited = ([hook for hook in turn if hook.kind != "PersistentVolumeClaim" and _runs(hook, kinds)] for turn in turns)
    return list(filter(None, awaited))


def _runs(resource: Resource, kinds: KindTable) -> bool:
    """Whether something has to act on it before it is of any use."""
    return not is_builtin(resource.group) or kinds.has_health_check(resource)


def _turns(hooks: Mapping[Resource, sync.Step]) -> Iterator[tuple[sync.Step, list[Resource]]]:
    moved = sorted((hook for hook in hooks if hooks[hook].phase != sync.SYNC), key=hooks.__getitem__)
    return ((step, list(turn)) for step, turn in itertools.groupby(moved, hooks.__getitem__))
