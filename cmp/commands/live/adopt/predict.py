"""What a sync would do to one live object, found by sending the sync's own request as a server-side dry run.

The server then does the defaulting, validation and admission, so a field that somebody else wrote shows up only if the
sync really would change it.
"""

import base64
import re
from collections.abc import Collection
from dataclasses import dataclass, field

from cmp.clients.cluster import (
    MERGE_PATCH,
    STRATEGIC_PATCH,
    ApiResource,
    Cluster,
    ClusterError,
    Object,
    UnreachableError,
)
from cmp.commands.live.adopt.changes import Change, changes_between
from cmp.commands.live.adopt.client_side import estimate, last_applied, manifest_of, three_way_patch
from cmp.commands.live.adopt.paths import Shape
from cmp.commands.live.evidence import is_denied, reason_of
from cmp.commands.live.marks import ARGO_MANAGER
from cmp.kube import fields, kinds

_QUANTITY = re.compile(r"[-+]?[0-9.]+([eE][-+]?[0-9]+|[a-zA-Z]{0,2})")
_REFUSALS = (400, 403, 422)


@dataclass(frozen=True)
class Prediction:
    changes: list[Change]
    rewritten: list[Change] = field(default_factory=list)
    """Rendered values that admission replaces. They change nothing, and would never look synced."""
    refusal: str = ""
    doubt: str = ""
    """Why the changes are an estimate made without the server."""


def predict(
    cluster: Cluster,
    resource: ApiResource,
    live: Object,
    wanted: Object,
    options: Collection[str],
    own_labels: tuple[str, ...],
) -> Prediction:
    """`options` are the sync options in force, and `own_labels` the labels that Argo CD tracks by."""
    wanted = _with_data_encoded(wanted)
    if resource.api_version != wanted["apiVersion"]:
        doubt = f"the cluster does not serve {wanted['apiVersion']} yet, so it was compared with {resource.api_version}"
        return Prediction(_estimated(live, wanted, own_labels), doubt=doubt)
    sync = _DryRun(cluster, resource, live, own_labels)
    try:
        if "Replace=true" in options:
            synced = sync.patch(three_way_patch(manifest_of(live), wanted, live, strategic=False), MERGE_PATCH)
        elif "ServerSideApply=true" in options:
            synced = cluster.apply(resource, wanted, manager=ARGO_MANAGER)
        else:
            synced = sync.client_side(wanted)
        changes = changes_between(live, synced, own_labels)
        if "ServerSideApply=true" in options and "ClientSideApplyMigration=false" not in options:
            changes += [change for change in sync.migration(wanted) if all(change.path != c.path for c in changes)]
        stamps = {change.path for change in changes_between(live, sync.patch({}, MERGE_PATCH))} if changes else set()
    except UnreachableError:
        raise
    except ClusterError as error:
        changes = _estimated(live, wanted, own_labels)
        # The server quotes the values that it refuses.
        reason = f"HTTP {error.status}" if resource.kind == "Secret" and not is_denied(error) else _brief(error)
        is_refusal = error.status in _REFUSALS and not is_denied(error)
        return Prediction(changes, refusal=reason) if is_refusal else Prediction(changes, doubt=reason)
    return Prediction([change for change in changes if change.path not in stamps], _rewritten(synced, wanted))


@dataclass(frozen=True)
class _DryRun:
    cluster: Cluster
    resource: ApiResource
    live: Object
    own_labels: tuple[str, ...]

    def patch(self, patch: Object, content_type: str) -> Object:
        name, namespace = self.live["metadata"]["name"], self.live["metadata"].get("namespace", "")
        return self.cluster.patch(
            self.resource, name, namespace, patch, dry_run=True, manager=ARGO_MANAGER, content_type=content_type
        )

    def client_side(self, wanted: Object, by_leaf: bool = False) -> Object:
        strategic = kinds.is_builtin(self.resource.group)
        patch = three_way_patch(last_applied(self.live), wanted, self.live, strategic=strategic, by_leaf=by_leaf)
        return self.patch(patch, STRATEGIC_PATCH if strategic else MERGE_PATCH)

    def migration(self, wanted: Object) -> list[Change]:
        """Before a server-side apply, Argo CD takes over kubectl's fields, and so drops those that are not rendered."""
        if not fields.string(last_applied(self.live), "kind"):
            return []
        changes = changes_between(self.live, self.client_side(wanted, by_leaf=True), self.own_labels)
        return [
            change
            for change in changes
            if [manager.name for manager in change.managers] == ["kubectl-client-side-apply"]
        ]


def _estimated(live: Object, wanted: Object, own_labels: tuple[str, ...]) -> list[Change]:
    strategic = kinds.is_builtin(live["apiVersion"].rpartition("/")[0])
    patch = three_way_patch(_with_data_encoded(last_applied(live)), wanted, live, strategic=strategic)
    changes = changes_between(live, estimate(live, patch, Shape.of(live)), own_labels)
    return [change for change in changes if not _is_respelled(change)]


def _rewritten(synced: Object, wanted: Object) -> list[Change]:
    changes = changes_between(synced, estimate(synced, manifest_of(wanted), Shape.of(synced)))
    return [
        change
        for change in changes
        if isinstance(change.live, str | int) and change.synced and not _is_respelled(change)
    ]


def _is_respelled(change: Change) -> bool:
    """The server rewrites quantities, `0.5` as `500m`, and only it can say that two are the same."""
    is_amount = any(step in ("limits", "requests", "hard", "sizeLimit") for step in change.path)
    return is_amount and all(_QUANTITY.fullmatch(str(value)) for value in (change.live, change.synced))


def _with_data_encoded(item: Object) -> Object:
    """A Secret as the server stores it."""
    if item.get("kind") != "Secret" or not (plain := fields.mapping(item, "stringData")):
        return item
    encoded = {key: base64.b64encode(str(value).encode()).decode() for key, value in plain.items()}
    rest = {name: value for name, value in item.items() if name != "stringData"}
    return {**rest, "data": fields.mapping(item, "data") | encoded}


def _brief(error: ClusterError) -> str:
    """A refusal names its field first and its reason last, with a dump of the whole value between."""
    reason = reason_of(error)
    return reason if len(reason) <= 300 else f"{reason[:140]} ... {reason[-140:]}"
