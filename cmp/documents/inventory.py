"""The objects that a sync applies, indexed so that no rule has to search the whole render."""

from collections.abc import Iterable
from functools import cached_property

from cmp.documents import argo
from cmp.documents.document import Document, Key
from cmp.documents.kinds import is_builtin, is_cluster_scoped
from cmp.documents.workloads import WORKLOADS, Workload


class Inventory:
    def __init__(self, documents: Iterable[Document], default_namespace: str = "") -> None:
        self.default_namespace = default_namespace
        self._by_key: dict[Key, Document] = {}
        hooks: list[Document] = []
        for document in filter(argo.is_applied, documents):
            # Of duplicates Argo CD applies the last, but a hook may share its name with an ordinary object.
            if argo.is_hook(document):
                hooks.append(document)
            else:
                self._by_key[self._key(document)] = document
        self.documents = [*self._by_key.values(), *hooks]
        for hook in hooks:
            self._by_key.setdefault(self._key(hook), hook)
        self.by_kind: dict[tuple[str, str], list[Document]] = {}
        for document in self.documents:
            self.by_kind.setdefault(document.group_kind, []).append(document)

    def of_kind(self, group: str, *kinds: str) -> list[Document]:
        return [document for kind in kinds for document in self.by_kind.get((group, kind), ())]

    def find(self, group: str, kind: str, namespace: str, name: str) -> Document | None:
        """Manifests often leave their namespace to a default that is not known here, so none matches any."""
        found = self._by_key.get(Key(group, kind, namespace, name))
        return found or self._by_key.get(Key(group, kind, "", name))

    def namespace_of(self, document: Document) -> str:
        return "" if is_cluster_scoped(*document.group_kind) else document.namespace or self.default_namespace

    @cached_property
    def custom_kinds(self) -> list[tuple[str, str]]:
        return sorted(kind for kind in self.by_kind if not is_builtin(kind[0]))

    @cached_property
    def workloads(self) -> dict[Document, Workload]:
        found = (document for document in self.documents if document.group_kind in WORKLOADS)
        return {each: Workload(each, self.namespace_of(each)) for each in found if not argo.is_ours(each)}

    def _key(self, document: Document) -> Key:
        namespace = self.namespace_of(document)
        return document.key if namespace == document.namespace else document.key._replace(namespace=namespace)
