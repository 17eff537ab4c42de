"""Prints a review. JSON and SARIF hold every finding; text and Markdown fit a page unless everything is asked for."""

import json
from collections import Counter
from collections.abc import Sequence

from cmp.findings import SCHEMA_VERSION, Finding
from cmp.output.escape import markdown_code, markdown_message, markdown_text, one_line
from cmp.output.grouping import tally
from cmp.output.markdown import findings_markdown
from cmp.output.text import findings_text, paint
from cmp.output.wording import counted
from cmp.review import rules
from cmp.review.report.digest import Section, abridged, digest
from cmp.review.report.model import Entry, Review

FORMATS = ("text", "json", "markdown", "sarif")

# Above this many findings, a report for people is a digest.
_PAGE = 25


def format_review(
    review: Review, entries: Sequence[Entry], output_format: str, *, title: str, everything: bool, colour: bool
) -> str:
    findings = [entry.finding for entry in entries]
    if output_format == "json":
        listed = [finding.to_json() for finding in findings]
        return json.dumps({"schemaVersion": SCHEMA_VERSION, **review.facts, "findings": listed}, indent=2) + "\n"
    if output_format == "sarif":
        from cmp.output.sarif import findings_sarif

        # A compatible change is no alert.
        alerts = [entry.finding for entry in entries if everything or not _is_compatible(entry)]
        return json.dumps(findings_sarif(alerts, rules.DIFF_RULES + rules.LINT_RULES), indent=2) + "\n"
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
        return findings_markdown(findings, title=title, advice=rules.ADVICE, notes=notes)
    return findings_text(findings, colour=colour, advice=rules.ADVICE, notes=notes)


def _shortened(entry: Entry) -> Finding:
    finding, remark = entry
    return finding._replace(message=finding.message.replace(remark.detail, abridged(remark))) if remark else finding


def _is_compatible(entry: Entry) -> bool:
    return entry.finding.severity == "info" and entry.remark is not None and entry.remark.rule in rules.COMPATIBLE


def _compatible_note(entries: Sequence[Entry]) -> list[str]:
    counts = Counter(entry.finding.rule for entry in entries)
    kinds = ", ".join(f"{number} {rule}" for rule, number in sorted(counts.items()))
    return [f"`--all` also lists {counted(len(entries), 'compatible change')}: {kinds}."] if entries else []


def _digest_text(sections: list[Section], totals: str, notes: list[str], colour: bool) -> str:
    lines = []
    for rule, severity, total, rows in sections:
        heading = f"{paint(severity, severity, colour)} {paint('heading', rule, colour)} ({total})"
        lines.append(f"{heading}  {paint('aside', rules.ADVICE.get(rule, ''), colour)}".rstrip())
        lines += [*(f"  {one_line(row)}" for row in rows), ""]
    return "\n".join([*lines, *map(one_line, notes), f"{totals}."]) + "\n"


def _digest_markdown(sections: list[Section], title: str, totals: str, notes: list[str]) -> str:
    blocks = [f"## {markdown_text(title)}", f"**{totals}.**", *map(markdown_message, notes)]
    for rule, severity, total, rows in sections:
        blocks += [f"### {severity}: {markdown_code(rule)} ({total})", markdown_message(rules.ADVICE.get(rule, ""))]
        blocks.append("\n".join(f"- {markdown_message(row)}" for row in rows))
    return "\n\n".join(filter(None, blocks)) + "\n"
