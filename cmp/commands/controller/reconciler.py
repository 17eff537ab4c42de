"""Brings one Application at a time on: it hands what is read to the decisions, and writes what they return."""

import contextlib
import functools
import math
import threading
import time
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import NamedTuple

from cmp.argocd import sync
from cmp.argocd.clusters import IN_CLUSTER, ArgoCluster
from cmp.argocd.plugin import is_gate
from cmp.argocd.status import PRUNING, AppStatus, Result, seconds, timestamp
from cmp.clients.cluster import (
    APPLICATIONS,
    CONFIG_MAPS,
    JSON_PATCH,
    PROJECTS,
    Cluster,
    ClusterError,
    ConflictError,
    ForbiddenError,
    NotFoundError,
    UnreachableError,
)
from cmp.commands.controller import gates, retries
from cmp.commands.controller.actions import Action, ResultChange, operation_patch, retry_patch, wave_patch
from cmp.commands.controller.answers import Asked
from cmp.commands.controller.applications import ArgoCd
from cmp.commands.controller.attempt import Attempt, Memory, is_own_gate
from cmp.commands.controller.destinations import Destination
from cmp.commands.controller.gates import WaitingGate
from cmp.commands.controller.guards import Guard
from cmp.commands.controller.scheduler import Job, Scheduler
from cmp.commands.controller.telemetry import ERRORS, GATE_SECONDS, REACHABLE, WAITING_GATES, record
from cmp.dependencies import gate as gate_text
from cmp.errors import StewardError, internal_error
from cmp.kube.fields import mapping, string, strings
from cmp.kube.resource import Resource, ResourceKey
from cmp.output.log import log
from cmp.readiness.check import Checker

_HOOK_FINALIZER = "argocd.argoproj.io/hook-finalizer"
_LONGEST_PAUSE = 30
_TRIES_FOR_A_DELETED_APP = 10
_RECHECK_SECONDS = 60
# Time for Argo CD to delete its hooks, and to start the next sync, by itself.
_GRACE_SECONDS = 4
_GUARD_SECONDS = 900
_LAYOUT_SECONDS = 2


@dataclass
class _Tracked:
    """What is kept of an app that has needed something done. `app` is its last form, and outlasts its deletion."""

    app: AppStatus
    destination: Destination | None = None
    memory: Memory = field(default_factory=Memory)
    # Its gates that hold the sync, and the webhook configurations that they expected when they were checked.
    holding: Sequence[WaitingGate] = ()
    coming: Collection[ResourceKey] = ()
    failures: int = 0
    # The last failure for which auto-sync was made to try again, and the last hooks that were cleared away.
    retried: Hashable = None
    cleared: Hashable = None
    lock: threading.Lock = field(default_factory=threading.Lock)


class _Next(NamedTuple):
    """When to look at an app again: at a time, and whenever an answer in `asked` changes."""

    at: float = math.inf
    asked: Asked | None = None


