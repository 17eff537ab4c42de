"""Marks the waits that the rewrite adds, so that the controller can end those and no others.

Argo CD waits for each wave but the last to turn healthy. An object that we put ahead of the rest of its written wave is
therefore awaited before that rest is applied, and hangs the sync if it needs any of it. Its annotations tell the
controller when to let the sync go on.

The author may wait for the same object too, in order to run a later wave or a PostSync hook. The controller then takes
the wait up again once the rest is applied. A gate in that wave gives it the time to do so.
"""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from cmp.argocd import sync
from cmp.argocd.plugin import AWAITED_WITH_WAVE, OBJECTS_AFTER, WAIT_TIMEOUT, WRITTEN_WAVE, is_gate, is_ours
from cmp.dependencies.app import AppObjects
from cmp.kube.resource import Resource
from cmp.rewrite.app import RenderedApp
from cmp.rewrite.draft import Change
from cmp.rewrite.order.waves import Level

_REASON = "the controller may end the wait for it"


class Marks(NamedTuple):
    changes: list[Change]
    # The waves in which a wait may be taken up again.
    resumed: set[int]


def mark_waits(
    levels: Mapping[Resource, Level],
    numbers: Mapping[Level, int],
    app: RenderedApp,
    former_hooks: Collection[Resource],
    unneeded: Collection[Resource],
    *,
    adds_a_step: bool,
) -> Marks:
    """Mark each object that Argo CD now waits for sooner than its author had it.

    `former_hooks` were PreSync hooks until the policy moved them, so their author did wait for them first. `unneeded`
    are ahead only for the sake of other apps or of a deletion, so the sync need not wait for them that early.
    `adds_a_step` says that a gate, the guard or the report has a step of its own.
    """
    # By written wave, the level of the part that is applied last.
    rest: dict[int, Level] = {}
    for level in set(levels.values()):
        rest[level.written] = min(level, rest.get(level.written, level))
    ahead = {resource for resource, level in levels.items() if level != rest[level.written]}
    # Argo CD waits only for the hooks of a sole wave, but for all of a last wave that has a hook.
    is_all_awaited = (adds_a_step or ahead) and any(map(sync.is_hook, levels)) and app.is_one_step

    marks = Marks([], set())
    for resource, level in levels.items():
        if resource.is_crd or resource in former_hooks or not (resource in ahead or is_all_awaited):
            continue
        annotations = {WRITTEN_WAVE: str(level.written), WAIT_TIMEOUT: str(app.settings.order.timeout)}
        if app.last_step > sync.Step(sync.SYNC, level.written):
            annotations[AWAITED_WITH_WAVE] = str(wave := numbers[rest[level.written]])
            if app.kinds.has_health_check(resource):
                marks.resumed.add(wave)
        elif sync.is_hook(resource):
            continue  # the author's sync waits for each hook, and has no later step that could take the wait up again
        if resource in unneeded and not sync.is_hook(resource):
            annotations[WAIT_TIMEOUT] = "0"
        marks.changes.append(Change(resource, _REASON, annotations))
    return marks


def bounded(app: AppObjects) -> Callable[[Resource], bool]:
    """Read the marks of a rewritten app. Return whether the controller ends the wait for an object."""
    counted: Counter[int] = Counter()
    for gate in app.index.of_kind("", "ConfigMap") if app.last_step.phase == sync.SYNC else ():
        if is_gate(gate) and (count := sync.integer(gate, OBJECTS_AFTER)):
            counted[sync.wave(gate)] += count
    waves = [sync.wave(one) for one in app.index.resources if counted and not (sync.is_hook(one) or is_ours(one))]
    ours = {wave for wave, count in counted.items() if count >= sum(other > wave for other in waves)}

    def is_bounded(resource: Resource) -> bool:
        if WAIT_TIMEOUT in resource.annotations:
            return AWAITED_WITH_WAVE not in resource.annotations
        return sync.wave(resource) in ours and not sync.is_hook(resource)

    return is_bounded


def objects_after(levels: Mapping[Resource, Level], gates: Collection[Level], app: RenderedApp) -> dict[Level, int]:
    """For each level that we made of wave 0, count the objects after it. It is empty if the author has a later step.

    Another source's objects are awaited in those levels too, and have no marks. If these counts account for all that is
    left of the sync, the controller knows that the wait is ours.
    """
    if not app.has_other_sources or app.last_step > sync.Step(sync.SYNC, 0):
        return {}
    depths = [level.depth for resource, level in levels.items() if level.written == 0 and not sync.is_hook(resource)]
    ours = {level for level in (*levels.values(), *gates) if level.written == 0 and level.depth}
    return {level: sum(depth < level.depth for depth in depths) for level in ours}
