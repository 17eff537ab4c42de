"""Joins the rewrites of an app's sources. Argo CD hands them to the plugin one at a time, and the last copy wins."""

from collections.abc import Sequence

from cmp.documents import argo
from cmp.documents.document import Document
from cmp.findings import sort_findings
from cmp.order.model import Placement
from cmp.order.scene import in_sync_phase
from cmp.ownership.model import App
from cmp.policy.model import Policy
from cmp.rewrite.model import Rewrite


def untouched(documents: Sequence[Document], app: App) -> Rewrite:
    """A source that does not name the plugin."""
    placed = [Placement(each, "main", argo.wave(each)) for each in documents if in_sync_phase(each)]
    return Rewrite(app, Policy(), list(documents), [], [], [], [], placed, [])


def join(parts: Sequence[Rewrite]) -> Rewrite:
    documents: list[Document] = []
    for part in parts:
        replaced = {document.key for document in part.documents}
        documents = [old for old in documents if old.key not in replaced] + part.documents
    present = set(documents)
    records = sorted((record for part in parts for record in part.crds), key=lambda record: record.action == "kept")
    return Rewrite(
        parts[0].app,
        next((part.policy for part in parts if part.policy.files), parts[0].policy),
        documents,
        [edit for part in parts for edit in part.edits],
        [addition for part in parts for addition in part.additions if addition.document in present],
        sorted({record.name: record for record in records}.values()),
        [supply for part in parts for supply in part.supplies],
        [placement for part in parts for placement in part.placements if placement.document in present],
        sort_findings(finding for part in parts for finding in part.findings),
    )
