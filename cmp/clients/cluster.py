"""Reads and writes the objects of a Kubernetes cluster, as dict-backed `Resource`s. Only gates are ever deleted.

The `kubernetes` library handles kubeconfig files, credential plugins and TLS. Its generated models are not used, as
they drop the fields that they don't know.

`get` returns None only when the server said that the object is absent. Every other failure raises a ClusterError.
"""

import contextlib
import json
import logging
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from cmp.clients.cluster_requests import (
    JSON,
    PATIENT,
    ApiClient,
    ClusterError,
    ConflictError,
    ForbiddenError,
    NotFoundError,
    Timeout,
    UnreachableError,
)
from cmp.kube.crd import defined_kind, defines_cluster_scoped
from cmp.kube.fields import string
from cmp.kube.resource import Resource

__all__ = ["ClusterError", "ConflictError", "ForbiddenError", "NotFoundError", "UnreachableError"]

ORIGIN = "the cluster"
FIELD_MANAGER = "crd-steward"
MERGE_PATCH = "application/merge-patch+json"
STRATEGIC_PATCH = "application/strategic-merge-patch+json"
JSON_PATCH = "application/json-patch+json"
SERVICE_SECONDS = 3
PAGE_SIZE = 500
CRD_PAGE_SIZE = 50  # One CRD can be a megabyte.
CONFLICT_ATTEMPTS = 6
CONNECTIONS = 8
METADATA = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
METADATA_LIST = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"


class ApiResource(NamedTuple):
    """A kind as the server serves it, in one version."""

    group: str
    version: str
    plural: str
    kind: str
    namespaced: bool
    listable: bool = True

    @classmethod
    def of_crd(cls, crd: Resource, version: str) -> "ApiResource":
        group, kind = defined_kind(crd)
        return cls(group, version, crd.get("spec", "names", "plural"), kind, not defines_cluster_scoped(crd))

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}" if self.group else self.version

    def path(self, name: str = "", namespace: str = "") -> str:
        scope = ["namespaces", namespace] if self.namespaced and namespace else []
        parts = [*scope, self.plural, *([name] if name else [])]
        return "/".join([_root(self.api_version), *(quote(part, safe=":") for part in parts)])


APPLICATIONS = ApiResource("argoproj.io", "v1alpha1", "applications", "Application", True)
CRDS = ApiResource("apiextensions.k8s.io", "v1", "customresourcedefinitions", "CustomResourceDefinition", False)
NAMESPACES = ApiResource("", "v1", "namespaces", "Namespace", False)
CONFIG_MAPS = ApiResource("", "v1", "configmaps", "ConfigMap", True)
SECRETS = ApiResource("", "v1", "secrets", "Secret", True)
PODS = ApiResource("", "v1", "pods", "Pod", True)
EVENTS = ApiResource("", "v1", "events", "Event", True)
PROJECTS = APPLICATIONS._replace(plural="appprojects", kind="AppProject")
SERVICES = ApiResource("", "v1", "services", "Service", True)
WORKLOAD_APIS = tuple(
    ApiResource("apps", "v1", f"{kind.lower()}s", kind, True) for kind in ("Deployment", "StatefulSet", "DaemonSet")
)


