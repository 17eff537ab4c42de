"""Reads an Argo CD and our part of it, each piece once and only when a check asks. What may not be read raises."""

import re
from functools import cached_property
from typing import Any

from prometheus_client.parser import text_string_to_metric_families

from cmp.argocd.clusters import SECRET_TYPE, ArgoCluster, from_secret
from cmp.argocd.projects import AppProject, global_projects
from cmp.argocd.status import AppStatus
from cmp.clients.cluster import APPLICATIONS, CONFIG_MAPS, PODS, PROJECTS, SECRETS, WORKLOAD_APIS, Cluster
from cmp.errors import StewardError
from cmp.kube.fields import mapping, mappings, string
from cmp.kube.resource import Resource
from cmp.kube.selectors import labels_match

PROXY, PLUGIN = "crd-steward-proxy", "crd-steward"
CONTROLLER = "crd-steward-controller"
_NAME = "app.kubernetes.io/name"
_CLIENTS = ("-application-controller", "-applicationset-controller", "-server")
_METRICS_PORT = 8095


class NoArgoCd(StewardError):
    """The namespace has no repo server."""


class Install:
    def __init__(self, cluster: Cluster, namespace: str) -> None:
        self.cluster, self.namespace = cluster, namespace
        self._config_maps: dict[str, Resource | None] = {}

    @cached_property
    def workloads(self) -> list[Resource]:
        return [item for api in WORKLOAD_APIS[:2] for item in self.cluster.items(api, self.namespace)]

    @cached_property
    def repo_server(self) -> Resource:
        found = next((item for item in self.workloads if _component(item).endswith("-repo-server")), None)
        if found is None:
            raise NoArgoCd(
                f"{self.cluster.label} has no Argo CD in {self.namespace}; say where it runs with --namespace"
            )
        return found

    @cached_property
    def clients(self) -> list[Resource]:
        """The components that call the repo server."""
        prefix = _component(self.repo_server).removesuffix("-repo-server")
        return [item for item in self.workloads if _component(item) in (prefix + ending for ending in _CLIENTS)]

    @cached_property
    def controller(self) -> Resource | None:
        return next((item for item in self.workloads if item.name == CONTROLLER), None)

    @cached_property
    def sidecars(self) -> dict[str, dict[str, Any]]:
        return {found["name"]: found for found in containers(self.repo_server) if found["name"] in (PROXY, PLUGIN)}

    @cached_property
    def version(self) -> tuple[int, ...]:
        """Argo CD's major and minor version, or nothing if its image's tag does not show them."""
        tag = re.search(r":v?(\d+)\.(\d+)[^/]*$", string(containers(self.repo_server)[0], "image").partition("@")[0])
        return tuple(map(int, tag.groups())) if tag else ()

    def config_map(self, name: str) -> Resource | None:
        if name not in self._config_maps:
            self._config_maps[name] = self.cluster.get(CONFIG_MAPS, name, self.namespace)
        return self._config_maps[name]

    def settings(self, name: str) -> dict[str, str]:
        found = self.config_map(name)
        return mapping(found.data, "data") if found else {}

    def environment(self, workload: Resource) -> dict[str, str]:
        """The variables of a workload's first container, apart from those that come from Secrets."""
        container, found = containers(workload)[0], dict[str, str]()
        for source in mappings(container, "envFrom"):
            found |= self.settings(name) if (name := string(source, "configMapRef", "name")) else {}
        for entry in mappings(container, "env"):
            source = mapping(entry, "valueFrom", "configMapKeyRef")
            value = self.settings(source["name"]).get(source["key"]) if source else entry.get("value")
            found |= {entry["name"]: value} if value else {}
        return found

    def pods_of(self, workload: Resource) -> list[Resource]:
        selector = workload.get("spec", "selector")
        return [
            pod for pod in self._pods if labels_match(selector, pod.labels) and "deletionTimestamp" not in pod.metadata
        ]

    def metric(self, pod: Resource, name: str, label: str) -> dict[str, float]:
        """Read a metric of the controller's, by the values of one label."""
        text = self.cluster.client.text(PODS.path(f"{pod.name}:{_METRICS_PORT}", self.namespace) + "/proxy/metrics")
        families = (family for family in text_string_to_metric_families(text) if family.name == name)
        return {sample.labels[label]: sample.value for family in families for sample in family.samples}

    @cached_property
    def clusters(self) -> list[ArgoCluster]:
        secrets = self.cluster.items(SECRETS, self.namespace, labels=f"{SECRET_TYPE}=cluster")
        return list(filter(None, (from_secret(secret.data) for secret in secrets)))

    @cached_property
    def apps(self) -> list[AppStatus]:
        everywhere = bool(self.settings("argocd-cmd-params-cm").get("application.namespaces"))
        items = self.cluster.items(APPLICATIONS, "" if everywhere else self.namespace)
        return [AppStatus.from_object(item.data, self.namespace) for item in items]

    @cached_property
    def projects(self) -> dict[str, AppProject]:
        items = self.cluster.items(PROJECTS, self.namespace)
        written = {item.name: AppProject(item.name, mapping(item.data, "spec"), labels=item.labels) for item in items}
        shared = global_projects(self.settings("argocd-cm"))
        return {name: project.with_global(shared, written) for name, project in written.items()}

    @cached_property
    def _pods(self) -> list[Resource]:
        return list(self.cluster.items(PODS, self.namespace))


def containers(workload: Resource) -> list[dict[str, Any]]:
    return mappings(workload.data, "spec", "template", "spec", "containers")


def _component(workload: Resource) -> str:
    return string(workload.labels, _NAME) or workload.name
