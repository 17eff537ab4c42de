"""The one comparison of CRDs, behind `cmp diff`, `audit --base`, `bundle` and `handover`."""

from collections.abc import Sequence

from cmp.findings import Finding
from cmp.kube.resource import Resource
from cmp.review import rules
from cmp.review.definition import Crd, crds_by_name, read_crd
from cmp.review.diff.identity import compare_identity
from cmp.review.diff.versions import compare_versions
from cmp.review.remark import CrdReview, Remark, merge_versions


def compare_crds(old: Resource, new: Resource) -> list[Finding]:
    """An upgrade's errors and warnings, one for each rule. An old CRD from a cluster brings its stored versions."""
    by_rule: dict[str, list[Finding]] = {}
    for remark in review_pair(old, new).remarks:
        if remark.rule.severity != "info":
            by_rule.setdefault(remark.rule.name, []).append(remark.finding(old.name))
    return [
        first._replace(message=f"{first.message} `cmp diff` lists {len(rest)} more.") if rest else first
        for first, *rest in by_rule.values()
    ]


def pair_crds(old: Sequence[Resource], new: Sequence[Resource]) -> list[tuple[Resource | None, Resource | None]]:
    """Each CRD with its successor, by name. One whose plural changed is found by its group and kind."""
    before, after = crds_by_name(old), crds_by_name(new)
    pairs: list[tuple[Resource | None, Resource | None]] = []
    added = {name: crd for name, crd in sorted(after.items()) if name not in before}
    for name, crd in sorted(before.items()):
        successor = after.get(name)
        if successor is None:
            renamed = next((key for key, other in added.items() if _kind(other) == _kind(crd)), "")
            successor = added.pop(renamed, None)
        pairs.append((crd, successor))
    return [*pairs, *((None, crd) for crd in added.values())]


def review_pair(old: Resource | None, new: Resource | None, stored_versions: tuple[str, ...] = ()) -> CrdReview:
    """`stored_versions` is what a cluster reports for the old CRD, where that came from a file."""
    if old is None or new is None:
        crd = old or new
        assert crd is not None
        if old is None:
            return CrdReview(crd, [Remark(rules.CRD_ADDED, "CRD added")])
        return CrdReview(crd, [Remark(rules.CRD_REMOVED, "CRD removed; deleting it deletes all its objects")])
    if old.text == new.text and not stored_versions:
        return CrdReview(new, [])
    before = read_crd(old)
    if stored_versions:
        before = before._replace(stored_versions=stored_versions)
    return CrdReview(new if new.name == old.name else old, _remarks(before, read_crd(new)))


def _remarks(old: Crd, new: Crd) -> list[Remark]:
    return merge_versions([*compare_identity(old, new), *compare_versions(old, new)])


def _kind(crd: Resource) -> tuple[object, object]:
    return crd.get("spec", "group"), crd.get("spec", "names", "kind")
