"""AppProjects, and which objects one permits its apps to apply."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from cmp.argocd import globs
from cmp.argocd.clusters import ArgoCluster
from cmp.errors import StewardError
from cmp.kube.fields import mappings, string, strings
from cmp.kube.kinds import is_cluster_scoped
from cmp.kube.resource import ResourceKey
from cmp.kube.selectors import labels_match
from cmp.yamltext.loader import load_one

_JOINED_LISTS = (
    *(f"{scope}Resource{kind}" for scope in ("cluster", "namespace") for kind in ("Whitelist", "Blacklist")),
    "destinations",
)


class AppProject(NamedTuple):
    name: str
    spec: Mapping[str, Any]
    file: str = ""
    line: int = 0
    labels: Mapping[str, Any] = {}
    annotations: Mapping[str, Any] = {}

    def with_global(self, settings: Iterable[Mapping[str, Any]], projects: Mapping[str, "AppProject"]) -> "AppProject":
        """The project with the lists of each global project that selects it. `settings` are argocd-cm's."""
        spec = dict(self.spec)
        for entry in settings:
            other = projects.get(string(entry, "projectName"))
            if other and other.name != self.name and labels_match(entry.get("labelSelector"), self.labels):
                added = {field: items for field in _JOINED_LISTS if (items := mappings(other.spec, field))}
                spec |= {field: [*mappings(spec, field), *items] for field, items in added.items()}
        return self._replace(spec=spec)

    def change_to_permit(self, key: ResourceKey, destination_namespace: str) -> str:
        """What to change in the project so that an app may apply `key`, or "" if it already may."""
        is_global = is_cluster_scoped(key.group, key.kind)
        scope = "cluster" if is_global else "namespace"
        allowed, denied = f"{scope}ResourceWhitelist", f"{scope}ResourceBlacklist"
        kind = f"{key.group}/{key.kind}".lstrip("/")
        if self._lists(denied, key):
            return f"take {kind} out of {denied}"
        # With no list, every namespaced kind is permitted and no cluster-scoped one is.
        if (is_global or self.spec.get(allowed) is not None) and not self._lists(allowed, key):
            return f"add {kind} to {allowed}"
        is_elsewhere = not is_global and key.namespace not in ("", destination_namespace)
        if is_elsewhere and not self.permits_namespace(key.namespace):
            return f"add the namespace {key.namespace} to destinations"
        return ""

    def permits_namespace(self, namespace: str, cluster: ArgoCluster | None = None) -> bool:
        """Whether its apps may deploy to a namespace of a cluster. With no cluster, any will do."""
        is_permitted = False
        for item in mappings(self.spec, "destinations"):
            patterns = [string(item, key) for key in ("name", "server")]
            names = zip(patterns, (cluster.name, cluster.server), strict=True) if cluster else ()
            verdicts = [(pattern, _matches(pattern, name)) for pattern, name in names if name]
            has_cluster = cluster is None or any(matches for _, matches in verdicts)
            denies_cluster = any(pattern.startswith("!") and not matches for pattern, matches in verdicts)
            if _matches(string(item, "namespace"), namespace):
                if denies_cluster:
                    return False
                is_permitted = is_permitted or has_cluster
            elif has_cluster and string(item, "namespace").startswith("!"):
                return False
        return is_permitted

    def permits_app_in(self, namespace: str) -> bool:
        """Whether an Application outside Argo CD's own namespace may use the project."""
        return globs.is_listed(namespace, strings(self.spec, "sourceNamespaces"))

    def _lists(self, field: str, key: ResourceKey) -> bool:
        return any(
            globs.matches(string(item, "group"), key.group)
            and globs.matches(string(item, "kind"), key.kind)
            and globs.matches(string(item, "name") or "*", key.name)
            for item in mappings(self.spec, field)
        )


def global_projects(settings: Mapping[str, Any]) -> tuple[Mapping[str, Any], ...]:
    """Read `globalProjects` from the data of argocd-cm. Each has a projectName and a labelSelector."""
    try:
        return tuple(mappings(load_one(string(settings, "globalProjects").encode(), "globalProjects")))
    except StewardError:
        return ()  # Argo CD only logs this


def _matches(pattern: str, name: str) -> bool:
    """Match a destination's glob, which a leading `!` negates."""
    return globs.matches(pattern.removeprefix("!"), name) != pattern.startswith("!")
