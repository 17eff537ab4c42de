"""Turns an app's copy of an object into the bundle's. Only metadata and causes of drift change."""

from collections.abc import Iterator
from typing import Any

from cmp.bundle.record import Settings, Source
from cmp.documents import argo
from cmp.documents.document import Document
from cmp.documents.fields import string
from cmp.documents.patches import Operation, pointer
from cmp.documents.splice import apply_patch
from cmp.ownership.drift import drift_fixes
from cmp.ownership.owners import PROTECTION

SOURCE_ANNOTATION = "crd-steward/source"

# What ties an object to the release that it came from, or would have a deployer delete or skip it.
_RELEASE_LABELS = (*argo.INSTANCE_LABELS, argo.MANAGED_BY)
_RELEASE_ANNOTATIONS = (
    argo.HELM_HOOK,
    argo.HELM_HOOK_DELETE_POLICY,
    argo.HELM_HOOK_WEIGHT,
    argo.HOOK,
    argo.HOOK_DELETE_POLICY,
    argo.OWNER,
    argo.SYNC_WAVE,
    argo.TRACKING_ID,
    "meta.helm.sh/release-name",
    "meta.helm.sh/release-namespace",
)


def stamped_text(document: Document, settings: Settings, source: Source) -> bytes:
    """The file's text. It opens with a separator, because `helm show crds` joins files without one."""
    document = document.with_text(document.text.replace(b"\r\n", b"\n"))
    annotations = {SOURCE_ANNOTATION: str(source)}
    if document.is_crd:
        document = apply_patch(document, drift_fixes(document))
        options = argo.merge_sync_options(string(document.annotations, argo.SYNC_OPTIONS), *PROTECTION)
        annotations |= {argo.SYNC_OPTIONS: options, argo.HELM_RESOURCE_POLICY: "keep"}
        if not settings.apps:
            annotations[argo.OWNER] = settings.name
    patch = [
        *_revise(document, "labels", {argo.BUNDLE_LABEL: settings.name}, _RELEASE_LABELS),
        *_revise(document, "annotations", annotations, _RELEASE_ANNOTATIONS),
    ]
    if "namespace" in document.metadata:
        patch.append({"op": "remove", "path": "/metadata/namespace"})
    text = apply_patch(document, patch).text
    return b"---\n" + text + (b"" if text.endswith(b"\n") else b"\n")


def _revise(document: Document, field: str, wanted: dict[str, str], unwanted: tuple[str, ...]) -> Iterator[Operation]:
    present: Any = document.metadata.get(field)
    if not present or not isinstance(present, dict):
        yield {"op": "add", "path": pointer("metadata", field), "value": wanted}
        return
    for name, value in wanted.items():
        if present.get(name) != value:
            yield {"op": "add", "path": pointer("metadata", field, name), "value": value}
    for name in unwanted:
        if name in present and name not in wanted:
            yield {"op": "remove", "path": pointer("metadata", field, name)}
