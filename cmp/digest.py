"""The digest by which files, cache entries and plans are named and verified."""

import hashlib


def sha256(data: bytes) -> str:
    """The SHA-256 of `data`, in hex."""
    return hashlib.sha256(data).hexdigest()
