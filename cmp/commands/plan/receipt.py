"""A receipt: what `cmp verify` checked, against which inputs and cluster, and with what result.

A check has three results, not two. Whatever was not seen to hold is `not-checked`, and keeps the verdict from `pass`.
"""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import Struct

from cmp import __version__
from cmp.clients.cluster import ClusterError
from cmp.commands.plan.plan_file import API_VERSION, SCHEMA_VERSION, Plan
from cmp.digest import sha256
from cmp.findings import Finding
from cmp.output.escape import one_line

PARITY_SECTION = "parity"

_EXIT_STATUSES = {"pass": 0, "watch": 0, "blocked": 1, "unknown": 2}
_COLOURS = {"passed": "32", "failed": "1;31", "not-checked": "33"}


class CheckResult(NamedTuple):
    section: str
    subject: str
    result: Literal["passed", "failed", "not-checked"]
    detail: str
    differences: Sequence[str] = ()
    # What a failed check is reported as.
    findings: Sequence[Finding] = ()
    # True if it was tried, and the cluster gave no answer.
    is_unanswered: bool = False


def failed(section: str, findings: Sequence[Finding], differences: Sequence[str] = ()) -> CheckResult:
    """The result of a check whose rule raised a finding."""
    return CheckResult(section, findings[0].subject, "failed", findings[0].message, differences, findings)


def unanswered(section: str, subject: str, error: ClusterError) -> CheckResult:
    return CheckResult(section, subject, "not-checked", f"The cluster gave no answer: {error}", is_unanswered=True)


class ReceiptCheck(Struct, omit_defaults=True):
    section: str
    subject: str
    result: str
    detail: str
    differences: list[str] = []


class ReceiptPlan(Struct, rename="camel"):
    name: str
    api_version: str
    base: str


class ReceiptSummary(Struct, rename="camel"):
    passed: int
    failed: int
    not_checked: int


class Receipt(Struct, kw_only=True, rename="camel"):
    """A receipt, field for field as it is stored."""

    schema_version: int = SCHEMA_VERSION
    api_version: str = API_VERSION
    kind: str = "TargetPrerequisiteReceipt"
    verdict: Literal["pass", "watch", "blocked", "unknown"]
    observed_at: str
    tool: str = f"crd-steward {__version__}"
    plan: ReceiptPlan
    inputs: dict[str, str]
    cluster: dict[str, str]
    summary: ReceiptSummary
    checks: list[ReceiptCheck]
    not_proven_by: list[str]
    findings: list[dict[str, Any]]

    @property
    def exit_status(self) -> int:
        return _EXIT_STATUSES[self.verdict]

    def to_json(self) -> Any:
        return msgspec.to_builtins(self)

    def to_text(self, colour: bool = False) -> str:
        lines = []
        for section in dict.fromkeys(check.section for check in self.checks):
            lines.append(section)
            for check in (check for check in self.checks if check.section == section):
                label = f"{check.result.replace('-', ' '):<11}"
                label = f"\x1b[{_COLOURS[check.result]}m{label}\x1b[0m" if colour else label
                lines.append(f"  {label}  {one_line(check.subject)}  {one_line(check.detail)}")
                lines += [f"{'':17}{one_line(difference)}" for difference in check.differences]
            lines.append("")
        if self.not_proven_by:
            lines += ["notProvenBy", *(f"  {one_line(item)}" for item in self.not_proven_by), ""]
        tally = f"{self.summary.passed} passed, {self.summary.failed} failed, {self.summary.not_checked} not checked"
        return "\n".join([*lines, f"Verdict: {self.verdict} ({tally})"]) + "\n"


def make_receipt(plan: Plan, inputs: dict[str, str], cluster: dict[str, str], checks: Sequence[CheckResult]) -> Receipt:
    counts = Counter(check.result for check in checks)
    apps = (plan.metadata.app,) if plan.metadata.app else ()
    return Receipt(
        verdict=_verdict(checks),
        observed_at=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        plan=ReceiptPlan(plan.metadata.name, plan.api_version, plan.base_name),
        inputs=inputs,
        cluster=cluster,
        summary=ReceiptSummary(counts["passed"], counts["failed"], counts["not-checked"]),
        checks=[ReceiptCheck(*check[:4], list(check.differences)) for check in checks],
        not_proven_by=list(plan.not_proven_by),
        findings=[finding._replace(apps=apps).to_json() for check in checks for finding in check.findings],
    )


def digest(data: bytes) -> str:
    return f"sha256:{sha256(data)}"


def _verdict(checks: Sequence[CheckResult]) -> Literal["pass", "watch", "blocked", "unknown"]:
    results = {check.result for check in checks}
    if "failed" in results:
        return "blocked"
    if any(check.is_unanswered for check in checks):
        return "unknown"
    return "pass" if results == {"passed"} else "watch"
