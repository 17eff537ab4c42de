"""The fields in which a live object differs from what a sync would leave, each at its narrowest path."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from cmp.argocd import sync
from cmp.argocd.plugin import PLUGIN_NAME
from cmp.argocd.tracking import TRACKING_ID
from cmp.clients.cluster import Object
from cmp.commands.live.adopt.paths import Keyed, Path, Shape, managers_of, partner
from cmp.commands.live.marks import INSTALLATION_ID, LAST_APPLIED, Manager
from cmp.kube import fields

HIDDEN = "(hidden)"

# Argo CD's bookkeeping and ours: they say how the object is synced, and nothing of what it does.
_BOOKKEEPING = (TRACKING_ID, sync.SYNC_WAVE, sync.SYNC_OPTIONS, INSTALLATION_ID, LAST_APPLIED)
# The server counts a DaemonSet's template changes here.
_DERIVED = ("deprecated.daemonset.template.generation",)


@dataclass(frozen=True)
class Change:
    """None stands for an absent field: Kubernetes does not tell null from absent."""

    path: Path
    live: Any
    synced: Any
    managers: tuple[Manager, ...] = ()

    @property
    def is_contested(self) -> bool:
        """Whether the live value comes from an operator or a person, and not from an earlier install."""
        return any(not manager.installs and manager.tool != "steward" for manager in self.managers)


def changes_between(live: Object, synced: Object, own_labels: tuple[str, ...] = ()) -> list[Change]:
    changes = []
    for path, old, new in _differences(
        _content(live, own_labels), _content(synced, own_labels), Shape.of(live, synced), ()
    ):
        managers = () if old is None else tuple(managers_of(live, path))
        if live["kind"] == "Secret" and path[0] != "type" and path[:2] != ("metadata", "labels"):
            old, new = (None if value is None else HIDDEN for value in (old, new))
        changes.append(Change(path, old, new, managers))
    return changes


def _content(item: Object, own_labels: tuple[str, ...]) -> Object:
    metadata = fields.mapping(item, "metadata")
    kept = {
        "labels": {key: value for key, value in fields.mapping(metadata, "labels").items() if key not in own_labels},
        "annotations": {
            key: value
            for key, value in fields.mapping(metadata, "annotations").items()
            if key not in (*_BOOKKEEPING, *_DERIVED) and not key.startswith(f"{PLUGIN_NAME}/")
        },
        "finalizers": metadata.get("finalizers"),
        "ownerReferences": metadata.get("ownerReferences"),
    }
    return {**item, "metadata": kept, "status": None, "apiVersion": None}


def _differences(old: Any, new: Any, shape: Shape, path: Path) -> Iterator[tuple[Path, Any, Any]]:
    if old == new or (old in (None, [], {}) and new in (None, [])) or (old in (None, []) and new == []):
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for name in sorted(old.keys() | new.keys()):
            yield from _differences(old.get(name), new.get(name), shape.field(name), (*path, name))
    elif not all(isinstance(side, list) and all(isinstance(item, dict) for item in side) for side in (old, new)):
        yield path, old, new
    elif shape.keys:
        yield from _keyed_differences(old, new, shape, path)
    elif len(old) == len(new):
        for position, pair in enumerate(zip(old, new, strict=True)):
            yield from _differences(*pair, Shape([]), (*path, position))
    else:
        yield path, old, new


def _keyed_differences(
    old: list[Object], new: list[Object], shape: Shape, path: Path
) -> Iterator[tuple[Path, Any, Any]]:
    keys = shape.keys
    pairs = [(item, partner(item, new, keys)) for item in old]
    added = [item for item in new if all(item is not other for _, other in pairs)]

    def key(item: Object) -> tuple[tuple[str, Any], ...]:
        return tuple((name, item[name]) for name in keys if name in item)

    for position, (item, other) in enumerate(pairs):
        yield from _differences(item, other, shape.item(), (*path, Keyed(key(item), position)))
    for item in added:
        yield (*path, Keyed(key(item), new.index(item))), None, item
    # A new order alone changes a pod template, and so restarts its pods.
    before = [other for _, other in pairs if other is not None]
    after = [item for item in new if all(item is not other for other in added)]
    if before != after:
        was, now = ([",".join(str(value) for _, value in key(item)) for item in side] for side in (before, after))
        yield path, was, now