class Cluster:
    """One API server. Threads can share it. `namespace` is the context's default; `context` is "" inside a Pod."""

    def __init__(self, client: ApiClient, context: str = "", namespace: str = "default") -> None:
        self.client = client
        self._discovered: dict[str, list[ApiResource]] = {}
        self.server = client.server
        self.context = context
        self.namespace = namespace
        self.label = f"{context} ({self.server})" if context else self.server

    def version(self) -> str:
        """The server's version, such as `v1.34.1`. Any account may ask, so this also shows that it is there."""
        return str(self.client.send("GET", "/version").get("gitVersion", ""))

    def group_versions(self) -> list[str]:
        """Every served apiVersion, each group's preferred one first."""
        found = ["v1"]
        for group in self.client.send("GET", "/apis").get("groups") or []:
            versions = [group.get("preferredVersion") or {}, *(group.get("versions") or [])]
            found += dict.fromkeys(entry["groupVersion"] for entry in versions if entry)
        return found

    def resources(self, api_version: str) -> list[ApiResource]:
        """The kinds that an apiVersion serves; none when it is not served."""
        if api_version not in self._discovered:
            self._discovered[api_version] = self.discover(*api_version.rpartition("/")[::2])
        return self._discovered[api_version]

    def discover(self, group: str, version: str) -> list[ApiResource]:
        """Ask which kinds a group serves now, in one version or with "" in all."""
        try:
            if not version:
                versions = self.client.send("GET", f"/apis/{quote(group)}").get("versions") or []
                return [resource for entry in versions for resource in self.discover(group, entry["version"])]
            entries = self.client.send("GET", _root(f"{group}/{version}".lstrip("/"))).get("resources") or []
        except NotFoundError:
            return []
        return [
            ApiResource(group, version, entry["name"], entry["kind"], entry["namespaced"], "list" in entry["verbs"])
            for entry in entries
            if "/" not in entry["name"]
        ]

    def resource(self, api_version: str, kind: str) -> ApiResource | None:
        return next((found for found in self.resources(api_version) if found.kind == kind), None)

    def served_versions(self, group: str, kind: str) -> list[ApiResource]:
        """A kind in each version that serves it, the preferred one first."""
        api_versions = (name for name in self.group_versions() if name.rpartition("/")[0] == group)
        return [found for name in api_versions if (found := self.resource(name, kind))]

    def rediscover(self) -> None:
        """Forget which kinds are served, for a caller that waits for one to appear."""
        self._discovered = {}

    def get(
        self, resource: ApiResource, name: str, namespace: str = "", *, metadata_only: bool = False
    ) -> Resource | None:
        try:
            accept = METADATA if metadata_only else JSON
            return _live(self.client.send("GET", resource.path(name, namespace), accept=accept))
        except NotFoundError:
            return None

    def service_fault(self, namespace: str, name: str, port: str) -> str:
        """Have the API server call a Service over TLS, as it calls a webhook. Say why that fails, or return "".

        Any answer will do. So will silence, since a firewall may treat this call and a webhook's differently.
        """
        answer = self.client.glance(SERVICES.path(f"https:{name}:{port}", namespace) + "/proxy/", SERVICE_SECONDS)
        status: Any = None
        with contextlib.suppress(ValueError):
            status = answer and json.loads(answer[1])
        # Only the API server's own errors are a Status that names this Service, or that it could not reach it.
        message = string(status, "message") if string(status, "kind") == "Status" else ""
        if message == f'services "{name}" not found':
            return "does not exist"
        if message.startswith(("no endpoints available", "no service port", f'endpoints "{name}" not found')):
            return "has no ready pod"
        if message.startswith("error trying to reach service") and "remote error: tls" not in message:
            return "does not answer"
        return ""

    def items(
        self,
        resource: ApiResource,
        namespace: str = "",
        *,
        labels: str = "",
        fields: str = "",
        metadata_only: bool = False,
    ) -> Iterator[Resource]:
        """Every object, fetched a page at a time, in all namespaces unless one is given."""
        query: dict[str, str | int] = {"labelSelector": labels, "fieldSelector": fields}
        query["limit"] = CRD_PAGE_SIZE if resource == CRDS and not metadata_only else PAGE_SIZE
        accept = METADATA_LIST if metadata_only else "application/json"
        while True:
            page = self.client.send("GET", resource.path("", namespace), query, accept=accept)
            for item in page.get("items") or []:
                yield _live({**item, "apiVersion": resource.api_version, "kind": resource.kind})
            query["continue"] = page.get("metadata", {}).get("continue") or ""
            if not query["continue"]:
                return

    def count(self, resource: ApiResource, namespace: str = "") -> int:
        """How many objects there are. It fetches only one, if the server says how many remain."""
        page = self.client.send("GET", resource.path("", namespace), {"limit": 1}, accept=METADATA_LIST)
        metadata = page.get("metadata", {})
        if metadata.get("continue") and metadata.get("remainingItemCount") is None:
            return sum(1 for _ in self.items(resource, namespace, metadata_only=True))
        return len(page.get("items") or []) + int(metadata.get("remainingItemCount") or 0)

    def patch(
        self,
        resource: ApiResource,
        name: str,
        namespace: str,
        patch: dict[str, Any] | list[dict[str, Any]],
        *,
        dry_run: bool = False,
        manager: str = FIELD_MANAGER,
        content_type: str = MERGE_PATCH,
        subresource: str = "",
    ) -> Resource:
        query = {"fieldManager": manager, "dryRun": "All" if dry_run else ""}
        path = f"{resource.path(name, namespace)}/{subresource}".rstrip("/")
        return _live(self.client.send("PATCH", path, query, patch, content_type=content_type))

    def update(
        self,
        resource: ApiResource,
        name: str,
        namespace: str,
        decide: Callable[[Resource], dict[str, Any] | None],
        *,
        manager: str = FIELD_MANAGER,
    ) -> Resource:
        """Read an object, apply the merge patch that `decide` returns for it, if any, and return the result.

        The patch holds only for the version that `decide` saw. If somebody else wrote meanwhile, it decides again.
        """
        for attempt in range(CONFLICT_ATTEMPTS):
            live = _live(self.client.send("GET", resource.path(name, namespace)))
            patch = decide(live)
            if not patch:
                return live
            metadata = {**patch.get("metadata", {}), "resourceVersion": live.metadata["resourceVersion"]}
            try:
                return self.patch(resource, name, namespace, {**patch, "metadata": metadata}, manager=manager)
            except ConflictError:
                time.sleep(0.05 * 2**attempt)
        raise ConflictError(f"{resource.kind}/{name} keeps changing while it is being patched. Run the command again")

    def apply(
        self, resource: ApiResource, item: dict[str, Any], *, manager: str = FIELD_MANAGER, dry_run: bool = True
    ) -> Resource:
        """The object as a forced server-side apply leaves it. Nothing is stored unless `dry_run` is False."""
        metadata = item["metadata"]
        path = resource.path(metadata["name"], metadata.get("namespace") or self.namespace)
        query = {"fieldManager": manager, "force": "true", "dryRun": "All" if dry_run else ""}
        return _live(self.client.send("PATCH", path, query, item, content_type="application/apply-patch+yaml"))

    def create(self, resource: ApiResource, item: dict[str, Any]) -> None:
        self.client.send(
            "POST", resource.path("", item["metadata"]["namespace"]), {"fieldManager": FIELD_MANAGER}, item
        )

    def delete(self, resource: ApiResource, live: Resource) -> None:
        """Delete this very object, and not one of the same name that has replaced it."""
        options = {"preconditions": {"uid": live.metadata["uid"]}}
        self.client.send("DELETE", resource.path(live.name, live.namespace), body=options)


