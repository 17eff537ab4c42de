"""AppProjects, and which objects one permits its apps to apply."""

from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from cmp.kube.fields import mappings, string
from cmp.kube.kinds import is_cluster_scoped
from cmp.kube.resource import ResourceKey
from cmp.kube.selectors import labels_match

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
        if is_elsewhere and not self._permits_namespace(key.namespace):
            return f"add the namespace {key.namespace} to destinations"
        return ""

    def _lists(self, field: str, key: ResourceKey) -> bool:
        return any(
            fnmatchcase(key.group, string(item, "group"))
            and fnmatchcase(key.kind, string(item, "kind"))
            and fnmatchcase(key.name, string(item, "name") or "*")
            for item in mappings(self.spec, field)
        )

    def _permits_namespace(self, namespace: str) -> bool:
        patterns = [string(item, "namespace") for item in mappings(self.spec, "destinations")]
        if any(pattern.startswith("!") and fnmatchcase(namespace, pattern[1:]) for pattern in patterns):
            return False
        return any(pattern.startswith("!") or fnmatchcase(namespace, pattern) for pattern in patterns)
