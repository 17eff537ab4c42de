"""The cache on disk: a `Store` of files that are checked when read, and the `Cache` of downloads that is built on it.

The cache may only ever save time. Every write is atomic, and a damaged entry reads as absent.
"""

import fcntl
import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from cmp.clients.deadline import Deadline
from cmp.digest import sha256
from cmp.errors import NotFetched, StewardError

DEFAULT_SIZE = "1Gi"
UNITS = {"": 1, "K": 10**3, "M": 10**6, "G": 10**9, "Ki": 2**10, "Mi": 2**20, "Gi": 2**30}

_DIGEST_LENGTH = 64
_SMALLEST_FILE = 512  # A smaller entry counts as this many bytes, so that the size limits the number of files too.
_IN_USE_SECONDS = 3600
_LOCK_POLL_SECONDS = 0.05


class NotCached(NotFetched):
    """Something must be downloaded, and the command was told to stay offline."""


class Store:
    """Named entries in an existing folder.

    An audit writes thousands of them, so a write neither waits for the disk nor makes room: call `trim` afterwards.
    """

    def __init__(self, directory: Path, spare: "Store | None" = None) -> None:
        """`spare` takes what the folder cannot, as when its disk is full."""
        self._directory = str(directory)
        self._spare = spare
        self._whole: set[str] = set()

    def put(self, name: str, data: bytes) -> None:
        """Store `data` with its digest, for `get`."""
        self.write(name, sha256(data).encode() + data)

    def get(self, name: str) -> bytes | None:
        """What `put` stored, or None if that is gone or damaged."""
        if (stored := self.read(name)) is None:
            return None
        data = stored[_DIGEST_LENGTH:]
        if sha256(data).encode() == stored[:_DIGEST_LENGTH]:
            return data
        self.discard(name)
        return self._spare.get(name) if self._spare else None

    def write(self, name: str, data: bytes) -> None:
        """Store `data` as it is, for a caller that has its own way to verify it."""
        draft = f"{name}.{os.urandom(8).hex()}.tmp"
        try:
            Path(self._directory, draft).write_bytes(data)
            os.replace(f"{self._directory}/{draft}", f"{self._directory}/{name}")  # noqa: PTH105
        except OSError as error:
            self.discard(draft)
            if self._spare is None:
                raise StewardError(f"cannot write to {self._directory}: {error.strerror}; check TMPDIR") from None
            self._spare.write(name, data)

    def read(self, name: str) -> bytes | None:
        """What `write` stored, unverified."""
        try:
            data = Path(self._directory, name).read_bytes()
        except OSError:
            return self._spare.read(name) if self._spare else None
        with suppress(OSError):
            os.utime(f"{self._directory}/{name}")
        return data

    def holds(self, name: str) -> bool:
        """Whether `get` would find an entry. Many apps ship one CRD, so each is checked once."""
        if name not in self._whole and self.get(name) is not None:
            self._whole.add(name)
        return name in self._whole

    def discard(self, name: str) -> None:
        self._whole.discard(name)
        with suppress(OSError):
            Path(self._directory, name).unlink()

    def trim(self, size: int, folders: Sequence[str] = (".",), spare_seconds: float = _IN_USE_SECONDS) -> None:
        """Remove the least recently used entries of `folders` until the rest fit in `size` bytes.

        What was used in the last `spare_seconds` stays, as a command that is still running may count on it.
        """
        files = []
        for folder in folders:
            with suppress(OSError), os.scandir(f"{self._directory}/{folder}") as entries:
                for entry in entries:
                    with suppress(OSError):
                        status = entry.stat()
                        files.append((status.st_mtime, max(status.st_size, _SMALLEST_FILE), f"{folder}/{entry.name}"))
        excess = sum(length for _, length, _ in files) - size
        for used, length, name in sorted(files):
            if excess <= 0 or (spare_seconds and used > time.time() - spare_seconds):
                return
            self.discard(name)
            excess -= length


class Cache:
    """The downloads that renders share: `blobs/` holds each under its SHA-256, and `keys/` points at them.

    A cache that is full, read-only or switched off behaves like an empty one.
    """

    def __init__(self, directory: Path, size: int) -> None:
        self.directory = directory
        self.size = size
        self._store = Store(directory)

    @classmethod
    def default(cls) -> "Cache":
        """The cache that CMP_CACHE_DIR and CMP_CACHE_SIZE describe."""
        text = os.environ.get("CMP_CACHE_SIZE") or DEFAULT_SIZE
        match = re.fullmatch(r"([0-9]+)([KMG]i?|)", text.strip())
        if not match:
            raise StewardError(f"CMP_CACHE_SIZE is {text!r}. Give a size such as 500Mi or 2Gi, or 0 for no cache")
        return cls(_default_directory(), int(match[1]) * UNITS[match[2]])

    def get(self, key: str) -> bytes | None:
        """What was last stored under `key`."""
        digest = self._read("keys", _file_name(key))
        return self.get_by_digest(digest.decode(errors="replace")) if digest else None

    def get_by_digest(self, digest: str) -> bytes | None:
        data = self._read("blobs", digest) if re.fullmatch(r"[0-9a-f]{64}", digest) else None
        return data if data is not None and sha256(data) == digest else None

    def put(self, key: str, data: bytes) -> None:
        digest = sha256(data)
        self._write("blobs", digest, data)
        self._write("keys", _file_name(key), digest.encode())

    @contextmanager
    def lock(self, key: str, deadline: Deadline, doing: str) -> Iterator[None]:
        """Wait while another render fetches `key`, so that twenty at once make one download."""
        with ExitStack() as stack:
            with suppress(OSError):
                # Keys share 256 lock files. None is ever removed, so none can vanish while it is held.
                lock = stack.enter_context((self._make_folder("locks") / _file_name(key)[:2]).open("ab"))
                while True:
                    with suppress(BlockingIOError):
                        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                        break
                    time.sleep(min(_LOCK_POLL_SECONDS, deadline.remaining(doing)))
            yield

    def _read(self, folder: str, name: str) -> bytes | None:
        with suppress(OSError):
            self._check_owner()
            return self._store.read(f"{folder}/{name}") if self.size else None
        return None

    def _write(self, folder: str, name: str, data: bytes) -> None:
        if len(data) <= self.size:
            with suppress(OSError, StewardError):
                self._make_folder(folder)
                self._store.write(f"{folder}/{name}", data)
                self._store.trim(self.size, ("blobs", "keys"), spare_seconds=0)

    def _make_folder(self, name: str) -> Path:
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
