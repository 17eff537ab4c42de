"""The migration of a policy that an earlier release wrote: what it may hold that no longer means anything.

The reader leaves these out, and `cmp init --update` removes them from the file.
"""

from collections.abc import Iterator
from typing import Any

from cmp.kube.fields import dig, mapping
from cmp.policy.schema import Place

# They set up the gate's Job, its rights and its timers.
_APP_KEYS = {"gate": ("clusterRoles", "image", "networkPolicy", "pythonImage", "roles"), "order": ("wakeUps",)}
_AWAITED_KIND_KEYS = ("plural", "scope")
_RULES = ("gate-cannot-start",)


def retired(values: Any) -> list[Place]:
    """List what to remove from a policy, in an order in which no removal shifts a later one.

    A mapping or a list that would be left empty goes as a whole.
    """
    places = set(_retired_entries(values))
    for depth in range(max(map(len, places), default=0) - 1, 0, -1):
        for parent in {place[:depth] for place in places if len(place) == depth + 1}:
            children = {(*parent, step) for step, _ in _children(_at(values, parent))}
            if children <= places:
                places = places - children | {parent}
    return sorted(places, reverse=True)


def migrate(values: Any) -> None:
    """Remove all that is retired from a policy's values, in place."""
    for *parent, step in retired(values):
        del _at(values, tuple(parent))[step]


def _retired_entries(values: Any) -> Iterator[Place]:
    yield from _of_waits(dig(values, "waits"), ("waits",))
    for app, entry in mapping(values, "apps").items():
        yield from _of_waits(dig(entry, "waits"), ("apps", app, "waits"))
        for part, keys in _APP_KEYS.items():
            yield from (("apps", app, part, key) for key in keys if key in mapping(entry, part))
    yield from (("rules", name) for name in _RULES if name in mapping(values, "rules"))
    yield from (("waivers", at) for at, waiver in _children(dig(values, "waivers")) if dig(waiver, "rule") in _RULES)


def _of_waits(waits: Any, place: Place) -> Iterator[Place]:
    for number, wait in _children(waits):
        for index, kind in _children(dig(wait, "kinds")):
            yield from ((*place, number, "kinds", index, key) for key in _AWAITED_KIND_KEYS if key in mapping(kind))


def _children(value: Any) -> list[tuple[Any, Any]]:
    if isinstance(value, dict):
        return list(value.items())
    return list(enumerate(value)) if isinstance(value, list) else []


def _at(value: Any, place: Place) -> Any:
    for step in place:
        value = value[step]
    return value
