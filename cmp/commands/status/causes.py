"""Finds why an Application is not settled, and follows that through the apps that it waits for."""

import contextlib
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from cmp.argocd import sync
from cmp.argocd.clusters import KnownClusters
from cmp.argocd.status import PRUNING, AppStatus, Result, is_report
from cmp.clients.cluster import Cluster, ClusterError
from cmp.commands.status import objects
from cmp.dependencies.gate import UNANSWERED, missing_in
from cmp.dependencies.model import OUTSIDE, THIS_APP, Requirement
from cmp.kube.kinds import is_builtin
from cmp.kube.resource import ResourceKey
from cmp.kube.workloads import WORKLOADS
from cmp.output.wording import listing
from cmp.policy.kinds import KindTable
from cmp.readiness.check import Missing, check_now
from cmp.readiness.providers import Providers

_MOST_READ = 20


class Cause(NamedTuple):
    """`text` completes a sentence about an app. If that waits for another, `behind` is the other."""

    text: str
    behind: AppStatus | None = None
    # A clause about that other, for when its own status shows no fault.
    otherwise: str = ""
    # False for a mere state, such as "is syncing".
    is_fault: bool = True


class Explanation(NamedTuple):
    app: AppStatus
    # The apps that it waits for in turn. The cause is in the last.
    chain: list[str]
    text: str


