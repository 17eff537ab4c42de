"""Argo CD's own objects, kept up to date by watches: Applications, AppProjects, cluster Secrets and argocd-cm."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from cmp.argocd import globs
from cmp.argocd.clusters import SECRET_TYPE, ArgoCluster, KnownClusters, decoded, from_secret
from cmp.argocd.plugin import GATE_HEALTH_KEY
from cmp.argocd.projects import AppProject, global_projects
from cmp.argocd.status import AppStatus, deletion_wave
from cmp.clients.cluster import APPLICATIONS, CONFIG_MAPS, PROJECTS, SECRETS, Cluster
from cmp.clients.watch import Selection, watch
from cmp.commands.controller.deletions import Tree
from cmp.commands.controller.telemetry import APPLICATION_COUNT, HEALTH_CHECK, WATCH_FAILURES
from cmp.kube.fields import mapping, string
from cmp.kube.kinds import is_builtin
from cmp.kube.resource import ResourceKey
from cmp.output.log import log
from cmp.readiness.providers import Providers, is_busy

T = TypeVar("T")


class ClusterSecret(NamedTuple):
    cluster: ArgoCluster
    config: str


class _Settings(NamedTuple):
    global_projects: Sequence[Mapping[str, Any]] = ()
    has_health_check: bool = False


class Mirror(Generic[T]):
    """The objects of one watch, each as `read` reduces it. `changed` gets the old and the new form, or None."""

    def __init__(
        self,
        selection: Selection,
        read: Callable[[Mapping[str, Any]], T | None],
        changed: Callable[[T | None, T | None], None],
    ) -> None:
        self.items: dict[tuple[str, str], T] = {}
        self.listed_at = 0.0
        self.is_working = False
        self._selection, self._read, self._changed = selection, read, changed

    def follow(self, home: Cluster, stopping: threading.Event, listed: Callable[[], None]) -> None:
        seen: set[tuple[str, str]] = set()
        kind = self._selection.resource.kind
        for change in watch(lambda: home, self._selection, stopping):
            key = string(change.object, "metadata", "namespace"), string(change.object, "metadata", "name")
            if change.type == "FAILED":
                WATCH_FAILURES.labels(kind).inc()
                log("warning", "a watch failed, and will start again", kind=kind, error=change.error)
                self.is_working, seen = False, set()
            elif change.type == "LISTED":
                for gone in self.items.keys() - seen:
                    self._set(gone, None)
                self.listed_at, self.is_working, seen = time.time(), True, set()
                listed()
            else:
                seen.update([key] if change.type == "LISTING" else ())
                self._set(key, None if change.type == "DELETED" else self._read(change.object))

    def _set(self, key: tuple[str, str], new: T | None) -> None:
        old = self.items.get(key)
        if new is None:
            self.items.pop(key, None)
        else:
            self.items[key] = new
        if old != new:
            self._changed(old, new)


class ArgoCd:
    """One Argo CD. `wake` is called with each Application that has changed or gone, or whose project or cluster has."""

    def __init__(self, namespace: str, app_namespaces: Sequence[str], wake: Callable[[AppStatus], None]) -> None:
        self.namespace, self._app_namespaces, self._wake = namespace, app_namespaces, wake
        # It counts the changes, so that what is derived from these objects is derived once.
        self.version = 0
        # The same for only the changes that can alter the order of a deletion.
        self.layout_version = 0
        self._busy_until: dict[ResourceKey, float] = {}
        self._providers: dict[str, tuple[int, float, Providers]] = {}
        self._clusters = KnownClusters(())
        self._projects: dict[str, AppProject] = {}
        self._lock = threading.Lock()
        everywhere = Selection(APPLICATIONS, "" if app_namespaces else namespace)
        self._apps = Mirror(everywhere, self._read_app, self._app_changed)
        self._written_projects = Mirror(Selection(PROJECTS, namespace), _read_project, self._settings_changed)
        secrets = Selection(SECRETS, namespace, labels=f"{SECRET_TYPE}=cluster")
        self._secrets = Mirror(secrets, _read_secret, self._settings_changed)
        self._settings = Mirror(Selection(CONFIG_MAPS, namespace, "argocd-cm"), _read_settings, self._settings_changed)
        self._mirrors: list[Mirror[Any]] = [self._apps, self._written_projects, self._secrets, self._settings]

    def follow(self, home: Cluster, stopping: threading.Event) -> list[threading.Thread]:
        threads = [
            threading.Thread(target=mirror.follow, args=(home, stopping, self._reconfigure), daemon=True)
            for mirror in self._mirrors
        ]
        for thread in threads:
            thread.start()
        return threads

    @property
    def is_listed(self) -> bool:
        return all(mirror.listed_at for mirror in self._mirrors)

    @property
    def is_current(self) -> bool:
        return all(mirror.is_working for mirror in self._mirrors)

    @property
    def secrets(self) -> list[ClusterSecret]:
        return list(self._secrets.items.values())

    def app(self, key: ResourceKey) -> AppStatus | None:
        return self._apps.items.get((key.namespace, key.name))

    def cluster_of(self, app: AppStatus) -> ArgoCluster:
        return self._clusters.resolve(app.destination_name, app.destination_server)

    def resolve(self, server: str) -> ArgoCluster:
        return self._clusters.resolve(server=server)

    def secret_of(self, server: str) -> ClusterSecret | None:
        return next((secret for secret in self.secrets if secret.cluster.server == server), None)

    def project_of(self, app: AppStatus) -> AppProject | None:
        """The app's project, if it may use that. Whoever can write an Application can write any name there."""
        project = self._projects.get(app.project)
        return project if project and (not app.ref.namespace or project.permits_app_in(app.namespace)) else None

    def providers(self, cluster: ArgoCluster) -> Providers:
        version, made_at, providers = self._providers.get(cluster.server, (-1, 0, None))
        now = time.time()
        if providers is None or version != self.version or now > made_at + 10:
            version, everywhere = self.version, list(self._apps.items.values())
            apps = [app for app in everywhere if self.cluster_of(app).server == cluster.server]
            # What happened while nothing was watched is not known.
            busy_until = {app.key: max(self._busy_until.get(app.key, 0), self._apps.listed_at) for app in everywhere}
            providers = Providers(apps, everywhere, busy_until, self.permits, now)
            self._providers[cluster.server] = version, now, providers
        return providers

    def tree(self) -> Tree:
        projects = {
            ResourceKey(PROJECTS.group, PROJECTS.kind, self.namespace, name): deletion_wave(project.annotations)
            for name, project in self._projects.items()
        }
        return Tree(list(self._apps.items.values()), projects, lambda app: self.cluster_of(app).server)

    def permits(self, app: AppStatus, key: ResourceKey) -> bool:
        """Whether an app's project lets it apply an object."""
        project = self.project_of(app)
        if project is None:
            return False
        is_custom_and_global = not key.namespace and not is_builtin(key.group)
        return is_custom_and_global or not project.change_to_permit(key, "")

    def _read_app(self, data: Mapping[str, Any]) -> AppStatus | None:
        namespace = string(data, "metadata", "namespace")
        is_ours = namespace == self.namespace or globs.is_listed(namespace, self._app_namespaces)
        return AppStatus.from_object(data, self.namespace) if is_ours else None

    def _app_changed(self, old: AppStatus | None, new: AppStatus | None) -> None:
        now = time.time()
        if old and new is None:
            self._busy_until.pop(old.key, None)
        elif old and is_busy(old, now):
            self._busy_until[old.key] = now
        self.version += 1
        if not (
            old and new and old.deletion_wave == new.deletion_wave and old.resources.keys() == new.resources.keys()
        ):
            self.layout_version += 1
        APPLICATION_COUNT.set(len(self._apps.items))
        if self.is_listed and (app := new or old):
            self._wake(app)

    def _settings_changed(self, *_: object) -> None:
        self._reconfigure()

    def _reconfigure(self) -> None:
        """Derive the clusters and the projects anew, and look at every app again."""
        with self._lock:
            if not self.is_listed:
                return
            settings = self._settings.items.get((self.namespace, "argocd-cm"), _Settings())
            written = {project.name: project for project in list(self._written_projects.items.values())}
            self._projects = {name: it.with_global(settings.global_projects, written) for name, it in written.items()}
            self._clusters = KnownClusters(secret.cluster for secret in self.secrets)
            self.version += 1
            self.layout_version += 1
            HEALTH_CHECK.set(settings.has_health_check)
        for app in list(self._apps.items.values()):
            self._wake(app)


def _read_project(data: Mapping[str, Any]) -> AppProject:
    labels, annotations = (mapping(data, "metadata", part) for part in ("labels", "annotations"))
    waves = {name: value for name, value in annotations.items() if name.endswith(("-wave", "-weight"))}
    return AppProject(string(data, "metadata", "name"), mapping(data, "spec"), labels=labels, annotations=waves)


def _read_secret(data: Mapping[str, Any]) -> ClusterSecret | None:
    cluster = from_secret(data)
    return ClusterSecret(cluster, decoded(string(data, "data", "config"))) if cluster else None


def _read_settings(data: Mapping[str, Any]) -> _Settings:
    settings = mapping(data, "data")
    has_health_check = "crd-steward" in string(settings, GATE_HEALTH_KEY)
    if not has_health_check:
        log("warning", f"argocd-cm lacks the health check for gates, so no gate holds a sync; add {GATE_HEALTH_KEY}")
    return _Settings(global_projects(settings), has_health_check)
