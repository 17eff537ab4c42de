"""The digest by which files, cache entries and plans are named and verified."""

import hashlib
import json
from typing import Any


def sha256(data: bytes) -> str:
    """The SHA-256 of `data`, in hex."""
    return hashlib.sha256(data).hexdigest()


def value_digest(value: Any) -> str:
    """Digest a field's value, for comparing it without keeping it."""
    return sha256(json.dumps(value, sort_keys=True, default=str).encode())[:16]
