"""The report for a terminal. The findings come last, where the eye lands."""

import io
import shutil
from collections.abc import Iterable, Iterator, Sequence

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from cmp.commands.audit.report.table import (
    TableRow,
    change_line,
    coverage_line,
    grouped_rows,
    verdict_line,
    verdict_rows,
)
from cmp.commands.audit.result import AuditResult, ClusterAudit
from cmp.findings import Finding, sort_findings
from cmp.output.escape import one_line
from cmp.output.text import findings_text
from cmp.output.wording import counted, listing

_STATE_STYLES = {"conflict": "bold red", "missing": "bold yellow"}
_PIPED_WIDTH = 160
_NAMES_IN_A_CELL = 3
_NAMES_IN_A_STEP = 12


def report_text(audit: AuditResult, colour: bool, live: str = "") -> str:
    """With a base, only what the change adds or fixes."""
    baseline, live = audit.baseline, live.rstrip("\n") + "\n\n" if live else ""
    if baseline is None:
        tables = _printed([*(part for each in audit.clusters for part in _cluster(each)), *_failures(audit)], colour)
        return tables + live + findings_text(audit.findings, colour=colour, notes=[coverage_line(audit.repository)])
    tables = _printed([*_changes(audit), *_failures(audit), *_fixed(baseline.fixed)], colour)
    if audit.new_findings:
        return tables + live + findings_text(audit.new_findings, colour=colour, notes=[change_line(audit, baseline)])
    return f"{tables}{live}{change_line(audit, baseline)}\n"


def _printed(parts: Iterable[RenderableType], colour: bool) -> str:
    width = shutil.get_terminal_size((_PIPED_WIDTH, 0)).columns
    buffer = io.StringIO()
    console = Console(file=buffer, width=width, force_terminal=colour, color_system="standard" if colour else None)
    for part in parts:
        console.print(part, soft_wrap=isinstance(part, Text))
    return "".join(f"{line.rstrip()}\n" for line in buffer.getvalue().splitlines())


def _cluster(each: ClusterAudit) -> Iterator[RenderableType]:
    cluster = each.table.cluster
    yield _text(
        f"Cluster {cluster.name}: {counted(len(cluster.apps), 'app')}, {counted(len(cluster.crds), 'CRD')}", "bold"
    )
    if rows := grouped_rows(each.table):
        yield _table(("CRD", "Owner", "Applied by", "Stripped from", "Used by"), map(_cells, rows))
    steps = [f"outside Argo CD: {listing(each.start.outside, _NAMES_IN_A_STEP)}"] if each.start.outside else []
    steps += [listing(step, _NAMES_IN_A_STEP) for step in each.start.steps]
    if len(steps) > 1:
        yield _text("Order for a cold cluster", "bold")
        yield from (_text(f"  {number}. {step}") for number, step in enumerate(steps, 1))
    if each.start.verdicts:
        yield _text(verdict_line(each.start), "bold")
    for names, outcome, why in verdict_rows(each.start):
        yield _text(f"  {listing(names, _NAMES_IN_A_CELL)} {outcome}: {why}")
    yield Text()


def _cells(row: TableRow) -> list[Text]:
    owner = _text(row.owner)
    if row.state != "owned":
        owner.append(f"{' ' if row.owner else ''}{row.state.upper()}", _STATE_STYLES[row.state])
    names = (row.shippers, row.strippers, row.users)
    return [_text(row.name), owner, *(_text(listing(apps, _NAMES_IN_A_CELL)) for apps in names)]


def _changes(audit: AuditResult) -> Iterator[RenderableType]:
    if not audit.changes:
        return
    yield _text("CRD changes", "bold")
    rows = [(item.crd, item.cluster, item.kind, listing(item.before), listing(item.after)) for item in audit.changes]
    header = ("CRD", "Cluster", "Change", "Before", "After")
    yield _table(header, ([_text(cell) for cell in row] for row in rows))


def _fixed(findings: Sequence[Finding]) -> Iterator[RenderableType]:
    if findings:
        yield _text("Fixed", "bold green")
        yield from (_text(f"  {finding.subject}: {finding.rule}") for finding in sort_findings(findings))
        yield Text()


def _failures(audit: AuditResult) -> Iterator[RenderableType]:
    if failures := audit.new_failures:
        yield _text("Not audited", "bold yellow")
        for failure in failures:
            place = f"  ({failure.file})" if failure.file and failure.file != failure.app else ""
            yield _text(f"  {failure.app}: {failure.reason}{place}")
        yield Text()


def _table(header: Sequence[str], rows: Iterable[Sequence[Text]]) -> Table:
    columns = [column for column in zip(header, *rows, strict=True) if any(column[1:])]
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for column in columns:
        table.add_column(column[0], overflow="fold")
    for cells in zip(*(column[1:] for column in columns), strict=True):
        table.add_row(*cells)
    return table


def _text(text: str, style: str = "") -> Text:
    """Text that is printed as it is. In a plain string, rich would read square brackets as markup."""
    return Text(one_line(text), style)
