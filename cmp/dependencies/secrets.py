"""Finds what puts the data into a Secret or a ConfigMap that is rendered empty, or not rendered at all."""

import re
from functools import cached_property

from cmp.argocd import sync
from cmp.dependencies.app import AppObjects
from cmp.dependencies.guesses import names_of_outputs
from cmp.kube.fields import mapping
from cmp.kube.kinds import builtin_plural
from cmp.kube.rbac import CHANGE, WRITE, Writers
from cmp.kube.resource import Resource
from cmp.kube.workloads import Workload, command_text

_MADE_BY_KUBERNETES = ("kube-root-ca.crt", "extension-apiserver-authentication")


class Producers:
    def __init__(self, app: AppObjects) -> None:
        self._index, self._kinds = app.index, app.kinds

    def by_the_table(self, namespace: str, secret: str) -> list[Resource]:
        """List the resources that the table of kinds says make a Secret, such as its Certificate."""
        return _reaching(self._produced.get(secret, []), namespace)

    def certain(self, kind: str, namespace: str, name: str) -> list[Resource]:
        """List the table's producers of a Secret or ConfigMap, or else the workloads that are meant to write it.

        A workload is meant to if its role names that object. So is a Job that may write any, and names it itself.
        """
        if kind == "Secret" and (producers := self.by_the_table(namespace, name)):
            return producers
        if not self.is_unfilled(kind, namespace, name):
            return []
        writers = self._writers(kind, namespace, name)
        if writers.naming_it or not writers.others:
            return writers.naming_it
        return [job for job in self._jobs_naming.get(name, ()) if job in writers.others]

    def possible(self, kind: str, namespace: str, name: str) -> tuple[Resource, ...]:
        """List the resources that seem to name it as their output, or else the workloads that may write any."""
        if not self.is_unfilled(kind, namespace, name):
            return ()
        writers = self._writers(kind, namespace, name).others
        if any(job in writers for job in self._pre_sync):
            return ()  # a PreSync Job has made it by the time that any wave starts
        if self._index.find("", kind, namespace, name):
            return writers
        return tuple(self.by_their_fields(namespace, name)) or writers

    def by_their_fields(self, namespace: str, name: str) -> list[Resource]:
        """List the resources that seem to name a Secret or ConfigMap as their output."""
        return _reaching(self._outputs.get(name, []), namespace)

    def unexplained(self, workload: Workload) -> list[tuple[str, str]]:
        """List the kind and name of each Secret or ConfigMap that pods need, and that nothing here surely makes."""
        found = []
        for kind, name, is_optional in workload.references:
            place = kind, workload.namespace, name
            is_absent = kind in ("ConfigMap", "Secret") and not is_optional and not self._index.find("", *place)
            if is_absent and self.is_unfilled(*place) and not self.certain(*place):
                found.append((kind, name))
        return found

    def is_unfilled(self, kind: str, namespace: str, name: str) -> bool:
        rendered = self._index.find("", kind, namespace, name)
        return name not in _MADE_BY_KUBERNETES and not (rendered and _has_data(rendered))

    def _writers(self, kind: str, namespace: str, name: str) -> Writers:
        verbs = CHANGE if self._index.find("", kind, namespace, name) else WRITE
        return self._index.rbac.writers(verbs, "", builtin_plural(kind), namespace, name)

    @cached_property
    def _jobs_naming(self) -> dict[str, list[Resource]]:
        """By word, the Jobs that have it in their commands or in a script that they mount."""
        found: dict[str, list[Resource]] = {}
        for job in filter(self._index.workloads.__contains__, self._index.of_kind("batch", "Job")):
            workload = self._index.workloads[job]
            mounted = [self._index.find("", kind, workload.namespace, name) for kind, name, _ in workload.references]
            scripts = [str(source.get("data")) for source in mounted if source and source.kind == "ConfigMap"]
            for word in set(re.findall(r"[\w.-]+", " ".join((*map(command_text, workload.containers), *scripts)))):
                found.setdefault(word, []).append(job)
        return found

    @cached_property
    def _pre_sync(self) -> list[Resource]:
        return [workload for workload in self._index.workloads if "PreSync" in sync.phases(workload)]

    @cached_property
    def _produced(self) -> dict[str, list[Resource]]:
        found: dict[str, list[Resource]] = {}
        for kind in self._index.custom_kinds:
            for resource in self._index.by_kind[kind]:
                for name in self._kinds.secrets(resource):
                    found.setdefault(name, []).append(resource)
        return found

    @cached_property
    def _outputs(self) -> dict[str, list[Resource]]:
        found: dict[str, list[Resource]] = {}
        for kind in self._index.custom_kinds:
            if self._kinds.of(kind).secrets:
                continue
            for resource in sorted(self._index.by_kind[kind], key=lambda resource: resource.key):
                for name in names_of_outputs(resource):
                    found.setdefault(name, []).append(resource)
        return found


def _reaching(resources: list[Resource], namespace: str) -> list[Resource]:
    """Keep those that can write into a namespace. A cluster-scoped one, such as a ClusterIssuer, can reach any."""
    return [resource for resource in resources if not namespace or resource.namespace in ("", namespace)]


def _has_data(resource: Resource) -> bool:
    return any(any(mapping(resource.data, field).values()) for field in ("data", "stringData", "binaryData"))
