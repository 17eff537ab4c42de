"""Digests of all that a render depends on. They are of content, never of times, so a result cannot go stale."""

import contextlib
import hashlib
import os
import stat
from collections.abc import Iterable, Mapping
from pathlib import Path

import cmp
from cmp.clients.process import ProcessError, run

# A file's change time comes from a coarse clock, which can lag the one that we read.
_CLOCK_SLACK_NS = 50_000_000
_VARIABLE_PREFIXES = ("CMP_", "HELM_", "KUSTOMIZE_")


class Inputs:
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


def toolchain() -> str:
    """This program, the programs that it runs, and the variables that steer them."""
    code = hashlib.sha256()
    for path in sorted(Path(cmp.__file__).parent.rglob("*.py")):
        code.update(path.read_bytes())
    variables = sorted(item for item in os.environ.items() if _steers_renders(item[0]))
    versions = [_version("helm", "version", "--short"), _version("kustomize", "version")]
    return hashlib.sha256(ascii([cmp.__version__, code.hexdigest(), variables, versions]).encode()).hexdigest()


def _steers_renders(name: str) -> bool:
    return name.startswith(_VARIABLE_PREFIXES) and name not in ("CMP_PUBLISH_TOKEN", "CMP_DEBUG")


def _version(*command: str) -> bytes:
    try:
        return run(command, timeout=60).stdout
    except ProcessError:
        return b""
