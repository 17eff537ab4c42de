"""`cmp lint` from end to end: read the CRDs and their base, then check the conventions and the licence headers."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from cmp.kube.resource import Resource
from cmp.output.wording import counted
from cmp.review.inputs.sides import CLUSTER, no_crds, read_crds
from cmp.review.lint.crds import lint_crds
from cmp.review.lint.licence import licence_header
from cmp.review.report.entries import Review

if TYPE_CHECKING:
    from cmp.source.parameters import HelmFlags


def review_conformance(
    paths: Sequence[str], base: str | None, header: str, context: str | None, flags: "HelmFlags | None"
) -> Review:
    crds = [crd for path in paths for crd in read_crds(path, flags)]
    if not crds:
        raise no_crds(paths)
    older = _read_base(base, crds, context, flags)
    headers = licence_header(crds, older, header) if header.strip() else []
    scope = f" for violations that {base} does not have" if base else ""
    notes = [f"Checked {counted(len(crds), 'CRD')}{scope}."]
    return Review(lint_crds(crds, older), headers, notes, {"crds": {"checked": len(crds)}, "base": base})


def _read_base(
    base: str | None, crds: list[Resource], context: str | None, flags: "HelmFlags | None"
) -> list[Resource]:
    if base != CLUSTER:
        return read_crds(base, flags) if base else []
    from cmp.review.inputs.cluster import LiveCrds  # the client is slow to import

    cluster = LiveCrds(context)
    return [live for crd in crds if (live := cluster.crd(crd.name))]