class Reconciler:
    def __init__(self, home: Cluster, namespace: str, app_namespaces: Sequence[str]) -> None:
        self.argo = ArgoCd(namespace, app_namespaces, self._changed)
        self._home, self._scheduler = home, Scheduler()
        self._tracked: dict[ResourceKey, _Tracked] = {}
        self._destinations: dict[str, Destination] = {}
        WAITING_GATES.set_function(lambda: sum(len(tracked.holding) for tracked in list(self._tracked.values())))

    def review_waits(self) -> None:
        """After other apps have changed, bring forward each waiting gate for which that matters."""
        for key, tracked in list(self._tracked.items()):
            if tracked.holding:
                app, holding = tracked.app, tracked.holding
                providers = self.argo.providers(self.argo.cluster_of(app))
                deadlines = [max(gates.patience(gate, app, providers).until, gate.since) for gate in holding]
                self._wake(key, min(deadlines) if tracked.coming == self._coming(app, holding) else 0)

    def probe_clusters(self) -> None:
        """See whether each cluster can be reached, so that `cmp check` knows before any gate depends on it."""
        for server in {self.argo.resolve(secret.cluster.server).server for secret in self.argo.secrets}:
            self._scheduler.add(Job(server, self._probe, server))

    def _probe(self, server: str) -> None:
        destination = self._destination(ArgoCluster("", server))
        try:
            destination.connect().group_versions()
        except StewardError as error:
            log("warning", "cannot reach a cluster", server=server, error=str(error))
            REACHABLE.labels(server).set(0)
        else:
            REACHABLE.labels(server).set(1)

    def order_deletions(self) -> None:
        """Soon write the waves that the tree of apps now calls for. Many changes in a row take one look."""
        self._scheduler.add(Job(IN_CLUSTER.server, self._write_waves, None), time.time() + _LAYOUT_SECONDS)

    def _write_waves(self, _: None) -> None:
        for parent, key, wave in self.argo.tree().new_waves(IN_CLUSTER.server, self.argo.permits):
            api = PROJECTS if key.kind == PROJECTS.kind else APPLICATIONS
            try:
                self._home.update(api, key.name, key.namespace, functools.partial(wave_patch, wave))
            except ClusterError as error:
                log("warning", "cannot order a deletion", object=str(key), error=str(error))
                ERRORS.labels(type(error).__name__).inc()
                if not isinstance(error, NotFoundError | ForbiddenError):
                    self.order_deletions()
            else:
                words = f"crd-steward gave the live {key.kind} {key.name} wave {wave}, so it outlives what needs it."
                record(self._home, parent, Action("DeletionOrdered", words))

    def _changed(self, app: AppStatus) -> None:
        if app.key in self._tracked or _may_need_us(app):
            self._tracked.setdefault(app.key, _Tracked(app)).app = app
            self._wake(app.key)

    def _wake(self, key: ResourceKey, at: float = 0) -> None:
        if tracked := self._tracked.get(key):
            self._scheduler.add(Job(self.argo.cluster_of(tracked.app).server, self._reconcile, key), at)

    def _reconcile(self, key: ResourceKey) -> None:
        """Do what is due for an app. Whatever fails is tried again, and harms no other app."""
        tracked = self._tracked.get(key)
        if tracked is None:
            return
        with tracked.lock:
            destination = self._destination(self.argo.cluster_of(tracked.app))
            if tracked.destination and tracked.destination is not destination:
                tracked.destination.answers.wait(key, None)
            tracked.destination = destination
            try:
                upcoming, tracked.failures = self._reconcile_once(tracked, destination), 0
            except Exception as error:
                if isinstance(error, UnreachableError):
                    destination.failed(error)
                message = str(error) if isinstance(error, StewardError) else internal_error(error)
                log("warning", "cannot look after a sync", app=tracked.app.ref.instance, error=message)
                ERRORS.labels(type(error).__name__).inc()
                tracked.failures += 1
                upcoming = _Next(time.time() + min(tracked.failures**2, _LONGEST_PAUSE))
            destination.answers.wait(key, upcoming.asked)
            self._wake(key, upcoming.at)
            if self.argo.app(key) is None and tracked.failures in (0, _TRIES_FOR_A_DELETED_APP):
                del self._tracked[key]
                if recreated := self.argo.app(key):
                    self._changed(recreated)

    def _reconcile_once(self, tracked: _Tracked, destination: Destination) -> _Next:
        app, operation = tracked.app, tracked.app.operation
        if not self.argo.is_current:
            return _Next()  # every app is looked at again once the watches work
        if self.argo.app(app.key) is None:
            tracked.holding = ()
            self._clear_gates(app, destination, _hook_config_maps(app), is_gone=True)
            return _Next()
        if operation and operation.is_attempting and self.argo.project_of(app):
            return self._look_after(tracked, destination)
        tracked.holding = ()
        if app.has_request or not self.argo.project_of(app):
            return _Next()

        hooks = frozenset(key for key in _hook_config_maps(app) if key in app.resources)
        settled_at = seconds(operation.finished_at) + _GRACE_SECONDS if operation else 0
        if time.time() < settled_at:
            return _Next(settled_at)
        if hooks and tracked.cleared != (settled_at, hooks):
            self._clear_gates(app, destination, hooks, is_gone=False)
            tracked.cleared = settled_at, hooks
        return self._retry(tracked, destination) if retries.is_given_up(app) else _Next()

    def _look_after(self, tracked: _Tracked, destination: Destination) -> _Next:
        app, ask, now = tracked.app, Asked(destination.answers), time.time()
        assert app.operation
        tracked.memory = tracked.memory.of_attempt((app.uid, app.operation.started_at, app.operation.retry_count))
        if not _may_wait_for_us(app):
            return _Next()
        providers = self.argo.providers(self.argo.cluster_of(app))
        try:
            cluster = destination.connect()
            check_guard = functools.partial(self._check_guard, app, cluster)
            outcome = Attempt(app, cluster, ask, providers, self._permits(app), check_guard, tracked.memory, now).look()
        except (UnreachableError, ForbiddenError) as error:
            # Argo CD's own cluster is only away for a moment, or nothing could be written either.
            actions = [] if destination.is_home else gates.give_up_unreachable(app)
            if actions:
                self._act(app, actions, error=str(error))
            raise

        tracked.holding = [gate for gate, _ in outcome.holding]
        tracked.coming = self._coming(app, tracked.holding)
        details = [f"{it.requirement.subject}: {it.why}" for gate in outcome.checked for it in gate.readiness.missing]
        if outcome.actions and not self._act(app, outcome.actions, missing=details):
            return _Next(now + 1, ask)
        renewals = [self._hold(app, cluster, gate, live, details) for gate, live in outcome.holding]
        for change in (change for action in outcome.actions for change in action.changes):
            if live := outcome.gates.get(change.result):
                _release(cluster, live, change)
        return _Next(min([outcome.again_at, *renewals]), ask if outcome.checked and not outcome.actions else None)

    def _check_guard(self, app: AppStatus, cluster: Cluster, result: Result, live: Resource) -> tuple[Action, Resource]:
        """Return the decision, and the guard as it is by then."""

        @functools.cache
        def hold() -> Resource:
            """From here on, the health check fails the sync rather than let it go on unchecked."""
            words = "crd-steward is checking the objects of these CRDs."
            held = {gate_text.STATE: "waiting", gate_text.MESSAGE: words}
            return _annotate(cluster, live, held | {gate_text.HELD_UNTIL: timestamp(time.time() + _GUARD_SECONDS)})

        guard = Guard(app, cluster, functools.partial(self.argo.permits, app), hold)
        action = guard.decide(result, mapping(live.data, "data"))
        return action, hold() if hold.cache_info().currsize else live

    def _act(self, app: AppStatus, actions: Sequence[Action], **details: object) -> bool:
        """Patch the operation, and say why. Return False if it has changed since it was read."""
        try:
            patch = operation_patch(app, actions)
            self._home.patch(APPLICATIONS, app.ref.name, app.namespace, patch, content_type=JSON_PATCH)
        except ClusterError as error:
            if error.status in (HTTPStatus.UNPROCESSABLE_ENTITY, HTTPStatus.NOT_FOUND):
                return False
            raise
        for action in actions:
            record(self._home, app, action, **{key: value for key, value in details.items() if value})
        return True

    def _hold(self, app: AppStatus, cluster: Cluster, gate: WaitingGate, live: Resource, details: list[str]) -> float:
        """Tell the health check to go on waiting, and why. Return when to tell it again."""
        annotations, renew_at = gates.hold(gate, live, time.time())
        if annotations:
            _annotate(cluster, live, annotations)
            if gate_text.WAITING_SINCE in annotations.keys() - live.annotations.keys():
                message = gate_text.with_missing("crd-steward holds the sync.", gate.missing)
                record(self._home, app, Action("GateWaiting", message), missing=details)
        return renew_at

    def _retry(self, tracked: _Tracked, destination: Destination) -> _Next:
        app, ask = tracked.app, Asked(destination.answers)
        assert app.operation
        lacked = retries.lacked(app)
        failure = app.uid, app.operation.target, frozenset(lacked)
        if retries.was_superseded(app):
            why = "for the newer revision"
        elif not lacked or tracked.retried == failure:
            return _Next()
        else:
            providers = self.argo.providers(self.argo.cluster_of(app))
            checker = Checker(ask, self._permits(app), lambda needed: providers.coming(needed, app))
            readiness = checker.check(lacked)
            if readiness.missing or readiness.unchecked:
                return _Next(time.time() + _RECHECK_SECONDS, ask)
            why = f"since the {lacked[0].subject} is there now"
        with contextlib.suppress(ConflictError, NotFoundError):
            self._home.patch(APPLICATIONS, app.ref.name, app.namespace, retry_patch(app))
            tracked.retried = failure
            record(self._home, app, Action("SyncRetried", f"crd-steward has auto-sync try again, {why}."))
        return _Next()

    def _clear_gates(
        self, app: AppStatus, destination: Destination, keys: Iterable[ResourceKey], is_gone: bool
    ) -> None:
        """Delete the gates that Argo CD has left, as after a termination. A finalizer would hold up their namespace."""
        for key in keys:
            cluster = destination.connect()
            live = cluster.get(CONFIG_MAPS, key.name, key.namespace)
            if live is None or not is_gate(live) or not is_own_gate(live, app):
                continue
            # It was read first, so it is no gate of a sync that starts after this.
            latest = None if is_gone else self._home.get(APPLICATIONS, app.ref.name, app.namespace)
            if latest and latest.get("operation"):
                return
            with contextlib.suppress(ConflictError, NotFoundError):
                finalizers = [name for name in strings(live.metadata, "finalizers") if name != _HOOK_FINALIZER]
                metadata = {"uid": live.metadata["uid"], "finalizers": finalizers}
                cluster.patch(CONFIG_MAPS, live.name, live.namespace, {"metadata": metadata})
                cluster.delete(CONFIG_MAPS, live)
                log("info", "deleted a gate that its sync had left", app=app.ref.instance, gate=str(live.key))

    def _destination(self, cluster: ArgoCluster) -> Destination:
        if cluster.server not in self._destinations:
            secret = functools.partial(self.argo.secret_of, cluster.server)
            destination = Destination(cluster.server, self._home, secret, self._scheduler, self._wake)
            self._destinations.setdefault(cluster.server, destination)
        return self._destinations[cluster.server]

    def _permits(self, app: AppStatus) -> Callable[[str], bool]:
        project, cluster = self.argo.project_of(app), self.argo.cluster_of(app)
        return lambda namespace: project is not None and project.permits_namespace(namespace, cluster)

    def _coming(self, app: AppStatus, holding: Sequence[WaitingGate]) -> set[ResourceKey]:
        providers = self.argo.providers(self.argo.cluster_of(app))
        needs = (needed for gate in holding for needed in gate.text.requirements if needed.type in ("webhooks", "app"))
        return {key for needed in needs for key in providers.coming(needed, app)}


