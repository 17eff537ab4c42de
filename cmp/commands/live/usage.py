"""How a live CRD or Namespace is used: the objects that would be deleted with it, and its conversion webhook."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from shlex import quote

from cmp.clients.cluster import SERVICES, ApiResource, Cluster
from cmp.commands.live.metadata import terminating_since
from cmp.commands.live.queries import Unknown, ask, ask_each
from cmp.findings import Problem, rule
from cmp.kube.crd import conversion_client
from cmp.kube.fields import dig, mappings, string
from cmp.kube.resource import Resource
from cmp.output.progress import Progress
from cmp.output.wording import counted, listing

_ENDPOINT_SLICES = ApiResource("discovery.k8s.io", "v1", "endpointslices", "EndpointSlice", True)
# Views of other objects, and records that expire by themselves.
_NOT_DATA = {("", "events"), ("events.k8s.io", "events"), ("", "componentstatuses"), ("", "endpoints")}
_VIEW_GROUPS = ("metrics.k8s.io",)


@dataclass(frozen=True)
class WebhookStatus:
    """Whether anything answers a conversion webhook. `detail` ends a sentence about its `address`."""

    address: str
    has_backend: bool | Unknown
    detail: str


@rule(
    "live-terminating",
    "error",
    "The object is being deleted, which cannot be undone. Save what is left of it and clear what blocks the deletion.",
)
def live_terminating(live: Resource, objects: int | Unknown) -> Iterator[Problem]:
    if since := terminating_since(live):
        yield Problem(
            live.subject,
            f"has been terminating since {since}, with {objects_text(objects)} left; "
            f"`cmp handover {quote(live.subject)} --to OWNER --apply` backs it up, "
            "and the controllers that own the finalizers must run for it to end",
        )


def objects_text(count: int | Unknown) -> str:
    return "an unknown number of objects" if isinstance(count, Unknown) else counted(count, "object")


def served_versions(crd: Resource) -> list[str]:
    """The versions that a live CRD serves, the storage version first."""
    served = [version for version in mappings(crd.data, "spec", "versions") if version.get("served")]
    return [version["name"] for version in sorted(served, key=lambda version: not version.get("storage"))]


def api_of(crd: Resource) -> ApiResource | Unknown:
    """Where to read a CRD's objects. The storage version is preferred, as reading that needs no conversion."""
    if not (versions := served_versions(crd)):
        return Unknown("the CRD serves no version")
    return ApiResource.of_crd(crd, versions[0])


def count_objects(cluster: Cluster, crds: Sequence[Resource], progress: Progress) -> list[int | Unknown]:
    """How many objects each CRD has."""

    def count(crd: Resource) -> int | Unknown:
        api = api_of(crd)
        return api if isinstance(api, Unknown) else cluster.count(api)

    return ask_each("Counting objects", crds, count, progress)


def count_in_namespace(cluster: Cluster, namespace: str, progress: Progress) -> int | Unknown:
    apis, unlisted = listable_apis(cluster)
    apis = [api for api in apis if api.namespaced]
    counts = ask_each(f"Counting in {namespace}", apis, lambda api: cluster.count(api, namespace), progress)
    unlisted += [api.plural for api, count in zip(apis, counts, strict=True) if isinstance(count, Unknown)]
    total = sum(count for count in counts if isinstance(count, int))
    return Unknown(f"at least {total:,}; cannot list {listing(unlisted)}") if unlisted else total


def listable_apis(cluster: Cluster) -> tuple[list[ApiResource], list[str]]:
    """Each kind that holds data, in one version; and the API versions whose server did not say which kinds it has."""
    apis: dict[tuple[str, str], ApiResource] = {}
    unlisted = []
    for api_version in cluster.group_versions():
        if api_version.rpartition("/")[0].endswith(_VIEW_GROUPS):
            continue
        found = ask(partial(cluster.resources, api_version))
        if isinstance(found, Unknown):
            unlisted.append(api_version)
            continue
        for api in found:
            if api.listable and (api.group, api.plural) not in _NOT_DATA:
                apis.setdefault((api.group, api.plural), api)
    return list(apis.values()), unlisted


def conversion_webhooks(cluster: Cluster, crds: Iterable[Resource]) -> dict[str, WebhookStatus]:
    """The status of each conversion webhook, by the name of its CRD."""
    status_of = cache(partial(_webhook_status, cluster))
    return {
        crd.name: status_of(string(client, "service", "namespace"), string(client, "service", "name"))
        for crd in crds
        if (client := conversion_client(crd))
    }


def _webhook_status(cluster: Cluster, namespace: str, name: str) -> WebhookStatus:
    if not name:
        return WebhookStatus("a URL", Unknown("it is outside the cluster"), "is outside the cluster")
    address = f"Service/{namespace}/{name}"
    ready = ask(lambda: _ready_endpoints(cluster, namespace, name))
    if isinstance(ready, Unknown):
        return WebhookStatus(address, ready, "could not be checked")
    if ready is None:
        return WebhookStatus(address, False, "does not exist")
    return WebhookStatus(address, ready > 0, f"has {counted(ready, 'ready endpoint')}")


def _ready_endpoints(cluster: Cluster, namespace: str, name: str) -> int | Unknown | None:
    service = cluster.get(SERVICES, name, namespace)
    if service is None:
        return None
    if service.get("spec", "type") == "ExternalName":
        return Unknown("it is outside the cluster")
    slices = cluster.items(_ENDPOINT_SLICES, namespace, labels=f"kubernetes.io/service-name={name}")
    endpoints = [endpoint for each in slices for endpoint in mappings(each.data, "endpoints")]
    return sum(dig(endpoint, "conditions", "ready") is not False for endpoint in endpoints)
