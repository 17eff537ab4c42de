"""Where results wait for the next run, and where CRDs wait to be compared.

This sits beside the download cache rather than in it: an audit writes thousands of small entries, so it trims once
at the end, and what a run has stored must stay until that run is over. Every entry carries its digest, so a torn or
damaged one reads as absent.
"""

import contextlib
import hashlib
import io
import os
import pickle
import time
from pathlib import Path
from typing import Any

from cmp.errors import StewardError

_DIGEST_BYTES = 32
# Another audit may be running, and may still need what it touched this recently.
_IN_USE_SECONDS = 3600


class Store:
    def __init__(self, directory: Path) -> None:
        self._directory = str(directory)

    def put(self, name: str, data: bytes) -> None:
        path = Path(self._directory, name)
        draft = Path(self._directory, f"{name}.{os.getpid()}.tmp")
        try:
            draft.write_bytes(hashlib.sha256(data).digest() + data)
            draft.replace(path)
        except OSError as error:
            draft.unlink(missing_ok=True)
            raise StewardError(f"cannot write to {self._directory}: {error.strerror}; try --no-cache") from None

    def get(self, name: str) -> bytes | None:
        try:
            stored = Path(self._directory, name).read_bytes()
        except OSError:
            return None
        data = stored[_DIGEST_BYTES:]
        if hashlib.sha256(data).digest() != stored[:_DIGEST_BYTES]:
            self.discard(name)
            return None
        self.keep(name)
        return data

    def keep(self, name: str) -> bool:
        """Mark an entry as in use. False when it is gone."""
        try:
            os.utime(f"{self._directory}/{name}")
        except OSError:
            return False
        return True

    def discard(self, name: str) -> None:
        with contextlib.suppress(OSError):
            Path(self._directory, name).unlink()

    def trim(self, size: int) -> None:
        """Remove what was used longest ago until the rest fits."""
        with contextlib.suppress(OSError), os.scandir(self._directory) as entries:
            files = sorted((entry.stat().st_mtime, entry.stat().st_size, entry.name) for entry in entries)
            excess = sum(length for _, length, _ in files) - size
            for used, length, name in files:
                if excess <= 0 or used > time.time() - _IN_USE_SECONDS:
                    return
                self.discard(name)
                excess -= length


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


class _PlainData(pickle.Unpickler):
    """A cache may be restored from elsewhere, as in CI, so it can name our record types and nothing else."""

    def find_class(self, module: str, name: str) -> Any:
        if module.startswith("cmp.") and "." not in name:
            found = super().find_class(module, name)
            if isinstance(found, type) and (issubclass(found, tuple) or module == "cmp.policy.model"):
                return found
        raise pickle.UnpicklingError(f"{module}.{name} is not plain data")


def unpickle(data: bytes) -> Any:
    return _PlainData(io.BytesIO(data)).load()
