"""`ignoreDifferences`: honouring the entries that an Application has, and proposing the narrowest that it lacks."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from cmp.clients.cluster import Object
from cmp.commands.live.adopt.changes import Change
from cmp.commands.live.adopt.paths import Keyed, jq, pointer
from cmp.kube import fields
from cmp.kube.resource import ResourceKey

RESPECT = "RespectIgnoreDifferences=true"


def is_ignored(change: Change, key: ResourceKey, entries: Sequence[Object]) -> bool:
    """A jq expression is recognised only as `proposal` writes it. Any other leaves the change in view."""
    places = [change.path[:length] for length in range(1, len(change.path) + 1)]
    return any(
        not {pointer(place) for place in places}.isdisjoint(fields.strings(entry, "jsonPointers"))
        or not {jq(place) for place in places}.isdisjoint(fields.strings(entry, "jqPathExpressions"))
        or any(manager.name in fields.strings(entry, "managedFieldsManagers") for manager in change.managers)
        for entry in entries
        if _covers(entry, key)
    )


def proposal(key: ResourceKey, changes: Iterable[Change]) -> Object | None:
    """One entry for one object. An item of a keyed list is found by its key, as its position can move."""
    paths = list(dict.fromkeys(change.path for change in changes))
    keyed = [path for path in paths if any(isinstance(step, Keyed) for step in path)]
    places = {
        "jsonPointers": [pointer(path) for path in paths if path not in keyed],
        "jqPathExpressions": [jq(path) for path in keyed],
    }
    identity = {"group": key.group, "kind": key.kind, "name": key.name, "namespace": key.namespace}
    return {name: value for name, value in (identity | places).items() if value} if paths else None


def _covers(entry: Object, key: ResourceKey) -> bool:
    return (
        fnmatchcase(key.group, fields.string(entry, "group"))
        and fnmatchcase(key.kind, fields.string(entry, "kind"))
        and fields.string(entry, "name") in ("", key.name)
        and fields.string(entry, "namespace") in ("", key.namespace)
    )
