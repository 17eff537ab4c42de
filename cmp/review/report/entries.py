"""Turns what a review found into findings, each with its line and the severity that the policy gives it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from cmp.findings import SEVERITIES, Finding
from cmp.kube.paths import Every
from cmp.kube.resource import Resource
from cmp.policy.model import Policy
from cmp.review.finding import CrdReview, SchemaFinding


class Review(NamedTuple):
    crds: list[CrdReview]
    others: list[Finding]
    """Findings about objects and files."""
    notes: list[str]
    facts: dict[str, Any]
    """What the notes say, for JSON."""
    is_complete: bool = True


class ReviewEntry(NamedTuple):
    """A finding, with the field and versions that it is about if it has any."""

    finding: Finding
    in_schema: SchemaFinding | None = None


def review_entries(review: Review, policy: Policy, *, exact_lines: bool) -> list[ReviewEntry]:
    """The findings with the policy's severities, worst first. `exact_lines` costs a second parse of each CRD."""
    entries = []
    for crd, found in review.crds:
        in_file = Path(crd.origin).is_file()
        line_of = _line_finder(crd) if exact_lines and in_file and found else None
        for in_schema in found:
            line = line_of(in_schema) if line_of else crd.line
            finding = in_schema.finding(crd.name, crd.origin, line) if in_file else in_schema.finding(crd.name)
            entries.append(ReviewEntry(finding, in_schema))
    entries += map(ReviewEntry, dict.fromkeys(review.others))
    judged = [ReviewEntry(finding, entry.in_schema) for entry in entries for finding in policy.review([entry.finding])]
    return sorted(judged, key=lambda entry: (SEVERITIES.index(entry.finding.severity), entry.finding.subject))


def _line_finder(crd: Resource) -> Callable[[SchemaFinding], int]:
    """A function that gives a finding's line. For a field that is not there, it gives that of the nearest parent."""
    if crd.parent_list or not crd.line:
        return lambda _: crd.line
    crd.data  # noqa: B018 - refuses what is nested deeply enough to crash libyaml's composer
    try:
        root = yaml.compose(crd.text, yaml.CSafeLoader)
    except yaml.YAMLError:
        return lambda _: crd.line

    def line_of(in_schema: SchemaFinding) -> int:
        offset, node = 0, root
        for key in _keys(in_schema):
            if not (found := _child(node, key)):
                break
            offset, node = found
        return crd.line + offset

    return line_of


def _keys(in_schema: SchemaFinding) -> list[str]:
    keys = ["spec", "versions", in_schema.versions[0]] if in_schema.versions else []
    if keys and in_schema.path is not None:
        keys += ["schema", "openAPIV3Schema"]
        for step in in_schema.path:
            if isinstance(step, Every):
                keys.append("items" if step is Every.ITEMS else "additionalProperties")
            else:
                keys += ["properties", step]
    return keys


def _child(node: yaml.Node | None, key: str) -> tuple[int, yaml.Node] | None:
    """A mapping's entry by its key, or a list's by its name."""
    if isinstance(node, yaml.MappingNode):
        return next(((name.start_mark.line, value) for name, value in node.value if name.value == key), None)
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            if (name := _child(item, "name")) and name[1].value == key:
                return item.start_mark.line, item
    return None
