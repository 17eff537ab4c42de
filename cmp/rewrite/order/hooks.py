"""Moves the hooks that the policy's `order.intoSync` names into the Sync phase, where waves can order them.

The other way round would lose data: an object that is made a hook is deleted and made again at every sync.
"""

import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence

from cmp.argocd import sync
from cmp.kube.kinds import is_builtin
from cmp.kube.resource import Resource
from cmp.kube.selectors import selects
from cmp.kube.workloads import WORKLOADS
from cmp.policy.kinds import KindTable
from cmp.rewrite.draft import Change
from cmp.rewrite.order.prerequisites import Prerequisites

_STATEFUL = (("", "Namespace"), ("", "PersistentVolume"), ("", "PersistentVolumeClaim"), ("apps", "StatefulSet"))


def is_stateful(resource: Resource, kinds: KindTable) -> bool:
    """Whether deleting it loses something that applying it again does not bring back: data, or an address."""
    if is_builtin(resource.group):
        return resource.group_kind in _STATEFUL or (resource.kind == "Service" and bool(kinds.waits_for(resource)))
    return not kinds.of(resource.group_kind).stateless


def hooks_to_move(
    resources: Sequence[Resource], selectors: Sequence[str], destination: str
) -> dict[Resource, sync.Step]:
    """The selected hooks, and the PreSync pods that ran after one of them, each with the step that it had."""
    candidates = resources if selectors else ()
    hooks = [each for each in candidates if sync.is_hook(each) and sync.is_applied(each) and not each.is_crd]
    chosen = {each: sync.step(each) for each in hooks if selects(selectors, each, destination)}
    pods = {it: sync.step(it) for it in hooks if it.group_kind in WORKLOADS and sync.step(it).phase == sync.PRE_SYNC}
    return chosen | {each: step for each, step in pods.items() if chosen and step >= min(chosen.values())}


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
    hooks: Mapping[Resource, sync.Step], written: Mapping[Resource, int], prerequisites: Prerequisites
) -> dict[Resource, int]:
    """The author's wave that each moved hook joins: the first that has what it needs, and keeps the hooks' order.

    One from PreSync starts from the earliest wave, and one from PostSync from wave 0.
    """
    others = {each: wave for each, wave in written.items() if each not in hooks}
    waves: dict[Resource, int] = {}
    floor = min(others.values(), default=0)
    for step, turn in _turns(hooks):
        floor = max(floor, 0) if step.phase == sync.POST_SYNC else floor
        needed = (
            min(others.get(it, floor) for it in each.resources) for hook in turn for each in prerequisites.of(hook)
        )
        floor = max([floor, *needed])
        waves |= dict.fromkeys(turn, floor)
    return waves


def pre_sync_turns(hooks: Mapping[Resource, sync.Step], pods: Collection[Resource]) -> list[list[Resource]]:
    """The `pods` among the hooks that came from PreSync, in the order of their waves there."""
    turns = ([each for each in turn if each in pods] for step, turn in _turns(hooks) if step.phase == sync.PRE_SYNC)
    return list(filter(None, turns))


def _turns(hooks: Mapping[Resource, sync.Step]) -> Iterator[tuple[sync.Step, list[Resource]]]:
    moved = sorted((each for each in hooks if hooks[each].phase != sync.SYNC), key=hooks.__getitem__)
    return ((step, list(turn)) for step, turn in itertools.groupby(moved, hooks.__getitem__))
