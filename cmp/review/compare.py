"""The one comparison of CRDs, behind `cmp diff`, `audit --base`, `bundle` and `handover`."""

from collections.abc import Iterator, Sequence

from cmp.findings import Finding, Problem, rule
from cmp.kube.resource import Resource
from cmp.review.definition import crds_by_name, read_crd
from cmp.review.diff.crds import compare_definitions
from cmp.review.finding import CrdReview, SchemaFinding, run


def compare_crds(old: Resource, new: Resource) -> list[Finding]:
    """An upgrade's errors and warnings, the first of each rule. If `old` is live, its stored versions count too."""
    by_rule: dict[str, list[Finding]] = {}
    for each in review_pair(old, new).findings:
        if each.rule.severity != "info":
            by_rule.setdefault(each.rule.name, []).append(each.finding(old.name))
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
    """Compare a CRD with its successor. `stored_versions` is what a cluster reports, if `old` came from a file."""
    if old is None:
        assert new is not None
        return CrdReview(new, [SchemaFinding(crd_added, "CRD added")])
    if new is None:
        return CrdReview(old, run([crd_removed]))
    if old.is_same_text(new) and not stored_versions:
        return CrdReview(new, [])
    before = read_crd(old)
    if stored_versions:
        before = before._replace(stored_versions=stored_versions)
    return CrdReview(new if new.name == old.name else old, compare_definitions(before, read_crd(new)))


@rule(
    "crd-removed",
    "error",
    "A CRD is gone, and deleting it from a cluster deletes every object of its kind.",
    "Keep it, or give it a new owner with `cmp handover` first.",
)
def crd_removed() -> Iterator[str]:
    yield "CRD removed; deleting it deletes all its objects"


@rule("crd-added", "info", "A CRD is new. `cmp audit --base` reports it too, for each cluster that gains it.")
def crd_added(crd: str, message: str, apps: Sequence[str] = (), file: str = "", line: int = 0) -> Iterator[Problem]:
    yield Problem(crd, message, apps, file, line)


def _kind(crd: Resource) -> tuple[object, object]:
    return crd.get("spec", "group"), crd.get("spec", "names", "kind")
