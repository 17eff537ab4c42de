"""Checks a plan against a cluster. Every line of the plan gets a result, even one that cannot be checked."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cmp.clients.cluster import Cluster, ClusterError
from cmp.commands.plan import plan_file
from cmp.commands.plan.build import build_plan
from cmp.commands.plan.parity import Renders, check_live, check_rewrite
from cmp.commands.plan.plan_file import MUST_OBSERVE, PARITY, Plan, Requirement
from cmp.commands.plan.prerequisites import await_requirements
from cmp.commands.plan.receipt import PARITY_SECTION, CheckResult, Receipt, failed, make_receipt, unanswered
from cmp.findings import Problem, rule
from cmp.output.progress import Progress
from cmp.output.wording import first_of

_PLAN_AND_SOURCE = "plan and source"


class VerifyRequest(NamedTuple):
    plan: Plan
    plan_digest: str
    # The app's renders, if the user gave its source.
    renders: Renders | None = None
    before_sync: bool = False
    wait_seconds: float = 0


def verify(cluster: Cluster, request: VerifyRequest, progress: Progress) -> tuple[Receipt, str]:
    """Run the checks. Return the receipt and, if its verdict is `unknown`, the reason."""
    plan, renders = request.plan, request.renders
    items = plan.base.requirements
    due = [each for each in items if not (request.before_sync and _comes_with_the_sync(*each))]
    results = await_requirements(cluster, due, request.wait_seconds, progress)
    checks = [results.get((section, item)) or _postponed(section, item.subject) for section, item in items]
    checks += _unchecked_statements(plan, has_source=renders is not None)
    inputs = {"plan": request.plan_digest}
    if renders:
        fresh = build_plan(renders.plain, renders.rewrite, renders.destination)
        inputs |= fresh.spec.inputs
        checks += [_check_freshness(plan, fresh), check_rewrite(renders.plain, renders.rewrite)]
        if request.before_sync:
            checks.append(_postponed(PARITY_SECTION, "live objects"))
        else:
            checks += check_live(cluster, renders, progress)

    identity = {"server": cluster.server, "context": cluster.context}
    try:
        identity["version"] = cluster.version()
    except ClusterError as error:
        if not any(check.is_unanswered for check in checks):
            checks.append(unanswered("cluster", cluster.server, error))
    receipt = make_receipt(plan, inputs, identity, checks)
    reasons = (check.detail for check in checks if check.is_unanswered)
    return receipt, next(reasons) if receipt.verdict == "unknown" else ""


@rule(
    "plan-stale",
    "error",
    "The source now needs something that the plan does not list. Write the plan again with `cmp plan`.",
)
def plan_stale(unlisted: Sequence[str]) -> Iterator[Problem]:
    if unlisted:
        message = f"The source needs {first_of(unlisted)}, which the plan lacks. Write it again with `cmp plan`."
        yield Problem(_PLAN_AND_SOURCE, message)


def _check_freshness(plan: Plan, fresh: Plan) -> CheckResult:
    """Compare the plan with one made now. It compares their items, as digests change whenever a chart makes a key."""
    if plan.api_version != plan_file.API_VERSION:
        return CheckResult(PARITY_SECTION, _PLAN_AND_SOURCE, "not-checked", "The plan was written by another tool.")

    def needs(item: Requirement) -> set[tuple[str, str]]:
        return {(item.subject, version) for version in ("", *item.serves.versions)}

    listed = {need for _, item in plan.base.requirements for need in needs(item)}
    unlisted = [
        " ".join((item.subject, *item.serves.versions))
        for _, item in fresh.base.requirements
        if needs(item) - listed and not item.waits_for  # a gate waits for that, whatever the plan says
    ]
    if findings := plan_stale(unlisted):
        return failed(PARITY_SECTION, findings, unlisted)
    if plan.spec.inputs == fresh.spec.inputs:
        detail = "The plan was made from this very render."
    else:
        detail = "The render has changed since, but needs nothing that the plan lacks."
    return CheckResult(PARITY_SECTION, _PLAN_AND_SOURCE, "passed", detail)


def _comes_with_the_sync(section: str, item: Requirement) -> bool:
    return section == plan_file.BEFORE_OBSERVE or item.status == plan_file.PROVIDED_BY_SYNC


def _postponed(section: str, subject: str) -> CheckResult:
    return CheckResult(section, subject, "not-checked", "It is expected only after the sync.")


def _unchecked_statements(plan: Plan, has_source: bool) -> Iterator[CheckResult]:
    """A result for each `mustObserve` sentence that no other check covers."""
    covered = {*plan.base.statements(), *([PARITY] if has_source else [])}
    needs_source = "Give the source as well to check this."
    for sentence in plan.base.must_observe:
        if sentence not in covered:
            reason = needs_source if sentence == PARITY else "This is for a person to observe."
            yield CheckResult(MUST_OBSERVE, sentence, "not-checked", reason)
    if not has_source and PARITY not in plan.base.must_observe:
        yield CheckResult(PARITY_SECTION, PARITY, "not-checked", needs_source)
