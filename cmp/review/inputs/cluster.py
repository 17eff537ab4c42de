"""Reads CRDs and their custom resources from a cluster. Nothing here writes."""

from collections.abc import Iterator
from functools import cache

from cmp.documents.document import Document, Key
from cmp.documents.fields import string
from cmp.edge import cluster
from cmp.review.definition import Crd
from cmp.review.impact.resource import Resource
from cmp.review.inputs.sides import CLUSTER


class LiveCrds:
    def __init__(self, context: str | None) -> None:
        self._cluster = cluster.connect(context)
        self.crd = cache(self._fetch)

    def resources(self, live: Crd, new: Crd | None) -> Iterator[Resource]:
        """Read in a version that outlives the upgrade if there is one, and by preference in the stored one."""
        served = [version for version in live.versions.values() if version.served]
        if not served:
            return
        version = max(served, key=lambda version: (bool(new and new.serves(version.name)), version.storage))
        kind = cluster.Resource(live.group, version.name, live.names["plural"], live.kind, live.scope == "Namespaced")
        for item in self._cluster.items(kind):
            key = Key(live.group, live.kind, string(item, "metadata", "namespace"), string(item, "metadata", "name"))
            yield Resource(item, str(key), is_live=True)

    def _fetch(self, name: str) -> Document | None:
        found = self._cluster.get(cluster.CRDS, name)
        return Document.from_object(found, CLUSTER) if found else None
