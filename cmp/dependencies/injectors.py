"""Finds the workloads whose pods need an injector: a mutating webhook that adds to a pod as that is created.

Kubernetes tries a refused pod again. But a pod that comes before its injector is let through bare, and then stays so.
The table of kinds knows the labels and annotations of the well-known injectors. For any other, only its own webhook
says which pods it wants.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from cmp.dependencies.admission import MUTATING, configurations
from cmp.dependencies.app import AppObjects
from cmp.dependencies.guesses import is_meant_for
from cmp.dependencies.model import ANY_NAME, THIS_APP, Dependency, Effect, Evidence, Requirement
from cmp.kube import admission
from cmp.kube.admission import Request, Webhook
from cmp.kube.fields import mapping, mappings, string
from cmp.kube.resource import Resource
from cmp.kube.workloads import Workload
from cmp.policy.kinds import KindTable

_OFF = ("false", "disabled", "no", "off", "skip", "0")
_ASKING = ("labels", "annotations", "namespaceLabels", "namespaceAnnotations")


class Metadata(NamedTuple):
    """The labels and annotations of a pod or a namespace."""

    labels: Mapping[str, Any] = {}
    annotations: Mapping[str, Any] = {}

    def __or__(self, other: "Metadata") -> "Metadata":
        return Metadata({**self.labels, **other.labels}, {**self.annotations, **other.annotations})


class Pod(NamedTuple):
    """All that decides whether a pod is injected. `around` is its namespace's."""

    namespace: str
    own: Metadata
    around: Metadata = Metadata()

    @classmethod
    def of(cls, workload: Workload, app: AppObjects) -> "Pod":
        namespace = app.index.find("", "Namespace", "", workload.namespace)
        around = Metadata(namespace.labels, namespace.annotations) if namespace else Metadata()
        return cls(workload.namespace, Metadata(workload.labels, workload.annotations), around)

    @property
    def request(self) -> Request:
        return Request("", ("pods",), "v1", self.own.labels, self.namespace, self.around.labels, ("CREATE",))

    @property
    def annotations(self) -> dict[str, str]:
        """Its own and its namespace's, apart from those that turn something off."""
        merged = {**self.around.annotations, **self.own.annotations}
        return {name: str(value) for name, value in merged.items() if not _is_off(value)}

    def reduced(self, kinds: KindTable) -> "Pod":
        """Leave out the annotations that no injector could mean, which may be long."""
        keys = _keys(kinds)
        kept = {name: value for name, value in self.own.annotations.items() if "inject" in name or name in keys}
        return self._replace(own=self.own._replace(annotations=kept))


def asked_for(pod: Pod, kinds: KindTable) -> Iterator[Requirement]:
    """Yield each well-known injector that a pod asks for, and the object that holds its settings."""
    places = dict(zip(_ASKING, (*pod.own, *pod.around), strict=True))
    for entry in kinds.of(("", "Pod")).injectors:
        # For each key, the pod's value beats its namespace's.
        given = {key: places[name][key] for name in _ASKING[::-1] for key in entry.get(name, ()) if key in places[name]}
        for key in entry.get("namespaceAnnotations", ()) if "settings" in entry else ():
            # A pod that only says "true" takes the settings that its namespace names.
            if str(given.get(key)).lower() == "true" and not _is_off(named := pod.around.annotations.get(key, "true")):
                given[key] = named
        values = [value for value in given.values() if not _is_off(value)]
        is_off = any(
            _is_off(place[key]) for key in entry.get("unless", ()) for place in places.values() if key in place
        )
        if values and not is_off:
            yield Requirement("injector", name=entry["webhook"])
            group, _, kind = entry.get("settings", "").partition("/")
            for value in map(str, values) if kind else ():
                namespace, _, name = (ANY_NAME if value.lower() == "true" else value).rpartition("/")
                yield Requirement("object", group, "", kind, namespace or pod.namespace, name)


def named_settings(pod: Pod, group: str) -> Iterator[tuple[str, str]]:
    """Yield the namespace and name that each annotation of an API group's domain may spell, as `[NAMESPACE/]NAME`."""
    for annotation, value in pod.annotations.items():
        if annotation.partition("/")[0].endswith(group):
            namespace, _, name = value.rpartition("/")
            yield namespace or pod.namespace, name


