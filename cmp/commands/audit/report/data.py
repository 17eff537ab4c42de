"""The report as JSON. Everything is sorted, and nothing depends on the clock or on the machine."""

from collections.abc import Iterable, Iterator
from typing import Any

from cmp.commands.audit.result import AuditResult, ClusterAudit
from cmp.findings import SCHEMA_VERSION, Problem, rule
from cmp.repository.cold_start import Verdict
from cmp.repository.crds import ClusterCrds, OwnershipEntry
from cmp.repository.model import App, Losses


def report_json(audit: AuditResult) -> dict[str, Any]:
    repository = audit.repository
    report: dict[str, Any] = {
        "schemaVersion": SCHEMA_VERSION,
        "coverage": {
            "rendered": sorted({app.name for app in repository.apps}),
            "missed": [
                {
                    "app": failure.app,
                    "reason": failure.explanation,
                    **_present(cluster=failure.cluster, file=failure.file, line=failure.line),
                }
                for failure in repository.failures
            ],
        },
        "clusters": [_cluster(each) for each in audit.clusters],
        "findings": [finding.to_json() for finding in audit.findings],
    }
    if audit.changes is not None:
        report["changes"] = [
            {"change": item.kind, "cluster": item.cluster, "crd": item.crd, "before": item.before, "after": item.after}
            for item in audit.changes
        ]
    if baseline := audit.baseline:
        report["orderChanges"] = [change._asdict() for change in audit.order_changes]
        for entry, finding in zip(report["findings"], audit.findings, strict=True):
            entry["new"] = finding not in baseline.old
        for entry in report["coverage"]["missed"]:
            entry["new"] = entry["app"] not in baseline.missed
        report["fixed"] = [finding.to_json() for finding in baseline.fixed]
    return report


def ownership_json(audit: AuditResult) -> dict[str, Any]:
    """The report without what can change while ownership does not: errors' texts, line numbers and absolute paths."""
    report = report_json(audit)
    report["coverage"]["missed"] = [
        {"app": name} for name in sorted({failure.app for failure in audit.repository.failures})
    ]
    for finding in report["findings"]:
        finding.pop("line", None)
        if finding.get("file", "").startswith("/"):
            del finding["file"]
    return report


def _cluster(each: ClusterAudit) -> dict[str, Any]:
    table = each.table
    return {
        "name": table.cluster.name,
        "server": table.cluster.server,
        "apps": [
            {
                "name": app.name,
                "mode": app.mode,
                "namespace": app.namespace,
                "file": app.file,
                "parent": app.lineage[-2].name if len(app.lineage) > 1 else None,
                "needs": each.providers_of(app),
                **_present(
                    waitsFor=each.providers_of(app, gated_only=True),
                    verdict=_verdict(each.start.verdicts.get(app.name)),
                ),
            }
            for app in table.cluster.apps
        ],
        "crds": [{**_entry(table, entry), **_crd(entry, each.losses)} for entry in table.crds],
        "namespaces": [_entry(table, entry) for entry in table.namespaces],
        "coldStart": {"outside": each.start.outside, "steps": each.start.steps},
    }


def _verdict(verdict: Verdict | None) -> dict[str, Any] | None:
    return verdict and {"outcome": verdict.outcome, **_present(why=verdict.why, assumes=list(verdict.assumes))}


def _entry(table: ClusterCrds, entry: OwnershipEntry) -> dict[str, Any]:
    return {
        "name": entry.name,
        "owner": table.owner(entry) or None,
        "declared": entry.rule.kind if entry.rule else None,
        "shippedBy": _names(entry.shippers),
        "strippedBy": _names(entry.strippers),
    }


def _crd(entry: OwnershipEntry, losses: Losses) -> dict[str, Any]:
    lost = losses.get(entry.conflicting_copies, {})
    copies = [
        {"app": app.name, "versions": list(loss.versions), "fields": list(loss.fields)}
        for app, shipped in entry.applied
        if (loss := lost.get(shipped.digest)) is not None
    ]
    return {
        "group": entry.group,
        "kind": entry.kind,
        "usedBy": _names(app for app, _ in entry.users),
        "writtenBy": _names(app for app, _ in entry.writers),
        **_present(lostIfItWins=copies),
    }


def _names(apps: Iterable[App]) -> list[str]:
    return sorted({app.name for app in apps})


def _present(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}


@rule(
    "app-not-audited",
    "error",
    "An app could not be expanded or rendered, so the audit says nothing of it. "
    "This is how SARIF shows an entry of `coverage.missed`.",
)
def app_not_audited(audit: AuditResult) -> Iterator[Problem]:
    for failure in audit.repository.failures:
        yield Problem(failure.app, failure.explanation, file=failure.file, line=failure.line)
