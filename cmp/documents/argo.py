"""What Argo CD reads from an object's metadata: its wave, whether it is a hook, and its sync options."""

import re

from cmp.documents.document import Document
from cmp.documents.fields import string

SYNC_WAVE = "argocd.argoproj.io/sync-wave"
SYNC_OPTIONS = "argocd.argoproj.io/sync-options"
HOOK = "argocd.argoproj.io/hook"
HOOK_DELETE_POLICY = "argocd.argoproj.io/hook-delete-policy"
TRACKING_ID = "argocd.argoproj.io/tracking-id"
HELM_HOOK = "helm.sh/hook"
HELM_HOOK_WEIGHT = "helm.sh/hook-weight"
HELM_HOOK_DELETE_POLICY = "helm.sh/hook-delete-policy"
HELM_RESOURCE_POLICY = "helm.sh/resource-policy"
SKIP_DRY_RUN = "SkipDryRunOnMissingResource=true"
# Argo CD's default key, and the one that its Helm chart sets.
INSTANCE_LABELS = ("app.kubernetes.io/instance", "argocd.argoproj.io/instance")

OWNER = "crd-steward/owner"
BUNDLE_LABEL = "crd-steward/bundle"
MANAGED_BY = "app.kubernetes.io/managed-by"
PLUGIN = "crd-steward"

SYNC_PHASES = ("PreSync", "Sync", "PostSync")
_ORDINARY = frozenset({"Sync"})
_ARGO_HOOKS = (*SYNC_PHASES, "SyncFail", "Skip")
_HELM_PHASES = {
    "pre-install": "PreSync",
    "pre-upgrade": "PreSync",
    "post-install": "PostSync",
    "post-upgrade": "PostSync",
}
_INTEGER = re.compile(r"[-+]?[0-9]{1,18}")


def listed(document: Document, annotation: str) -> list[str]:
    """The items of a comma-separated annotation."""
    return _items(string(document.annotations, annotation))


def written_wave(document: Document) -> int | None:
    annotations = document.annotations
    for annotation in (SYNC_WAVE, HELM_HOOK_WEIGHT) if annotations else ():
        if _INTEGER.fullmatch(value := string(annotations, annotation)):
            return int(value)
    return None


def wave(document: Document) -> int:
    return written_wave(document) or 0


def is_skipped(document: Document) -> bool:
    return _hook_types(document) == {"Skip"}


def is_hook(document: Document) -> bool:
    annotations = document.annotations
    if HOOK in annotations:
        return not is_skipped(document)
    return HELM_HOOK in annotations and annotations[HELM_HOOK] != "crd-install"


def phases(document: Document) -> frozenset[str]:
    """The phases of a sync that apply the object. None do for a test, a delete hook or a Skip object."""
    if HOOK not in document.annotations and not is_hook(document):
        return _ORDINARY
    return frozenset(_hook_types(document) - {"Skip"})


def is_applied(document: Document) -> bool:
    """Whether a sync that succeeds applies the object."""
    return not phases(document).isdisjoint(SYNC_PHASES)


def is_pre_delete_hook(document: Document) -> bool:
    return "PreDelete" in listed(document, HOOK) or "pre-delete" in listed(document, HELM_HOOK)


def is_ours(document: Document) -> bool:
    """Whether the plugin added the object."""
    return document.labels.get(MANAGED_BY) == PLUGIN and not document.is_crd


def sync_options(document: Document) -> list[str]:
    return listed(document, SYNC_OPTIONS)


def merge_sync_options(value: str, *options: str) -> str:
    """`value` with each of `options` in force. Argo CD takes the first `Key=` that it finds, so rivals are removed."""
    wanted = {option.partition("=")[0]: option for option in options}
    present = _items(value)
    merged = list(dict.fromkeys([*(wanted.get(option.partition("=")[0], option) for option in present), *options]))
    return value if merged == present else ",".join(merged)


def _hook_types(document: Document) -> set[str]:
    """Argo CD's own hook types, where it names a valid one, replace Helm's."""
    own = {name for name in listed(document, HOOK) if name in _ARGO_HOOKS}
    return own or {_HELM_PHASES[name] for name in listed(document, HELM_HOOK) if name in _HELM_PHASES}


def _items(value: str) -> list[str]:
    return [item for part in value.split(",") if (item := part.strip())]