def injects(webhook: Webhook, address: str, pod: Pod, kinds: KindTable) -> bool:
    """Whether a pod needs a mutating webhook. One that sees every pod counts only for the pods that ask for it."""
    if not admission.sees(webhook, pod.request):
        return False
    name = string(webhook, "name")
    return (
        admission.is_opt_in(webhook)
        or any(needed.type == "injector" and name.endswith(needed.name) for needed in asked_for(pod, kinds))
        or any(is_meant_for(annotation, name, address) for annotation in pod.annotations)
    )


def own_injectors(working: Sequence[Resource], app: AppObjects) -> Iterator[Dependency]:
    """Yield the workloads that need an injector of their own app. `working` are its webhook configurations."""
    for configuration, webhook in _pod_webhooks(working):
        client = mapping(webhook, "clientConfig")
        servers, address = app.index.servers(client), admission.service_address(client, app.index.default_namespace)
        others = [workload for resource, workload in app.pod_templates.items() if resource not in app.index.workloads]
        candidates = [*app.index.selected(webhook.get("objectSelector")), *others] if servers else []
        pods = {found.resource: Pod.of(found, app) for found in candidates if found.resource not in servers}
        needed = None
        if admission.fails_open(webhook):
            needed = Requirement("injector", name=address, provider=THIS_APP)
            pods = {resource: pod for resource, pod in pods.items() if injects(webhook, address, pod, app.kinds)}
        else:
            pods = {found: pod for found, pod in pods.items() if admission.sees(webhook, pod.request)}
        if pods:
            providers = (*servers, configuration, *_own_settings(servers, list(pods.values()), app))
            reason = f"changes the pods of {next(iter(pods)).key}"
            yield Dependency(tuple(pods), providers, Effect.SILENT, Evidence.MANIFEST, reason, needed)


def well_known_injectors(app: AppObjects) -> Iterator[Dependency]:
    """Yield the workloads that ask for an injector of another app, or for settings that any app may hold."""
    keys = [key.encode() for key in _keys(app.kinds)] if app.pod_templates else []
    namespaces = {namespace.name for namespace in app.index.of_kind("", "Namespace")}
    asking: dict[Requirement, list[Resource]] = {}
    for resource, workload in app.pod_templates.items():
        if workload.namespace in namespaces or any(map(resource.may_contain, keys)):
            for needed in dict.fromkeys(asked_for(Pod.of(workload, app), app.kinds)):
                asking.setdefault(needed, []).append(resource)
    own = [string(webhook, "name") for _, webhook in _pod_webhooks(configurations(app.index))] if asking else []
    for needed, dependents in asking.items():
        if needed.type == "injector" and any(name.endswith(needed.name) for name in own):
            continue
        if settings := tuple(
            found for found in app.index.of_kind(needed.group, needed.kind) if _is(found, needed, app)
        ):
            reason = f"tells an injector what to add to the pods of {dependents[0].key}"
            yield Dependency(tuple(dependents), settings, Effect.SILENT, Evidence.TABLE, reason)
        else:
            yield Dependency(tuple(dependents), (), Effect.SILENT, Evidence.TABLE, "", needed)


def _keys(kinds: KindTable) -> set[str]:
    entries = kinds.of(("", "Pod")).injectors
    return {key for entry in entries for name in (*_ASKING, "unless") for key in entry.get(name, ())}


def _pod_webhooks(among: Sequence[Resource]) -> Iterator[tuple[Resource, Webhook]]:
    for configuration in among:
        if configuration.kind == MUTATING:
            webhooks = filter(admission.covers_pods, mappings(configuration.data, "webhooks"))
            yield from ((configuration, webhook) for webhook in webhooks)


def _own_settings(servers: Sequence[Resource], pods: Sequence[Pod], app: AppObjects) -> list[Resource]:
    """List the injector's own resources, if the pods ask for something by an annotation of their group."""
    own = [found for server in servers for found in app.controlled_by(server) if not app.kinds.has_health_check(found)]
    domains = {name.partition("/")[0] for pod in pods if own for name in pod.own.annotations}
    return [resource for resource in own if any(domain.endswith(resource.group) for domain in domains)]


def _is(resource: Resource, needed: Requirement, app: AppObjects) -> bool:
    return needed.name in (ANY_NAME, resource.name) and app.index.namespace_of(resource) == needed.namespace


def _is_off(value: object) -> bool:
    return str(value).lower() in _OFF
