"""Decides an owner for each contested CRD and Namespace, the waits between apps, and what else must happen.

Rules name objects exactly. A pattern would also claim whatever an app adds to the group later, and strip it although
its owner does not ship it.
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

from cmp.commands.init.cover import cover
from cmp.commands.init.ranking import Candidate, Ranker
from cmp.commands.init.settings import by_file, with_no_parent
from cmp.kube.resource import CRD_KIND, ResourceKey
from cmp.policy.model import OwnerRule
from cmp.repository.crds import crd_tables
from cmp.repository.model import App, ClusterApps, RenderFailure, Repository
from cmp.repository.needs import find_needs
from cmp.repository.waits import WaitPlan, plan_waits


class ClusterChoice(NamedTuple):
    """The owner on one cluster, and the other apps that ship the object there."""

    cluster: str
    owner: Candidate
    others: tuple[Candidate, ...]

    @property
    def reason(self) -> str:
        owner = self.owner
        if owner.shipped.is_namespace:
            return "whichever app syncs first must be able to create it, so each keeps it and none may delete it"
        if not self.others:
            return "it is the only app that ships this"
        if alone := [other.app.name for other in self.others if other.has_no_parent and not owner.has_no_parent]:
            return f"no parent deploys {alone[0]}, so a cold cluster might not get its copy"
        covering = [other.app.name for other in self.others if not other.lost]
        if not owner.lost:
            loss = "its copy loses nothing" + (", and nor does any other" if len(covering) == len(self.others) else "")
        elif covering:
            loss = f"the copy in {covering[0]} has more"
        else:
            loss = "no copy covers the others"
        if owner.is_dedicated:
            return f"it is a dedicated CRD app, {'but' if owner.lost else 'and'} {loss}"
        if owner.lost and covering:
            return f"the rule must name it for another cluster, but {loss}"
        return f"{loss}, and this one loses least" if owner.lost else loss


class OwnerDecision(NamedTuple):
    """The owner of one object on each cluster.

    The rule also names the `unrendered` apps: nothing else provides the object on their cluster, and they might.
    """

    key: ResourceKey
    choices: tuple[ClusterChoice, ...]
    unrendered: tuple[str, ...]

    @property
    def subject(self) -> str:
        return self.key.name if self.key.kind == CRD_KIND else str(self.key)

    @property
    def apps(self) -> tuple[str, ...]:
        owners = [choice.owner for choice in self.choices]
        if self.key.kind != CRD_KIND:
            owners += (other for choice in self.choices for other in choice.others)
        return tuple(sorted({*(owner.app.name for owner in owners), *self.unrendered}))

    @property
    def rule(self) -> OwnerRule:
        crds, namespaces = ((self.key.name,), ()) if self.key.kind == CRD_KIND else ((), (self.key.name,))
        return OwnerRule("app", self.apps, crds, namespaces)


class NonOwner(NamedTuple):
    """An app that must stop applying objects that it ships."""

    app: App
    copies: tuple[Candidate, ...]

    @property
    def needs_migration(self) -> bool:
        origins = (copy.shipped.origin for copy in self.copies)
        return self.app.mode != "release" and not all(each.is_plugin or each.proxy_mode for each in origins)

    @property
    def is_only_observed(self) -> bool:
        return any(copy.shipped.origin.proxy_mode == "observe" for copy in self.copies)

    @property
    def sees_policy(self) -> bool:
        return all(copy.shipped.origin.sees_repository_policy for copy in self.copies)


class Proposal(NamedTuple):
    decisions: tuple[OwnerDecision, ...]
    non_owners: tuple[NonOwner, ...]
    failures: tuple[RenderFailure, ...]
    waits: WaitPlan
    # By the path that would exclude them, the Applications that no parent deploys.
    with_no_parent: Mapping[str, list[App]]
    # For the key `audit` of a new policy.
    settings: Mapping[str, Any] = {}

    @property
    def migrations(self) -> list[NonOwner]:
        return [non_owner for non_owner in self.non_owners if non_owner.needs_migration]


def propose(repository: Repository, *, everything: bool = False) -> Proposal:
    """Choose an owner for each CRD and Namespace that several apps ship, and that the policy gives to nobody yet.

    `everything` adds the CRDs that only one app ships.
    """
    alone = [] if repository.is_partial or repository.policy.audit.roots else with_no_parent(repository)
    ranker = Ranker(repository.resource, alone)
    rankings: dict[ResourceKey, dict[str, list[Candidate]]] = defaultdict(dict)
    for cluster in repository.clusters:
        for key, candidates in ranker.rank(cluster).items():
            rankings[key][cluster.name] = candidates

    decisions = tuple(
        _decide(key, by_cluster, repository.failures)
        for key, by_cluster in sorted(rankings.items(), key=lambda item: _sort_key(item[0]))
        if (everything and key.kind == CRD_KIND) or any(len(candidates) > 1 for candidates in by_cluster.values())
        if not any(_has_owner(cluster, key) for cluster in repository.clusters)
    )
    waits = plan_waits(repository, [(table, find_needs(table)) for table in crd_tables(repository)])
    return Proposal(decisions, _non_owners(decisions), repository.failures, waits, by_file(alone, repository))


def _decide(
    key: ResourceKey, by_cluster: dict[str, list[Candidate]], failures: tuple[RenderFailure, ...]
) -> OwnerDecision:
    names = cover([tuple(candidate.app.name for candidate in ranking) for ranking in by_cluster.values()])
    choices = []
    for cluster, ranking in sorted(by_cluster.items()):
        owner = next(candidate for candidate in ranking if candidate.app.name in names)
        choices.append(
            ClusterChoice(cluster, owner, tuple(candidate for candidate in ranking if candidate is not owner))
        )
    unrendered = {failure.app for failure in failures if failure.cluster and failure.cluster not in by_cluster}
    return OwnerDecision(key, tuple(choices), tuple(sorted(unrendered)))


def _has_owner(cluster: ClusterApps, key: ResourceKey) -> bool:
    ask = cluster.owner_of_crd if key.kind == CRD_KIND else cluster.owner_of_namespace
    return ask(key.name) is not None


def _non_owners(decisions: tuple[OwnerDecision, ...]) -> tuple[NonOwner, ...]:
    copies: dict[App, list[Candidate]] = defaultdict(list)
    for decision in decisions:
        owners = decision.apps
        for choice in decision.choices:
            for other in choice.others:
                if other.app.name not in owners:
                    copies[other.app].append(other)
    ordered = sorted(copies, key=lambda app: (app.name, app.cluster))
    return tuple(NonOwner(app, tuple(copies[app])) for app in ordered)


def noun_of(key: ResourceKey) -> str:
    return "CRD" if key.kind == CRD_KIND else key.kind


def _sort_key(key: ResourceKey) -> tuple[str, str, str]:
    return key.kind, key.name.partition(".")[2], key.name
