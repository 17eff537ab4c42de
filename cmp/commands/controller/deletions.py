"""Gives live child Applications and AppProjects the waves by which their parent deletes consumers before providers.

A sync reads the rendered wave, and a deletion or a prune reads the live one. So this slows no start, and a deletion
needs neither Git nor the controller. A wave is only ever lowered: an app that is half deleted shows fewer needs.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from cmp.argocd import sync
from cmp.argocd.status import AppStatus
from cmp.dependencies.removal import lowered, outlivers
from cmp.kube.resource import ResourceKey
from cmp.policy.kinds import KindTable

_PROJECT = ("argoproj.io", "AppProject")


class NewWave(NamedTuple):
    parent: AppStatus
    key: ResourceKey
    wave: int


class Tree:
    """All Applications. `server_of` names an app's cluster, and `projects` has each AppProject's `deletion_wave`."""

    def __init__(
        self,
        apps: Sequence[AppStatus],
        projects: Mapping[ResourceKey, int | None],
        server_of: Callable[[AppStatus], str],
    ) -> None:
        self._apps, self._server_of, self._kinds = {app.key: app for app in apps}, server_of, KindTable()
        self._ours = {**projects, **{app.key: app.deletion_wave for app in apps}}
        self._generated: dict[ResourceKey, list[ResourceKey]] = {}
        for app in apps:
            if app.application_set:
                made_by = app.key._replace(kind="ApplicationSet", name=app.application_set)
                self._generated.setdefault(made_by, []).append(app.key)

    def new_waves(self, home: str, permits: Callable[[AppStatus, ResourceKey], bool]) -> Iterator[NewWave]:
        """Yield the waves to write, in trees where some app is rewritten. A parent deploys to `home`."""
        for parent in self._apps.values():
            own = [key for key, entry in parent.resources.items() if entry.action != "skips" and not entry.is_hook]
            children = [key for key in own if key[:2] in sync.OWN_KINDS and permits(parent, key)]
            if children and self._server_of(parent) == home:
                below = {child: list(self._below(child, {parent.key})) for child in children}
                if parent.has_report or any(app.has_report for apps in below.values() for app in apps):
                    yield from self._of_parent(parent, below, [key for key in own if key not in below], home)

    def _of_parent(
        self, parent: AppStatus, below: Mapping[ResourceKey, list[AppStatus]], others: list[ResourceKey], home: str
    ) -> Iterator[NewWave]:
        by_server: dict[str, dict[ResourceKey, list[ResourceKey]]] = {home: {key: [key] for key in others}}
        projects: dict[str, set[ResourceKey]] = {}
        for child, apps in below.items():
            for app in apps:
                keys = [key for key, entry in app.resources.items() if entry.action != "skips"]
                by_server.setdefault(self._server_of(app), {}).setdefault(child, []).extend(keys)
            for key in (child, *(key for app in apps for key in app.resources)):
                if key[:2] == _PROJECT:
                    projects.setdefault(key.name, set()).add(child)

        outliving: dict[ResourceKey, set[ResourceKey]] = {key: set() for key in (*below, *others)}
        for objects in by_server.values():
            for child, providers in outlivers(objects, self._kinds).items():
                outliving[child] |= providers & below.keys()
        for child, apps in below.items():
            outliving[child].update(holder for app in apps for holder in projects.get(app.project, ()))

        waves = {key: parent.resources[key].wave or self._ours.get(key) or 0 for key in outliving}
        movable = {
            child
            for child, apps in below.items()
            if self._ours.get(child) is not None and not parent.resources[child].wave
            if not any(self._needs_its_parents(app, others, home) for app in apps)
        }
        yield from (NewWave(parent, key, wave) for key, wave in lowered(outliving, waves, movable).items())

    def _needs_its_parents(self, app: AppStatus, others: Sequence[ResourceKey], home: str) -> bool:
        """Whether its parent holds its Namespace, or perhaps its cluster's Secret. It must not outlive those."""
        if self._server_of(app) != home:
            return any(key.kind == "Secret" for key in others)
        namespaces = {key.name for key in others if key.kind == "Namespace"}
        return any(key.namespace in namespaces for key in app.resources)

    def _below(self, key: ResourceKey, seen: set[ResourceKey]) -> Iterator[AppStatus]:
        """Yield the Application of a key, and all that it or an ApplicationSet of that key leads to."""
        pending = [key]
        while pending:
            if (key := pending.pop()) not in seen:
                seen.add(key)
                pending += self._generated.get(key, ())
                if app := self._apps.get(key):
                    yield app
                    pending += (child for child in app.resources if child[:2] in sync.CHILD_APPS)
