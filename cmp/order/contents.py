"""What puts the data into a Secret or a ConfigMap that is rendered empty, or not rendered at all."""

from collections.abc import Callable
from functools import cached_property

from cmp.documents import argo
from cmp.documents.document import Document
from cmp.documents.fields import fields_of, mapping, string
from cmp.documents.kinds import builtin_plural
from cmp.documents.rbac import CHANGE, WRITE
from cmp.order.scene import Scene

# Each gives the name of the Secret that a resource of its kind makes.
_PRODUCERS: dict[tuple[str, str], Callable[[Document], str]] = {
    ("cert-manager.io", "Certificate"): lambda it: string(it.data, "spec", "secretName"),
    ("external-secrets.io", "ExternalSecret"): lambda it: string(it.data, "spec", "target", "name") or it.name,
    ("bitnami.com", "SealedSecret"): lambda it: string(it.data, "spec", "template", "metadata", "name") or it.name,
}
_MADE_BY_KUBERNETES = ("kube-root-ca.crt", "extension-apiserver-authentication")


class Contents:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene

    def sources(self, kind: str, namespace: str, name: str) -> list[Document]:
        """By the best evidence: a known producer, a resource that names it, or a workload that may write it."""
        if kind == "Secret" and (producers := self.producers(namespace, name)):
            return producers
        rendered = self._scene.inventory.find("", kind, namespace, name)
        if name in _MADE_BY_KUBERNETES or (rendered and _has_data(rendered)):
            return []
        named = [] if rendered else self._in_namespace(self._mentions.get(name, []), namespace)
        return named or self._writers(kind, namespace, name, exists=rendered is not None)

    def producers(self, namespace: str, secret: str) -> list[Document]:
        return self._in_namespace(self._produced.get(secret, []), namespace)

    def _in_namespace(self, documents: list[Document], namespace: str) -> list[Document]:
        """A cluster-scoped resource, such as a ClusterIssuer, can reach any namespace."""
        return [each for each in documents if not namespace or each.namespace in ("", namespace)]

    def _writers(self, kind: str, namespace: str, name: str, exists: bool) -> list[Document]:
        holders = self._scene.access.holders(CHANGE if exists else WRITE, "", builtin_plural(kind))
        able = [(each, grant) for each, grant in holders if "" in grant.groups and grant.reaches(namespace, name)]
        meant = [(each, grant) for each, grant in able if grant.names] or able
        writers = list(dict.fromkeys(workload.document for workload, _ in meant))
        return [] if any("PreSync" in argo.phases(writer) for writer in writers) else writers

    @cached_property
    def _produced(self) -> dict[str, list[Document]]:
        found: dict[str, list[Document]] = {}
        for kind, secret_of in _PRODUCERS.items():
            for document in self._scene.inventory.of_kind(*kind):
                found.setdefault(secret_of(document), []).append(document)
        return found

    @cached_property
    def _mentions(self) -> dict[str, list[Document]]:
        """Other operators' resources name their output in many ways, but seldom as a `...Ref`, which is an input."""
        found: dict[str, list[Document]] = {}
        for kind in self._scene.supplies.keys() - _PRODUCERS.keys():
            for document in self._scene.inventory.by_kind[kind]:
                names = {document.name} if "Secret" in document.kind and "Store" not in document.kind else set()
                for key, value in fields_of(document.data.get("spec")):
                    if key in ("destination", "target", "writeConnectionSecretToRef") or key.endswith("ecretName"):
                        names.add(value if isinstance(value, str) else string(value, "name"))
                for name in names:
                    found.setdefault(name, []).append(document)
        return {name: sorted(documents, key=lambda each: each.key) for name, documents in found.items()}


def _has_data(document: Document) -> bool:
    return any(any(mapping(document.data, field).values()) for field in ("data", "stringData", "binaryData"))
