"""A CRD's names, scope and conversion webhook. None of these needs its schema parsed."""

import binascii
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Any

from cmp.kube.fields import mapping, string
from cmp.kube.resource import GroupKind, Resource


def group_of(crd_name: str) -> str:
    """The API group in a CRD's name, which the API server requires to be `PLURAL.GROUP`."""
    return crd_name.partition(".")[2]


def defined_kind(crd: Resource) -> GroupKind:
    """The group and kind of the CRD's custom resources."""
    return group_of(crd.name), string(crd.get("spec", "names"), "kind")


def defines_cluster_scoped(crd: Resource) -> bool:
    return bool(crd.get("spec", "scope") == "Cluster")


def conversion_client(crd: Resource) -> dict[str, Any]:
    """The `clientConfig` of its conversion webhook, or nothing."""
    conversion = crd.get("spec", "conversion")
    if string(conversion, "strategy") != "Webhook":
        return {}
    return mapping(conversion, "webhook", "clientConfig") or mapping(conversion, "webhookClientConfig")  # v1beta1


def is_certificate(ca_bundle: Any) -> bool:
    """Whether a `caBundle` holds a certificate. Charts often put a placeholder there, for a controller to replace."""
    try:
        return isinstance(ca_bundle, str) and b"-----BEGIN CERTIFICATE-----" in binascii.a2b_base64(ca_bundle)
    except ValueError:
        return False


def plurals(kind: str) -> tuple[str, ...]:
    """The plurals that a kind may have. They only serve to recognise a name: a CRD's author can choose any other."""
    name = kind.lower()
    return name + "s", name + "es", name[:-1] + "ies", name[:-2] + "es", name[:-2] + "ices", name[:-1] + "ves", name


def covers_kind(pattern: str, group: str, kind: str) -> bool:
    """Whether a CRD's name, or a glob of names, matches the CRD of a kind."""
    return any(fnmatchcase(f"{plural}.{group}", pattern) for plural in plurals(kind))


def name_among(names: Iterable[str], group: str, kind: str) -> str:
    """The one of `names` that is the CRD of a kind, or "".

    >>> name_among(["widgets.example.com", "policies.example.com"], "example.com", "Policy")
    'policies.example.com'
    """
    written = set(names)
    return next((name for plural in plurals(kind) if (name := f"{plural}.{group}") in written), "")
