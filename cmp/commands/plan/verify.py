"""Runs a plan against a cluster and accounts for every line of it in the receipt."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from cmp import __version__
from cmp.clients.cluster import Cluster, ClusterError
from cmp.commands.plan import model, parity, rules
from cmp.commands.plan.build import build_plan
from cmp.commands.plan.model import Plan, Requirement
from cmp.commands.plan.prerequisites import await_requirements, unanswered
from cmp.commands.plan.receipt import FAILED, NOT_CHECKED, PARITY_SECTION, PASSED, Check, Receipt

Progress = Callable[[str, int, int], None]


class Request(NamedTuple):
    plan: Plan
    plan_digest: str
    source: parity.Source | None = None
    before_sync: bool = False
    wait_seconds: float = 0


def verify(cluster: Cluster, request: Request, progress: Progress) -> Receipt:
    plan, source = request.plan, request.source
    due = [item for item in plan.requirements if not (request.before_sync and _comes_with_the_sync(item))]

    def waiting(checks: Sequence[Check]) -> None:
        pending = [check.subject for check in checks if check.result == FAILED or check.unanswered]
        progress(f"waiting for {_first_of(pending)}", len(checks) - len(pending), len(checks))

    answers = await_requirements(cluster, due, request.wait_seconds, waiting)
    checks = [answers.get(item) or _postponed(item.section, item.subject) for item in plan.requirements]
    checks += _unchecked_statements(request)
    inputs = {"plan": request.plan_digest}
    if source:
        fresh = build_plan(source.plain, source.rewrite, source.namespace)
        inputs |= fresh.inputs
        checks += [_check_freshness(plan, fresh), parity.check_rewrite(source.plain, source.rewrite)]
        if request.before_sync:
            checks.append(_postponed(PARITY_SECTION, "live objects"))
        else:
            checks += parity.check_live(cluster, source, lambda done, total: progress("comparing objects", done, total))

    identity = {"server": cluster.server, "context": cluster.context}
    try:
        identity["version"] = cluster.version()
    except ClusterError as error:
        if not any(check.unanswered for check in checks):
            checks.append(unanswered("cluster", cluster.server, error))
    observed_at = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return Receipt(plan, inputs, identity, observed_at, tuple(checks), f"crd-steward {__version__}")


def _comes_with_the_sync(item: Requirement) -> bool:
    return item.section == model.BEFORE_OBSERVE or item.status == model.PROVIDED_BY_SYNC


def _postponed(section: str, subject: str) -> Check:
    return Check(section, subject, NOT_CHECKED, "It is expected only after the sync.")


def _unchecked_statements(request: Request) -> list[Check]:
    """The `mustObserve` sentences that no other check stands for."""
    covered = {*model.statements(request.plan.requirements), *([model.PARITY] if request.source else [])}
    reasons = {model.PARITY: "Give the source as well to check this."}
    checks = [
        Check(model.MUST_OBSERVE, sentence, NOT_CHECKED, reasons.get(sentence, "This is for a person to observe."))
        for sentence in request.plan.must_observe
        if sentence not in covered
    ]
    if not request.source and model.PARITY not in request.plan.must_observe:
        checks.append(Check(PARITY_SECTION, model.PARITY, NOT_CHECKED, reasons[model.PARITY]))
    return checks


def _check_freshness(plan: Plan, fresh: Plan) -> Check:
    """Needs are compared rather than hashes, which change whenever a chart generates a key."""
    subject = "plan and source"
    if plan.api_version != model.API_VERSION:
        return Check(PARITY_SECTION, subject, NOT_CHECKED, "The plan was written by another tool.")
    listed = {(item.subject, version) for item in plan.requirements for version in ("", *item.versions)}
    unlisted = tuple(
        " ".join((item.subject, *item.versions))
        for item in fresh.requirements
        if any((item.subject, version) not in listed for version in ("", *item.versions))
    )
    if unlisted:
        detail = f"The source needs {_first_of(unlisted)}, which the plan lacks. Write it again with `cmp plan`."
        return Check(PARITY_SECTION, subject, FAILED, detail, rules.PLAN_STALE, differences=unlisted)
    if plan.inputs == fresh.inputs:
        return Check(PARITY_SECTION, subject, PASSED, "The plan was made from this very render.")
    return Check(
        PARITY_SECTION, subject, PASSED, "The render has changed since, but needs nothing that the plan lacks."
    )


def _first_of(names: Sequence[str]) -> str:
    return "".join(names[:1]) + (f" and {len(names) - 1} more" if names[1:] else "")
