"""What `cmp bundle` prints."""

import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from cmp.commands.bundle.build import Bundle
from cmp.commands.bundle.layout import apply_command
from cmp.commands.bundle.record import OBJECTS
from cmp.findings import Finding
from cmp.output.escape import one_line
from cmp.output.text import findings_text
from cmp.output.wording import counted
from cmp.repository.model import CRD_KIND, RenderFailure

State = Literal["written", "current", "stale", "refused"]

_HEADLINES = {
    "written": "Wrote {bundle} to {directory}.",
    "current": "{bundle} in {directory} is up to date.",
    "stale": "{bundle} in {directory} is out of date.",
    "refused": "Nothing was written.",
}


class Report(NamedTuple):
    state: State
    directory: Path
    bundle: Bundle
    changes: Mapping[str, str]
    findings: Sequence[Finding]
    gaps: Sequence[RenderFailure]
    updated_policy: Path | None = None

    def to_json(self) -> dict[str, Any]:
        return {
            **self.bundle.record.to_json(),
            "state": self.state,
            "directory": str(self.directory),
            "changed": list(self.changes),
            "updatedPolicy": str(self.updated_policy) if self.updated_policy else None,
            "coverage": {"missed": [{"app": gap.app, "reason": gap.reason} for gap in self.gaps]},
            "findings": [finding.to_json() for finding in self.findings],
        }

    def to_text(self, colour: bool) -> str:
        settings, entries = self.bundle.record
        lines = [_HEADLINES[self.state].format(bundle=f"{settings.name} {settings.version}", directory=self.directory)]
        if self.state in ("written", "current"):
            shares = Counter((entry.source, entry.kind == CRD_KIND) for entry in entries)
            for (source, is_crd), count in shares.items():
                lines.append(f"  {counted(count, 'CRD' if is_crd else 'companion')} from {source}")
        if self.updated_policy:
            lines.append(f"Updated {self.updated_policy}: the bundle owns these CRDs.")
        if self.state == "written":
            lines += ["", "Apply it with:", f"  {shlex.join(apply_command(settings, str(self.directory / OBJECTS)))}"]
        findings = "\n" + findings_text(self.findings, colour=colour) if self.findings else ""
        return "\n".join(map(one_line, lines)) + "\n" + findings
