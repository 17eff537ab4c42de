"""Decides an owner for each contested CRD and Namespace, and what else must happen for the decision to take effect.

Rules name objects exactly. A pattern would also claim whatever an app adds to the group later, and strip it although
its owner does not ship it.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from cmp.commands.init import rules
from cmp.commands.init.cover import cover
from cmp.commands.init.gate_switches import permitted_switches
from cmp.commands.init.ranking import Candidate, Ranker
from cmp.findings import Finding, sort_findings
from cmp.kube.resource import ResourceKey
from cmp.repository.model import CRD_KIND, App, ClusterApps, RenderFailure, Repository


class Choice(NamedTuple):
    """The owner on one cluster, and the other apps that ship the object there."""

    cluster: str
    owner: Candidate
    rivals: tuple[Candidate, ...]

    @property
    def reason(self) -> str:
        owner = self.owner
        if not self.rivals:
            return "it is the only app that ships this"
        covering = [rival.app.name for rival in self.rivals if not rival.lost]
        if not owner.lost:
            loss = "its copy loses nothing" + (", and nor does any other" if len(covering) == len(self.rivals) else "")
        elif covering:
            loss = f"the copy in {covering[0]} has more"
        else:
            loss = "no copy covers the others"
        if owner.is_dedicated:
            return f"it is a dedicated {_noun(owner.shipped.key)} app, {'but' if owner.lost else 'and'} {loss}"
        if owner.lost and covering:
            return f"the rule must name it for another cluster, but {loss}"
        return f"{loss}, and this one loses least" if owner.lost else loss


class Decision(NamedTuple):
    """`unrendered` apps are named too: nothing else supplies the object on their cluster, and they might."""

    key: ResourceKey
    choices: tuple[Choice, ...]
    unrendered: tuple[str, ...]

    @property
    def apps(self) -> tuple[str, ...]:
        return tuple(sorted({*(choice.owner.app.name for choice in self.choices), *self.unrendered}))


class Yielder(NamedTuple):
    """An app that must stop applying objects that it ships."""

    app: App
    copies: tuple[Candidate, ...]

    @property
    def needs_migration(self) -> bool:
        return self.app.mode in ("native", "rendered") or (
            self.app.mode == "plugin" and not all(copy.shipped.origin.is_plugin for copy in self.copies)
        )

    @property
    def sees_policy(self) -> bool:
        return all(copy.shipped.origin.sees_repository_policy for copy in self.copies)


class Proposal(NamedTuple):
    decisions: tuple[Decision, ...]
    yielders: tuple[Yielder, ...]
    gaps: tuple[RenderFailure, ...]
    # The keys under `gate` that every app's AppProject leaves room for.
    gate_switches: tuple[str, ...] = ()

    @property
    def migrations(self) -> list[Yielder]:
        return [yielder for yielder in self.yielders if yielder.needs_migration]


def propose(survey: Repository, *, everything: bool = False) -> Proposal:
    """`everything` also names the owners of CRDs that only one app ships. What has an owner already is left alone."""
    ranker = Ranker(survey.resource)
    rankings: dict[ResourceKey, dict[str, list[Candidate]]] = defaultdict(dict)
    for cluster in survey.clusters:
        for key, candidates in ranker.rank(cluster).items():
            rankings[key][cluster.name] = candidates

    decisions = tuple(
        _decide(key, by_cluster, survey.failures)
        for key, by_cluster in sorted(rankings.items(), key=lambda item: _sort_key(item[0]))
        if (everything and key.kind == CRD_KIND) or any(len(candidates) > 1 for candidates in by_cluster.values())
        if not any(_has_owner(cluster, key) for cluster in survey.clusters)
    )
    return Proposal(decisions, _yielders(decisions), survey.failures, permitted_switches(survey))


def findings_of(proposal: Proposal) -> list[Finding]:
    findings = [finding for decision in proposal.decisions for finding in _doubts(decision)]
    findings += [finding for yielder in proposal.yielders for finding in _obstacles(yielder)]
    for gap in proposal.gaps:
        message = (
            f"Not rendered: {gap.reason}. Before it uses the plugin, check that its cluster has an owner for its CRDs."
        )
        findings.append(rules.PROPOSAL_INCOMPLETE.finding(gap.app, message, [gap.app], gap.file, gap.line))
    return sort_findings(findings)


def _decide(key: ResourceKey, by_cluster: dict[str, list[Candidate]], gaps: tuple[RenderFailure, ...]) -> Decision:
    names = cover([tuple(candidate.app.name for candidate in ranking) for ranking in by_cluster.values()])
    choices = []
    for cluster, ranking in sorted(by_cluster.items()):
        owner = next(candidate for candidate in ranking if candidate.app.name in names)
        choices.append(Choice(cluster, owner, tuple(candidate for candidate in ranking if candidate is not owner)))
    unrendered = {gap.app for gap in gaps if gap.cluster and gap.cluster not in by_cluster}
    return Decision(key, tuple(choices), tuple(sorted(unrendered)))


def _has_owner(cluster: ClusterApps, key: ResourceKey) -> bool:
    ask = cluster.owner_of_crd if key.kind == CRD_KIND else cluster.owner_of_namespace
    return ask(key.name) is not None


def _yielders(decisions: tuple[Decision, ...]) -> tuple[Yielder, ...]:
    copies: dict[App, list[Candidate]] = defaultdict(list)
    for decision in decisions:
        owners = decision.apps
        for choice in decision.choices:
            for rival in choice.rivals:
                if rival.app.name not in owners:
                    copies[rival.app].append(rival)
    ordered = sorted(copies, key=lambda app: (app.name, app.cluster))
    return tuple(Yielder(app, tuple(copies[app])) for app in ordered)


def _doubts(decision: Decision) -> Iterator[Finding]:
    subject = decision.key.name if decision.key.kind == CRD_KIND else str(decision.key)
    owners = decision.apps
    for choice in decision.choices:
        owner = choice.owner.app
        if lost := choice.owner.lost:
            losses = "; ".join(f"{item.description} of the copy in {item.app}" for item in lost)
            message = (
                f"{owner.name} is proposed as owner: {choice.reason}. It lacks {losses}. "
                "If any of that is in use, bring the owner's copy up to it first, or name another owner."
            )
            apps = [owner.name, *(item.app for item in lost)]
            yield rules.OWNER_LOSES.finding(subject, message, apps, owner.file, owner.line)
        for rival in (rival.app for rival in choice.rivals if rival.app.name in owners):
            message = (
                f"{owner.name} and {rival.name} both stay owners on {choice.cluster}, as other clusters depend on each "
                "name. Rename one of them there."
            )
            yield rules.OWNERS_OVERLAP.finding(subject, message, [owner.name, rival.name], rival.file, rival.line)


def _obstacles(yielder: Yielder) -> Iterator[Finding]:
    app, first = yielder.app, yielder.copies[0].shipped.key
    what = f"{_noun(first)} {first.name}" + (f" and {len(yielder.copies) - 1} more" if yielder.copies[1:] else "")
    ships = f"It ships {what}, which it will not own"
    if app.mode == "release":
        message = f"{ships}, and Helm knows no policy. Run `cmp handover`, then turn that off in the release's values."
        yield rules.NEEDS_MIGRATION.finding(app.name, message, [app.name], app.file, app.line)
    elif yielder.needs_migration:
        message = f"{ships}, and only plugin apps obey the policy. Run `cmp migrate` on it."
        yield rules.NEEDS_MIGRATION.finding(app.name, message, [app.name], app.file, app.line)
    elif not yielder.sees_policy:
        message = (
            f"{ships}, from a source that this repository's .cmp.yaml does not reach. Pass the policy as its `policy` "
            "parameter, or mount it as the administrator's file (CMP_POLICY)."
        )
        yield rules.POLICY_OUT_OF_REACH.finding(app.name, message, [app.name], app.file, app.line)


def _noun(key: ResourceKey) -> str:
    return "CRD" if key.kind == CRD_KIND else key.kind


def _sort_key(key: ResourceKey) -> tuple[str, str, str]:
    return key.kind, key.name.partition(".")[2], key.name
