"""`cmp diff` from end to end: read both sides, compare them, then try the custom resources against the new CRDs."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from cmp.errors import StewardError
from cmp.findings import Finding
from cmp.kube.resource import Resource
from cmp.output.wording import counted, listing
from cmp.review.compare import pair_crds, review_pair
from cmp.review.definition import Crd, read_crd
from cmp.review.finding import CrdReview
from cmp.review.impact.resource import CustomResource, objects_unchecked
from cmp.review.inputs.resources import find_resources
from cmp.review.inputs.sides import CLUSTER, home_of, no_crds, read_crds
from cmp.review.report.entries import Review

if TYPE_CHECKING:
    from cmp.review.inputs.cluster import LiveCrds
    from cmp.source.parameters import HelmFlags


class DiffRequest(NamedTuple):
    old: str
    new: str
    resources: Sequence[Path] | None = None
    """Where to look for custom resources. None stands for the repository."""
    live: bool = False
    context: str | None = None
    flags: "HelmFlags | None" = None


class _Upgrade(NamedTuple):
    old: Crd
    new: Crd | None


class _Impact(NamedTuple):
    findings: list[Finding]
    checked: int
    is_complete: bool = True


def review_upgrade(request: DiffRequest) -> Review:
    cluster = _connect(request)
    old, new = _read_sides(request, cluster)
    live = cluster if request.live else None
    pairs = pair_crds(old, new)
    reviews = [review_pair(before, after, _stored_versions(live, before)) for before, after in pairs]
    upgrades = [
        _Upgrade(read_crd(before), read_crd(after) if after else None)
        for (before, after), review in zip(pairs, reviews, strict=True)
        if before and _may_harm(review)
    ]
    paths = _resource_paths(request)
    in_files = _check_files(upgrades, paths, renders=request.resources is not None)
    in_cluster = _check_cluster(upgrades, live)
    counts = _count(pairs, reviews)
    notes = [_crd_note(counts), *_duplicate_notes(request.old, old), *_duplicate_notes(request.new, new)]
    if upgrades:
        notes.append(_object_note(paths, in_files, in_cluster if live else None))
    objects = {"repository": in_files.checked, "cluster": in_cluster.checked if live else None, "celEvaluated": False}
    facts = {"old": request.old, "new": request.new, "crds": counts, "objectsChecked": objects}
    return Review(reviews, in_files.findings + in_cluster.findings, notes, facts, in_cluster.is_complete)


def _connect(request: DiffRequest) -> "LiveCrds | None":
    if not request.live and CLUSTER not in (request.old, request.new):
        return None
    from cmp.review.inputs.cluster import LiveCrds  # the client is slow to import

    return LiveCrds(request.context)


def _read_sides(request: DiffRequest, cluster: "LiveCrds | None") -> tuple[list[Resource], list[Resource]]:
    """The old and new CRDs. A cluster holds everybody's, so it is asked only for those that the other side names."""
    if request.old == request.new and request.old in (CLUSTER, "-"):
        raise StewardError(f"only one side can be '{request.old}'; make the other a path or git:REF:PATH")
    old, new = (read_crds(side, request.flags) if side != CLUSTER else [] for side in (request.old, request.new))
    if not old and not new:
        raise no_crds([side for side in (request.old, request.new) if side != CLUSTER])
    if cluster and CLUSTER in (request.old, request.new):
        live = [crd for name in dict.fromkeys(crd.name for crd in old + new) if (crd := cluster.crd(name))]
        return (live, new) if request.old == CLUSTER else (old, live)
    return old, new


def _stored_versions(cluster: "LiveCrds | None", crd: Resource | None) -> tuple[str, ...]:
    live = cluster.crd(crd.name) if cluster and crd else None
    return (read_crd(live).stored_versions or ()) if live else ()


def _may_harm(review: CrdReview) -> bool:
    return any(each.rule.severity != "info" for each in review.findings)


def _resource_paths(request: DiffRequest) -> Sequence[Path]:
    if request.resources is not None:
        return request.resources
    root = home_of(request.new).root
    if root is None:
        return []
    return [Path(os.path.relpath(root)) if Path.cwd().is_relative_to(root) else root]


def _check_files(upgrades: list[_Upgrade], paths: Sequence[Path], *, renders: bool) -> _Impact:
    if not upgrades or not paths:
        return _Impact([], 0)
    found, findings = find_resources(paths, {(old.group, old.kind) for old, _ in upgrades}, renders=renders)
    for upgrade in upgrades:
        if resources := found[upgrade.old.group, upgrade.old.kind]:
            findings += _check(upgrade, iter(resources))
    return _Impact(findings, sum(map(len, found.values())))


def _check_cluster(upgrades: list[_Upgrade], cluster: "LiveCrds | None") -> _Impact:
    """Try the cluster's objects. The live CRD admitted them, so that stands in for OLD."""
    if cluster is None:
        return _Impact([], 0)
    from cmp.clients.cluster import ClusterError

    findings: list[Finding] = []
    checked, is_complete = 0, True

    def counting(resources: Iterator[CustomResource]) -> Iterator[CustomResource]:
        nonlocal checked
        for resource in resources:
            checked += 1
            yield resource

    for old, new in upgrades:
        if resource := cluster.crd(old.name):
            live = read_crd(resource)
            try:
                findings += _check(_Upgrade(live, new), counting(cluster.resources(live, new)))
            except ClusterError as error:
                findings += objects_unchecked(old.name, f"Its objects could not be listed: {error}")
                is_complete = False
    return _Impact(findings, checked, is_complete)


def _check(upgrade: _Upgrade, resources: Iterator[CustomResource]) -> Iterator[Finding]:
    from cmp.review.impact.objects import check_resources  # jsonschema takes as long to import as a small diff to run

    return check_resources(upgrade.old, upgrade.new, resources)


def _count(pairs: list[tuple[Resource | None, Resource | None]], reviews: list[CrdReview]) -> dict[str, int]:
    states = Counter(
        "added" if not old else "removed" if not new else "changed" if review.findings else "unchanged"
        for (old, new), review in zip(pairs, reviews, strict=True)
    )
    return {state: states[state] for state in ("changed", "added", "removed", "unchanged")}


def _crd_note(counts: dict[str, int]) -> str:
    states = ", ".join(f"{number} {state}" for state, number in counts.items() if number)
    return f"{counted(sum(counts.values()), 'CRD')}: {states}."


def _duplicate_notes(side: str, crds: list[Resource]) -> list[str]:
    copies = Counter(name for name, _ in {(crd.name, crd.text) for crd in crds})
    repeated = sorted(name for name, number in copies.items() if number > 1)
    return [f"{side} has differing copies of {listing(repeated)}; the last of each was compared."] if repeated else []


def _object_note(paths: Sequence[Path], in_files: _Impact, in_cluster: _Impact | None) -> str:
    places = [f"{in_files.checked} in {', '.join(f'`{path}`' for path in paths)}"] if paths else []
    places += [f"{in_cluster.checked} in the cluster"] if in_cluster else []
    if not places:
        return "No custom resources were checked: pass `--resources PATH` or `--live` to see which would break."
    any_checked = in_files.checked or (in_cluster and in_cluster.checked)
    caveat = " CEL rules were not evaluated." if any_checked else ""
    hint = "" if in_cluster else " `--live` checks the cluster's."
    return f"Custom resources checked: {' and '.join(places)}.{caveat}{hint}"