def _may_need_us(app: AppStatus) -> bool:
    return _may_wait_for_us(app) or bool(_hook_config_maps(app)) or (retries.is_given_up(app) and app.has_report)


def _may_wait_for_us(app: AppStatus) -> bool:
    """Whether an attempt is under way, with a gate or with several waves. If not, nothing needs to be read."""
    if app.operation is None or not app.operation.is_attempting:
        return False
    has_gate = any(result.may_be_gate for result in app.operation.results)
    is_pruning = app.operation.message.startswith(PRUNING) and any(key[:2] in sync.CHILD_APPS for key in app.resources)
    return has_gate or is_pruning or len({entry.wave for entry in app.resources.values()}) > 1


def _hook_config_maps(app: AppStatus) -> set[ResourceKey]:
    live = {key for key, entry in app.resources.items() if entry.is_hook and key[:2] == ("", "ConfigMap")}
    return live | {result.key for result in (app.operation.results if app.operation else ()) if result.may_be_gate}


def _release(cluster: Cluster, live: Resource, change: ResultChange) -> None:
    """Have the health check agree with the result. A gate that opens at once, as on a warm cluster, is not written."""
    if since := seconds(string(live.annotations, gate_text.WAITING_SINCE)):
        GATE_SECONDS.observe(time.time() - since)
    state = "open" if change.phase == "Succeeded" else "failed"
    if gate_text.STATE in live.annotations or live.get("data", "unanswered") or state == "failed":
        _annotate(cluster, live, {gate_text.STATE: state, gate_text.MESSAGE: change.message})


def _annotate(cluster: Cluster, live: Resource, annotations: dict[str, str]) -> Resource:
    """Annotate this very gate, unless it has changed since it was read. Another replica may have opened it."""
    metadata = {"resourceVersion": live.metadata["resourceVersion"], "annotations": annotations}
    with contextlib.suppress(ConflictError, NotFoundError):
        return cluster.patch(CONFIG_MAPS, live.name, live.namespace, {"metadata": metadata})
    return live
