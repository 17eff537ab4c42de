"""What a workload's pod needs before it starts, and the program that it then runs."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from tests.harness.api import Api, ApiError
from tests.harness.manifests import dig
from tests.harness.standin.authority import Authority

# The control plane puts these in every namespace.
ALWAYS_THERE = {("ServiceAccount", "default"), ("ConfigMap", "kube-root-ca.crt")}


class NotYetError(Exception):
    """A step cannot be done yet, and is tried again."""


@dataclass(frozen=True)
class Program:
    """What a container would do. Each step is a function of the Pod, and acts with the pod's own ServiceAccount.

    `startup` must succeed before the pod is ready, or a Job complete. `loop` repeats from `lag` seconds after that.
    """

    startup: tuple[Callable, ...] = ()
    loop: tuple[Callable, ...] = ()
    lag: float = 0


@dataclass
class Pod:
    """One revision of a workload, for all of its replicas."""

    workload: dict
    program: Program
    authority: Authority
    # The administrator's view, and the view of the pod's own ServiceAccount.
    kubelet: Api
    api: Api | None = None
    scheduled_at: float | None = None
    ready_at: float | None = None
    installed: set[str] = field(default_factory=set)

    @property
    def name(self) -> str:
        return self.workload["metadata"]["name"]

    @property
    def namespace(self) -> str:
        return self.workload["metadata"]["namespace"]

    @property
    def template(self) -> dict:
        return self.workload["spec"]["template"]

    @property
    def spec(self) -> dict:
        return self.template["spec"]

    @property
    def service_account(self) -> str:
        return self.spec.get("serviceAccountName") or "default"

    @property
    def containers(self) -> list[dict]:
        return [*self.spec.get("initContainers", []), *self.spec["containers"]]

    @property
    def looping(self) -> bool:
        return self.ready_at is not None and time.monotonic() >= self.ready_at + self.program.lag

    def selected_by(self, service: dict) -> bool:
        selector = service["spec"].get("selector")
        labels = dig(self.template, "metadata", "labels", default={})
        return (
            bool(selector) and service["metadata"]["namespace"] == self.namespace and selector.items() <= labels.items()
        )

    def needs(self, kind: str) -> list[str]:
        """The names of the objects of one kind without which the kubelet would not start this pod."""
        return [name for needed, name in self._references() if needed == kind and (kind, name) not in ALWAYS_THERE]

    def check_admitted(self) -> None:
        """Raise unless all that the pod refers to exists, and the API server would accept the pod."""
        api = self.kubelet
        for kind in ("ServiceAccount", "Secret", "ConfigMap", "PersistentVolumeClaim"):
            for name in self.needs(kind):
                if not api.get("v1", kind, name, self.namespace):
                    raise NotYetError(f"{kind} {name} not found")
        claims = self.workload["spec"].get("volumeClaimTemplates", [])
        volumes = self.spec.get("volumes", []) + [{"name": claim["metadata"]["name"]} for claim in claims]
        pod = {
            "metadata": {**self.template.get("metadata", {}), "name": "pod"},
            "spec": {**self.spec, "volumes": volumes},
        }
        try:
            api.request("POST", api.path("v1", "Pod", namespace=self.namespace), pod, dryRun="All")
        except ApiError as error:
            raise NotYetError(f"the pod is refused: {error}") from error

    def _references(self) -> Iterator[tuple[str, str]]:
        yield "ServiceAccount", self.service_account
        holders = []
        for volume in self.spec.get("volumes", []):
            holders += [volume, *dig(volume, "projected", "sources", default=[])]
        for container in self.containers:
            holders += container.get("envFrom", [])
            holders += [variable.get("valueFrom", {}) for variable in container.get("env", [])]
        kinds = {"secret": "Secret", "configMap": "ConfigMap", "persistentVolumeClaim": "PersistentVolumeClaim"}
        for holder in holders:
            for key, target in holder.items():
                kind = kinds.get(key.removesuffix("Ref").removesuffix("Key"))
                if kind and not target.get("optional"):
                    yield kind, target.get("name") or target.get("secretName") or target["claimName"]
