"""Which values no report, diff or error may show."""

from collections.abc import Sequence
from typing import Any

from cmp.kube.resource import GroupKind

SECRET: GroupKind = ("", "Secret")
HIDDEN = "(hidden)"
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"

# Tools copy a Secret's data into annotations, as kubectl does. Argo CD's and our own never hold any.
_SAFE_ANNOTATIONS = ("argocd.argoproj.io/", "crd-steward/", "helm.sh/")


def shown(kind: GroupKind, path: Sequence[object], value: Any) -> Any:
    """`value` as it may be printed, given that it is at `path` in an object of this kind.

    Of a Secret, only the type and the metadata are shown, and of its annotations only those that steer a sync.

    >>> shown(SECRET, ("data", "password"), "aHVudGVyMg==")
    '(hidden)'
    >>> shown(SECRET, ("metadata", "annotations"), {"argocd.argoproj.io/sync-wave": "-1", "note": "hunter2"})
    {'argocd.argoproj.io/sync-wave': '-1', 'note': '(hidden)'}
    """
    if kind != SECRET or value is None:
        return value
    match tuple(path):
        case ("metadata",) | ("metadata", "annotations") if isinstance(value, dict):
            return {name: shown(kind, (*path, name), item) for name, item in value.items()}
        case ("metadata", "annotations", str(name)):
            return value if name.startswith(_SAFE_ANNOTATIONS) else HIDDEN
        case ("type",) | ("immutable",):
            return value
        case ("metadata", field, *_) if field != "annotations":
            return value
    return HIDDEN
