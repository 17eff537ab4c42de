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
        if version := live.version_to_read(new):
            for item in self._cluster.items(cluster.ApiResource.of_crd(live.resource, version)):
                yield CustomResource(item, is_live=True)

    def _fetch(self, name: str) -> Resource | None:
        found = self._cluster.get(cluster.CRDS, name)
        return Resource.from_object(found.data, CLUSTER) if found else None
