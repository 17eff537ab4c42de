"""Renders a directory of manifests, by Argo CD's rules for which files count."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from cmp.argocd import globs
from cmp.clients.files import read_bytes
from cmp.errors import StewardError
from cmp.kube.fields import string
from cmp.kube.manifests import read_manifests
from cmp.kube.resource import Resource
from cmp.limits import MAX_INPUT_BYTES, MIB
from cmp.source.request import RenderRequest
from cmp.yamltext.encoding import to_utf8
from cmp.yamltext.loader import load_all

SUFFIXES = (".yaml", ".yml", ".json", ".jsonnet")
SKIP_MARKER = b"+argocd:skip-file-rendering"
MANIFEST_WORDS = (b"apiVersion:", b"kind:", b"metadata:")


def render_directory(request: RenderRequest) -> list[Resource]:
    request.inputs.add(request.workspace.directory)
    resources: list[Resource] = []
    size = 0
    for path, real in _manifest_files(request, request.workspace.directory):
        origin = request.workspace.show(path)
        data = to_utf8(read_bytes(real), origin)
        size += len(data)
        if size > MAX_INPUT_BYTES:
            raise StewardError(
                f"{request.describe()} holds more than the limit of {MAX_INPUT_BYTES // MIB} MiB. Split it"
            )
        if SKIP_MARKER in data:
            continue
        if path.name.endswith(".jsonnet"):
            from cmp.source.jsonnet import render_jsonnet

            resources += render_jsonnet(request, path)
        else:
            resources += _read_file(data, origin, strict=request.parameters.get("strict", False))
    return resources


def _manifest_files(request: RenderRequest, directory: Path) -> Iterator[tuple[Path, Path]]:
    """Each file with its real path, in lexical order. Links to files are followed; links to folders are not."""
    parameters, workspace = request.parameters, request.workspace
    include, exclude = parameters.get("directory.include"), parameters.get("directory.exclude")
    with os.scandir(directory) as listing:
        entries = sorted(listing, key=lambda entry: os.fsencode(entry.name))
    for entry in entries:
        path = real = Path(entry.path)
        if entry.is_dir(follow_symlinks=False):
            if parameters.get("directory.recurse") and entry.name != ".git":
                yield from _manifest_files(request, path)
        elif entry.name.endswith(SUFFIXES) or parameters.get("directory.disableExtensionFilter"):
            if entry.is_symlink():
                real = workspace.confine(path, f"the link {workspace.show(path)}")
                request.inputs.add(real)
            name = str(path.relative_to(workspace.directory))
            wanted = not (exclude and globs.matches(exclude, name)) and (not include or globs.matches(include, name))
            if wanted and real.is_file():
                yield path, real


def _read_file(data: bytes, origin: str, strict: bool) -> list[Resource]:
    """The file's objects. A YAML file that shows no sign of being a manifest, such as values.yaml, has none."""
    try:
        return read_manifests(data, origin, strict=strict)
    except StewardError as error:
        if origin.endswith(".json"):
            raise StewardError(f"{error}. If it is no manifest, leave it out with directory.exclude") from error
        if all(word in data for word in MANIFEST_WORDS) or _starts_with_object(data, origin):
            raise
        return []


def _starts_with_object(data: bytes, origin: str) -> bool:
    for text in re.split(rb"(?m)^---(?=\s)", data):
        try:
            values = load_all(text, origin)
        except StewardError:
            return False
        if values:
            return bool(string(values[0], "kind"))
    return False
