"""The report as one HTML file that loads nothing. Its script is built from ui/, where report.ts types the data."""

import base64
import hashlib
import json
from pathlib import Path
from typing import Any

from cmp.commands.audit.report.table import coverage_line, headline, row, verdict_line
from cmp.commands.audit.result import AuditResult, ClusterAudit
from cmp.findings import sort_findings
from cmp.output.failures import failure_groups
from cmp.output.wording import listing
from cmp.repository.crds import OwnershipEntry
from cmp.repository.model import App

_STATES = {"syncs": ("good", "syncs"), "retries": ("warning", "needs retries"), "never": ("bad", "never syncs")}
_PAGE = """\
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; style-src 'unsafe-inline'; script-src '{digest}'">
<title>CRD audit</title>
<body style="margin: 0">
<noscript>This report needs JavaScript. <code>cmp audit --format markdown</code> writes one that does not.</noscript>
<div id="page"></div>
<script id="report" type="application/json">{data}</script>
<script>{script}</script>
</body>
</html>
"""


def report_html(audit: AuditResult) -> str:
    severities = {finding.severity for finding in audit.findings}
    is_doubtful = "warning" in severities or audit.repository.failures
    largest_first = sorted(audit.clusters, key=lambda cluster: -len(cluster.table.cluster.apps))
    report = {
        "tone": "bad" if "error" in severities or not audit.clusters else "warning" if is_doubtful else "good",
        "verdict": headline(audit),
        "summary": [coverage_line(audit.repository), *_cold_starts(audit)],
        "missed": [{"apps": each.apps, "reason": each.text} for each in failure_groups(audit.repository.failures)],
        "findings": [finding.to_json() for finding in sort_findings(audit.findings)],
        "clusters": list(map(_cluster, largest_first)),
    }
    script = Path(__file__).with_name("page.js").read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    data = json.dumps(report, separators=(",", ":")).replace("<", "\\u003c")
    return _PAGE.format(digest=f"sha256-{digest}", data=data, script=script)


def _cold_starts(audit: AuditResult) -> list[str]:
    clusters: dict[str, list[str]] = {}
    for cluster in audit.clusters:
        clusters.setdefault(verdict_line(cluster.start), []).append(cluster.table.cluster.name)
    return [f"{listing(names)}: {line}" if len(clusters) > 1 else line for line, names in clusters.items()]


def _cluster(cluster: ClusterAudit) -> dict[str, Any]:
    start = cluster.start
    return {
        "name": cluster.table.cluster.name,
        "apps": [_app(app, cluster) for app in cluster.table.cluster.apps],
        "crds": [_crd(entry, cluster) for entry in cluster.table.crds],
        "steps": [step for step in (start.outside, *start.steps) if step],
    }


def _app(app: App, cluster: ClusterAudit) -> dict[str, Any]:
    verdict = cluster.start.verdicts.get(app.name)
    tone, state = _STATES[verdict.outcome] if verdict else ("neutral", "outside Argo CD")
    return {
        "name": app.name,
        "needs": cluster.providers_of(app),
        "waitsFor": cluster.providers_of(app, gated_only=True),
        "tone": tone,
        "state": state,
        "why": verdict.why if verdict else "",
        "assumes": verdict.assumes if verdict else (),
        "file": app.file,
        "steps": app.contents.steps,
    }


def _crd(entry: OwnershipEntry, cluster: ClusterAudit) -> dict[str, Any]:
    cells, lost = row(cluster.table, entry), cluster.losses.get(entry.conflicting_copies, {})
    return {
        "name": entry.name,
        "group": entry.group,
        "owner": cells.owner,
        "state": cells.state,
        "appliedBy": cells.shippers,
        "strippedFrom": cells.strippers,
        "usedBy": cells.users,
        "losses": [
            {"app": app.name, "lost": loss.describe()} for app, copy in entry.applied if (loss := lost.get(copy.digest))
        ],
    }
