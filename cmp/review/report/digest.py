"""Folds hundreds of findings into a page.

A real upgrade makes the same change in many places, because many fields share a Go type. So repeats are folded, and
rules get room by what is at stake: a removal is always named, and a tightened bound gets a count and an example.
"""

import os
import re
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from cmp.findings import SEVERITIES, Severity
from cmp.output.wording import counted, listing
from cmp.review import rules
from cmp.review.remark import Remark
from cmp.review.report.model import Entry
from cmp.review.schema import path_text

_GRAVE = [
    rule.name
    for rule in (
        *(rules.OBJECT_DELETED, rules.OBJECT_PRUNED, rules.OBJECT_REJECTED, rules.CRD_REMOVED, rules.SCOPE_CHANGED),
        *(rules.NAMES_CHANGED, rules.STORED_VERSION_DROPPED, rules.VERSION_REMOVED, rules.SUBRESOURCE_REMOVED),
        *(rules.FIELD_REMOVED, rules.UNKNOWN_FIELDS_PRUNED, rules.TYPE_CHANGED, rules.REQUIRED_ADDED),
        *(rules.NON_STRUCTURAL, rules.STORAGE_VERSION_COUNT, rules.CRD_NAME),
    )
]
_GRAVE_ROWS, _OTHER_ROWS = 12, 2

_QUOTING_RULES = (
    *(rules.PATTERN_CHANGED, rules.CEL_RULE_CHANGED, rules.DEFAULT_CHANGED, rules.ALTERNATIVES_NARROWED),
    *(rules.UNEXPLAINED_CHANGE, rules.CEL_EMPTY_STRING),
)
_EXCERPT = 60
_CHANGED = re.compile(r"from `([^`]*)` to `([^`]*)`")
_CODE = re.compile(r"`([^`]*)`")


class Section(NamedTuple):
    rule: str
    severity: Severity
    total: int
    rows: list[str]


def digest(entries: Sequence[Entry]) -> list[Section]:
    """One section for each rule and severity, the gravest first."""
    sections = []
    for group in _grouped(entries, lambda entry: (entry.finding.rule, entry.finding.severity)):
        rule, severity = group[0].finding.rule, group[0].finding.severity
        sections.append(
            Section(rule, severity, len(group), _rows(group, _GRAVE_ROWS if rule in _GRAVE else _OTHER_ROWS))
        )
    order = {name: index for index, name in enumerate(_GRAVE)}
    return sorted(
        sections, key=lambda one: (SEVERITIES.index(one.severity), order.get(one.rule, len(order)), one.total, one.rule)
    )


def abridged(remark: Remark) -> str:
    """The detail with long patterns and expressions cut down, a changed one to the part that differs."""
    if remark.rule not in _QUOTING_RULES:
        return remark.detail
    first, *others = remark.detail.split("; CEL rule ")
    text = _CODE.sub(lambda match: _cut(match[1]), _CHANGED.sub(_differing_part, first))
    return f"{text}, and {counted(len(others), 'more rule')}" if others else text


def _cut(code: str) -> str:
    return f"`{code}`" if len(code) <= _EXCERPT + 10 else f"`{code[:_EXCERPT]}…`"


def _differing_part(match: re.Match[str]) -> str:
    start = len(os.path.commonprefix([match[1], match[2]])) - 15  # noqa: RUF071 - these are no paths
    if start < 5 or max(len(match[1]), len(match[2])) <= _EXCERPT + 10:
        return match[0]
    return f"from `…{match[1][start:]}` to `…{match[2][start:]}`"


def _rows(entries: list[Entry], limit: int) -> list[str]:
    groups = _grouped(entries, lambda entry: entry.remark or entry.finding)
    if len(groups) > limit + 1:
        if entries[0].finding.rule not in _GRAVE:
            groups = _grouped(entries, lambda entry: entry.remark.detail if entry.remark else entry.finding)
        groups.sort(key=len, reverse=True)
    if len(groups) <= limit + 1:
        return list(map(_row, groups))
    rest = [entry for group in groups[limit:] for entry in group]
    subjects = list(dict.fromkeys(_short_name(entry) for entry in rest))
    return [*map(_row, groups[:limit]), f"and {len(rest)} more in {listing(subjects)}"]


def _row(entries: list[Entry]) -> str:
    finding, remark = entries[0]
    if remark is None:
        message = finding.message.replace(f" {rules.ADVICE.get(finding.rule)}", "")
        return f"{finding.subject}: {message}" + (f" ({finding.file})" if finding.file else "")
    crds = list(dict.fromkeys(map(_short_name, entries)))
    detail = abridged(remark)
    if all(entry.remark == remark for entry in entries):
        subject = finding.subject if len(entries) == 1 else listing(crds)
        return (
            f"{subject}{' ' if remark.versions else ': '}{remark._replace(detail=detail).statement.removesuffix('.')}"
        )
    example = min(entries, key=lambda entry: len(_path(entry)))
    where = f"{counted(len(entries), 'place')} in {counted(len(crds), 'CRD')}"
    return f"{where}, such as {_short_name(example)} `{_path(example)}`: {detail}"


def _path(entry: Entry) -> str:
    assert entry.remark is not None
    return ", ".join(entry.remark.versions) if entry.remark.path is None else path_text(entry.remark.path)


def _short_name(entry: Entry) -> str:
    return entry.finding.subject.partition(".")[0] if entry.remark else entry.finding.subject


def _grouped(entries: Sequence[Entry], key: Callable[[Entry], Hashable]) -> list[list[Entry]]:
    groups: dict[Hashable, list[Entry]] = {}
    for entry in entries:
        groups.setdefault(key(entry), []).append(entry)
    return list(groups.values())