def connect(context: str | None = None, timeout: Timeout = PATIENT) -> Cluster:
    """The cluster that kubectl would use: KUBECONFIG, else ~/.kube/config, else the Pod's own. Sends no request."""
    from kubernetes import client

    settings: Any = client.Configuration()
    settings.connection_pool_maxsize = CONNECTIONS
    named = os.environ.get("KUBECONFIG") or str(Path("~/.kube/config").expanduser())
    files = [path for path in named.split(os.pathsep) if path and Path(path).expanduser().is_file()]
    if not files and (context or "KUBERNETES_SERVICE_HOST" not in os.environ):
        raise UnreachableError(f"no cluster is configured: there is no kubeconfig at {named}. Set KUBECONFIG")
    # The library logs a failed credential plugin and goes on without credentials; the server's refusal follows.
    logging.basicConfig(format="warning: %(message)s")
    logging.getLogger("urllib3.connectionpool").setLevel(logging.ERROR)  # It would log each retry.
    try:
        context, namespace, user = _load_files(files, context, settings) if files else ("", _load_pod(settings), {})
        impersonation = list(_impersonation(user))
        pool = client.ApiClient(settings).rest_client.pool_manager
    except UnreachableError:
        raise
    except Exception as error:  # A malformed kubeconfig surfaces as almost any exception.
        # A parser's own message quotes the line, which may hold a token.
        mark = getattr(error, "problem_mark", None)
        reason = f"line {mark.line + 1} is not valid YAML" if mark else str(error)
        raise UnreachableError(f"cannot use {', '.join(files) or 'the service account'}: {reason}") from error

    def credentials() -> list[tuple[str, str]]:
        logins = [(entry["key"], entry["value"]) for entry in settings.auth_settings().values() if entry["value"]]
        return [*dict(logins).items(), *impersonation]

    return Cluster(ApiClient(settings.host, pool, credentials, timeout), context, namespace)