class Causes:
    """`connect` gives a cluster by its server or name, or None if it cannot be read."""

    def __init__(
        self, apps: Sequence[AppStatus], clusters: KnownClusters, connect: Callable[[str], Cluster | None]
    ) -> None:
        self._apps, self._clusters, self._connect = {app.key: app for app in apps}, clusters, connect
        self._known: dict[ResourceKey, Cause] = {}
        self._providers: dict[str, Providers] = {}
        self._kinds = KindTable()

    def explain(self, app: AppStatus) -> Explanation:
        chain, cause = [app], self._cause(app)
        clauses = [cause.text]
        while cause.behind:
            if cause.behind.key in (earlier.key for earlier in chain):
                clauses.append("so they wait for each other")
                break
            chain.append(cause.behind)
            further = self._cause(cause.behind)
            is_telling = further.is_fault or not cause.otherwise
            clauses.append(f"which {further.text}" if is_telling else cause.otherwise)
            cause = further if is_telling else Cause("")
        return Explanation(app, [other.qualified_name for other in chain[1:]], ", ".join(clauses))

    def _cause(self, app: AppStatus) -> Cause:
        if app.key not in self._known:
            self._known[app.key] = next(self._find(app))
        return self._known[app.key]

    def _find(self, app: AppStatus) -> Iterator[Cause]:
        """Yield causes, the most telling first."""
        operation = app.operation
        if app.is_being_deleted:
            yield from self._of_objects(app, app.resources, "is being deleted, and waits for", going=True)
            yield _state("is being deleted")
        if app.error:
            yield Cause(f"cannot be compared: {app.error}")
        if operation and operation.is_attempting:
            awaited = sorted(operation.awaited, key=lambda result: result.may_be_gate)
            yield from self._of_objects(
                app, (result.key for result in awaited if not is_report(result.key)), "waits for"
            )
            yield from (cause for result in awaited if is_report(result.key) for cause in self._of_gate(app, result))
            if operation.message.startswith(PRUNING):
                pruned = (result.key for result in operation.results if result.status == "Pruned")
                yield from self._of_objects(app, pruned, "waits for the deletion of", going=True)
            yield _state(f"is syncing, and waits for {_name(awaited[0].key)}" if awaited else "is syncing")
        if (
            operation
            and (operation.has_failed or operation.phase == "Running")
            and (app.sync != "Synced" or app.has_request)
        ):
            yield from self._of_failure(app, "failed to sync" if operation.has_failed else "is retrying")
        if app.health != "Healthy" and app.sync == "Synced":
            yield from self._of_objects(app, app.resources, f"is {app.health} because of")
            yield _state(f"is {app.health}")
        if app.has_request or not app.sync or (app.is_automated and not operation):
            yield _state("is about to sync")
        if differing := [_name(key) for key, entry in app.resources.items() if entry.status == "OutOfSync"]:
            yield Cause(
                f"is OutOfSync in {listing(differing, 2)}" + ("" if app.is_automated else ", and has no auto-sync")
            )
        yield _state(f"is {app.sync} and {app.health}")

    def _of_failure(self, app: AppStatus, state: str) -> Iterator[Cause]:
        assert app.operation
        for result in (result for result in app.operation.results if result.has_failed):
            if is_report(result.key) and ".guard" in result.key.name:
                yield Cause(f"{state}: {result.message.partition(' Missing: ')[0]}")
            elif is_report(result.key) and missing_in(result.message):
                yield from (cause._replace(text=f"{state}, and {cause.text}") for cause in self._of_gate(app, result))
            elif result.is_hook:
                yield from self._of_objects(app, [result.key], f"{state} because of")
            # The API server's refusal of a Secret could quote a value.
            why = "was refused" if result.key.kind == "Secret" else f"gave: {result.message}"
            yield Cause(f"{state}: {_name(result.key)} {why}")
        yield Cause(f"{state}: {app.operation.message}")

    def _of_gate(self, app: AppStatus, gate: Result) -> Iterator[Cause]:
        if gate.message.startswith(UNANSWERED):
            yield Cause("waits at a gate that crd-steward's controller has not answered; run `cmp check`")
        for requirement in missing_in(gate.message):
            missing = self._checked(app, requirement)
            others = [other for other in self._providers_for(app).of(missing) if other.key != app.key]
            if others:
                other = min(others, key=lambda other: other.is_settled)
                clause = f"which has not brought the {requirement.subject}" if requirement.type != "app" else ""
                clause = f"whose webhook {missing.webhook_fault}" if missing.webhook_fault else clause
                yield Cause(f"waits for {other.qualified_name}", other, clause)
            elif missing.webhook_fault:
                yield Cause(f"waits for a webhook: {missing.why}")
            elif requirement.provider in (THIS_APP, OUTSIDE):
                yield Cause(f"waits for the {requirement.subject}, from {requirement.provider}")
            else:
                named = requirement.name if requirement.type == "app" else requirement.provider
                source = f"there is no app {named}" if named else "no app ships it"
                yield Cause(f"waits for the {requirement.subject}, but {source}")

    def _checked(self, app: AppStatus, requirement: Requirement) -> Missing:
        with contextlib.suppress(ClusterError):
            if requirement.type != "app" and (cluster := self._cluster(app)):
                return next(iter(check_now(cluster, requirement).missing), Missing(requirement, ""))
        return Missing(requirement, "")

    def _of_objects(
        self, app: AppStatus, keys: Iterable[ResourceKey], verb: str, going: bool = False
    ) -> Iterator[Cause]:
        """Yield a cause for each of some objects that has a fault, or that is an app which is not settled."""
        candidates = [key for key in keys if going or key[:2] in sync.CHILD_APPS or self._kinds.of(key[:2]).health]
        # A pod is the likeliest to have a fault, and a custom resource to have a finalizer.
        candidates.sort(key=lambda key: is_builtin(key.group) if going else key[:2] not in WORKLOADS)
        for key in candidates[:_MOST_READ]:
            if child := self._apps.get(key):
                if child.is_being_deleted if going else not child.is_settled:
                    yield Cause(f"{verb} {child.qualified_name}", child)
            elif (cluster := self._cluster(app)) is not None:
                with contextlib.suppress(ClusterError):
                    live = objects.read(cluster, key)
                    is_meant = live is not None and going == ("deletionTimestamp" in live.metadata)
                    if live and is_meant and (fault := objects.fault(cluster, live)):
                        hook = "the hook " * (sync.is_hook(live) and not going)
                        yield Cause(f"{verb} {hook}{_name(key)}, which {fault}")

    def _cluster(self, app: AppStatus) -> Cluster | None:
        return self._connect(self._destination(app))

    def _destination(self, app: AppStatus) -> str:
        cluster = self._clusters.resolve(app.destination_name, app.destination_server)
        return cluster.server or cluster.name

    def _providers_for(self, app: AppStatus) -> Providers:
        destination, everywhere = self._destination(app), list(self._apps.values())
        if destination not in self._providers:
            apps = [other for other in everywhere if self._destination(other) == destination]
            self._providers[destination] = Providers(apps, everywhere, {}, lambda *_: True, time.time())
        return self._providers[destination]


def _state(text: str) -> Cause:
    return Cause(text, is_fault=False)


def _name(key: ResourceKey) -> str:
    return f"{key.kind}/{key.name}"
