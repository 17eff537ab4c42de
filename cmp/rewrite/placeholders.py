"""Drops the placeholders that charts write where a controller will inject a CA."""

from collections.abc import Iterable, Iterator

from cmp.argocd import sync
from cmp.kube.crd import is_certificate
from cmp.kube.fields import mapping
from cmp.kube.kinds import ADMISSION, API_SERVICE
from cmp.kube.resource import Resource
from cmp.rewrite.draft import Change


def drop_placeholder_cas(resources: Iterable[Resource]) -> Iterator[Change]:
    """Each sync would put the placeholder back, and break the webhook until the CA is injected again."""
    for resource in resources:
        if resource.group_kind == API_SERVICE:
            clients = {"/spec": mapping(resource.data, "spec")}
        elif resource.group == ADMISSION and isinstance(webhooks := resource.get("webhooks"), list):
            clients = {
                f"/webhooks/{at}/clientConfig": mapping(each, "clientConfig") for at, each in enumerate(webhooks)
            }
        else:
            continue
        paths = [
            path for path, client in clients.items() if "caBundle" in client and not is_certificate(client["caBundle"])
        ]
        if paths and sync.is_applied(resource):
            patch = [{"op": "remove", "path": f"{path}/caBundle"} for path in paths]
            yield Change(resource, "its caBundle is a placeholder, which would overwrite the injected CA", patch=patch)