def contexts_by_server() -> dict[str, str]:
    """Map each server in the kubeconfig to a context for it. It is empty inside a Pod."""
    from kubernetes.config import kube_config

    merged = kube_config.KubeConfigMerger(os.environ.get("KUBECONFIG") or "~/.kube/config").config
    entries = (
        {
            part: [getattr(entry, "value", entry) for entry in merged.value.get(part) or ()]
            for part in ("clusters", "contexts")
        }
        if merged
        else {}
    )
    servers = {entry["name"]: string(entry, "cluster", "server").rstrip("/") for entry in entries.get("clusters", ())}
    return {
        servers.get(string(entry, "context", "cluster"), ""): entry["name"] for entry in entries.get("contexts", ())
    }


def _load_files(files: list[str], context: str | None, settings: Any) -> tuple[str, str, dict[str, Any]]:
    """Fill in `settings`, and return the context's name, its namespace and its user's entry."""
    from kubernetes.config import kube_config

    merged = kube_config.KubeConfigMerger(os.pathsep.join(files))
    # kubectl takes the first file's current context. The library would take the last: another cluster.
    defaults = (config.get("current-context") for config in merged.config_files.values())
    context = context or next(filter(None, defaults), "")
    known = [entry["name"] for entry in merged.config.value["contexts"]]
    if context not in known:
        problem = f"has no context {context!r}" if context else "names no current context"
        raise UnreachableError(f"{', '.join(files)} {problem}. Give --context one of: {', '.join(known) or '(none)'}")
    loader = kube_config.KubeConfigLoader(merged.config, active_context=context, config_base_path=None)
    loader.load_and_set(settings)
    chosen = loader.current_context["context"]
    entries = (entry for config in merged.config_files.values() for entry in config.get("users") or ())
    user = next((entry.get("user") for entry in entries if entry["name"] == chosen.get("user")), None)
    return context, chosen.get("namespace") or "default", user or {}


def _impersonation(user: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """The headers for `as` and its kin. The library ignores those keys, and would act with the login's full rights."""
    for key, header in (("as", "Impersonate-User"), ("as-uid", "Impersonate-Uid")):
        if user.get(key):
            yield header, str(user[key])
    yield from (("Impersonate-Group", str(group)) for group in user.get("as-groups") or ())
    for key, values in (user.get("as-user-extra") or {}).items():
        yield from ((f"Impersonate-Extra-{quote(key, safe='')}", str(value)) for value in values)


def _load_pod(settings: Any) -> str:
    from kubernetes.config import incluster_config

    incluster_config.load_incluster_config(client_configuration=settings)
    namespace = Path(incluster_config.SERVICE_TOKEN_FILENAME).with_name("namespace")
    return namespace.read_text().strip() if namespace.is_file() else "default"


def _live(data: dict[str, Any]) -> Resource:
    return Resource.from_object(data, ORIGIN)


def _root(api_version: str) -> str:
    return ("/apis/" if "/" in api_version else "/api/") + quote(api_version)
