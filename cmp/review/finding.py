"""A review's findings while they still know their field and versions, so that repeats can be merged and lines found."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from cmp.findings import REGISTRY, AnyRule, Finding, Problem
from cmp.kube.resource import Resource
from cmp.review.schema import SchemaPath, field_name

FIX_OBJECTS = "Bring objects into line before upgrading, or keep the old validation."
TRY_DRY_RUN = "Try the objects with `kubectl apply --dry-run=server` on a cluster that has the new CRD."


class Detail(NamedTuple):
    """What a review's check yields when it names a field or a version itself. Otherwise it yields just the text."""

    text: str
    path: SchemaPath | None = None
    versions: tuple[str, ...] = ()


Details = Iterator[str | Detail]


class SchemaFinding(NamedTuple):
    rule: AnyRule
    detail: str
    path: SchemaPath | None = None
    versions: tuple[str, ...] = ()

    @property
    def statement(self) -> str:
        """For example ``v1 `spec.size`: maximum tightened from 10 to 5.``"""
        field = "" if self.path is None else f"`{field_name(self.path)}`"
        where = f"{', '.join(self.versions)} {field}".strip()
        return f"{where}: {self.detail}." if where else f"{self.detail}."

    def finding(self, crd: str, file: str = "", line: int = 0) -> Finding:
        return self.rule.finding(Problem(crd, f"{self.statement} {self.rule.advice}".strip(), (), file, line))


class CrdReview(NamedTuple):
    crd: Resource
    findings: list[SchemaFinding]


def run(rules: Iterable[AnyRule], *args: Any, path: SchemaPath | None = None) -> list[SchemaFinding]:
    """Run the rules' checks on `args`. What they yield is about the field at `path`, unless it is a `Detail`."""
    return [
        SchemaFinding(rule, found, path) if isinstance(found, str) else SchemaFinding(rule, *found)
        for rule in rules
        for found in rule.check(*args)
    ]


def merge_versions(findings: Iterable[SchemaFinding]) -> list[SchemaFinding]:
    """Join the findings that differ only in their version."""
    merged: dict[SchemaFinding, dict[str, None]] = {}
    for each in findings:
        merged.setdefault(each._replace(versions=()), {}).update(dict.fromkeys(each.versions))
    return [each._replace(versions=tuple(versions)) for each, versions in merged.items()]


def merge_details(findings: Iterable[SchemaFinding]) -> list[SchemaFinding]:
    """Join the findings of one rule about one field."""
    merged: dict[SchemaFinding, dict[str, None]] = {}
    for each in findings:
        merged.setdefault(each._replace(detail=""), {})[each.detail] = None
    return [each._replace(detail="; ".join(details)) for each, details in merged.items()]


def advice_by_rule() -> dict[str, str]:
    """The sentence that ends each rule's messages. A report for people prints it once instead."""
    return {name: rule.advice for name, rule in REGISTRY.items() if rule.advice}


def as_json(value: Any) -> str:
    """A value as a message shows it."""
    return "none" if value is None else json.dumps(value, ensure_ascii=False, default=str)


def code(text: Any) -> str:
    """A pattern or an expression as a message shows it: unescaped, so that it can be searched for."""
    return f"`{text}`"
