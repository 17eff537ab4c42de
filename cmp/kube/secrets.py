"""Which values no report, diff or error may show."""

import binascii
import contextlib
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from cmp.kube.fields import mapping
from cmp.kube.resource import GroupKind, Resource

SECRET: GroupKind = ("", "Secret")
HIDDEN = "(hidden)"
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"

# Tools copy a Secret's data into annotations, as kubectl does. Argo CD's and our own never hold any.
_SAFE_ANNOTATIONS = ("argocd.argoproj.io/", "crd-steward/", "helm.sh/")
# A shorter value is a common word, and is looked for only as a whole string.
_SHORTEST_PART = 8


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


def secret_values(secrets: Iterable[Resource]) -> set[str]:
    """The values of these Secrets, both as they are written and decoded."""
    values = set()
    for secret in secrets:
        for field in ("stringData", "data"):
            for value in mapping(secret.data, field).values():
                if isinstance(value, str):
                    values.add(value.strip())
                    with contextlib.suppress(ValueError):
                        values.add(binascii.a2b_base64(value).decode().strip() if field == "data" else "")
    return values - {""}


def redacted(value: Any, secrets: Collection[str]) -> Any:
    """A copy of plain data without the `secrets`, which a chart may also have put into another object.

    >>> redacted({"url": "db://shop:hunter2-hunter2@db", "pins": ["4711", "47110"]}, {"hunter2-hunter2", "4711"})
    {'url': 'db://shop:redacted@db', 'pins': ['redacted', '47110']}
    """
    if isinstance(value, dict):
        return {key: redacted(item, secrets) for key, item in value.items()}
    if isinstance(value, list):
        return [redacted(item, secrets) for item in value]
    if not isinstance(value, str):
        return value
    found = (each for each in secrets if len(each) >= _SHORTEST_PART and each in value)
    for secret in sorted(found, key=lambda each: (-len(each), each)):
        value = value.replace(secret, "redacted")
    return "redacted" if value.strip() in secrets else value
