"""The output in three parts, for people who apply it with kubectl, which knows nothing of waves and hooks."""

from cmp.documents import argo
from cmp.documents.document import Document
from cmp.rewrite.model import Rewrite

FILE_NAMES = {"crds": "00-crds.yaml", "bootstrap": "10-bootstrap.yaml", "main": "20-main.yaml"}


def split(rewrite: Rewrite) -> dict[str, list[Document]]:
    """Each part is in the order of the sync. Gates are left out, as is whatever a sync would not apply."""
    stages = {placement.document: placement.stage for placement in rewrite.placements}
    parts: dict[str, list[Document]] = {name: [] for name in FILE_NAMES}
    for document in sorted(filter(argo.is_applied, rewrite.documents), key=_position):
        if document.is_crd or document.is_namespace:
            parts["crds"].append(document)
        elif argo.is_hook(document) and document not in stages:
            parts["bootstrap" if "PreSync" in argo.phases(document) else "main"].append(document)
        elif (stage := stages.get(document)) in parts:  # a duplicate that a later one replaces has none
            parts[stage].append(document)
    return parts


def _position(document: Document) -> tuple[int, int]:
    phases = argo.phases(document)
    return next(index for index, phase in enumerate(argo.SYNC_PHASES) if phase in phases), argo.wave(document)
