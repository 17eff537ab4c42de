"""What the text and Markdown reports share: findings under their subjects, a tally, and advice given only once."""

from collections import Counter
from collections.abc import Mapping, Sequence

from cmp.findings import SEVERITIES, Finding
from cmp.output.wording import counted


def by_subject(findings: Sequence[Finding]) -> dict[str, list[Finding]]:
    """The subjects with the worst findings come first. Findings of one severity keep the order that they came in."""
    groups: dict[str, list[Finding]] = {}
    for finding in sorted(findings, key=lambda finding: (SEVERITIES.index(finding.severity), finding.subject)):
        groups.setdefault(finding.subject, []).append(finding)
    return groups


def tally(findings: Sequence[Finding]) -> str:
    """For example `2 errors, 1 warning, 4 notes`."""
    counts = Counter(finding.severity for finding in findings)
    nouns = zip(SEVERITIES, ("error", "warning", "note"), strict=True)
    parts = [counted(counts[name], noun) for name, noun in nouns if counts[name]]
    return ", ".join(parts) or "No findings"


def lift_advice(findings: Sequence[Finding], advice: Mapping[str, str]) -> tuple[list[Finding], dict[str, str]]:
    """Take each rule's standard advice out of its messages. Returns the shorter findings and the advice taken."""
    shortened, lifted = [], {}
    for finding in findings:
        sentence = advice.get(finding.rule)
        if sentence and f" {sentence}" in finding.message:
            lifted[finding.rule] = sentence
            finding = finding._replace(message=finding.message.replace(f" {sentence}", "", 1))
        shortened.append(finding)
    return shortened, dict(sorted(lifted.items()))


def place(finding: Finding) -> str:
    """`file:line`, `file`, or nothing."""
    return f"{finding.file}:{finding.line}" if finding.file and finding.line else finding.file
