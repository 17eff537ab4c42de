"""Marks the waits that the rewrite adds, so that the controller can end those and no others.

Argo CD waits for each wave but the last to turn healthy. An object that we put ahead of the rest of its written wave is
therefore awaited before that rest is applied, and hangs the sync if it needs any of it. Its annotations tell the
controller when to let the sync go on.

The author may wait for the same object too, in order to run a later wave or a PostSync hook. The controller then takes
the wait up again once the rest is applied. A gate in that wave gives it the time to do so.
"""

from collections.abc import Collection, Mapping

from cmp.argocd import sync
from cmp.argocd.plugin import AWAITED_WITH_WAVE, WAIT_TIMEOUT, WRITTEN_WAVE
from cmp.kube.resource import Resource
from cmp.rewrite.app import RenderedApp
from cmp.rewrite.draft import Change
from cmp.rewrite.order.waves import Level

_REASON = "the controller may end the wait for it"


def mark_waits(
    levels: Mapping[Resource, Level],
    waves: Mapping[Resource, int],
    former_hooks: Collection[Resource],
    adds_a_step: bool,
    app: RenderedApp,
) -> tuple[list[Change], dict[int, Resource]]:
    """Return the annotations, and each wave in which a wait may be taken up again, with one object that it is for.

    `former_hooks` were PreSync hooks until the policy moved them, so their author did wait for them first.
    `adds_a_step` says that a gate or the report has a wave of its own.
    """
    # By written wave, an object of the part that is applied last.
    rest: dict[int, Resource] = {}
    for resource, level in levels.items():
        if level.written not in rest or level.depth < levels[rest[level.written]].depth:
            rest[level.written] = resource
    ahead = {resource for resource, level in levels.items() if level.depth > levels[rest[level.written]].depth}
    written_steps = set(map(sync.step, app.index.resources))
    last_step = max(written_steps, default=sync.Step(sync.SYNC, 0))
    # Argo CD waits only for the hooks of a sole wave, but for all of a last wave that has a hook.
    is_all_awaited = len(written_steps) == 1 and (adds_a_step or ahead) and any(map(sync.is_hook, levels))

    changes = []
    resumed: dict[int, Resource] = {}
    for resource, level in levels.items():
        if resource.is_crd or resource in former_hooks or not (resource in ahead or is_all_awaited):
            continue
        annotations = {WRITTEN_WAVE: str(level.written), WAIT_TIMEOUT: str(app.settings.order.timeout)}
        if last_step > sync.Step(sync.SYNC, level.written):
            wave = waves[rest[level.written]]
            annotations[AWAITED_WITH_WAVE] = str(wave)
            if app.kinds.has_health_check(resource):
                resumed.setdefault(wave, resource)
        elif sync.is_hook(resource):
            continue  # the author's sync waits for each hook, and has no later step that could take the wait up again
        changes.append(Change(resource, _REASON, annotations))
    return changes, resumed
