"""The ownership metadata of a live object, and the patches by which handover and adoption change it."""

from collections.abc import Mapping
from typing import Any

from cmp.argocd import sync
from cmp.argocd.plugin import OWNER
from cmp.argocd.tracking import NO_DELETE, NO_PRUNE
from cmp.kube.fields import string
from cmp.kube.resource import Resource

PROTECTIVE_OPTIONS = (NO_PRUNE, NO_DELETE)


def annotated_owner(live: Resource) -> str:
    """The value of `crd-steward/owner`, or ""."""
    return string(live.annotations, OWNER)


def terminating_since(live: Resource) -> str:
    return string(live.metadata, "deletionTimestamp")


def protective_annotation(live: Resource) -> dict[str, str]:
    """The object's sync options, plus those that stop Argo CD from pruning it or deleting it with its app."""
    written = string(live.annotations, sync.SYNC_OPTIONS)
    return {sync.SYNC_OPTIONS: sync.merge_sync_options(written, *PROTECTIVE_OPTIONS)}


def metadata_patch(
    live: Resource, annotations: Mapping[str, str | None], labels: Mapping[str, str | None], **fields: Any
) -> dict[str, Any] | None:
    """A merge patch that gives the object this metadata, or None if it has it already. None removes a key."""
    changed = {
        "annotations": {key: value for key, value in annotations.items() if live.annotations.get(key) != value},
        "labels": {key: value for key, value in labels.items() if live.labels.get(key) != value},
    }
    metadata = {name: values for name, values in changed.items() if values}
    metadata |= {name: value for name, value in fields.items() if live.metadata.get(name) != value}
    return {"metadata": metadata} if metadata else None
