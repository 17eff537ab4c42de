"""Reads CRDs and their custom resources from a cluster. Nothing here writes."""

from collections.abc import Iterator
from functools import cache

from cmp.clients import cluster
from cmp.kube.resource import Resource
from cmp.review.definition import Crd
from cmp.review.impact.resource import CustomResource
from cmp.review.inputs.sides import CLUSTER


class LiveCrds:
    def __init__(self, context: str | None) -> None:
        self._cluster = cluster.connect(context)
        self.crd = cache(self._fetch)

    def resources(self, live: Crd, new: Crd | None) -> Iterator[CustomResource]:
        """The CRD's objects, in a version that outlives the upgrade if there is one, and preferably the stored one."""
        served = [version for version in live.versions.values() if version.served]
        if not served:
            return
        version = max(served, key=lambda version: (bool(new and new.serves(version.name)), version.storage))
        kind = cluster.ApiResource(
            live.group, version.name, live.names["plural"], live.kind, live.scope == "Namespaced"
        )
        for item in self._cluster.items(kind):
            yield CustomResource(item, is_live=True)

    def _fetch(self, name: str) -> Resource | None:
        found = self._cluster.get(cluster.CRDS, name)
        return Resource.from_object(found.data, CLUSTER) if found else None
