"""Applies the `ignoreDifferences` that an Application has, and proposes the narrowest entries that it lacks."""

from collections.abc import Iterable, Sequence
from typing import Any

from cmp.argocd.ignore_differences import covers
from cmp.commands.live.adopt.predict import FieldChange
from cmp.kube import fields
from cmp.kube.paths import ListItem, jq_expression, json_pointer
from cmp.kube.resource import ResourceKey


def is_ignored(change: FieldChange, key: ResourceKey, entries: Sequence[dict[str, Any]]) -> bool:
    """Whether an entry covers the change. A jq expression counts only if it is written as `propose_entry` would."""
    places = [change.path[:length] for length in range(1, len(change.path) + 1)]
    return any(
        not {json_pointer(place) for place in places}.isdisjoint(fields.strings(entry, "jsonPointers"))
        or not {jq_expression(place) for place in places}.isdisjoint(fields.strings(entry, "jqPathExpressions"))
        or any(manager.name in fields.strings(entry, "managedFieldsManagers") for manager in change.managers)
        for entry in entries
        if covers(entry, key)
    )


def propose_entry(key: ResourceKey, changes: Iterable[FieldChange]) -> dict[str, Any] | None:
    """The entry that ignores these changes to one object. A list's item is named by its key, as it can move."""
    paths = list(dict.fromkeys(change.path for change in changes))
    keyed = [path for path in paths if any(isinstance(step, ListItem) for step in path)]
    places = {
        "jsonPointers": [json_pointer(path) for path in paths if path not in keyed],
        "jqPathExpressions": [jq_expression(path) for path in keyed],
    }
    identity = {"group": key.group, "kind": key.kind, "name": key.name, "namespace": key.namespace}
    return {name: value for name, value in (identity | places).items() if value} if paths else None
