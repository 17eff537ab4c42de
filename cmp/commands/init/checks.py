"""What `cmp init` warns of beside the policy that it writes."""

from collections.abc import Iterator

from cmp.commands.init.proposal import NonOwner, Proposal, noun_of
from cmp.findings import Checks, Finding, Problem, join_by_cause, sort_findings
from cmp.output.failures import failure_groups
from cmp.output.wording import first_of, listing
from cmp.policy.model import Policy

PROPOSAL_CHECKS: Checks[[Proposal], Problem] = Checks()


@PROPOSAL_CHECKS.rule(
    "owner-copy-loses",
    "warning",
    "The proposed owner's copy lacks versions or fields that another app's copy has. Upgrade the owner's source, or "
    "name another owner, before the other app stops applying its copy.",
)
def owner_copy_loses(proposal: Proposal) -> Iterator[Problem]:
    for decision in proposal.decisions:
        for choice in decision.choices:
            owner, lost = choice.owner.app, choice.owner.lost
            if lost:
                losses = "; ".join(f"{item.description} of the copy in {item.app}" for item in lost)
                message = (
                    f"{owner.name} is proposed as owner: {choice.reason}. It lacks {losses}. "
                    "If any of that is in use, bring the owner's copy up to it first, or name another owner."
                )
                apps = [owner.name, *(item.app for item in lost)]
                yield Problem(decision.subject, message, apps, owner.file, owner.line)


@PROPOSAL_CHECKS.rule(
    "owners-overlap",
    "warning",
    "Apps of the same name run on several clusters, and no list of names gives each cluster exactly one owner. One "
    "cluster keeps two, so that none is left without. Rename one of the apps there.",
)
def owners_overlap(proposal: Proposal) -> Iterator[Problem]:
    for decision in proposal.decisions:
        named = decision.apps
        for choice in decision.choices:
            owner = choice.owner.app
            for other in (other.app for other in choice.others if other.app.name in named and other.shipped.is_crd):
                message = (
                    f"{owner.name} and {other.name} both stay owners on {choice.cluster}, as other clusters depend on "
                    "each name. Rename one of them there."
                )
                yield Problem(decision.subject, message, [owner.name, other.name], other.file, other.line)


@PROPOSAL_CHECKS.rule(
    "needs-migration",
    "warning",
    "A native app ships an object that the policy gives to another, and only the proxy and the plugin obey the "
    "policy. Put it behind one of them. For a Helm release outside Argo CD, turn the object off in its values.",
)
def needs_migration(proposal: Proposal) -> Iterator[Problem]:
    for non_owner in proposal.non_owners:
        if non_owner.app.mode == "release":
            yield _still_ships(
                non_owner, "and Helm knows no policy. Run `cmp handover`, then turn that off in the release's values."
            )
        elif non_owner.needs_migration:
            yield _still_ships(
                non_owner, "and only the proxy and the plugin obey the policy. Put it behind one of them."
            )
        elif non_owner.is_only_observed:
            yield _still_ships(
                non_owner, "and the proxy only observes it. Set `proxy.mode: rewrite` when you are ready."
            )


@PROPOSAL_CHECKS.rule(
    "policy-out-of-reach",
    "warning",
    "The policy has something to say to an app whose source is a chart or repository that no `.cmp.yaml` of this one "
    "reaches. Mount the policy as the administrator's file, or pass it to the app.",
    joins_apps=True,
)
def policy_out_of_reach(proposal: Proposal) -> Iterator[Problem]:
    for non_owner in proposal.non_owners:
        if non_owner.app.mode == "plugin" and not non_owner.needs_migration and not non_owner.sees_policy:
            yield _still_ships(
                non_owner,
                "from a source that this repository's .cmp.yaml does not reach. Pass the policy as its `policy` "
                "parameter, or mount it as the administrator's file (CMP_POLICY).",
            )
        elif non_owner.app.mode == "proxy" and not non_owner.sees_policy:
            yield _still_ships(
                non_owner,
                "from a source that this repository's .cmp.yaml does not reach. Mount the policy as the "
                "administrator's file (CMP_POLICY), or give a chart this repository as a `ref` source.",
            )
    for app in proposal.waits.apps:
        if not all(origin.sees_repository_policy or origin.has_local_ref for origin in app.origins):
            message = (
                "What the policy says of its gates has no effect on a source that this repository's .cmp.yaml does not "
                "reach. Mount the policy as the administrator's file (CMP_POLICY) too."
            )
            yield Problem(app.name, message, [app.name], app.file, app.line)


@PROPOSAL_CHECKS.rule(
    "proposal-incomplete",
    "warning",
    "An app could not be rendered, so the proposal does not know what it ships. Fix the cause, and run `cmp audit`.",
    joins_apps=True,
)
def proposal_incomplete(proposal: Proposal) -> Iterator[Problem]:
    for apps, cause, example in failure_groups(proposal.failures):
        message = f"Not rendered, so the policy knows nothing of the CRDs there. {cause} {example}"
        yield from (Problem(app, " ".join(message.split()), [app]) for app in apps)


@PROPOSAL_CHECKS.rule(
    "app-has-no-parent",
    "warning",
    "Other apps have a parent, and this Application has none. If it is retired, list it under `audit.exclude`, or the "
    "audit counts on CRDs that no cluster gets.",
)
def app_has_no_parent(proposal: Proposal) -> Iterator[Problem]:
    if apps := [app for group in proposal.with_no_parent.values() for app in group]:
        names = sorted(app.name for app in apps)
        message = (
            f"No parent deploys {listing(names)}. List those that nobody applies by hand under `audit.exclude` in "
            f".cmp.yaml, by a path such as {min(proposal.with_no_parent)}."
        )
        yield Problem(first_of(names), message, names)


def _still_ships(non_owner: NonOwner, why: str) -> Problem:
    app, (first, *rest) = non_owner.app, [copy.shipped.key for copy in non_owner.copies]
    what = f"{noun_of(first)} {first.name}" + (f" and {len(rest)} more" if rest else "")
    return Problem(app.name, f"It ships {what}, which it will not own, {why}", [app.name], app.file, app.line)


def findings_of(proposal: Proposal, policy: Policy) -> list[Finding]:
    return sort_findings(join_by_cause(policy.review(PROPOSAL_CHECKS(proposal))))
