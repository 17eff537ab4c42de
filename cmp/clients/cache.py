"""Downloads that renders share: immutable files named by their SHA-256, and keys that point at them.

The cache may only ever save time. Every read is checked against its digest, every write is atomic, and a full,
read-only or damaged cache behaves like an empty one.
"""

import fcntl
import hashlib
import os
import re
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from cmp.clients.deadline import Deadline
from cmp.clients.files import write_atomic
from cmp.errors import StewardError

DEFAULT_SIZE = "1Gi"
UNITS = {"": 1, "K": 10**3, "M": 10**6, "G": 10**9, "Ki": 2**10, "Mi": 2**20, "Gi": 2**30}
SMALLEST_FILE = 512  # What an entry counts as at least, so that the number of files is bounded too.
LOCK_POLL = 0.05


class NotCached(StewardError):
    """Something must be downloaded, and the command was told to stay offline."""


class Cache:
    def __init__(self, directory: Path, size: int) -> None:
        self.directory = directory
        self.size = size

    @classmethod
    def default(cls) -> "Cache":
        text = os.environ.get("CMP_CACHE_SIZE") or DEFAULT_SIZE
        match = re.fullmatch(r"([0-9]+)([KMG]i?|)", text.strip())
        if not match:
            raise StewardError(f"CMP_CACHE_SIZE is {text!r}. Give a size such as 500Mi or 2Gi, or 0 for no cache")
        return cls(_default_directory(), int(match[1]) * UNITS[match[2]])

    def get(self, digest: str) -> bytes | None:
        data = self._read("blobs", digest) if re.fullmatch(r"[0-9a-f]{64}", digest) else None
        return data if data is not None and sha256(data) == digest else None

    def put(self, data: bytes) -> str:
        digest = sha256(data)
        self._write("blobs", digest, data)
        return digest

    def recall(self, key: str) -> bytes | None:
        digest = self._read("keys", _file_name(key))
        return self.get(digest.decode(errors="replace")) if digest else None

    def remember(self, key: str, data: bytes) -> None:
        self._write("keys", _file_name(key), self.put(data).encode())

    @contextmanager
    def turn(self, key: str, deadline: Deadline, doing: str) -> Iterator[None]:
        """Wait while another render fetches `key`, so that twenty at once make one download."""
        with ExitStack() as stack:
            with suppress(OSError):
                # Keys share 256 lock files, which are never removed and so cannot vanish under their holder.
                lock = stack.enter_context((self._folder("locks") / _file_name(key)[:2]).open("ab"))
                while True:
                    with suppress(BlockingIOError):
                        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                        break
                    time.sleep(min(LOCK_POLL, deadline.remaining(doing)))
            yield

    def _folder(self, name: str) -> Path:
        if not self.size:
            raise PermissionError("the cache is switched off")
        self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._check_owner()
        (self.directory / name).mkdir(exist_ok=True)
        return self.directory / name

    def _check_owner(self) -> None:
        # In the shared temporary folder, somebody else could have planted keys.
        if self.directory == _fallback_directory() and self.directory.lstat().st_uid != os.getuid():
            raise PermissionError("the cache belongs to another user")

    def _read(self, folder: str, name: str) -> bytes | None:
        path = self.directory / folder / name
        try:
            self._check_owner()
            data = path.read_bytes()
        except OSError:
            return None
        with suppress(OSError):
            os.utime(path)
        return data if self.size else None

    def _write(self, folder: str, name: str, data: bytes) -> None:
        if len(data) <= self.size:
            with suppress(OSError, StewardError):
                write_atomic(self._folder(folder) / name, data)
                self._evict()

    def _evict(self) -> None:
        """Remove what was used longest ago until the rest fits."""
        files = []
        for path in (*self.directory.glob("blobs/*"), *self.directory.glob("keys/*")):
            with suppress(OSError):
                status = path.stat()
                files.append((status.st_mtime_ns, max(status.st_size, SMALLEST_FILE), path))
        excess = sum(size for _, size, _ in files) - self.size
        for _, size, path in sorted(files):
            if excess <= 0:
                return
            path.unlink(missing_ok=True)
            excess -= size


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _file_name(key: str) -> str:
    return sha256(key.encode(errors="backslashreplace"))


def _default_directory() -> Path:
    if named := os.environ.get("CMP_CACHE_DIR"):
        return Path(named)
    if named := os.environ.get("XDG_CACHE_HOME"):
        return Path(named, "crd-steward")
    home = os.environ.get("HOME", "")
    return Path(home, ".cache", "crd-steward") if home and os.access(home, os.W_OK) else _fallback_directory()


def _fallback_directory() -> Path:
    return Path(os.environ.get("TMPDIR") or "/tmp", f"crd-steward-cache-{os.getuid()}")
