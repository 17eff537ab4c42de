"""Opens the cache of renders, and tells whether a stored render still holds.

That is judged by the content of what it read and of the programs that made it, never by a file's time.
"""

import atexit
import contextlib
import functools
import hashlib
import io
import os
import pickle
import stat
from collections.abc import Iterable, Mapping
from enum import Enum
from pathlib import Path
from typing import Any

import cmp
from cmp.clients.cache import Cache, Store
from cmp.clients.files import scratch_directory
from cmp.digest import sha256
from cmp.source.programs import tool_versions

# A file's change time comes from a coarse clock, which can lag the one that we read.
_CLOCK_SLACK_NS = 50_000_000
_VARIABLE_PREFIXES = ("CMP_", "HELM_", "KUSTOMIZE_")


class FileDigests:
    """Digests files and trees. A file is read again only when its inode has changed."""

    def __init__(self, root: Path) -> None:
        self._root = str(root)
        self._files: dict[str, tuple[tuple[int, int, int], bytes]] = {}
        self._checked: dict[str, str] = {}
        self._newest = 0

    def record(self, paths: Iterable[str], started_ns: int) -> dict[str, str] | None:
        """The digest of each path, or None if any was changed after the render had started."""
        self._newest = 0
        digests = {path: self._digest(path) for path in paths}
        return digests if self._newest < started_ns - _CLOCK_SLACK_NS else None

    def are_unchanged(self, digests: Mapping[str, str]) -> bool:
        """Whether every path still has the digest that `record` gave."""
        for path, digest in digests.items():
            if path not in self._checked:
                self._checked[path] = self._digest(path)
            if self._checked[path] != digest:
                return False
        return True

    def _digest(self, path: str) -> str:
        full = path if path.startswith("/") else f"{self._root}/{path}"
        digest = self._node(full, ())
        if not digest:  # had it been there when the render began, its removal would have changed its directory
            with contextlib.suppress(OSError):
                self._newest = max(self._newest, os.stat(full.rpartition("/")[0]).st_ctime_ns)  # noqa: PTH116
        return digest.hex()

    def _node(self, path: str, above: tuple[int, ...]) -> bytes:
        try:
            status = os.stat(path)  # noqa: PTH116
            self._newest = max(self._newest, status.st_ctime_ns)
            if stat.S_ISREG(status.st_mode):
                return self._file(path, status)
            if not stat.S_ISDIR(status.st_mode) or status.st_ino in above:
                return b"other"
            names = sorted(name for name in os.listdir(path) if name != ".git")  # noqa: PTH208
        except OSError:
            return b""
        parts = [(name, self._node(f"{path}/{name}", (*above, status.st_ino))) for name in names]
        return hashlib.sha256(b"tree" + ascii(parts).encode()).digest()

    def _file(self, path: str, status: os.stat_result) -> bytes:
        inode = (status.st_ino, status.st_ctime_ns, status.st_size)
        if self._files.get(path, (None,))[0] != inode:
            with open(path, "rb", buffering=0) as stream:  # noqa: PTH123
                self._files[path] = (inode, hashlib.sha256(stream.readall()).digest())
        return self._files[path][1]


def toolchain_digest(package: Path = Path(cmp.__file__).parent) -> str:
    """A digest of this program's code and data files, the programs that it runs, and the variables that steer them."""
    code = hashlib.sha256()
    for folder, folders, names in os.walk(package):
        folders[:] = sorted(name for name in folders if name != "__pycache__")
        for name in sorted(names):
            code.update(name.encode() + Path(folder, name).read_bytes())
    variables = sorted(item for item in os.environ.items() if _steers_renders(item[0]))
    return sha256(ascii([cmp.__version__, code.hexdigest(), variables, tool_versions()]).encode())


def _steers_renders(name: str) -> bool:
    return name.startswith(_VARIABLE_PREFIXES) and name not in ("CMP_PUBLISH_TOKEN", "CMP_DEBUG")


def open_store(use_cache: bool) -> Store:
    """The store in the user's cache, with a temporary one for whatever cannot be written there."""
    cache = Cache.default()
    directory = cache.directory / "audit"
    with contextlib.suppress(OSError):
        if use_cache and cache.size:
            cache.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            directory.mkdir(mode=0o700, exist_ok=True)
            if directory.stat().st_uid == os.getuid() and os.access(directory, os.W_OK):
                return Store(directory, spare=Store(_scratch()))
    return Store(_scratch())


@functools.cache
def _scratch() -> Path:
    """A directory that lasts as long as the process, since a `Repository` loads texts from it at any time."""
    stack = contextlib.ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(scratch_directory())


class _PlainData(pickle.Unpickler):
    """Loads only built-in values and this package's named tuples and enums, as a cache may come from elsewhere."""

    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] == cmp.__name__ and "." not in name:
            found = super().find_class(module, name)
            if isinstance(found, type) and issubclass(found, tuple | Enum):
                return found
        raise pickle.UnpicklingError(f"{module}.{name} is not plain data")


def unpickle(data: bytes) -> Any:
    return _PlainData(io.BytesIO(data)).load()
