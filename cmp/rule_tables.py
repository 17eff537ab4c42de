"""Rules that are still listed apart from their checks."""

from collections.abc import Iterable
from typing import NamedTuple

from cmp.findings import Finding, Severity


class Rule(NamedTuple):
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
