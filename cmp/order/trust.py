"""Where the CA comes from that the API server needs to call a webhook or an APIService."""

from collections.abc import Iterator
from typing import Any

from cmp.documents import argo
from cmp.documents.crds import conversion_client, is_certificate
from cmp.documents.document import Document
from cmp.documents.fields import mapping, string
from cmp.documents.kinds import builtin_plural
from cmp.documents.rbac import CHANGE
from cmp.order.admission import fail_closed
from cmp.order.contents import Contents
from cmp.order.model import Need
from cmp.order.scene import Scene

_FROM_CERTIFICATE = "cert-manager.io/inject-ca-from"
_FROM_SECRET = "cert-manager.io/inject-ca-from-secret"


def endpoints(caller: Document) -> list[dict[str, Any]]:
    """Each has a `service` and maybe a `caBundle`. `caller` is a webhook configuration, a CRD or an APIService."""
    if caller.is_crd:
        return list(filter(None, [conversion_client(caller)]))
    if caller.kind == "APIService":
        return [mapping(caller.data, "spec")]
    return [mapping(webhook, "clientConfig") for webhook in fail_closed(caller)]


def lacks_ca(caller: Document) -> bool:
    return any(
        "service" in endpoint
        and not endpoint.get("insecureSkipTLSVerify")
        and not is_certificate(endpoint.get("caBundle"))
        for endpoint in endpoints(caller)
    )


def ca_needs(caller: Document, scene: Scene, contents: Contents) -> Iterator[Need]:
    if not lacks_ca(caller):
        return
    role = f"provides the CA of {caller.key}"
    yield from (Need(injector, role) for injector in _injectors(caller, scene))
    namespace, _, name = string(caller.annotations, _FROM_CERTIFICATE).partition("/")
    if certificate := scene.inventory.find("cert-manager.io", "Certificate", namespace, name):
        yield Need(certificate, role)
    namespace, _, name = string(caller.annotations, _FROM_SECRET).partition("/")
    if name:
        yield from (Need(source, role) for source in contents.sources("Secret", namespace, name))


def late_injector(caller: Document, scene: Scene) -> Document | None:
    """The PostSync hook that provides the CA, where nothing in this render or outside it would do so sooner."""
    if not lacks_ca(caller) or any("inject-ca" in name for name in caller.annotations):
        return None
    injectors = _injectors(caller, scene)
    # Charts give one account to the Job that makes the certificate at PreSync and to the one that patches it in.
    if any("Sync" in argo.phases(injector) for injector in injectors):
        return None
    return next((injector for injector in injectors if "PostSync" in argo.phases(injector)), None)


def _injectors(caller: Document, scene: Scene) -> list[Document]:
    holders = scene.access.holders(CHANGE, caller.group, builtin_plural(caller.kind))
    found = (each for each, grant in holders if caller.group in grant.groups and grant.reaches("-", caller.name))
    return list(dict.fromkeys(workload.document for workload in found))
