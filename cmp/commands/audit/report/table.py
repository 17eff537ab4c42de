"""The ownership table, before it is drawn for a terminal or for Markdown."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

from cmp.commands.audit.result import AuditResult, Baseline
from cmp.output.grouping import tally
from cmp.output.wording import counted
from cmp.repository.cold_start import ColdStart
from cmp.repository.crds import ClusterCrds, OwnershipEntry
from cmp.repository.model import Repository

# For one app, and for several.
_OUTCOMES = {
    "syncs": ("syncs at the first attempt", "sync at the first attempt"),
    "retries": ("needs retries", "need retries"),
    "never": ("never syncs", "never sync"),
}

OwnershipState = Literal["owned", "conflict", "missing"]


class TableRow(NamedTuple):
    name: str
    state: OwnershipState
    owner: str
    shippers: tuple[str, ...]
    strippers: tuple[str, ...]
    users: tuple[str, ...]


def row(table: ClusterCrds, entry: OwnershipEntry) -> TableRow:
    is_provided = bool(table.providers(entry)) or entry.is_external
    return TableRow(
        entry.name,
        "conflict" if len(entry.shippers) > 1 else "owned" if is_provided else "missing",
        table.owner(entry),
        tuple(app.name for app in entry.shippers),
        tuple(app.name for app in entry.strippers),
        tuple(sorted({app.name for app, _ in entry.users})),
    )


def grouped_rows(table: ClusterCrds) -> list[TableRow]:
    """List a cluster's CRDs, those with a problem first. The CRDs of a group share a row if their copies agree."""
    groups: dict[tuple[bool, str, TableRow], list[TableRow]] = {}
    for entry in table.crds:
        cells = row(table, entry)
        groups.setdefault((cells.state == "owned", entry.group, cells._replace(name="", users=())), []).append(cells)
    return [_merge(group, rows) for (_, group, _), rows in sorted(groups.items())]


def _merge(group: str, rows: Sequence[TableRow]) -> TableRow:
    users = tuple(sorted({name for cells in rows for name in cells.users}))
    return rows[0]._replace(name=f"*.{group} ({len(rows)})", users=users) if rows[1:] else rows[0]


def verdict_line(start: ColdStart) -> str:
    """Count the apps of a cluster by what becomes of their first sync."""
    outcomes = Counter[str](verdict.outcome for verdict in start.verdicts.values())
    if set(outcomes) <= {"syncs"}:
        return "On a cold cluster every app syncs at the first attempt."
    counts = (f"{count} {words[count > 1]}" for outcome, words in _OUTCOMES.items() if (count := outcomes[outcome]))
    return f"On a cold cluster, of {counted(outcomes.total(), 'app')} {', '.join(counts)}."


def verdict_rows(start: ColdStart) -> list[tuple[list[str], str, str]]:
    """List the apps that do not simply sync, those of one cause together, with the outcome and the cause."""
    by_cause: dict[tuple[str, str], list[str]] = {}
    for name, verdict in sorted(start.verdicts.items()):
        if verdict.outcome != "syncs":
            by_cause.setdefault((verdict.outcome, verdict.why), []).append(name)
    return [(names, _OUTCOMES[outcome][len(names) > 1], why) for (outcome, why), names in sorted(by_cause.items())]


def coverage_line(repository: Repository) -> str:
    """One sentence on how much was rendered, and how much was missed."""
    apps = sum(1 for _ in repository.apps)
    crds = len({name for cluster in repository.clusters for name in cluster.crds})
    missed = f"; {len(repository.failures)} missed, so this audit is incomplete" if repository.failures else ""
    clusters = counted(len(repository.clusters), "cluster")
    return f"Rendered {counted(apps, 'app')} with {counted(crds, 'CRD')} on {clusters}{missed}."


def headline(audit: AuditResult) -> str:
    """Sum up an audit in a few words. One that saw nothing must not pass for a clean one."""
    if not audit.clusters:
        return "Nothing could be audited"
    severities = {finding.severity for finding in audit.findings}
    if severities - {"info"}:
        return tally(audit.findings)
    if audit.repository.failures:
        return "No errors or warnings in the apps that could be audited"
    return "Every CRD has one owner, and nothing needs attention"


def has_news(audit: AuditResult, baseline: Baseline) -> bool:
    return bool(audit.changes or audit.order_changes or audit.new_findings or audit.new_failures or baseline.fixed)


def change_line(audit: AuditResult, baseline: Baseline) -> str:
    """One line on what a change does, and on what was there before it, which still sets the exit status."""
    counts = ((len(audit.changes or ()), "CRD change"), (len(audit.new_findings), "new finding"))
    reordered = len({change[:2] for change in audit.order_changes})
    news = f"{counted(reordered, 'app')} with other waves or gates, " * bool(reordered)
    news += ", ".join(counted(number, noun) for number, noun in counts) + f", {len(baseline.fixed):,} fixed"
    missed = len(audit.repository.failures) - len(audit.new_failures)
    old = [tally(list(baseline.old))] * bool(baseline.old) + [f"{counted(missed, 'app')} not audited"] * bool(missed)
    before = f" As at the base: {', '.join(old)}." if old else ""
    return f"Since the base: {news if has_news(audit, baseline) else 'no CRD changes and no new findings'}.{before}"
