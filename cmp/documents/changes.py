"""What a decision wants done to an object, and the RFC 6902 patch that does it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from cmp.documents import argo
from cmp.documents.document import Document
from cmp.documents.fields import mapping, string
from cmp.documents.patches import Operation, pointer


class Change(NamedTuple):
    """An annotation whose value is None is removed."""

    document: Document
    reason: str
    annotations: Mapping[str, str | None] = {}
    sync_options: tuple[str, ...] = ()
    patch: Sequence[Operation] = ()
    drop: bool = False


def skip(document: Document, reason: str) -> Change:
    """Argo CD then neither applies nor prunes the object. It looks for delete hooks under Helm's annotation too."""
    return Change(document, reason, {argo.HOOK: "Skip", argo.HELM_HOOK: None})


def to_patch(change: Change, metadata: dict[str, Any]) -> list[Operation]:
    """`metadata` is the object's after its earlier changes. The patch is empty when nothing is left to do."""
    present = mapping(metadata, "annotations")
    wanted = dict(change.annotations)
    if change.sync_options:
        wanted[argo.SYNC_OPTIONS] = argo.merge_sync_options(string(present, argo.SYNC_OPTIONS), *change.sync_options)
    new = {name: value for name, value in wanted.items() if value is not None and present.get(name) != value}
    if new and not present:
        return [*change.patch, {"op": "add", "path": "/metadata/annotations", "value": new}]
    gone = [name for name, value in wanted.items() if value is None and name in present]
    return [
        *change.patch,
        *({"op": "add", "path": pointer("metadata", "annotations", name), "value": new[name]} for name in new),
        *({"op": "remove", "path": pointer("metadata", "annotations", name)} for name in gone),
    ]
