"""Reads the CRDs that the policy adds to a render, from the repository or from a URL with its checksum."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cmp.clients import http
from cmp.clients.files import read_bytes
from cmp.clients.urls import redact
from cmp.errors import StewardError
from cmp.kube.manifests import read_manifests
from cmp.kube.resource import Resource
from cmp.policy.settings import CrdSource
from cmp.source.workspace import Workspace, real_path

_SUFFIXES = (".yaml", ".yml", ".json")


def download(source: CrdSource, *, in_sidecar: bool, offline: bool = False, seconds: float = 30) -> bytes:
    with _naming(source):
        return http.fetch(source.url, sha256=source.sha256, in_sidecar=in_sidecar, offline=offline, timeout=seconds)


def read_crd_source(source: CrdSource, body: bytes | None, *, strict: bool) -> list[Resource]:
    """The CRDs in `body`, which was downloaded from the source's URL, or else in the files at its path."""
    with _naming(source):
        texts = (
            {name: read_bytes(file) for name, file in _files(source)} if body is None else {redact(source.url): body}
        )
        objects = (each for name, data in texts.items() for each in read_manifests(data, name, strict=strict))
        crds = [each for each in objects if each.is_crd]
    if not crds:
        raise StewardError(f"{source.place}: this CRD source holds no CRD; correct its path or URL")
    return crds


def stamp(source: CrdSource) -> list[tuple[str, int, int, int]]:
    """A value that changes whenever the files at a source's path do."""
    with _naming(source):
        found = ((name, file.stat()) for name, file in _files(source) if file.exists())
        return [(name, status.st_ino, status.st_ctime_ns, status.st_size) for name, status in found]


def _files(source: CrdSource) -> list[tuple[str, Path]]:
    workspace = Workspace(real_path(source.base), source.root and real_path(source.root))
    path = workspace.resolve(source.path, "the path") if source.root else workspace.directory / source.path
    files: list[Path] = [path]
    if path.is_dir():
        found = workspace.files_under(path)
        files = sorted(
            real for name, real in found if name.endswith(_SUFFIXES) and not name.startswith(("kustomization", "."))
        )
    return [(workspace.show(file), file) for file in files]


@contextmanager
def _naming(source: CrdSource) -> Iterator[None]:
    try:
        yield
    except StewardError as error:
        raise StewardError(f"{source.place}: this CRD source cannot be used: {error}") from error
