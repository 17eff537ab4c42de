"""Finds what puts the data into a Secret or a ConfigMap that is rendered empty, or not rendered at all."""

from functools import cached_property

from cmp.argocd import sync
from cmp.kube.fields import fields_of, mapping, string
from cmp.kube.kinds import builtin_plural
from cmp.kube.rbac import CHANGE, WRITE, Writers
from cmp.kube.resource import Resource
from cmp.rewrite.app import RenderedApp

_MADE_BY_KUBERNETES = ("kube-root-ca.crt", "extension-apiserver-authentication")


class Producers:
    def __init__(self, app: RenderedApp) -> None:
        self._index, self._kinds = app.index, app.kinds

    def known(self, namespace: str, secret: str) -> list[Resource]:
        """The resources that the table of kinds says make a Secret, such as its Certificate."""
        return _reaching(self._produced.get(secret, []), namespace)

    def certain(self, kind: str, namespace: str, name: str) -> list[Resource]:
        """The known producers of a Secret or ConfigMap, or else the workloads that may write just that one."""
        if kind == "Secret" and (producers := self.known(namespace, name)):
            return producers
        return self._writers(kind, namespace, name).naming_it if self.is_unfilled(kind, namespace, name) else []

    def guessed(self, kind: str, namespace: str, name: str) -> tuple[Resource, ...]:
        """For want of a certain producer: the resources that name it, or else the workloads that may write any."""
        if not self.is_unfilled(kind, namespace, name):
            return ()
        writers = self._writers(kind, namespace, name).others
        if any(each in writers for each in self._pre_sync):
            return ()  # a PreSync Job has made it by the time that any wave starts
        is_rendered = self._index.find("", kind, namespace, name)
        return tuple(() if is_rendered else _reaching(self._mentions.get(name, []), namespace)) or writers

    def is_unfilled(self, kind: str, namespace: str, name: str) -> bool:
        rendered = self._index.find("", kind, namespace, name)
        return name not in _MADE_BY_KUBERNETES and not (rendered and _has_data(rendered))

    def _writers(self, kind: str, namespace: str, name: str) -> Writers:
        verbs = CHANGE if self._index.find("", kind, namespace, name) else WRITE
        return self._index.rbac.writers(verbs, "", builtin_plural(kind), namespace, name)

    @cached_property
    def _pre_sync(self) -> list[Resource]:
        return [each for each in self._index.workloads if "PreSync" in sync.phases(each)]

    @cached_property
    def _produced(self) -> dict[str, list[Resource]]:
        found: dict[str, list[Resource]] = {}
        for kind in self._index.custom_kinds:
            for resource in self._index.by_kind[kind]:
                for name in self._kinds.secrets(resource):
                    found.setdefault(name, []).append(resource)
        return found

    @cached_property
    def _mentions(self) -> dict[str, list[Resource]]:
        """By name, the other custom resources that seem to name it as their output. A `...Ref` is mostly an input."""
        found: dict[str, list[Resource]] = {}
        for kind in self._index.custom_kinds:
            for resource in () if self._kinds.of(kind).secrets else self._index.by_kind[kind]:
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
