"""Orders the apps that ship one object on one cluster, best owner first.

An app that may be retired comes last. One that exists to ship such objects comes first, then the copy
that loses least. Ties go the same way for a whole API group, because CRDs that were released together should stay
together.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

from cmp.argocd import sync
from cmp.kube.resource import Resource, ResourceKey
from cmp.repository.model import App, ClusterApps, Copy, ShippedResource
from cmp.review.copies import is_older, what_is_lost


class CopyLoss(NamedTuple):
    """What one app's copy has and the candidate's lacks."""

    app: str
    description: str
    versions: int
    fields: int


class Candidate(NamedTuple):
    """An app that could own an object, and what its copy lacks."""

    app: App
    shipped: ShippedResource
    is_dedicated: bool
    lost: tuple[CopyLoss, ...]
    newer_copies: int
    has_no_parent: bool

    @property
    def cost(self) -> tuple[int, int]:
        return sum(item.versions for item in self.lost), sum(item.fields for item in self.lost)


class _CopyComparison(NamedTuple):
    description: str = ""
    versions: int = 0
    fields: int = 0
    is_older: bool = False


class Ranker:
    """Ranks the candidates. It remembers each comparison, as many clusters ship the same few copies."""

    def __init__(self, resource: Callable[[ShippedResource], Resource], with_no_parent: Iterable[App] = ()) -> None:
        self._load, self._alone = resource, set(with_no_parent)
        self._applied: dict[str, bool] = {}
        self._compared: dict[tuple[str, str], _CopyComparison] = {}

    def rank(self, cluster: ClusterApps) -> dict[ResourceKey, list[Candidate]]:
        """The candidates for each CRD and Namespace that some app applies to the cluster."""
        found = {}
        for key, copies in cluster.copies.items():
            if copies[0].shipped.is_crd or copies[0].shipped.is_namespace:
                applied = list({copy.app.name: copy for copy in copies if self._is_applied(copy.shipped)}.values())
                found[key] = [self._candidate(copy, applied) for copy in applied]

        group_loss: Counter[tuple[str, str]] = Counter()
        group_size: Counter[tuple[str, str]] = Counter()
        for candidates in found.values():
            for candidate in candidates:
                group_loss[_app_and_group(candidate)] += sum(candidate.cost) + candidate.newer_copies
                group_size[_app_and_group(candidate)] += candidate.shipped.is_crd

        def order(candidate: Candidate) -> tuple[object, ...]:
            app, group = candidate.app, _app_and_group(candidate)
            return (
                candidate.has_no_parent,
                not candidate.is_dedicated,
                candidate.cost,
                candidate.shipped.is_hook,
                group_loss[group],
                -group_size[group],
                app.mode != "release",  # nothing can strip a release's copy
                app.mode in ("plugin", "proxy"),  # a native owner is one app fewer to migrate
                app.name,
            )

        return {key: sorted(candidates, key=order) for key, candidates in found.items() if candidates}

    def _is_applied(self, shipped: ShippedResource) -> bool:
        """Whether a sync would apply it but for the policy. None applies a test hook or an author's Skip object."""
        if shipped.digest not in self._applied:
            self._applied[shipped.digest] = sync.is_applied(self._load(shipped))
        return self._applied[shipped.digest]

    def _candidate(self, copy: Copy, copies: list[Copy]) -> Candidate:
        compared = [(other.app.name, self._compare(other.shipped, copy.shipped)) for other in copies]
        lost = tuple(CopyLoss(name, *result[:3]) for name, result in compared if result.description)
        return Candidate(
            copy.app,
            copy.shipped,
            copy.app.is_crd_only,
            lost,
            sum(result.is_older for _, result in compared),
            copy.app in self._alone,
        )

    def _compare(self, current: ShippedResource, replacement: ShippedResource) -> _CopyComparison:
        pair = (current.digest, replacement.digest)
        if pair[0] == pair[1] or not current.is_crd:
            return _CopyComparison()
        if pair not in self._compared:
            self._compared[pair] = _compare_crds(self._load(current), self._load(replacement))
        return self._compared[pair]


def _app_and_group(candidate: Candidate) -> tuple[str, str]:
    return candidate.app.name, candidate.shipped.group


def _compare_crds(current: Resource, replacement: Resource) -> _CopyComparison:
    loss = what_is_lost(current, replacement)
    description = loss.describe() if loss else ""
    return _CopyComparison(description, len(loss.versions), len(loss.fields), is_older(replacement, current))
