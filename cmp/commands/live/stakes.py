"""What depends on a CRD or a Namespace: the objects that go when it goes, and the webhook that reading them needs."""

from collections.abc import Sequence
from dataclasses import dataclass

from cmp.clients.cluster import ApiResource, Cluster, Object
from cmp.commands.live.evidence import Progress, Unknown, ask, ask_each
from cmp.kube import fields
from cmp.output.wording import counted, listing

_SERVICES = ApiResource("", "v1", "services", "Service", True)
_SLICES = ApiResource("discovery.k8s.io", "v1", "endpointslices", "EndpointSlice", True)
# Views of other objects, and records that expire by themselves.
_NOT_DATA = {("", "events"), ("events.k8s.io", "events"), ("", "componentstatuses"), ("", "endpoints")}
_VIEW_GROUPS = ("metrics.k8s.io",)


@dataclass(frozen=True)
class Conversion:
    address: str
    has_backend: bool | Unknown
    detail: str


def resource_of(crd: Object) -> ApiResource | Unknown:
    """The CRD's objects, in the storage version where that is served: reading those needs no conversion."""
    spec = crd["spec"]
    served = [version for version in spec["versions"] if version.get("served")]
    if not served:
        return Unknown("the CRD serves no version")
    version = max(served, key=lambda version: bool(version.get("storage")))["name"]
    return ApiResource(
        spec["group"], version, spec["names"]["plural"], spec["names"]["kind"], spec["scope"] == "Namespaced"
    )


def count_objects(cluster: Cluster, crd: Object) -> int | Unknown:
    resource = resource_of(crd)
    return resource if isinstance(resource, Unknown) else ask(lambda: cluster.count(resource))


def count_contents(cluster: Cluster, namespace: str, progress: Progress) -> int | Unknown:
    resources, gaps = listable_resources(cluster)
    resources = [resource for resource in resources if resource.namespaced]
    counts = ask_each(f"Counting in {namespace}", resources, lambda kind: cluster.count(kind, namespace), progress)
    gaps += [resource.plural for resource, count in zip(resources, counts, strict=True) if isinstance(count, Unknown)]
    total = sum(count for count in counts if isinstance(count, int))
    return Unknown(f"at least {total:,}; cannot list {listing(gaps)}") if gaps else total


def listable_resources(cluster: Cluster) -> tuple[list[ApiResource], list[str]]:
    """Each kind once, and the API versions whose server did not say which kinds it has."""
    resources: dict[tuple[str, str], ApiResource] = {}
    gaps = []
    for api_version in cluster.group_versions():
        if api_version.rpartition("/")[0].endswith(_VIEW_GROUPS):
            continue
        found = ask(lambda: cluster.resources(api_version))  # noqa: B023 (called at once)
        if isinstance(found, Unknown):
            gaps.append(api_version)
            continue
        for resource in found:
            if resource.listable and (resource.group, resource.plural) not in _NOT_DATA:
                resources.setdefault((resource.group, resource.plural), resource)
    return list(resources.values()), gaps


def conversions(cluster: Cluster, crds: Sequence[Object]) -> dict[str, Conversion]:
    """By CRD name, for the CRDs that have a conversion webhook."""
    by_service: dict[tuple[str, str], Conversion] = {}
    found = {}
    for crd in crds:
        if fields.dig(crd, "spec", "conversion", "strategy") != "Webhook":
            continue
        client = fields.mapping(crd, "spec", "conversion", "webhook", "clientConfig")
        service = (fields.string(client, "service", "namespace"), fields.string(client, "service", "name"))
        if service not in by_service:
            by_service[service] = _backend(cluster, *service)
        found[crd["metadata"]["name"]] = by_service[service]
    return found


def at_stake(count: int | Unknown) -> str:
    return "an unknown number of objects" if isinstance(count, Unknown) else counted(count, "object")


def _backend(cluster: Cluster, namespace: str, name: str) -> Conversion:
    if not name:
        return Conversion("a URL", Unknown("it is outside the cluster"), "is outside the cluster")
    address = f"Service/{namespace}/{name}"
    answer = ask(lambda: _endpoints(cluster, namespace, name))
    if isinstance(answer, Unknown):
        return Conversion(address, answer, "could not be checked")
    if answer is None:
        return Conversion(address, False, "does not exist")
    return Conversion(address, answer > 0, f"has {counted(answer, 'ready endpoint')}")


def _endpoints(cluster: Cluster, namespace: str, name: str) -> int | Unknown | None:
    service = cluster.get(_SERVICES, name, namespace)
    if service is None:
        return None
    if fields.dig(service, "spec", "type") == "ExternalName":
        return Unknown("it is outside the cluster")
    slices = cluster.items(_SLICES, namespace, labels=f"kubernetes.io/service-name={name}")
    endpoints = [endpoint for item in slices for endpoint in fields.mappings(item, "endpoints")]
    return sum(fields.dig(endpoint, "conditions", "ready") is not False for endpoint in endpoints)
