"""Findings as GitHub-flavoured Markdown, for a pull request comment or a job summary."""

from collections.abc import Iterable, Mapping, Sequence

from cmp.findings import Finding
from cmp.output.escape import markdown_code, markdown_message, markdown_text
from cmp.output.grouping import by_subject, lift_advice, place, tally


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Cells are Markdown already: pass foreign text through `markdown_text` or `markdown_code(in_table=True)`."""
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows))


def findings_markdown(
    findings: Sequence[Finding],
    *,
    title: str = "Findings",
    level: int = 2,
    advice: Mapping[str, str] | None = None,
    notes: Sequence[str] = (),
) -> str:
    """A tally and the `notes` under a heading of this level, a table for each subject, then each rule's `advice`."""
    findings, lifted = lift_advice(findings, advice or {})
    heading = "#" * level
    blocks = [f"{heading} {markdown_text(title)}", f"**{tally(findings)}.**", *map(markdown_message, notes)]
    for subject, group in by_subject(findings).items():
        blocks += [f"{heading}# {markdown_code(subject)}", _table(group)]
    if lifted:
        items = (f"- {markdown_code(rule)}: {markdown_message(fix)}" for rule, fix in lifted.items())
        blocks += [f"{heading}# What to do", "\n".join(items)]
    return "\n\n".join(block.rstrip("\n") for block in blocks) + "\n"


def _table(findings: Sequence[Finding]) -> str:
    columns = {
        "Severity": ["**error**" if finding.severity == "error" else finding.severity for finding in findings],
        "Rule": [markdown_code(finding.rule, in_table=True) for finding in findings],
        "Finding": [markdown_message(finding.message, in_table=True) for finding in findings],
        "Apps": [markdown_text(", ".join(finding.apps)) for finding in findings],
        "File": [markdown_code(place(finding), in_table=True) for finding in findings],
    }
    filled = {name: cells for name, cells in columns.items() if any(cells)}
    return markdown_table(list(filled), zip(*filled.values(), strict=True))
