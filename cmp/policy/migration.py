"""The migration of a policy that an earlier release wrote: what it may hold that no longer means anything.

The reader applies `migration` to the values, and `cmp init --update` applies it to the file.
"""

from collections.abc import Iterator
from typing import Any

from cmp.kube.fields import dig, mapping, string
from cmp.policy.schema import Place
from cmp.yamltext.patches import pointer

# They set up the gate's Job, its rights and its timers.
_APP_KEYS = {"gate": ("clusterRoles", "image", "networkPolicy", "pythonImage", "roles"), "order": ("wakeUps",)}
_AWAITED_KIND_KEYS = ("plural", "scope")
_RULES = ("gate-cannot-start", "pre-delete-hook", "project-unknown")
# Each rule that was merged into another.
_MERGED_RULES = {
    "healthy-before-synced": "app-waves-do-not-wait",
    "order-abandoned": "cannot-move",
    "wait-not-possible": "no-gate",
    "wait-not-rendered": "no-gate",
    "waits-out-of-reach": "policy-out-of-reach",
}


def migration(values: Any) -> list[dict[str, Any]]:
    """Return the JSON patch that brings a policy up to date. It is empty for a current one."""
    patch: list[dict[str, Any]] = []
    for at, waiver in _children(dig(values, "waivers")):
        if new := _MERGED_RULES.get(string(waiver, "rule")):
            patch.append({"op": "replace", "path": pointer("waivers", str(at), "rule"), "value": new})
    rules = mapping(values, "rules")
    for old in filter(_MERGED_RULES.__contains__, rules):
        if _MERGED_RULES[old] not in rules:
            patch.append({"op": "add", "path": pointer("rules", _MERGED_RULES[old]), "value": rules[old]})
        patch.append({"op": "remove", "path": pointer("rules", old)})
    return patch + [{"op": "remove", "path": pointer(*map(str, place))} for place in _retired(values)]


def _retired(values: Any) -> list[Place]:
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
