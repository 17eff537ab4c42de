"""What a review found, before and after the policy has had its say."""

from pathlib import Path
from typing import Any, NamedTuple

from cmp.findings import SEVERITIES, Finding
from cmp.policy.model import Policy
from cmp.review.remark import CrdReview, Remark
from cmp.review.report.lines import line_finder


class Review(NamedTuple):
    crds: list[CrdReview]
    others: list[Finding]
    """Findings about objects and files."""
    notes: list[str]
    facts: dict[str, Any]
    """What the notes say, for JSON."""
    is_complete: bool = True


class Entry(NamedTuple):
    finding: Finding
    remark: Remark | None = None


def judge(review: Review, policy: Policy, *, exact_lines: bool) -> list[Entry]:
    """The findings with the policy's severities, worst first. `exact_lines` costs a second parse of each CRD."""
    entries = []
    for crd, remarks in review.crds:
        in_file = Path(crd.origin).is_file()
        line_of = line_finder(crd) if exact_lines and in_file and remarks else None
        for remark in remarks:
            line = line_of(remark) if line_of else crd.line
            finding = remark.finding(crd.name, crd.origin, line) if in_file else remark.finding(crd.name)
            entries.append(Entry(finding, remark))
    entries += map(Entry, dict.fromkeys(review.others))
    judged = [Entry(finding, entry.remark) for entry in entries for finding in policy.review([entry.finding])]
    return sorted(judged, key=lambda entry: (SEVERITIES.index(entry.finding.severity), entry.finding.subject))
