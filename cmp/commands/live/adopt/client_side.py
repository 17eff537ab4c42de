"""The patch that a client-side apply sends, which is how Argo CD syncs unless told otherwise.

It sets all that is rendered and deletes what the last `kubectl apply` set and the render leaves out. A server-side
dry run of the render alone would miss those deletions, and they are the usual surprise of adopting an old install.
"""

import json
from typing import Any

from cmp.clients.cluster import Object
from cmp.commands.live.adopt.paths import Shape, partner
from cmp.commands.live.marks import LAST_APPLIED, Marks
from cmp.kube import fields

# Server-side apply keys some lists by two fields, where a strategic merge patch uses only the other one.
_SECOND_KEYS = ("protocol", "whenUnsatisfiable")


def last_applied(live: Object) -> Object:
    try:
        return manifest_of(fields.mapping(json.loads(Marks(live).annotations.get(LAST_APPLIED, "{}"))))
    except ValueError:
        return {}


def manifest_of(item: Object) -> Object:
    """An object without the parts that the server keeps to itself."""
    metadata = fields.mapping(item, "metadata")
    kept = {
        name: metadata[name] for name in ("labels", "annotations", "finalizers", "ownerReferences") if name in metadata
    }
    return {**{name: value for name, value in item.items() if name != "status"}, "metadata": kept}


def three_way_patch(last: Object, wanted: Object, live: Object, *, strategic: bool, by_leaf: bool = False) -> Object:
    """`by_leaf` deletes only the values that `last` set, and not the maps around them with what others put there."""
    patch: Object = _with_deletions(last, manifest_of(wanted), Shape.of(live) if strategic else Shape([]), by_leaf)
    strategy = fields.mapping(patch, "spec", "strategy")
    if strategic and live["kind"] == "Deployment" and strategy.get("type") == "Recreate":
        # kubectl clears the defaulted settings of the other strategy, which would be invalid.
        patch["spec"] = {**patch["spec"], "strategy": {**strategy, "rollingUpdate": None}}
    return patch


def estimate(live: Any, patch: Any, shape: Shape) -> Any:
    """What a patch would leave, worked out here for an account that may not ask the server."""
    if isinstance(patch, dict):
        base = live if isinstance(live, dict) else {}
        merged = base | {name: estimate(base.get(name), value, shape.field(name)) for name, value in patch.items()}
        kept = {name: value for name, value in merged.items() if value is not None}
        return kept if kept or live is not None else None
    if isinstance(patch, list) and isinstance(live, list):
        return _estimate_list(live, patch, shape)
    # The server leaves out false, 0 and "" in most fields.
    return None if live is None and not patch else patch


def _estimate_list(live: list[Any], patch: list[Any], shape: Shape) -> list[Any]:
    if not shape.keys:
        # What an item has beyond the patch is taken for a default, which the server would fill in again.
        pairs = zip(live, patch, strict=False)
        return [estimate(old, new, shape) for old, new in pairs] if len(live) == len(patch) else patch
    merged = [
        estimate(item, other, shape.item())
        for item in live
        for other in [partner(item, patch, shape.keys) or {}]
        if "$patch" not in other
    ]
    return merged + [
        item for item in patch if not partner(item, live, shape.keys) and "$patch" not in fields.mapping(item)
    ]


def _with_deletions(last: Any, wanted: Any, shape: Shape, by_leaf: bool) -> Any:
    if isinstance(last, dict) and isinstance(wanted, dict):
        dropped = {
            name: _with_deletions(value, {}, shape.field(name), by_leaf)
            if by_leaf and isinstance(value, dict)
            else None
            for name, value in last.items()
            if name not in wanted
        }
        kept = {
            name: _with_deletions(last.get(name), value, shape.field(name), by_leaf) for name, value in wanted.items()
        }
        return dropped | kept
    if isinstance(last, list) and isinstance(wanted, list) and shape.keys:
        keys = [key for key in shape.keys if key not in _SECOND_KEYS] or shape.keys
        items = [_with_deletions(partner(item, last, shape.keys), item, shape.item(), by_leaf) for item in wanted]
        gone = [item for item in last if isinstance(item, dict) and not partner(item, wanted, keys)]
        return items + [{**{key: item.get(key) for key in keys}, "$patch": "delete"} for item in gone]
    return wanted
