"""Reads the CRDs that the policy adds to a render, from the repository or from a URL with its checksum."""

from collections.abc import Iterator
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


def read_crd_source(source: CrdSource, *, in_sidecar: bool, offline: bool, strict: bool) -> list[Resource]:
    try:
        files = _download(source, in_sidecar, offline) if source.url else _read(source)
        crds = [each for data, name in files for each in read_manifests(data, name, strict=strict) if each.is_crd]
    except StewardError as error:
        raise StewardError(f"{source.place}: this CRD source cannot be used: {error}") from error
    if not crds:
        raise StewardError(f"{source.place}: this CRD source holds no CRD; correct its path or URL")
    return crds


def _download(source: CrdSource, in_sidecar: bool, offline: bool) -> Iterator[tuple[bytes, str]]:
    yield http.fetch(source.url, sha256=source.sha256, in_sidecar=in_sidecar, offline=offline), redact(source.url)


def _read(source: CrdSource) -> Iterator[tuple[bytes, str]]:
    workspace = Workspace(real_path(source.base), source.root and real_path(source.root))
    path = workspace.resolve(source.path, "the path") if source.root else workspace.directory / source.path
    files: list[Path] = [path]
    if path.is_dir():
        found = workspace.files_under(path)
        files = sorted(
            real for name, real in found if name.endswith(_SUFFIXES) and not name.startswith(("kustomization", "."))
        )
    for file in files:
        yield read_bytes(file), workspace.show(file)
