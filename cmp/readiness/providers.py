"""Finds the Applications that could still bring what a gate lacks, and so how long that is worth waiting for.

An Application's `status.resources` shows what it ships. Skip copies and objects that its project forbids don't count.
What no app ships may still come at run time, or with an app that does not exist yet. That is unlikely once nothing on
the cluster has been syncing or Progressing for a while.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from cmp.argocd import sync
from cmp.argocd.status import AppStatus, seconds
from cmp.dependencies.gate import missing_in
from cmp.dependencies.model import OUTSIDE, THIS_APP, Requirement
from cmp.graphs import components
from cmp.kube.crd import covers_kind, group_of
from cmp.kube.kinds import API_SERVICE, WEBHOOK_CONFIGURATIONS
from cmp.kube.resource import CRD, ResourceKey
from cmp.kube.workloads import WORKLOADS
from cmp.readiness.check import Missing

QUIET_SECONDS = 20
# An Application with no status is about to get one, unless no Argo CD looks after it.
_NEW_SECONDS = 180
# An operator updates its CRDs as it starts. A field that is still missing after that is a stray one.
_FIELD_SECONDS = 60


class Hope(NamedTuple):
    """Until when something may still come, and why not after that. `why` is fit for a tenant to read."""

    until: float
    why: str = ""


_OPEN_ENDED = Hope(math.inf)
_NOBODY = "no app ships it, and no app is syncing"


def is_gated(app: AppStatus) -> bool:
    """Whether its sync waits for a gate and for nothing else, or is between attempts after a gate failed it."""
    operation = app.operation
    if operation is None or operation.phase != "Running":
        return False
    results = operation.awaited if operation.is_attempting else [it for it in operation.results if it.has_failed]
    return bool(results) and all(result.may_be_gate for result in results)


def is_busy(app: AppStatus, now: float) -> bool:
    """Whether it may be bringing something to its cluster."""
    if is_gated(app):
        return False
    return app.has_request or app.health == "Progressing" or _is_about_to_sync(app, now)


def _is_about_to_sync(app: AppStatus, now: float) -> bool:
    is_new = not app.sync and now < seconds(app.created_at) + _NEW_SECONDS
    return is_new or (app.is_automated and app.sync == "OutOfSync" and app.operation is None)


def lacks(app: AppStatus) -> list[Requirement]:
    """What its gates last said was missing, in its latest operation."""
    results = app.operation.results if app.operation else ()
    return [needed for result in results if result.may_be_gate for needed in missing_in(result.message)]


class Providers:
    """The Applications that deploy to one cluster, as they are at one moment.

    `everywhere` are those of all clusters, among which the parents are. `busy_until` says when each was last busy, and
    `permits` whether an app's project lets it apply an object.
    """

    def __init__(
        self,
        apps: Sequence[AppStatus],
        everywhere: Sequence[AppStatus],
        busy_until: Mapping[ResourceKey, float],
        permits: Callable[[AppStatus, ResourceKey], bool],
        now: float,
    ) -> None:
        self._apps, self._everywhere, self._busy_until = apps, everywhere, busy_until
        self._permits, self._now = permits, now
        self._shippers: dict[ResourceKey, list[AppStatus]] = {}

    def of(self, missing: Missing) -> list[AppStatus]:
        """The apps that ship what is missing, or that the requirement names."""
        requirement = missing.requirement
        shipping = self._shipping(missing.key) if missing.key else self._by_group.get(requirement.group, [])
        return list({app.key: app for app in (*self._named(requirement), *shipping)}.values())

    def coming(self, requirement: Requirement, consumer: AppStatus) -> list[ResourceKey]:
        """List an awaited app until it is settled, or the webhook configurations that a kind's providers will apply."""
        if requirement.type == "app":
            named = self._named(requirement) or [app for app in self._everywhere if app.ref.matches(requirement.name)]
            return [app.key for app in named if not app.is_settled] if named else [requirement.target]
        others = (app for app in self.of(Missing(requirement, "")) if app.key != consumer.key)
        providers = [app for app in others if app.has_request or _is_about_to_sync(app, self._now)]
        return [
            key
            for app in providers
            for key in app.resources
            if key.kind in WEBHOOK_CONFIGURATIONS and self._ships(app, key)
        ]

    def hope(self, missing: Missing, consumer: AppStatus, step: sync.Step, waiting_since: float) -> Hope:
        """Say how long one missing thing is worth waiting for at a step, apart from the gate's own timeout."""
        requirement = missing.requirement
        if requirement.type == "field":
            patience = _FIELD_SECONDS if _has_changed_workload(consumer) else 0
            return Hope(waiting_since + patience, "its CRD has not been updated")
        if requirement.provider in (THIS_APP, OUTSIDE):
            return _OPEN_ENDED
        if (wave := self.own_wave(missing, consumer)) is not None:
            return Hope(0, "this app applies it later") if sync.Step(sync.SYNC, wave) > step else _OPEN_ENDED
        providers = [app for app in self.of(missing) if app.key != consumer.key]
        if cycle := self._cycle(consumer, providers):
            quiet_since = max(waiting_since, *map(self._last_busy, cycle))
            return Hope(quiet_since + QUIET_SECONDS, "apps wait for each other")
        if (
            requirement.type == "webhook"
            and missing.key is None
            and providers
            and all(app.is_settled for app in providers)
        ):
            # What is not registered refuses nothing, and the address may be a wrong guess.
            return Hope(max(map(self._last_busy, providers)) + QUIET_SECONDS, "its app has not registered it")
        is_down = requirement.type != "object" and missing.key is not None
        if self._named(requirement) or (providers and (is_down or not all(app.is_settled for app in providers))):
            return _OPEN_ENDED
        ancestors = list(map(self._last_busy, self._ancestors(consumer)))
        if consumer.has_synced and not providers and _may_do_without(requirement):
            # It has run before, perhaps always without this. So only an app that is on its way is worth a wait.
            is_coming = math.inf in ancestors or self._has_new_apps
            return _OPEN_ENDED if is_coming else Hope(0, "no app ships it, and this app has synced before")
        return Hope(max(waiting_since, self._cluster_busy_until, *ancestors) + QUIET_SECONDS, _NOBODY)

    def own_wave(self, missing: Missing, consumer: AppStatus) -> int | None:
        """Return the wave in which the consumer applies what is missing itself, as from another of its sources."""
        requirement, keys = missing.requirement, [missing.key]
        if requirement.type == "kind":
            crds = (key for key in consumer.resources if key[:2] == CRD)
            keys = [key for key in crds if covers_kind(key.name, requirement.group, requirement.kind)]
        own = (key for key in keys if key and key in consumer.resources and self._ships(consumer, key))
        return min((consumer.resources[key].wave for key in own), default=None)

    def _named(self, requirement: Requirement) -> list[AppStatus]:
        return self._by_name.get(requirement.name if requirement.type == "app" else requirement.provider, [])

    def _shipping(self, key: ResourceKey) -> list[AppStatus]:
        if key not in self._shippers:
            self._shippers[key] = [app for app in self._apps if key in app.resources and self._ships(app, key)]
        return self._shippers[key]

    def _ships(self, app: AppStatus, key: ResourceKey) -> bool:
        entry = app.resources[key]
        is_forbidden = entry.status == "Unknown" and not app.error
        return entry.action == "applies" and not is_forbidden and self._permits(app, key)

    def _last_busy(self, app: AppStatus) -> float:
        return math.inf if is_busy(app, self._now) else self._busy_until.get(app.key, 0)

    def _cycle(self, consumer: AppStatus, providers: Iterable[AppStatus]) -> list[AppStatus]:
        """The apps that wait for each other through one of `providers`, if the consumer is to give way.

        One whose gate would open goes first, since that may free the rest. If every gate would fail, all give way.
        """
        cycle = self._cycles.get(consumer.key, [])
        if {app.key for app in cycle}.isdisjoint(app.key for app in providers):
            return []
        opening = [app.key for app in cycle if not any(needed.is_required for needed in lacks(app))]
        return cycle if min(opening, default=consumer.key) == consumer.key else []

    def _ancestors(self, app: AppStatus) -> Iterator[AppStatus]:
        seen = {app.key}
        while True:
            made = app.key._replace(kind="ApplicationSet", name=app.application_set) if app.application_set else app.key
            parent = self._parents.get(made)
            if parent is None or parent.key in seen:
                return
            seen.add(parent.key)
            yield (app := parent)

    @cached_property
    def _by_name(self) -> dict[str, list[AppStatus]]:
        """By each name that a policy may call an app. A bare name means an app in any namespace."""
        found: dict[str, list[AppStatus]] = {}
        for app in self._apps:
            for name in {app.ref.name, app.ref.instance, f"{app.namespace}/{app.ref.name}"}:
                found.setdefault(name, []).append(app)
        return found

    @cached_property
    def _by_group(self) -> dict[str, list[AppStatus]]:
        """By API group, the apps that ship a CRD or an APIService of it."""
        found: dict[str, dict[ResourceKey, AppStatus]] = {}
        for app in self._apps:
            for key in app.resources:
                if key.kind in (CRD[1], API_SERVICE[1]) and self._ships(app, key):
                    found.setdefault(group_of(key.name), {})[app.key] = app
        return {group: list(apps.values()) for group, apps in found.items()}

    @cached_property
    def _has_new_apps(self) -> bool:
        return any(not app.sync and _is_about_to_sync(app, self._now) for app in self._apps)

    @cached_property
    def _cluster_busy_until(self) -> float:
        return max(map(self._last_busy, self._apps), default=0)

    @cached_property
    def _parents(self) -> dict[ResourceKey, AppStatus]:
        return {key: app for app in self._everywhere for key in app.resources if key.group == "argoproj.io"}

    @cached_property
    def _cycles(self) -> dict[ResourceKey, list[AppStatus]]:
        """By app, the cycle that it is on. A Progressing app is on none: what is ahead of its gate is starting."""
        stuck = {app.key: app for app in self._apps if _is_stuck(app)}
        edges = {
            key: [other.key for needed in lacks(app) for other in self.of(Missing(needed, "")) if other.key in stuck]
            for key, app in stuck.items()
        }
        cycles = ([stuck[key] for key in component] for component in components(edges) if len(component) > 1)
        return {app.key: cycle for cycle in cycles for app in cycle}


def _may_do_without(requirement: Requirement) -> bool:
    """Whether a sync can pass without it: an injector, a store, a class, or a kind of which it has no objects."""
    is_watched_kind = requirement.type == "kind" and not requirement.version
    return is_watched_kind or (requirement.type in ("injector", "object") and not requirement.is_namespace)


def _is_stuck(app: AppStatus) -> bool:
    has_failed = app.operation is not None and app.operation.has_failed and not app.has_request
    return (is_gated(app) or has_failed) and app.health != "Progressing"


def _has_changed_workload(app: AppStatus) -> bool:
    """Whether this attempt may have started new pods. After a server-side apply, a result does not say."""
    results = app.operation.results if app.operation else ()
    return any(result.key[:2] in WORKLOADS and not result.message.endswith("unchanged") for result in results)
