"""The few fields of a CRD that the rewrite reads. None of them needs its schema parsed."""

import binascii
from typing import Any

from cmp.documents.document import Document
from cmp.documents.fields import mapping, string


def defined_kind(crd: Document) -> tuple[str, str]:
    """The API server insists that a CRD's name is its plural and its group."""
    return crd.name.partition(".")[2], string(crd.get("spec", "names"), "kind")


def conversion_client(crd: Document) -> dict[str, Any]:
    """The `clientConfig` of its conversion webhook, or nothing."""
    conversion = crd.get("spec", "conversion")
    return mapping(conversion, "webhook", "clientConfig") if string(conversion, "strategy") == "Webhook" else {}


def is_certificate(bundle: Any) -> bool:
    """Charts fill a `caBundle` with placeholders, such as an encoded line break, for a controller to replace."""
    try:
        return isinstance(bundle, str) and b"-----BEGIN CERTIFICATE-----" in binascii.a2b_base64(bundle)
    except ValueError:
        return False
