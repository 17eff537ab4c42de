"""Decides what becomes of a guard: it refuses a change to a CRD that is sure to fail or to lose data, and no other.

A tenant reads the message. So it holds no object's value, and no name from outside the app's project.
"""

import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from shlex import quote
from typing import Any, NamedTuple

from cachetools import LRUCache

from cmp.argocd.plugin import ALLOW_LOSS
from cmp.argocd.status import AppStatus, Result
from cmp.clients.cluster import CRDS, ApiResource, Cluster, ClusterError, UnreachableError
from cmp.commands.controller.actions import Action, ResultChange, failure
from cmp.dependencies.gate import with_missing
from cmp.dependencies.model import Requirement
from cmp.digest import sha256
from cmp.errors import StewardError
from cmp.kube.fields import string
from cmp.kube.managed_fields import FieldOwners
from cmp.kube.paths import FieldPath
from cmp.kube.resource import CRD, Resource, ResourceKey
from cmp.output.wording import counted, listing
from cmp.review.definition import Crd, read_crd
from cmp.review.diff.crds import dropped_stored_versions, migration_command
from cmp.review.impact.losses import lost_values, version_at_risk
from cmp.review.schema import field_name
from cmp.rewrite.guard import GuardedCrd, guarded_names, read_entry

REFUSED = "crd-steward refused the sync, and nothing was applied."
_MOST_CAUSES = 5
_NAMED = 3

# The live CRDs and entries that have been found to change nothing that matters. One CRD can be a megabyte to fetch.
_harmless: LRUCache[tuple[str, str, str], bool] = LRUCache(20_000)
_lock = threading.Lock()


class Cause(NamedTuple):
    """Why a CRD is refused, with the cure. Once the cluster shows `cured_by`, auto-sync may try again."""

    text: str
    cured_by: tuple[Requirement, ...] = ()


