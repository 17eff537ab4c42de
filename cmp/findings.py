"""The one finding type, which every command reports in."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

SCHEMA_VERSION = 1

Severity = Literal["error", "warning", "info"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")


class Finding(NamedTuple):
    rule: str
    severity: Severity
    subject: str
    message: str
    apps: tuple[str, ...] = ()
    file: str = ""
    line: int = 0

    def to_json(self) -> dict[str, Any]:
        place = {name: value for name, value in (("file", self.file), ("line", self.line)) if value}
        return {
            "rule": self.rule,
            "severity": self.severity,
            "subject": self.subject,
            "apps": list(self.apps),
            "message": self.message,
            **place,
        }


class Rule(NamedTuple):
    """A kind of finding. Its name is also its key in the policy and its heading in the reference."""

    name: str
    severity: Severity
    summary: str

    def finding(
        self,
        subject: str,
        message: str,
        apps: Iterable[str] = (),
        file: str = "",
        line: int = 0,
        severity: Severity | None = None,
    ) -> Finding:
        return Finding(self.name, severity or self.severity, subject, message, tuple(apps), file, line)


def sort_findings(findings: Iterable[Finding]) -> list[Finding]:
    """Worst first, without repeats, and in the same order on every run."""
    return sorted(set(findings), key=lambda finding: (SEVERITIES.index(finding.severity), finding))


def exit_status(findings: Iterable[Finding]) -> int:
    return int(any(finding.severity == "error" for finding in findings))
