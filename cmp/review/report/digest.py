"""Folds hundreds of findings into a page.

A real upgrade makes the same change in many places, because many fields share a Go type. So repeats are folded, and
rules get room by what is at stake: a removal is always named, and a tightened bound gets a count and an example.
"""

import os
import re
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from cmp.findings import REGISTRY, SEVERITIES, Severity
from cmp.output.wording import counted, listing
from cmp.review.finding import SchemaFinding
from cmp.review.report.entries import ReviewEntry
from cmp.review.schema import field_name

# The rules that lose data or fail an apply, the worst first.
GRAVE = (
    *("object-deleted", "object-pruned", "object-rejected", "crd-removed", "scope-changed", "names-changed"),
    *("stored-version-dropped", "version-removed", "subresource-removed", "field-removed", "unknown-fields-pruned"),
    *("type-changed", "required-added", "non-structural", "storage-version-count", "crd-name"),
)
_GRAVE_ROWS, _OTHER_ROWS = 12, 2

# The rules whose details quote a pattern, an expression or a schema, which can be long.
QUOTING = (
    *("pattern-changed", "cel-rule-changed", "default-changed", "alternatives-narrowed"),
    *("unexplained-change", "cel-empty-string"),
)
_EXCERPT = 60
_CHANGED = re.compile(r"from `([^`]*)` to `([^`]*)`")
_CODE = re.compile(r"`([^`]*)`")


class DigestSection(NamedTuple):
    rule: str
    severity: Severity
    total: int
    rows: list[str]


def digest(entries: Sequence[ReviewEntry]) -> list[DigestSection]:
    """One section for each rule and severity, the gravest first."""
    sections = []
    for group in _grouped(entries, lambda entry: (entry.finding.rule, entry.finding.severity)):
        rule, severity = group[0].finding.rule, group[0].finding.severity
        sections.append(
            DigestSection(rule, severity, len(group), _rows(group, _GRAVE_ROWS if rule in GRAVE else _OTHER_ROWS))
        )
    order = {name: index for index, name in enumerate(GRAVE)}
    return sorted(
        sections, key=lambda one: (SEVERITIES.index(one.severity), order.get(one.rule, len(order)), one.total, one.rule)
    )


def abridged(in_schema: SchemaFinding) -> str:
    """The detail with long patterns and expressions cut down, a changed one to the part that differs."""
    if in_schema.rule.name not in QUOTING:
        return in_schema.detail
    first, *others = in_schema.detail.split("; CEL rule ")
    text = _CODE.sub(lambda match: _cut(match[1]), _CHANGED.sub(_differing_part, first))
    return f"{text}, and {counted(len(others), 'more rule')}" if others else text


def _cut(code: str) -> str:
    return f"`{code}`" if len(code) <= _EXCERPT + 10 else f"`{code[:_EXCERPT]}…`"


def _differing_part(match: re.Match[str]) -> str:
    start = len(os.path.commonprefix([match[1], match[2]])) - 15  # noqa: RUF071 - these are no paths
    if start < 5 or max(len(match[1]), len(match[2])) <= _EXCERPT + 10:
        return match[0]
    return f"from `…{match[1][start:]}` to `…{match[2][start:]}`"


def _rows(entries: list[ReviewEntry], limit: int) -> list[str]:
    groups = _grouped(entries, lambda entry: entry.in_schema or entry.finding)
    if len(groups) > limit + 1:
        if entries[0].finding.rule not in GRAVE:
            groups = _grouped(entries, lambda entry: entry.in_schema.detail if entry.in_schema else entry.finding)
        groups.sort(key=len, reverse=True)
    if len(groups) <= limit + 1:
        return list(map(_row, groups))
    rest = [entry for group in groups[limit:] for entry in group]
    subjects = list(dict.fromkeys(_short_name(entry) for entry in rest))
    return [*map(_row, groups[:limit]), f"and {len(rest)} more in {listing(subjects)}"]


def _row(entries: list[ReviewEntry]) -> str:
    finding, in_schema = entries[0]
    if in_schema is None:
        message = finding.message.removesuffix(f" {REGISTRY[finding.rule].advice}")
        return f"{finding.subject}: {message}" + (f" ({finding.file})" if finding.file else "")
    crds = list(dict.fromkeys(map(_short_name, entries)))
    detail = abridged(in_schema)
    if all(entry.in_schema == in_schema for entry in entries):
        subject = finding.subject if len(entries) == 1 else listing(crds)
        statement = in_schema._replace(detail=detail).statement.removesuffix(".")
        return f"{subject}{' ' if in_schema.versions else ': '}{statement}"
    example = min(entries, key=lambda entry: len(_path(entry)))
    where = f"{counted(len(entries), 'place')} in {counted(len(crds), 'CRD')}"
    return f"{where}, such as {_short_name(example)} `{_path(example)}`: {detail}"


def _path(entry: ReviewEntry) -> str:
    assert entry.in_schema is not None
    return ", ".join(entry.in_schema.versions) if entry.in_schema.path is None else field_name(entry.in_schema.path)


def _short_name(entry: ReviewEntry) -> str:
    return entry.finding.subject.partition(".")[0] if entry.in_schema else entry.finding.subject


def _grouped(entries: Sequence[ReviewEntry], key: Callable[[ReviewEntry], Hashable]) -> list[list[ReviewEntry]]:
    groups: dict[Hashable, list[ReviewEntry]] = {}
    for entry in entries:
        groups.setdefault(key(entry), []).append(entry)
    return list(groups.values())
