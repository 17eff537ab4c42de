"""A live Application, reduced to what it deploys and to how its sync is going.

The controller keeps one of these for every Application, so each is small and holds nothing that is not read.
"""

import datetime
import json
import re
import sys
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from cmp.argocd import sync
from cmp.argocd.plugin import DELETION_WAVE, PLUGIN_NAME
from cmp.argocd.tracking import AppRef
from cmp.digest import sha256
from cmp.kube.fields import dig, mapping, mappings, string, strings
from cmp.kube.resource import ResourceKey

SyncAction = Literal["applies", "skips", "prunes"]

# How an operation's message starts while it waits for pruned objects to go.
PRUNING = "waiting for deletion of "

_CONFIG_MAP = ("", "ConfigMap")
_LONGEST_ERROR = 1000
_FAILED = ("Failed", "Error")


class Managed(NamedTuple):
    """An entry of `status.resources`. The `status` of an object that the project forbids is Unknown."""

    action: SyncAction
    status: str
    wave: int
    is_hook: bool


class Result(NamedTuple):
    """An entry of `syncResult.resources`. `phase` is its `hookPhase`, which an ordinary object has too."""

    position: int
    key: ResourceKey
    version: str
    status: str
    phase: str
    sync_phase: str
    is_hook: bool
    message: str

    @property
    def api_version(self) -> str:
        return f"{self.key.group}/{self.version}".lstrip("/")

    @property
    def has_failed(self) -> bool:
        return self.phase in _FAILED or self.status == "SyncFailed"

    @property
    def may_be_gate(self) -> bool:
        """Whether it is a ConfigMap and a hook. Only the object's labels can say more."""
        return self.is_hook and self.key[:2] == _CONFIG_MAP


class Operation(NamedTuple):
    """`status.operationState`. `target` stands for the sources and the revisions that it syncs to."""

    phase: str
    message: str
    started_at: str
    finished_at: str
    retry_count: int
    target: str
    skips_dry_runs: bool
    # The group, kind and name of each object that a self-heal or a selective sync is limited to.
    selection: frozenset[tuple[str, str, str]]
    results: tuple[Result, ...]

    @property
    def is_attempting(self) -> bool:
        """Whether an attempt is under way. Between two attempts the phase is Running too, with a time of finishing."""
        return self.phase == "Running" and not self.finished_at

    @property
    def is_over(self) -> bool:
        return self.phase in ("Succeeded", *_FAILED)

    @property
    def has_failed(self) -> bool:
        return self.phase in _FAILED

    @property
    def awaited(self) -> list[Result]:
        """The results that Argo CD is waiting for. The Namespace that it creates by itself stays Running to the end."""
        return [result for result in self.results if result.phase == "Running" and result.key.kind != "Namespace"]


class AppStatus(NamedTuple):
    """An Application. `target` stands for the sources and the revisions of its last comparison."""

    ref: AppRef
    namespace: str
    uid: str
    resource_version: str
    created_at: str
    is_being_deleted: bool
    # The ApplicationSet that made it, or "".
    application_set: str
    project: str
    destination_name: str
    destination_server: str
    destination_namespace: str
    has_several_sources: bool
    is_automated: bool
    # Whether a sync has been asked for, and has not ended.
    has_request: bool
    sync: str
    health: str
    target: str
    compared_at: str
    # The message of a condition that keeps it from being compared, or "".
    error: str
    # Whether any sync of it has ever succeeded.
    has_synced: bool
    # Its own live sync wave, unless that is its author's.
    deletion_wave: int | None
    resources: Mapping[ResourceKey, Managed]
    operation: Operation | None

    @property
    def key(self) -> ResourceKey:
        return ResourceKey("argoproj.io", "Application", self.namespace, self.ref.name)

    @property
    def qualified_name(self) -> str:
        """Its name on a command line."""
        return f"{self.ref.namespace}/{self.ref.name}".lstrip("/")

    @property
    def is_settled(self) -> bool:
        return (self.sync, self.health) == ("Synced", "Healthy") and not self.has_request

    @property
    def has_report(self) -> bool:
        """Whether it holds our report, and so is rewritten."""
        return any(map(is_report, self.resources))

    def managed(self, key: ResourceKey) -> Managed | None:
        """Find an object's entry. A result names the destination's namespace even for a cluster-scoped object."""
        return self.resources.get(key) or self.resources.get(key._replace(namespace=""))

    @classmethod
    def from_object(cls, data: Mapping[str, Any], argocd_namespace: str = "") -> "AppStatus":
        """Read an Application. Without `argocd_namespace`, its own status says where Argo CD runs."""
        metadata, spec, status = (mapping(data, part) for part in ("metadata", "spec", "status"))
        namespace = string(metadata, "namespace")
        is_beside_argocd = (argocd_namespace or string(status, "controllerNamespace") or namespace) == namespace
        owners = (owner for owner in mappings(metadata, "ownerReferences") if owner.get("kind") == "ApplicationSet")
        automated = dig(spec, "syncPolicy", "automated")
        conditions = {string(entry, "type"): string(entry, "message") for entry in mappings(status, "conditions")}
        errors = (text or name for name, text in conditions.items() if name.endswith("Error") and name != "SyncError")
        return cls(
            AppRef(string(metadata, "name"), "" if is_beside_argocd else namespace),
            namespace,
            string(metadata, "uid"),
            string(metadata, "resourceVersion"),
            string(metadata, "creationTimestamp"),
            is_being_deleted="deletionTimestamp" in metadata,
            application_set=string(next(owners, {}), "name"),
            project=string(spec, "project") or "default",
            destination_name=string(spec, "destination", "name"),
            destination_server=string(spec, "destination", "server"),
            destination_namespace=string(spec, "destination", "namespace"),
            has_several_sources=bool(spec.get("sources")),
            is_automated=automated is not None and dig(automated, "enabled") is not False,
            has_request=data.get("operation") is not None,
            sync=string(status, "sync", "status"),
            health=string(status, "health", "status"),
            target=_target(mapping(status, "sync", "comparedTo"), mapping(status, "sync")),
            compared_at=string(status, "reconciledAt"),
            error=next(errors, "")[:_LONGEST_ERROR],
            has_synced=bool(status.get("history")),
            deletion_wave=deletion_wave(mapping(metadata, "annotations")),
            resources={_key(entry): _managed(entry) for entry in mappings(status, "resources")},
            operation=_operation(state) if (state := mapping(status, "operationState")) else None,
        )