class Guard:
    """One guard of an app. `permits` says whether the app's project may apply an object.

    `is_slow` is called before objects are listed, which can take longer than the health check waits for an answer.
    """

    def __init__(
        self, app: AppStatus, cluster: Cluster, permits: Callable[[ResourceKey], bool], is_slow: Callable[[], object]
    ) -> None:
        self._app, self._cluster, self._permits, self._is_slow = app, cluster, permits, is_slow

    def decide(self, result: Result, data: Mapping[str, Any]) -> Action:
        causes, unchecked = list[Cause](), list[str]()
        names = {name for name in guarded_names(data) if self._permits(ResourceKey(*CRD, "", name))}
        for name, key in self._changed(names, data, unchecked):
            try:
                causes += self._causes(read_entry(name, string(data, name)), key)
            except UnreachableError:
                raise
            except (StewardError, RecursionError):  # as while a conversion webhook is down, which this sync may mend
                unchecked.append(name)
        if causes:
            more = [f"{len(causes) - _MOST_CAUSES} more causes follow."] * (len(causes) > _MOST_CAUSES)
            override = f'To go on anyway, annotate the CRD in Git with {ALLOW_LOSS}: "true".'
            words = " ".join((REFUSED, *(cause.text for cause in causes[:_MOST_CAUSES]), *more, override))
            message = with_missing(words, (needed for cause in causes for needed in cause.cured_by))
            return Action("GuardRefused", message, [failure(result, message)])
        message = "crd-steward found nothing that the change to these CRDs would lose."
        if unchecked:
            message = f"crd-steward could not check {listing(unchecked)} or its objects. The sync goes on."
        return Action(
            "GuardUnchecked" if unchecked else "GuardPassed", message, [ResultChange(result, "Succeeded", message)]
        )

    def _changed(
        self, names: set[str], data: Mapping[str, Any], unchecked: list[str]
    ) -> list[tuple[str, tuple[str, str, str]]]:
        """List the CRDs that are in the cluster, and that have not passed with this very entry."""
        try:
            live = [crd for crd in self._cluster.items(CRDS, metadata_only=True) if crd.name in names]
        except UnreachableError:
            raise
        except ClusterError:
            unchecked += sorted(names)
            return []
        keys = {
            crd.name: (crd.metadata["uid"], crd.metadata["resourceVersion"], sha256(string(data, crd.name).encode()))
            for crd in live
        }
        with _lock:
            return [(name, key) for name, key in keys.items() if not _harmless.get(key)]

    def _causes(self, entry: GuardedCrd, key: tuple[str, str, str]) -> list[Cause]:
        resource = self._cluster.get(CRDS, entry.crd.name)
        if resource is None:
            return []
        live, new = read_crd(resource), read_crd(entry.crd)
        if causes := list(self._refused_by_the_server(live, new)):
            return causes
        if version := version_at_risk(live, new):
            self._is_slow()
            return list(self._losses(live, new, version, entry))
        with _lock:
            _harmless[key] = True
        return []

    def _refused_by_the_server(self, live: Crd, new: Crd) -> Iterator[Cause]:
        if live.scope != new.scope:
            yield Cause(
                f"{live.name} would go from {live.scope} to {new.scope}, which the API server refuses. It has "
                f"{self._count(live)}. Keep the scope, or save them with `cmp handover {quote(live.name)} --to "
                f"{quote(self._app.ref.name)} --apply` and delete the CRD."
            )
        elif dropped := dropped_stored_versions(live, new):
            command = migration_command(live, new, new_copy="-")
            if "--new-copy" in command:
                command = f"argocd app manifests {quote(self._app.qualified_name)} | {command}"
            yield Cause(
                f"{live.name} would drop {listing(dropped)}, in which its {self._count(live)} may be stored. "
                f"Run `{command}`.",
                tuple(Requirement("migration", version=version, name=live.name) for version in dropped),
            )

    def _losses(self, live: Crd, new: Crd, version: str, entry: GuardedCrd) -> Iterator[Cause]:
        fields, named, count = Counter[str](), list[str](), 0
        for item in self._cluster.items(ApiResource.of_crd(live.resource, version)):
            lost = {path for path, at in lost_values(live, new, item) if not self._is_meant(item, at, entry)}
            if lost:
                fields.update(map(field_name, lost))
                count += 1
                is_visible = self._permits(item.key) if item.namespace else item.key in self._app.resources
                named += [f"{item.namespace}/{item.name}".lstrip("/")] if is_visible and len(named) < _NAMED else []
        if count:
            examples = f" ({', '.join(named)}{', ...' * (count > len(named))})" if named else ""
            yield Cause(
                f"{live.name} would drop {listing(sorted(fields))}, in use by {counted(count, 'object')}{examples}. "
                f"Keep the field, or remove it from them: `argocd app manifests {quote(self._app.qualified_name)} | "
                "cmp diff cluster - --live` lists all."
            )

    def _is_meant(self, item: Resource, at: FieldPath, entry: GuardedCrd) -> bool:
        """Whether this sync deletes the object, or takes out a value that only Argo CD has written."""
        managed = self._app.resources.get(item.key)
        if managed is None or managed.action != "applies":
            return "deletionTimestamp" in item.metadata or (managed is not None and managed.action == "prunes")
        owners, names = FieldOwners.of(item), ""
        for step in at:
            owners, names = (
                (owners.field(step), f"{names}{step}.") if isinstance(step, str) else (owners.any_item(), names)
            )
        is_still_set = any(f"{path}.".startswith(names) or names.startswith(f"{path}.") for path in entry.in_use)
        return not is_still_set and all(manager.tool == "argo" for manager in owners.managers)

    def _count(self, live: Crd) -> str:
        try:
            version = live.version_to_read()
            return (
                counted(self._cluster.count(ApiResource.of_crd(live.resource, version)), "object")
                if version
                else "objects"
            )
        except ClusterError:
            return "objects"
