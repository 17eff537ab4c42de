"""Finds what puts the data into a Secret or a ConfigMap that is rendered empty, or not rendered at all."""

from collections.abc import Callable
from functools import cached_property

from cmp.argocd import sync
from cmp.kube.fields import fields_of, mapping, string
from cmp.kube.index import ResourceIndex
from cmp.kube.kinds import builtin_plural
from cmp.kube.rbac import CHANGE, WRITE
from cmp.kube.resource import GroupKind, Resource

# Each gives the name of the Secret that a resource of its kind makes.
_PRODUCERS: dict[GroupKind, Callable[[Resource], str]] = {
    ("cert-manager.io", "Certificate"): lambda it: string(it.data, "spec", "secretName"),
    ("external-secrets.io", "ExternalSecret"): lambda it: string(it.data, "spec", "target", "name") or it.name,
    ("bitnami.com", "SealedSecret"): lambda it: string(it.data, "spec", "template", "metadata", "name") or it.name,
}
_MADE_BY_KUBERNETES = ("kube-root-ca.crt", "extension-apiserver-authentication")


class Producers:
    def __init__(self, index: ResourceIndex) -> None:
        self._index = index

    def likely(self, kind: str, namespace: str, name: str) -> list[Resource]:
        """What fills a Secret or ConfigMap: a known producer, else a resource that names it, else who may write it."""
        if kind == "Secret" and (producers := self.known(namespace, name)):
            return producers
        rendered = self._index.find("", kind, namespace, name)
        if name in _MADE_BY_KUBERNETES or (rendered and _has_data(rendered)):
            return []
        named = [] if rendered else _reaching(self._mentions.get(name, []), namespace)
        return named or self._writers(kind, namespace, name, exists=rendered is not None)

    def known(self, namespace: str, secret: str) -> list[Resource]:
        """The resources that are certain to make a Secret, such as its Certificate."""
        return _reaching(self._produced.get(secret, []), namespace)

    def _writers(self, kind: str, namespace: str, name: str, exists: bool) -> list[Resource]:
        allowed = self._index.rbac.who_can(CHANGE if exists else WRITE, "", builtin_plural(kind))
        able = [(each, grant) for each, grant in allowed if "" in grant.groups and grant.covers(namespace, name)]
        meant = [(each, grant) for each, grant in able if grant.names] or able
        writers = list(dict.fromkeys(workload.resource for workload, _ in meant))
        return [] if any("PreSync" in sync.phases(writer) for writer in writers) else writers

    @cached_property
    def _produced(self) -> dict[str, list[Resource]]:
        found: dict[str, list[Resource]] = {}
        for kind, secret_of in _PRODUCERS.items():
            for resource in self._index.of_kind(*kind):
                found.setdefault(secret_of(resource), []).append(resource)
        return found

    @cached_property
    def _mentions(self) -> dict[str, list[Resource]]:
        """By name, the other custom resources that seem to name it as their output. A `...Ref` is mostly an input."""
        found: dict[str, list[Resource]] = {}
        for kind in {*self._index.custom_kinds} - _PRODUCERS.keys():
            for resource in self._index.by_kind[kind]:
                names = {resource.name} if "Secret" in resource.kind and "Store" not in resource.kind else set()
                for key, value in fields_of(resource.data.get("spec")):
                    if key in ("destination", "target", "writeConnectionSecretToRef") or key.endswith("ecretName"):
                        names.add(value if isinstance(value, str) else string(value, "name"))
                for name in names:
                    found.setdefault(name, []).append(resource)
        return {name: sorted(resources, key=lambda each: each.key) for name, resources in found.items()}


def _reaching(resources: list[Resource], namespace: str) -> list[Resource]:
    """Those that can write into a namespace. A cluster-scoped one, such as a ClusterIssuer, can reach any."""
    return [each for each in resources if not namespace or each.namespace in ("", namespace)]


def _has_data(resource: Resource) -> bool:
    return any(any(mapping(resource.data, field).values()) for field in ("data", "stringData", "binaryData"))
