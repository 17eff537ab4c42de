"""The report for a pull request, and OWNERSHIP.md."""

from collections.abc import Iterable, Iterator, Sequence

from cmp.commands.audit.report.mermaid import graph
from cmp.commands.audit.report.table import (
    TableRow,
    change_line,
    coverage_line,
    grouped_rows,
    has_news,
    headline,
    row,
    verdict_line,
    verdict_rows,
)
from cmp.commands.audit.result import AuditResult, ClusterAudit
from cmp.findings import sort_findings
from cmp.output.escape import markdown_code, markdown_message, markdown_text
from cmp.output.failures import failure_groups
from cmp.output.markdown import findings_markdown, markdown_table
from cmp.output.wording import listing

GENERATED = "<!-- Written by `cmp audit --write`. Change the apps or .cmp.yaml, not this file. -->"

_NAMES_IN_A_CELL = 6
_NAMES_IN_A_STEP = 30


def report_markdown(audit: AuditResult) -> str:
    """The report as a comment, which with a base holds only what the change adds or fixes.

    What needs action comes first, since a long comment may be cut short.
    """
    baseline = audit.baseline
    if baseline and not has_news(audit, baseline):
        return f"**CRD audit.** {change_line(audit, baseline)}\n"
    blocks = ["# CRD audit", change_line(audit, baseline) if baseline else coverage_line(audit.repository)]
    if failures := audit.new_failures:
        rows = [(_names(each.apps), markdown_message(each.text, in_table=True)) for each in failure_groups(failures)]
        blocks += ["## Not audited", markdown_table(("App", "Reason"), rows)]
    if audit.changes:
        changes = [
            (_code(item.crd), markdown_text(item.cluster), item.kind, _names(item.before), _names(item.after))
            for item in audit.changes
        ]
        blocks += ["## Changes", markdown_table(("CRD", "Cluster", "Change", "Before", "After"), changes)]
    if moves := [tuple(map(markdown_text, change)) for change in audit.order_changes]:
        blocks += ["## Waves and gates", markdown_table(("Cluster", "App", "Change"), moves)]
    if baseline is None:
        has_gaps_only = not audit.findings and audit.repository.failures
        blocks.append(f"{headline(audit)}." if has_gaps_only else findings_markdown(audit.findings))
        for cluster in audit.clusters:
            blocks += (*_cluster(cluster), *_verdicts(cluster))
        return _join(blocks)
    if audit.new_findings:
        blocks.append(findings_markdown(audit.new_findings, title="New findings"))
    if fixed := [(_code(each.subject), _code(each.rule)) for each in sort_findings(baseline.fixed)]:
        blocks += ["## Fixed", markdown_table(("Subject", "Rule"), fixed)]
    return _join(blocks)


def ownership_markdown(audit: AuditResult) -> str:
    blocks = [GENERATED, "# CRD ownership"]
    if missed := sorted({failure.app for failure in audit.repository.failures}):
        blocks.append(f"**Incomplete:** {_names(missed, len(missed))} could not be audited.")
    for each in audit.clusters:
        blocks += _cluster(each)
    return _join(blocks)


def _cluster(each: ClusterAudit) -> Iterator[str]:
    table, crds = each.table, grouped_rows(each.table)
    yield f"## Cluster {markdown_text(table.cluster.name)}"
    if troubled := [cells for cells in crds if cells.state != "owned"]:
        yield from ("### CRDs with no owner, or several", _table("CRD", troubled))
    if owned := crds[len(troubled) :]:
        yield from ("### CRDs with one owner", _table("CRD", owned))
    if not crds:
        yield "No app ships or uses a CRD."
    if table.namespaces:
        yield from ("### Namespaces", _table("Namespace", _by_owner(row(table, entry) for entry in table.namespaces)))
    steps = [f"Outside Argo CD: {_names(each.start.outside, _NAMES_IN_A_STEP)}"] if each.start.outside else []
    steps += [_names(step, _NAMES_IN_A_STEP) for step in each.start.steps]
    if len(steps) > 1:
        yield "### Order for a cold cluster"
        if picture := graph(table, each.needs):
            yield f"```mermaid\n{picture}```"
        yield "\n".join(f"{number}. {step}" for number, step in enumerate(steps, 1))


def _by_owner(rows: Iterable[TableRow]) -> list[TableRow]:
    groups: dict[TableRow, list[str]] = {}
    for cells in sorted(rows, key=lambda cells: cells.state == "owned"):
        groups.setdefault(cells._replace(name="", users=()), []).append(cells.name)
    return [cells._replace(name=", ".join(names)) for cells, names in groups.items()]


def _verdicts(cluster: ClusterAudit) -> Iterator[str]:
    if cluster.start.verdicts:
        yield verdict_line(cluster.start)
    if rows := verdict_rows(cluster.start):
        cells = [(_names(names), outcome, markdown_text(why)) for names, outcome, why in rows]
        yield markdown_table(("App", "Outcome", "Why"), cells)


def _table(noun: str, rows: Sequence[TableRow]) -> str:
    columns = {
        noun: [_code(item.name) for item in rows],
        "Owner": [_owner(item) for item in rows],
        "Applied by": [_names(item.shippers) for item in rows],
        "Stripped from": [_names(item.strippers) for item in rows],
        "Used by": [_names(item.users) for item in rows],
    }
    filled = {name: cells for name, cells in columns.items() if any(cells)}
    return markdown_table(list(filled), zip(*filled.values(), strict=True))


def _owner(item: TableRow) -> str:
    return " ".join(filter(None, (markdown_text(item.owner), "" if item.state == "owned" else f"**{item.state}**")))


def _names(names: Iterable[str], limit: int = _NAMES_IN_A_CELL) -> str:
    return markdown_text(listing(names, limit))


def _code(text: str) -> str:
    return markdown_code(text, in_table=True)


def _join(blocks: Iterable[str]) -> str:
    return "\n\n".join(block.rstrip("\n") for block in blocks) + "\n"
