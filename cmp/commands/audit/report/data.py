"""The report as JSON. Everything is sorted, and nothing depends on the clock or on the machine."""

from collections.abc import Iterable
from typing import Any

from cmp.commands.audit.verdict import AuditResult, ClusterResult
from cmp.findings import SCHEMA_VERSION
from cmp.repository.crds import ClusterCrds, OwnershipEntry
from cmp.repository.model import App, Losses


def report_json(verdict: AuditResult) -> dict[str, Any]:
    survey = verdict.survey
    report: dict[str, Any] = {
        "schemaVersion": SCHEMA_VERSION,
        "coverage": {
            "rendered": sorted({app.name for app in survey.apps}),
            "missed": [
                {"app": gap.app, "reason": gap.reason, **_present(cluster=gap.cluster, file=gap.file, line=gap.line)}
                for gap in survey.failures
            ],
        },
        "clusters": [_cluster(each, verdict.losses) for each in verdict.clusters],
        "findings": [finding.to_json() for finding in verdict.findings],
    }
    if verdict.changes is not None:
        report["changes"] = [
            {"change": item.kind, "cluster": item.cluster, "crd": item.crd, "before": item.before, "after": item.after}
            for item in verdict.changes
        ]
    return report


def ownership_json(verdict: AuditResult) -> dict[str, Any]:
    """What a repository keeps. A tool's error text and a line number change without ownership changing."""
    report = report_json(verdict)
    report["coverage"]["missed"] = [{"app": name} for name in sorted({gap.app for gap in verdict.survey.failures})]
    for finding in report["findings"]:
        finding.pop("line", None)
        if finding.get("file", "").startswith("/"):
            del finding["file"]
    return report


def _cluster(each: ClusterResult, losses: Losses) -> dict[str, Any]:
    ledger = each.ledger
    needs: dict[App, list[str]] = {}
    for need in each.needs:
        needs.setdefault(need.consumer, []).append(need.supplier.name)
    return {
        "name": ledger.cluster.name,
        "server": ledger.cluster.server,
        "apps": [
            {
                "name": app.name,
                "mode": app.mode,
                "namespace": app.namespace,
                "file": app.file,
                "parent": app.lineage[-2].name if len(app.lineage) > 1 else None,
                "needs": needs.get(app, []),
            }
            for app in ledger.cluster.apps
        ],
        "crds": [{**_entry(ledger, entry), **_crd(entry, losses)} for entry in ledger.crds],
        "namespaces": [_entry(ledger, entry) for entry in ledger.namespaces],
        "coldStart": {"outside": each.start.outside, "steps": each.start.steps},
    }


def _entry(ledger: ClusterCrds, entry: OwnershipEntry) -> dict[str, Any]:
    return {
        "name": entry.name,
        "owner": ledger.owner(entry) or None,
        "declared": entry.rule.kind if entry.rule else None,
        "shippedBy": _names(entry.shippers),
        "strippedBy": _names(entry.strippers),
    }


def _crd(entry: OwnershipEntry, losses: Losses) -> dict[str, Any]:
    lost = losses.get(entry.rivals, {})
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
