"""`cmp lint` from end to end: read the CRDs and their base, then check the conventions and the licence headers."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from cmp.clients.files import read_bytes
from cmp.findings import Finding
from cmp.kube.resource import Resource
from cmp.output.wording import counted
from cmp.review import rules
from cmp.review.inputs.sides import CLUSTER, no_crds, read_crds
from cmp.review.lint.crds import lint_crds
from cmp.review.lint.licence import has_header
from cmp.review.report.model import Review
from cmp.yamltext.encoding import to_utf8

if TYPE_CHECKING:
    from cmp.source.job import HelmFlags


def review_conformance(
    paths: Sequence[str], base: str | None, licence_header: str, context: str | None, flags: "HelmFlags | None"
) -> Review:
    crds = [crd for path in paths for crd in read_crds(path, flags)]
    if not crds:
        raise no_crds(paths)
    older = _read_base(base, crds, context, flags)
    headers = list(_missing_headers(crds, older, licence_header)) if licence_header.strip() else []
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


def _missing_headers(crds: list[Resource], base: list[Resource], required: str) -> Iterator[Finding]:
    """A rendered CRD is in no file, and JSON has no comments. A CRD whose base had no header is excused."""
    headed = {crd.origin for crd in base if has_header(_opening(crd), required)}
    excused = {crd.name for crd in base if crd.origin not in headed}
    files: dict[str, list[Resource]] = {}
    for crd in crds:
        if crd.line and not crd.origin.lower().endswith(".json"):
            files.setdefault(crd.origin, []).append(crd)
    for file, held in files.items():
        if not has_header(_opening(held[0]), required) and not all(crd.name in excused for crd in held):
            message = f"The file does not open with the licence header. {rules.ADVICE[rules.LICENCE_HEADER.name]}"
            yield rules.LICENCE_HEADER.finding(file, message, file=file, line=1)


def _opening(crd: Resource) -> str:
    """The start of the CRD's file, or where that is gone (a pipe, a Git revision), the comments above the CRD."""
    path = Path(crd.origin)
    is_plain_file = path.is_file() and path.suffix != ".gz"
    text = to_utf8(read_bytes(path), crd.origin) if is_plain_file else crd.before + crd.text
    return text[:65536].decode(errors="replace")
