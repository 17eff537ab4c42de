"""Builds the patch of a client-side apply, which is how Argo CD syncs by default, and estimates its result.

The patch sets all that is rendered, and deletes what the last `kubectl apply` set and the render leaves out. A dry run
of the render alone would miss those deletions, which are the usual surprise in adopting an old install.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from cmp.kube.compare import Comparison, match_items
from cmp.kube.fields import mapping
from cmp.kube.managed_fields import FieldOwners
from cmp.kube.paths import FieldPath
from cmp.kube.resource import Resource
from cmp.yamltext.patches import merge_patch

_WRITABLE_METADATA = ("labels", "annotations", "finalizers", "ownerReferences")
# Server-side apply keys some lists by two fields. A strategic merge patch leaves this one of them out.
_SECOND_KEYS = ("protocol", "whenUnsatisfiable")


def writable_fields(data: dict[str, Any]) -> dict[str, Any]:
    """An object without its status, and with only the metadata that a patch can change."""
    metadata = {name: value for name, value in mapping(data, "metadata").items() if name in _WRITABLE_METADATA}
    return {**{name: value for name, value in data.items() if name != "status"}, "metadata": metadata}


def three_way_patch(
    last: dict[str, Any], wanted: dict[str, Any], live: Resource, *, strategic: bool, by_leaf: bool = False
) -> dict[str, Any]:
    """The patch that sets `wanted` and deletes the rest of `last`.

    `by_leaf` deletes only the values that `last` set, and keeps the maps around them with what others put there.
    """
    owners = FieldOwners.of(live) if strategic else FieldOwners()
    patch: dict[str, Any] = _with_deletions(writable_fields(last), writable_fields(wanted), owners, by_leaf)
    strategy = mapping(patch, "spec", "strategy")
    if strategic and live.kind == "Deployment" and strategy.get("type") == "Recreate":
        # kubectl clears the defaulted settings of the other strategy, which would be invalid.
        patch["spec"] = {**patch["spec"], "strategy": {**strategy, "rollingUpdate": None}}
    return patch


def estimate(live: Resource, patch: dict[str, Any]) -> Resource:
    """The object as a patch would leave it, worked out without the server."""
    plain = _Estimate(Comparison(live.group_kind)).as_merge_patch(live.data, patch, FieldOwners.of(live), ())
    return Resource.from_object(merge_patch(live.data, plain))


class _Estimate(NamedTuple):
    """Turns a strategic merge patch into a plain merge patch for one live object."""

    comparison: Comparison

    def as_merge_patch(self, live: Any, patch: Any, owners: FieldOwners, path: FieldPath) -> Any:
        """The patch with each list merged already, and without the new values that the server would not store."""
        if isinstance(patch, dict):
            fields = {
                name: self.as_merge_patch(mapping(live).get(name), value, owners.field(name), (*path, name))
                for name, value in patch.items()
            }
            return None if live is None and all(value is None for value in fields.values()) else fields
        if isinstance(patch, list) and isinstance(live, list):
            return self._merged_list(live, patch, owners, path)
        return None if live is None and self.comparison.is_omitted(path, patch) else patch

    def _merged_list(self, live: list[Any], patch: list[Any], owners: FieldOwners, path: FieldPath) -> list[Any]:
        def merged(position: int, other: Any) -> Any:
            item = live[position]
            return merge_patch(item, self.as_merge_patch(item, other, owners.any_item(), (*path, position)))

        if not (keys := owners.list_keys):
            # What a live item has beyond the patch is taken for a default, which the server would fill in again.
            return [merged(*pair) for pair in enumerate(patch)] if len(live) == len(patch) else patch
        others = (_with_key_of(item, patch, keys) or {} for item in live)
        kept = [merged(position, other) for position, other in enumerate(others) if "$patch" not in other]
        return kept + [item for item in patch if not _with_key_of(item, live, keys) and "$patch" not in mapping(item)]


def _with_deletions(last: Any, wanted: Any, owners: FieldOwners, by_leaf: bool) -> Any:
    if isinstance(last, dict) and isinstance(wanted, dict):
        patch: dict[str, Any] = {}
        for name, value in {**last, **wanted}.items():
            if name in wanted or (by_leaf and isinstance(value, dict)):
                patch[name] = _with_deletions(last.get(name), wanted.get(name, {}), owners.field(name), by_leaf)
            else:
                patch[name] = None
        return patch
    if isinstance(last, list) and isinstance(wanted, list) and (keys := owners.list_keys):
        items = [_with_deletions(_with_key_of(item, last, keys), item, owners.any_item(), by_leaf) for item in wanted]
        merge_keys = [key for key in keys if key not in _SECOND_KEYS] or keys
        gone = [item for item in last if isinstance(item, dict) and not _with_key_of(item, wanted, merge_keys)]
        return items + [{**{key: item.get(key) for key in merge_keys}, "$patch": "delete"} for item in gone]
    return wanted


def _with_key_of(item: Any, others: Sequence[Any], keys: Sequence[str]) -> Any:
    """The one of `others` that has the item's key, or None."""
    [position] = match_items([item], others, keys)
    return None if position is None else others[position]
