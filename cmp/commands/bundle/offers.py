"""The copies that a repository's apps could give to a bundle, as they are rendered before any stripping."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from typing import NamedTuple

from cmp.clients.urls import redact
from cmp.commands.bundle.record import Settings, Source
from cmp.errors import StewardError, suggestion
from cmp.kube.resource import Resource
from cmp.policy.model import OwnerRule
from cmp.repository.model import App, Repository, ShippedResource


@dataclass(frozen=True, eq=False)
class Offer:
    app: App
    shipped: ShippedResource
    load: Callable[[ShippedResource], Resource]

    @cached_property
    def resource(self) -> Resource:
        return self.load(self.shipped)

    @property
    def source(self) -> Source:
        origin = self.shipped.origin
        if origin.is_local:
            # The commit that holds the bundle pins it, whichever remote the checkout came from.
            return Source(self.app.name, path=origin.path or origin.chart or ".")
        return Source(self.app.name, redact(origin.repo_url), origin.chart, origin.path, origin.revision)


class Offers(NamedTuple):
    crds: dict[str, list[Offer]]
    companions: list[Offer]
    owners: dict[str, OwnerRule]


def gather_offers(survey: Repository, settings: Settings) -> Offers:
    known = [cluster.name for cluster in survey.clusters]
    for name in settings.clusters:
        if name not in known:
            raise StewardError(f"no app is aimed at a cluster called '{name}'; {suggestion(name, known)}")
    offers = Offers(defaultdict(list), [], {})
    for cluster in survey.clusters:
        if settings.clusters and cluster.name not in settings.clusters:
            continue
        for app in cluster.apps:
            if any(fnmatchcase(app.name, pattern) for pattern in settings.apps):
                continue
            for shipped in app.contents.shipped:
                if shipped.is_crd:
                    offers.crds[shipped.name].append(Offer(app, shipped, survey.resource))
                elif shipped.companion_of:
                    offers.companions.append(Offer(app, shipped, survey.resource))
        for name in cluster.crds:
            if owner := cluster.owner_of_crd(name):
                offers.owners.setdefault(name, owner)
    return offers._replace(crds=dict(sorted(offers.crds.items())))
