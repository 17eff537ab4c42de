"""Prints a review. JSON and SARIF hold every finding; text and Markdown fit a page unless everything is asked for."""

import json
from collections import Counter
from collections.abc import Sequence

from cmp.findings import REGISTRY, SCHEMA_VERSION, Finding
from cmp.output.escape import markdown_code, markdown_message, markdown_text, one_line
from cmp.output.grouping import tally
from cmp.output.markdown import findings_markdown
from cmp.output.text import findings_text, paint
from cmp.output.wording import counted
from cmp.review.finding import advice_by_rule
from cmp.review.report.digest import DigestSection, abridged, digest
from cmp.review.report.entries import Review, ReviewEntry

FORMATS = ("text", "json", "markdown", "sarif")

# Changes that break nobody. A report for people only counts them.
COMPATIBLE = ("crd-added", "version-added", "field-added", "enum-value-added", "validation-loosened")

# Above this many findings, a report for people is a digest.
_PAGE = 25


def format_review(
    review: Review, entries: Sequence[ReviewEntry], output_format: str, *, title: str, everything: bool, colour: bool
) -> str:
    findings = [entry.finding for entry in entries]
    if output_format == "json":
        listed = [finding.to_json() for finding in findings]
        return json.dumps({"schemaVersion": SCHEMA_VERSION, **review.facts, "findings": listed}, indent=2) + "\n"
    if output_format == "sarif":
        from cmp.output.sarif import findings_sarif

        # A compatible change is no alert.
        alerts = [entry.finding for entry in entries if everything or not _is_compatible(entry)]
        return json.dumps(findings_sarif(alerts, REGISTRY.values()), indent=2) + "\n"
    notes = list(review.notes)
    if not everything:
        notes += _compatible_note([entry for entry in entries if _is_compatible(entry)])
        entries = [entry for entry in entries if not _is_compatible(entry)]
        findings = list(map(_shortened, entries))
        if len(entries) > _PAGE:
            closing = [*notes, "This is a digest: `--all` lists every finding."]
            if output_format == "markdown":
                return _digest_markdown(digest(entries), title, tally(findings), closing)
            return _digest_text(digest(entries), tally(findings), closing, colour)
    if output_format == "markdown":
        return findings_markdown(findings, title=title, advice=advice_by_rule(), notes=notes)
    return findings_text(findings, colour=colour, advice=advice_by_rule(), notes=notes)


def _shortened(entry: ReviewEntry) -> Finding:
    finding, in_schema = entry
    return (
        finding._replace(message=finding.message.replace(in_schema.detail, abridged(in_schema)))
        if in_schema
        else finding
    )


def _is_compatible(entry: ReviewEntry) -> bool:
    return entry.finding.severity == "info" and entry.finding.rule in COMPATIBLE


def _compatible_note(entries: Sequence[ReviewEntry]) -> list[str]:
    counts = Counter(entry.finding.rule for entry in entries)
    kinds = ", ".join(f"{number} {rule}" for rule, number in sorted(counts.items()))
    return [f"`--all` also lists {counted(len(entries), 'compatible change')}: {kinds}."] if entries else []


def _digest_text(sections: list[DigestSection], totals: str, notes: list[str], colour: bool) -> str:
    lines = []
    for rule, severity, total, rows in sections:
        heading = f"{paint(severity, severity, colour)} {paint('heading', rule, colour)} ({total})"
        lines.append(f"{heading}  {paint('aside', REGISTRY[rule].advice, colour)}".rstrip())
        lines += [*(f"  {one_line(row)}" for row in rows), ""]
    return "\n".join([*lines, *map(one_line, notes), f"{totals}."]) + "\n"


def _digest_markdown(sections: list[DigestSection], title: str, totals: str, notes: list[str]) -> str:
    blocks = [f"## {markdown_text(title)}", f"**{totals}.**", *map(markdown_message, notes)]
    for rule, severity, total, rows in sections:
        blocks += [f"### {severity}: {markdown_code(rule)} ({total})", markdown_message(REGISTRY[rule].advice)]
        blocks.append("\n".join(f"- {markdown_message(row)}" for row in rows))
    return "\n\n".join(filter(None, blocks)) + "\n"
