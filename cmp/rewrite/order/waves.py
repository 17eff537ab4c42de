"""Turns levels into wave numbers, and decides which level CRDs and Namespaces share."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from cmp.argocd import sync
from cmp.kube.resource import Resource
from cmp.rewrite.app import RenderedApp


class Level(NamedTuple):
    """A place in the sync before it has a number: `depth` steps ahead of the rest of the author's wave `written`."""

    written: int
    depth: int

    def position(self) -> tuple[int, int]:
        """Sorts levels in the order of the sync."""
        return self.written, -self.depth


MAIN = Level(0, 0)


def level_ahead_of(held: Iterable[Resource], levels: Mapping[Resource, Level], app: RenderedApp) -> Level:
    """Find the last level ahead of some objects, or a new one if they are the first.

    Where the app has other sources, what waits in wave 0 or later waits there. Earlier it would hold up their wave 0.
    """
    first = min((levels[resource] for resource in held if resource in levels), key=Level.position, default=None)
    if first is None:
        return max(levels.values(), key=Level.position, default=MAIN)
    earliest = 0 if app.has_other_sources and first.written >= 0 else -math.inf
    earlier = [level for level in set(levels.values()) if level.position() < first.position()]
    allowed = [level for level in earlier if level.written >= earliest]
    return max(allowed, key=Level.position, default=first._replace(depth=first.depth + 1))


def first_levels(
    first: Sequence[Resource], levels: Mapping[Resource, Level], gates: Collection[Level], app: RenderedApp
) -> dict[Resource, Level]:
    """Give the CRDs and Namespaces in `first` the earliest level that has a gate, or something that may need them.

    CRDs get no level to themselves. Argo CD's cache sees a new one as Established many seconds late, and up to 3.5
    only an event on a tracked object wakes a sync. CRDs are not tracked, so their wave would stand still until the
    periodic refresh. Within a wave they are applied ahead of workloads anyway.
    """
    shipped = {kind for kind, provider in app.providers.items() if provider.source == "rendered"}
    early = {resource: level for resource, level in levels.items() if first and level.position() < MAIN.position()}
    users = [level for found, level in early.items() if found in app.index.workloads or found.group_kind in shipped]
    for_crds = min([MAIN, *users, *gates], key=Level.position)
    # Where nothing else changes, Namespaces are left to Argo CD, which pulls one forward to its first user.
    has_moved = any(level.depth for level in early.values())
    has_moved |= for_crds != MAIN and (bool(gates) or any(resource.is_crd for resource in first))
    for_namespaces = min([for_crds, *early.values()], key=Level.position) if has_moved else MAIN
    return {resource: for_crds if resource.is_crd else for_namespaces for resource in first}


def needs_earlier_wave(steps: Mapping[Resource, sync.Step], app: RenderedApp) -> bool:
    """Whether the sync's very first step applies a CRD together with one of its resources.

    A controller with no cached discovery reads it at that step and not again, so it would not find the new kind. After
    any earlier step it looks again. So one object in a wave ahead is the whole cure, and no CRD has to be awaited.
    """
    first = min(steps.values(), default=None)
    return any(
        steps[app.installers(provider)[0]] == steps[resource] == first and sync.in_sync_phase(resource)
        for provider in app.providers.values()
        if provider.source == "rendered"
        for resource in app.index.by_kind[provider.group_kind]
    )


def number_levels(levels: Collection[Level], floors: Mapping[Level, int]) -> dict[Level, int]:
    """Give each level a wave. The author's waves keep their numbers unless the levels ahead of them need the room.

    Wave 0 stays put, so that most objects need no edit. But a level may have a floor, the wave of a CRD that cannot
    move, and then the rest is arranged around that.

    >>> number_levels([Level(0, 1), MAIN], {})
    {Level(written=0, depth=1): -1, Level(written=0, depth=0): 0}
    >>> number_levels([Level(0, 1), MAIN], {Level(0, 1): 0})
    {Level(written=0, depth=1): 0, Level(written=0, depth=0): 1}
    """
    numbers = _number_around(levels, MAIN, {MAIN: 0})
    if any(numbers[level] != floor for level, floor in floors.items()):
        numbers = _number_around(levels, min(floors, key=Level.position), floors)
    return numbers


def _number_around(levels: Collection[Level], anchor: Level, floors: Mapping[Level, int]) -> dict[Level, int]:
    ordered = sorted({*levels, anchor}, key=Level.position)
    at = ordered.index(anchor)
    numbers = dict.fromkeys(ordered, previous := floors[anchor])
    for level in ordered[at + 1 :]:
        numbers[level] = previous = max(floors.get(level, level.written - level.depth), previous + 1)
    previous = floors[anchor]
    for level in reversed(ordered[:at]):
        numbers[level] = previous = min(level.written - level.depth, previous - 1)
    return numbers
