"""What a workload's pods are made of, and what they refer to."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from cmp.kube.fields import mapping, mappings, string, strings
from cmp.kube.resource import Resource

# Where each kind keeps its pod. A CronJob is left out: a sync neither starts it nor waits for it.
WORKLOADS: dict[tuple[str, str], tuple[str, ...]] = {
    ("", "Pod"): (),
    ("apps", "DaemonSet"): ("spec", "template"),
    ("apps", "Deployment"): ("spec", "template"),
    ("apps", "ReplicaSet"): ("spec", "template"),
    ("apps", "StatefulSet"): ("spec", "template"),
    ("batch", "Job"): ("spec", "template"),
}

# The fields of a volume, a projection or a variable that name another object.
_REFERENCES = {
    "configMap": "ConfigMap",
    "configMapKeyRef": "ConfigMap",
    "configMapRef": "ConfigMap",
    "persistentVolumeClaim": "PersistentVolumeClaim",
    "secret": "Secret",
    "secretKeyRef": "Secret",
    "secretRef": "Secret",
}
_LOGIN = re.compile(r"//[^/\s@]{1,500}@")
_WORD = re.compile(r"[A-Za-z0-9][A-Za-z0-9-]*")


class Reference(NamedTuple):
    kind: str
    name: str
    is_optional: bool = False


class Workload:
    """An object that runs pods, in the namespace where it will run. `path` leads to their template."""

    def __init__(self, resource: Resource, namespace: str, path: Sequence[str] = ("spec", "template")) -> None:
        self.resource = resource
        self._path = WORKLOADS.get(resource.group_kind, path)
        self.namespace = namespace

    @cached_property
    def _object(self) -> dict[str, Any]:
        return self.resource.load()

    @cached_property
    def template(self) -> dict[str, Any]:
        return self._template_of(self._object)

    def _template_of(self, data: dict[str, Any]) -> dict[str, Any]:
        return mapping(data, *self._path)

    @property
    def pod(self) -> dict[str, Any]:
        return mapping(self.template, "spec")

    @property
    def labels(self) -> dict[str, Any]:
        return mapping(self.template, "metadata", "labels")

    @property
    def annotations(self) -> dict[str, Any]:
        return mapping(self.template, "metadata", "annotations")

    @property
    def containers(self) -> list[dict[str, Any]]:
        return mappings(self.pod, "initContainers") + mappings(self.pod, "containers")

    @cached_property
    def account(self) -> str:
        """Its ServiceAccount. Most workloads are asked nothing else, so the parsed template is not kept."""
        pod = mapping(self._template_of(self.resource.load()), "spec")
        return string(pod, "serviceAccountName") or string(pod, "serviceAccount") or "default"

    @property
    def on_host_network(self) -> bool:
        return self.pod.get("hostNetwork") is True

    @property
    def installs_cni(self) -> bool:
        """Whether it mounts one of the node's CNI folders, wherever the distribution keeps them."""
        return self.mounts_host_path("/cni")

    @property
    def has_claims(self) -> bool:
        """Whether a volume of its pods needs a provisioner or a CSI driver."""
        sources = {source for volume in mappings(self.pod, "volumes") for source in volume}
        has_templates = bool(mappings(self._object, "spec", "volumeClaimTemplates"))
        return has_templates or not sources.isdisjoint(("persistentVolumeClaim", "ephemeral", "csi"))

    def mounts_host_path(self, part: str) -> bool:
        return any(part in string(volume, "hostPath", "path") for volume in mappings(self.pod, "volumes"))

    @cached_property
    def references(self) -> list[Reference]:
        """The objects in its namespace that the kubelet reads before it starts the pod."""
        return list(dict.fromkeys(self._references()))

    def _references(self) -> Iterator[Reference]:
        yield Reference("ServiceAccount", self.account)
        yield from (Reference("Secret", string(item, "name"), True) for item in mappings(self.pod, "imagePullSecrets"))
        holders = []
        for volume in mappings(self.pod, "volumes"):
            holders += [volume, *mappings(volume, "projected", "sources")]
        for container in self.containers:
            holders += mappings(container, "envFrom")
            holders += [mapping(variable, "valueFrom") for variable in mappings(container, "env")]
        for holder in holders:
            for field in filter(_REFERENCES.__contains__, holder):
                target = mapping(holder, field)
                if name := string(target, "name") or string(target, "secretName") or string(target, "claimName"):
                    yield Reference(_REFERENCES[field], name, target.get("optional") is True)

    def words(self) -> list[str]:
        """List whatever in its commands and variables could be the name of an object."""
        return list(dict.fromkeys(_WORD.findall(without_logins(" ".join(map(command_text, self.containers))))))


def without_logins(text: str) -> str:
    """Remove the user and the password from each URL, since those name no host and no object."""
    return _LOGIN.sub("//", text)


def command_text(container: dict[str, Any]) -> str:
    """Join a container's command, arguments and variables' values. NO_PROXY lists hosts, and calls none."""
    variables = mappings(container, "env")
    values = [string(variable, "value") for variable in variables if string(variable, "name").upper() != "NO_PROXY"]
    return " ".join((*strings(container, "command"), *strings(container, "args"), *values))