def deletion_wave(annotations: Mapping[str, Any]) -> int | None:
    """Return the wave that the controller has given a live object, 0 if it has none, or None if it has its author's."""
    wave = string(annotations, sync.SYNC_WAVE) or string(annotations, sync.HELM_HOOK_WEIGHT)
    if not wave:
        return 0
    return int(wave) if wave == annotations.get(DELETION_WAVE) and re.fullmatch("-[0-9]{1,9}", wave) else None


def is_report(key: ResourceKey) -> bool:
    """Whether a key is that of a report or a gate, going by its name."""
    return key[:2] == _CONFIG_MAP and key.name.startswith(f"{PLUGIN_NAME}-")


def seconds(timestamp: str) -> float:
    """Convert a Kubernetes timestamp to seconds since 1970. One that cannot be read gives 0."""
    try:
        return datetime.datetime.fromisoformat(timestamp).timestamp()
    except (ValueError, OverflowError):
        return 0


def timestamp(time: float) -> str:
    return datetime.datetime.fromtimestamp(time, datetime.UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _key(entry: Mapping[str, Any]) -> ResourceKey:
    return ResourceKey(*(sys.intern(string(entry, part)) for part in ResourceKey._fields))


def _managed(entry: Mapping[str, Any]) -> Managed:
    status, is_hook = sys.intern(string(entry, "status")), entry.get("hook") is True
    # Argo CD gives no sync status to hooks, which it applies, nor to Skip objects, which it does not.
    action: SyncAction = "applies" if status or is_hook else "skips"
    return Managed("prunes" if entry.get("requiresPruning") else action, status, _number(entry, "syncWave"), is_hook)


def _operation(state: Mapping[str, Any]) -> Operation:
    request, outcome = mapping(state, "operation", "sync"), mapping(state, "syncResult")
    entries = mappings(outcome, "resources") if state.get("phase") != "Succeeded" else []
    return Operation(
        string(state, "phase"),
        string(state, "message"),
        string(state, "startedAt"),
        string(state, "finishedAt"),
        _number(state, "retryCount"),
        _target(outcome, outcome),
        skips_dry_runs=sync.SKIP_DRY_RUN in strings(request, "syncOptions"),
        selection=frozenset((key.group, key.kind, key.name) for key in map(_key, mappings(request, "resources"))),
        results=tuple(_result(position, entry) for position, entry in enumerate(entries)),
    )


def _result(position: int, entry: Mapping[str, Any]) -> Result:
    version, status, phase, sync_phase = (
        sys.intern(string(entry, field)) for field in ("version", "status", "hookPhase", "syncPhase")
    )
    is_hook = bool(entry.get("hookType"))
    return Result(position, _key(entry), version, status, phase, sync_phase, is_hook, string(entry, "message"))


def _target(sources: Mapping[str, Any], revisions: Mapping[str, Any]) -> str:
    if sources.get("sources"):
        target = sources["sources"], revisions.get("revisions")
    else:
        target = sources.get("source"), revisions.get("revision")
    return sha256(json.dumps(target, sort_keys=True).encode())[:16] if target[1] else ""


def _number(value: Mapping[str, Any], key: str) -> int:
    found = value.get(key)
    return found if isinstance(found, int) else 0
