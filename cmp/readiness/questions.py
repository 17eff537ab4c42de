"""The few things that are asked of a cluster in order to check a requirement. Each only reads.

A question is a value, so that the controller can ask it once for all the gates that need its answer. It also says
which objects to watch for a change of that answer.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, NamedTuple, Protocol, TypeVar

from cmp.clients.cluster import CRDS, NAMESPACES, ApiResource, Cluster, ClusterError, ForbiddenError, UnreachableError
from cmp.clients.watch import Selection
from cmp.dependencies.model import ANY_NAME
from cmp.kube import admission
from cmp.kube.crd import conversion_client
from cmp.kube.fields import mapping, mappings, string, strings
from cmp.kube.kinds import ADMISSION, API_SERVICE, WEBHOOK_CONFIGURATIONS, builtin_plural
from cmp.kube.resource import Resource, ResourceKey

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)

_API_SERVICES = ApiResource(API_SERVICE[0], "v1", "apiservices", API_SERVICE[1], False)
_CONFIGURATIONS = [ApiResource(ADMISSION, "v1", builtin_plural(kind), kind, False) for kind in WEBHOOK_CONFIGURATIONS]
_SELECTING = ("name", "rules", "namespaceSelector", "objectSelector", "failurePolicy", "matchPolicy")

# By name, the fields under one field. None stands for a field that may hold anything.
FieldTree = dict[str, "FieldTree"] | None


class Question(ABC, Generic[T_co]):
    # Whether an API server can still act on the old answer for a moment after it has given the new one.
    lags: ClassVar[bool] = False

    @abstractmethod
    def ask(self, cluster: Cluster) -> T_co: ...

    @abstractmethod
    def watched(self) -> tuple[Selection, ...]:
        """The objects that the answer changes with. With none, only asking again shows a change."""

    def concerns(self, name: str) -> bool:
        """Whether a change to the watched object of this name may change the answer."""
        return True


class Ask(Protocol):
    """Answers a question, perhaps from memory."""

    def __call__(self, question: Question[T]) -> T: ...


class Webhook(NamedTuple):
    """A live admission or conversion webhook behind a Service. `owner` is its configuration or its CRD."""

    owner: ResourceKey
    service: str
    has_ca: bool
    spec: Mapping[str, Any] = {}

    @classmethod
    def of(cls, owner: Resource, client: Mapping[str, Any], spec: Mapping[str, Any]) -> "Webhook":
        return cls(owner.key, admission.service_address(client, ""), bool(client.get("caBundle")), spec)

    def is_named(self, name: str) -> bool:
        """Whether `name` is its Service, or the end of its own name."""
        return name == self.service or string(self.spec, "name").endswith(name)


@dataclass(frozen=True)
class ServedKinds(Question[tuple[ApiResource, ...]]):
    """The kinds of an API group, in one version or in all."""

    group: str
    version: str

    def ask(self, cluster: Cluster) -> tuple[ApiResource, ...]:
        try:
            return tuple(cluster.discover(self.group, self.version))
        except UnreachableError:
            raise
        except ClusterError:
            return ()  # an aggregated API whose server is down

    def watched(self) -> tuple[Selection, ...]:
        return Selection(CRDS), Selection(_API_SERVICES)

    def concerns(self, name: str) -> bool:
        return name.partition(".")[2] == self.group


@dataclass(frozen=True)
class _OfCrd(Question[T_co]):
    name: str

    def watched(self) -> tuple[Selection, ...]:
        return (Selection(CRDS),)

    def concerns(self, name: str) -> bool:
        return name == self.name


@dataclass(frozen=True)
class Fields(_OfCrd[FieldTree]):
    """The fields that a CRD keeps in one version. A kind with no CRD may hold any."""

    version: str
    lags = True

    def ask(self, cluster: Cluster) -> FieldTree:
        crd = cluster.get(CRDS, self.name)
        if crd is None or crd.get("spec", "preserveUnknownFields"):
            return None
        versions = (version for version in mappings(crd.data, "spec", "versions") if version["name"] == self.version)
        return _field_tree(mapping(next(versions, {}), "schema", "openAPIV3Schema"))


@dataclass(frozen=True)
class StoredVersions(_OfCrd[list[str]]):
    def ask(self, cluster: Cluster) -> list[str]:
        crd = cluster.get(CRDS, self.name)
        return strings(crd.data, "status", "storedVersions") if crd else []


@dataclass(frozen=True)
class ConversionWebhook(_OfCrd[Webhook | None]):
    def ask(self, cluster: Cluster) -> Webhook | None:
        crd = cluster.get(CRDS, self.name)
        client = conversion_client(crd) if crd else {}
        return Webhook.of(crd, client, {}) if crd and "service" in client else None


@dataclass(frozen=True)
class AdmissionWebhooks(Question[Mapping[ResourceKey, tuple[Webhook, ...]]]):
    """Each webhook configuration, with those of its webhooks that call a Service."""

    def ask(self, cluster: Cluster) -> dict[ResourceKey, tuple[Webhook, ...]]:
        return {item.key: tuple(_webhooks(item)) for resource in _CONFIGURATIONS for item in cluster.items(resource)}

    def watched(self) -> tuple[Selection, ...]:
        return tuple(map(Selection, _CONFIGURATIONS))


@dataclass(frozen=True)
class ServiceFault(Question[str]):
    """Why the Service of a live webhook does not answer, or "". Ask this of no other Service."""

    service: str
    lags = True  # a webhook is called at its cluster IP, which kube-proxy routes a moment after the pod is ready

    def ask(self, cluster: Cluster) -> str:
        host, _, port = self.service.rpartition(":")
        name, namespace, _ = host.split(".")
        return cluster.service_fault(namespace, name, port)

    def watched(self) -> tuple[Selection, ...]:
        return ()


@dataclass(frozen=True)
class NamespaceLabels(Question[Mapping[str, Any]]):
    name: str

    def ask(self, cluster: Cluster) -> Mapping[str, Any]:
        namespace = cluster.get(NAMESPACES, self.name)
        return namespace.labels if namespace else {}

    def watched(self) -> tuple[Selection, ...]:
        return (Selection(NAMESPACES),)

    def concerns(self, name: str) -> bool:
        return name == self.name


@dataclass(frozen=True)
class IsThere(Question[bool]):
    """Whether an object exists, with a condition true if one is named. Of a Secret only the metadata is asked for."""

    resource: ApiResource
    namespace: str
    name: str
    condition: str

    def ask(self, cluster: Cluster) -> bool:
        needs_status = bool(self.condition) and (self.resource.group, self.resource.kind) != ("", "Secret")
        try:
            if self.name == ANY_NAME:
                return cluster.count(self.resource, self.namespace) > 0
            found = cluster.get(self.resource, self.name, self.namespace, metadata_only=not needs_status)
        except (ForbiddenError, UnreachableError):
            raise
        except ClusterError:
            return False  # as while its conversion webhook is down
        if found is None or "deletionTimestamp" in found.metadata:
            return False
        return not self.condition or has_condition(found, self.condition)

    def watched(self) -> tuple[Selection, ...]:
        return (Selection(self.resource, self.namespace, self.name.replace(ANY_NAME, "")),)


def has_condition(resource: Resource, name: str) -> bool:
    conditions = mappings(resource.data, "status", "conditions")
    return any((string(entry, "type"), string(entry, "status")) == (name, "True") for entry in conditions)


def _webhooks(configuration: Resource) -> Iterator[Webhook]:
    for webhook in mappings(configuration.data, "webhooks"):
        if "service" in (client := mapping(webhook, "clientConfig")):
            yield Webhook.of(configuration, client, {key: webhook[key] for key in _SELECTING if key in webhook})


def _field_tree(schema: Mapping[str, Any]) -> FieldTree:
    if schema.get("type") == "array":
        return _field_tree(mapping(schema, "items"))
    is_open = schema.get("additionalProperties") or schema.get("x-kubernetes-preserve-unknown-fields")
    if is_open or schema.get("x-kubernetes-embedded-resource") or schema.get("type") != "object":
        return None
    return {name: _field_tree(field) for name, field in mapping(schema, "properties").items()}
