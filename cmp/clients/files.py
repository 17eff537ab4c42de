"""Reads and writes files, so that a failure is a clear error and never half a file."""

import contextlib
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from cmp.errors import StewardError
from cmp.limits import MAX_INPUT_BYTES, MIB


def read_bytes(path: Path, limit: int = MAX_INPUT_BYTES) -> bytes:
    try:
        with path.open("rb") as stream:
            return _read_bounded(stream, str(path), limit, os.fstat(stream.fileno()).st_size)
    except OSError as error:
        raise StewardError(f"cannot read {path}: {error.strerror}") from None


def read_stdin() -> bytes:
    if sys.stdin is None:
        raise StewardError("cannot read stdin: it is closed")
    return _read_bounded(sys.stdin.buffer, "stdin", MAX_INPUT_BYTES, expected=MAX_INPUT_BYTES)


def write_atomic(path: Path, data: bytes | str | Iterator[bytes], mode: int | None = None) -> None:
    """Replace `path` in one step. Without `mode`, an existing file keeps its permissions."""
    content = [data.encode()] if isinstance(data, str) else [data] if isinstance(data, bytes) else data
    try:
        if path.exists() and not path.is_file() and not path.is_dir():
            path.write_bytes(b"".join(content))  # a pipe or a device, such as /dev/stderr, must not be replaced
        else:
            _replace(path.resolve(), content, mode)
    except OSError as error:
        raise StewardError(f"cannot write {path}: {error.strerror}") from None


def write_stdout(data: bytes | str) -> None:
    """Write all of `data`, as UTF-8 whatever the locale, or fail: a reader must never take part for the whole."""
    if sys.stdout is None:
        raise StewardError("cannot write to stdout: it is closed")
    try:
        sys.stdout.flush()
        remaining = memoryview(data.encode(errors="backslashreplace") if isinstance(data, str) else data)
        while remaining:
            remaining = remaining[sys.stdout.buffer.write(remaining) :]
        sys.stdout.buffer.flush()
    except OSError as error:
        raise StewardError(f"cannot write to stdout: {error.strerror}") from None


@contextlib.contextmanager
def scratch_directory() -> Iterator[Path]:
    """A temporary directory, by its real path, that is removed afterwards."""
    import tempfile

    try:
        scratch = tempfile.TemporaryDirectory(prefix="crd-steward-", ignore_cleanup_errors=True)
    except OSError as error:
        raise StewardError(f"cannot make a temporary directory: {error.strerror}; check TMPDIR") from None
    with scratch as name:
        yield Path(name).resolve()


def _read_bounded(stream: BinaryIO, origin: str, limit: int, expected: int) -> bytes:
    """`read` allocates all that it is asked for, so it is asked for the limit only if there is more than `expected`."""
    data = stream.read(min(expected, limit) + 1)
    if len(data) > expected:
        data += stream.read(limit + 1 - len(data))
    if len(data) > limit:
        raise StewardError(f"{origin} is larger than the limit of {limit // MIB} MiB; split it")
    return data


def _replace(target: Path, content: Iterable[bytes], mode: int | None) -> None:
    if mode is None and target.exists():
        mode = stat.S_IMODE(target.stat().st_mode)
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666 if mode is None else mode)
        with os.fdopen(descriptor, "wb") as stream:
            if mode is not None:
                os.fchmod(descriptor, mode)
            stream.writelines(content)
            stream.flush()
            os.fsync(descriptor)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
