"""Packs and unpacks tar archives of charts and checkouts. Neither their names nor their sizes are trusted."""

import io
import os
import tarfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath

from cmp.errors import StewardError

MAX_UNPACKED = 2**30


def pack(directory: Path) -> bytes:
    """An archive of everything under `directory` except Git's own files."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=1) as archive:
        archive.add(directory, ".", filter=lambda member: None if Path(member.name).name == ".git" else member)
    return buffer.getvalue()


def unpack(data: bytes, destination: Path, what: str, *, strip: int = 0, links: bool = False) -> None:
    """Write the archive's files under `destination`, without the first `strip` parts of their names."""
    symbolic = []
    try:
        destination.mkdir(parents=True, exist_ok=True)
        for member, read in members(data, what):
            parts = PurePosixPath(member.name).parts[strip:]
            if member.name.startswith("/") or ".." in parts:
                raise StewardError(f"{what} holds {member.name!r}, which lies outside the archive")
            target = destination.joinpath(*parts)
            if parts and member.isfile():
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(read())
            elif parts and member.issym() and links:
                target.parent.mkdir(parents=True, exist_ok=True)
                symbolic.append((target, member.linkname))
        # Links come last, and their folders exist by now, so nothing is ever written through one.
        for target, name in symbolic:
            os.symlink(name, target)  # noqa: PTH211
    except OSError as error:
        raise StewardError(f"cannot unpack {what}: {error.strerror}") from error


def members(data: bytes, what: str) -> Iterator[tuple[tarfile.TarInfo, Callable[[], bytes]]]:
    """Each entry, with a function that reads it."""

    def damaged(error: Exception) -> StewardError:
        return StewardError(f"{what} is not a whole tar archive: {error}")

    def read(member: tarfile.TarInfo) -> bytes:
        try:
            content = archive.extractfile(member) if member.isfile() else None
            return content.read() if content else b""
        except (tarfile.TarError, EOFError, OSError, zlib.error) as error:
            raise damaged(error) from error

    total = 0
    try:
        with tarfile.open(fileobj=io.BytesIO(data), mode="r:gz") as archive:
            for member in archive:
                total += member.size + tarfile.BLOCKSIZE
                if total > MAX_UNPACKED:
                    raise StewardError(f"{what} unpacks to more than the limit of {MAX_UNPACKED >> 30} GiB")
                yield member, partial(read, member)
    except (tarfile.TarError, EOFError, OSError, zlib.error) as error:
        raise damaged(error) from error
