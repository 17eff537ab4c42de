"""Finds the fields that a sync would change in one live object, by sending the sync's own request as a dry run.

The server then does the defaulting, validation and admission, so a field that somebody else wrote shows up only if the
sync really would change it. An account that may not do a dry run gets an estimate.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from cmp.argocd import sync
from cmp.argocd.plugin import PLUGIN_NAME
from cmp.argocd.tracking import INSTALLATION_ID, TRACKING_ID
from cmp.clients.cluster import MERGE_PATCH, STRATEGIC_PATCH, ApiResource, Cluster, ClusterError, UnreachableError
from cmp.commands.live.adopt.client_side import estimate, three_way_patch, writable_fields
from cmp.commands.live.queries import is_denied, reason_of
from cmp.kube.compare import TEMPLATE_GENERATION, Comparison, last_applied, with_secret_data
from cmp.kube.kinds import is_builtin
from cmp.kube.managed_fields import ARGO_MANAGER, CLIENT_SIDE_APPLY, FieldManager, FieldOwners
from cmp.kube.paths import FieldPath
from cmp.kube.resource import Resource
from cmp.kube.secrets import LAST_APPLIED, SECRET, shown

# These annotations say how an object is synced, and nothing of what it does.
_NOT_CONTENT = (TRACKING_ID, INSTALLATION_ID, sync.SYNC_WAVE, sync.SYNC_OPTIONS, LAST_APPLIED, TEMPLATE_GENERATION)
_REJECTION_STATUSES = (400, 403, 422)


@dataclass(frozen=True)
class FieldChange:
    """A field before and after a sync, with a Secret's values hidden. None stands for an absent field."""

    path: FieldPath
    live: Any
    synced: Any
    managers: tuple[FieldManager, ...] = ()

    @property
    def overwrites_others(self) -> bool:
        """Whether the live value comes from a controller or a person, and not from an earlier install."""
        return any(not manager.installs and manager.tool != "steward" for manager in self.managers)


@dataclass(frozen=True)
class Prediction:
    changes: list[FieldChange]
    # Rendered values that admission replaces. They change nothing, and would keep the app OutOfSync.
    mutated: list[FieldChange] = field(default_factory=list)
    # Why the server rejects the rendered object, or "".
    rejection: str = ""
    # Why the changes are only an estimate, or "".
    estimated_because: str = ""


@dataclass(frozen=True)
class DryRun:
    """Tries a sync of one live object. `tracking_labels` are Argo CD's own, and so count as no change."""

    cluster: Cluster
    api: ApiResource
    live: Resource
    tracking_labels: tuple[str, ...]

    def predict(self, wanted: dict[str, Any], options: Collection[str]) -> Prediction:
        """What syncing `wanted` would do, with these sync options in force."""
        wanted = with_secret_data(wanted)
        if (served := self.api.api_version) != wanted["apiVersion"]:
            reason = f"the cluster does not serve {wanted['apiVersion']} yet, so it was compared with {served}"
            return Prediction(self._estimate(wanted), estimated_because=reason)
        try:
            return self._ask_server(wanted, options)
        except UnreachableError:
            raise
        except ClusterError as error:
            # The server quotes the values that it rejects.
            is_secret = self.live.group_kind == SECRET and not is_denied(error)
            reason = f"HTTP {error.status}" if is_secret else _shortened(reason_of(error))
            if error.status in _REJECTION_STATUSES and not is_denied(error):
                return Prediction(self._estimate(wanted), rejection=reason)
            return Prediction(self._estimate(wanted), estimated_because=reason)

    def _ask_server(self, wanted: dict[str, Any], options: Collection[str]) -> Prediction:
        live = self.live
        if "Replace=true" in options:
            synced = self._patch(three_way_patch(live.data, wanted, live, strategic=False), MERGE_PATCH)
        elif sync.SERVER_SIDE_APPLY in options:
            synced = self.cluster.apply(self.api, wanted, manager=ARGO_MANAGER)
        else:
            synced = self._apply_client_side(wanted)
        changes = _changes(live, synced, self.tracking_labels)
        if sync.SERVER_SIDE_APPLY in options and "ClientSideApplyMigration=false" not in options:
            known = {change.path for change in changes}
            changes += [change for change in self._dropped_by_migration(wanted) if change.path not in known]
        # What even an empty patch changes, such as a webhook's timestamp, is not the render's doing.
        always = {change.path for change in _changes(live, self._patch({}, MERGE_PATCH))} if changes else set()
        as_rendered = estimate(synced, writable_fields(wanted))
        mutated = [each for each in _changes(synced, as_rendered) if isinstance(each.live, str | int) and each.synced]
        return Prediction([change for change in changes if change.path not in always], mutated)

    def _estimate(self, wanted: dict[str, Any]) -> list[FieldChange]:
        last = with_secret_data(last_applied(self.live))
        patch = three_way_patch(last, wanted, self.live, strategic=is_builtin(self.api.group))
        return _changes(self.live, estimate(self.live, patch), self.tracking_labels)

    def _apply_client_side(self, wanted: dict[str, Any], by_leaf: bool = False) -> Resource:
        strategic = is_builtin(self.api.group)
        patch = three_way_patch(last_applied(self.live), wanted, self.live, strategic=strategic, by_leaf=by_leaf)
        return self._patch(patch, STRATEGIC_PATCH if strategic else MERGE_PATCH)

    def _dropped_by_migration(self, wanted: dict[str, Any]) -> list[FieldChange]:
        """The fields of kubectl's that are not rendered. Argo CD takes those over before a server-side apply."""
        if not last_applied(self.live).get("kind"):
            return []
        changes = _changes(self.live, self._apply_client_side(wanted, by_leaf=True), self.tracking_labels)
        return [change for change in changes if [manager.name for manager in change.managers] == [CLIENT_SIDE_APPLY]]

    def _patch(self, patch: dict[str, Any], content_type: str) -> Resource:
        name, namespace = self.live.name, self.live.namespace
        return self.cluster.patch(
            self.api, name, namespace, patch, dry_run=True, manager=ARGO_MANAGER, content_type=content_type
        )


def _changes(live: Resource, synced: Resource, ignored_labels: Collection[str] = ()) -> list[FieldChange]:
    kind, owners = live.group_kind, FieldOwners.of(live)
    before, after = _content(live, ignored_labels), _content(synced, ignored_labels)
    # A list that is empty in the live object has its keys only in the synced one's managedFields.
    found = Comparison(kind, sorts_fields=True).differences(before, after, FieldOwners.of(live, synced))
    return [
        FieldChange(
            path, shown(kind, path, old), shown(kind, path, new), () if old is None else tuple(owners.at(path).managers)
        )
        for path, old, new, _, _ in found
    ]


def _content(resource: Resource, ignored_labels: Collection[str]) -> dict[str, Any]:
    """The parts of an object in which a change matters."""
    content = writable_fields(resource.data)
    content["metadata"] |= {
        "labels": {key: value for key, value in resource.labels.items() if key not in ignored_labels},
        "annotations": {
            key: value
            for key, value in resource.annotations.items()
            if key not in _NOT_CONTENT and not key.startswith(f"{PLUGIN_NAME}/")
        },
    }
    return {**content, "apiVersion": None}


def _shortened(reason: str) -> str:
    """The two ends of a long rejection. It names its field first and its cause last, and quotes the value between."""
    return reason if len(reason) <= 300 else f"{reason[:140]} ... {reason[-140:]}"
