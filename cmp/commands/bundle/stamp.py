"""Turns an app's copy of an object into the bundle's. Only metadata and causes of drift change."""

from collections.abc import Iterator
from typing import Any

from cmp.argocd import sync
from cmp.argocd.plugin import BUNDLE_LABEL, MANAGED_BY, OWNER
from cmp.argocd.tracking import INSTANCE_LABELS, TRACKING_ID
from cmp.commands.bundle.record import Settings, Source
from cmp.kube.fields import string
from cmp.kube.resource import Resource
from cmp.rewrite.ownership import PROTECTION, drift_fixes
from cmp.yamltext.patches import Operation, pointer

SOURCE_ANNOTATION = "crd-steward/source"

# What ties an object to the release that it came from, or would have a deployer delete or skip it.
_RELEASE_LABELS = (*INSTANCE_LABELS, MANAGED_BY)
_RELEASE_ANNOTATIONS = (
    sync.HELM_HOOK,
    sync.HELM_HOOK_DELETE_POLICY,
    sync.HELM_HOOK_WEIGHT,
    sync.HOOK,
    sync.HOOK_DELETE_POLICY,
    OWNER,
    sync.SYNC_WAVE,
    TRACKING_ID,
    "meta.helm.sh/release-name",
    "meta.helm.sh/release-namespace",
)


def stamped_text(resource: Resource, settings: Settings, source: Source) -> bytes:
    """The file's text. It opens with a separator, because `helm show crds` joins files without one."""
    resource = resource.with_text(resource.text.replace(b"\r\n", b"\n"))
    annotations = {SOURCE_ANNOTATION: str(source)}
    if resource.is_crd:
        resource = resource.patched(drift_fixes(resource))
        options = sync.merge_sync_options(string(resource.annotations, sync.SYNC_OPTIONS), *PROTECTION)
        annotations |= {sync.SYNC_OPTIONS: options, sync.HELM_RESOURCE_POLICY: "keep"}
        if not settings.apps:
            annotations[OWNER] = settings.name
    patch = [
        *_revise(resource, "labels", {BUNDLE_LABEL: settings.name}, _RELEASE_LABELS),
        *_revise(resource, "annotations", annotations, _RELEASE_ANNOTATIONS),
    ]
    if "namespace" in resource.metadata:
        patch.append({"op": "remove", "path": "/metadata/namespace"})
    text = resource.patched(patch).text
    return b"---\n" + text + (b"" if text.endswith(b"\n") else b"\n")


def _revise(resource: Resource, field: str, wanted: dict[str, str], unwanted: tuple[str, ...]) -> Iterator[Operation]:
    present: Any = resource.metadata.get(field)
    if not present or not isinstance(present, dict):
        yield {"op": "add", "path": pointer("metadata", field), "value": wanted}
        return
    for name, value in wanted.items():
        if present.get(name) != value:
            yield {"op": "add", "path": pointer("metadata", field, name), "value": value}
    for name in unwanted:
        if name in present and name not in wanted:
            yield {"op": "remove", "path": pointer("metadata", field, name)}
