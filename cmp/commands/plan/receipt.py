"""A receipt: what was checked, against which inputs and cluster, and what came of it.

A check has three results, not two. Whatever was not seen to hold is `not-checked`, and keeps the verdict from `pass`.
"""

import hashlib
from collections import Counter
from dataclasses import dataclass
from typing import Any

from cmp.commands.plan import model
from cmp.commands.plan.model import Plan
from cmp.findings import Finding
from cmp.output.escape import one_line
from cmp.rule_tables import Rule

KIND = "TargetPrerequisiteReceipt"
PARITY_SECTION = "parity"

PASSED, FAILED, NOT_CHECKED = "passed", "failed", "not-checked"

_EXIT_STATUSES = {"pass": 0, "watch": 0, "blocked": 1, "unknown": 2}
_COLOURS = {PASSED: "32", FAILED: "1;31", NOT_CHECKED: "33"}


@dataclass(frozen=True)
class Check:
    """`rule` is set when it failed. `unanswered` marks one that we tried, and for which the cluster gave no answer."""

    section: str
    subject: str
    result: str
    detail: str
    rule: Rule | None = None
    unanswered: bool = False
    differences: tuple[str, ...] = ()

    def to_json(self) -> dict[str, Any]:
        fields = {"section": self.section, "subject": self.subject, "result": self.result, "detail": self.detail}
        return {**fields, "differences": list(self.differences)} if self.differences else fields


@dataclass(frozen=True)
class Receipt:
    plan: Plan
    inputs: dict[str, str]
    cluster: dict[str, str]
    observed_at: str
    checks: tuple[Check, ...]
    tool: str

    @property
    def verdict(self) -> str:
        results = {check.result for check in self.checks}
        if FAILED in results:
            return "blocked"
        if any(check.unanswered for check in self.checks):
            return "unknown"
        return "pass" if results == {PASSED} else "watch"

    @property
    def exit_status(self) -> int:
        return _EXIT_STATUSES[self.verdict]

    @property
    def findings(self) -> list[Finding]:
        apps = (self.plan.app,) if self.plan.app else ()
        return [check.rule.finding(check.subject, check.detail, apps) for check in self.checks if check.rule]

    def to_json(self) -> dict[str, Any]:
        counts = Counter(check.result for check in self.checks)
        return {
            "schemaVersion": model.SCHEMA_VERSION,
            "apiVersion": model.API_VERSION,
            "kind": KIND,
            "verdict": self.verdict,
            "observedAt": self.observed_at,
            "tool": self.tool,
            "plan": {"name": self.plan.name, "apiVersion": self.plan.api_version, "base": self.plan.base},
            "inputs": self.inputs,
            "cluster": self.cluster,
            "summary": {"passed": counts[PASSED], "failed": counts[FAILED], "notChecked": counts[NOT_CHECKED]},
            "checks": [check.to_json() for check in self.checks],
            "notProvenBy": list(self.plan.not_proven_by),
            "findings": [finding.to_json() for finding in self.findings],
        }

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
        if self.plan.not_proven_by:
            lines += ["notProvenBy", *(f"  {one_line(item)}" for item in self.plan.not_proven_by), ""]
        counts = Counter(check.result for check in self.checks)
        tally = f"{counts[PASSED]} passed, {counts[FAILED]} failed, {counts[NOT_CHECKED]} not checked"
        return "\n".join([*lines, f"Verdict: {self.verdict} ({tally})"]) + "\n"


def digest(data: bytes) -> str:
    return f"sha256:{hashlib.sha256(data).hexdigest()}"
