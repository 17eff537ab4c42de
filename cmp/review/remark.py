"""A finding that still knows its versions and its field, so that repeats can be merged and its line found."""

from collections.abc import Iterable
from typing import NamedTuple

from cmp.findings import Finding
from cmp.kube.resource import Resource
from cmp.review.rules import ADVICE
from cmp.review.schema import FieldPath, path_text
from cmp.rule_tables import Rule


class Remark(NamedTuple):
    rule: Rule
    detail: str
    path: FieldPath | None = None
    versions: tuple[str, ...] = ()

    @property
    def statement(self) -> str:
        """For example ``v1 `spec.size`: maximum tightened from 10 to 5.``"""
        field = "" if self.path is None else f"`{path_text(self.path)}`"
        where = f"{', '.join(self.versions)} {field}".strip()
        return f"{where}: {self.detail}." if where else f"{self.detail}."

    def finding(self, crd: str, file: str = "", line: int = 0) -> Finding:
        message = f"{self.statement} {ADVICE.get(self.rule.name, '')}".strip()
        return self.rule.finding(crd, message, file=file, line=line)


class CrdReview(NamedTuple):
    crd: Resource
    remarks: list[Remark]


def merge_versions(remarks: Iterable[Remark]) -> list[Remark]:
    """What holds for several versions is said once."""
    merged: dict[Remark, dict[str, None]] = {}
    for remark in remarks:
        merged.setdefault(remark._replace(versions=()), {}).update(dict.fromkeys(remark.versions))
    return [remark._replace(versions=tuple(versions)) for remark, versions in merged.items()]


def merge_details(remarks: Iterable[Remark]) -> list[Remark]:
    """What one rule has to say about one field is said at once."""
    merged: dict[Remark, dict[str, None]] = {}
    for remark in remarks:
        merged.setdefault(remark._replace(detail=""), {})[remark.detail] = None
    return [remark._replace(detail="; ".join(details)) for remark, details in merged.items()]
