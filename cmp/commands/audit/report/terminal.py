"""The report for a terminal. The findings come last, where the eye lands."""

from collections.abc import Iterator, Sequence

from cmp.commands.audit.report.table import (
    TableRow,
    change_line,
    coverage_line,
    grouped_rows,
    headline,
    verdict_line,
    verdict_rows,
)
from cmp.commands.audit.result import AuditResult, ClusterAudit
from cmp.findings import sort_findings
from cmp.output.failures import failures_text
from cmp.output.table import table_lines
from cmp.output.text import findings_text, indented, paint, wrapped
from cmp.output.wording import counted, listing

_NAMES_IN_A_CELL = 3
_NAMES_IN_A_STEP = 12

# A heading, and the lines below it.
_Section = tuple[str, Sequence[str]]


def report_text(audit: AuditResult, colour: bool, live: str = "") -> str:
    """With a base, only what the change adds or fixes."""
    baseline, live = audit.baseline, live.rstrip("\n") + "\n\n" if live else ""
    sections = [*_changes(audit)] if baseline else [part for each in audit.clusters for part in _cluster(each)]
    if failures := audit.new_failures:
        sections.append(("Not audited", [failures_text(failures)]))
    if baseline and baseline.fixed:
        sections.append(("Fixed", [indented(f"  {it.subject}: {it.rule}") for it in sort_findings(baseline.fixed)]))
    text = "".join(
        "\n".join([paint("heading", wrapped(heading, 0), colour), *lines, "", ""]) for heading, lines in sections
    )
    if baseline is None:
        closing = headline(audit) if audit.repository.failures and not audit.findings else ""
        notes = [coverage_line(audit.repository)]
        return text + live + findings_text(audit.findings, colour=colour, notes=notes, closing=closing)
    if audit.new_findings:
        return text + live + findings_text(audit.new_findings, colour=colour, notes=[change_line(audit, baseline)])
    return f"{text}{live}{wrapped(change_line(audit, baseline), 0)}\n"


def _cluster(each: ClusterAudit) -> Iterator[_Section]:
    cluster, rows = each.table.cluster, grouped_rows(each.table)
    table = table_lines(("CRD", "Owner", "Applied by", "Stripped from", "Used by"), map(_cells, rows)) if rows else []
    yield f"Cluster {cluster.name}: {counted(len(cluster.apps), 'app')}, {counted(len(cluster.crds), 'CRD')}", table
    steps = [f"outside Argo CD: {listing(each.start.outside, _NAMES_IN_A_STEP)}"] if each.start.outside else []
    steps += [listing(step, _NAMES_IN_A_STEP) for step in each.start.steps]
    if len(steps) > 1:
        yield "Order for a cold cluster", [f"  {at}. {wrapped(step, 5)}" for at, step in enumerate(steps, 1)]
    if each.start.verdicts:
        causes = (f"{listing(apps, _NAMES_IN_A_CELL)} {end}: {why}" for apps, end, why in verdict_rows(each.start))
        yield verdict_line(each.start), [f"  {wrapped(cause, 4)}" for cause in causes]


def _cells(row: TableRow) -> list[str]:
    owner = row.owner if row.state == "owned" else f"{row.owner} {row.state.upper()}".lstrip()
    return [row.name, owner, *(listing(apps, _NAMES_IN_A_CELL) for apps in (row.shippers, row.strippers, row.users))]


def _changes(audit: AuditResult) -> Iterator[_Section]:
    if rows := [(it.crd, it.cluster, it.kind, listing(it.before), listing(it.after)) for it in audit.changes or ()]:
        yield "CRD changes", table_lines(("CRD", "Cluster", "Change", "Before", "After"), rows)
    if rows_of_order := [(it.app, it.cluster, it.change) for it in audit.order_changes]:
        yield "Waves and gates", table_lines(("App", "Cluster", "Change"), rows_of_order)
