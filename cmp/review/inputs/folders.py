"""Searches a folder for the manifests that match a pattern. Other files are not parsed, so they cannot fail."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from cmp.clients.files import read_bytes
from cmp.errors import StewardError
from cmp.kube.manifests import read_manifests
from cmp.kube.resource import Resource
from cmp.source.kustomize.references import read_references
from cmp.source.workspace import KUSTOMIZATION_NAMES
from cmp.yamltext.encoding import to_utf8

MAX_FILES = 200_000

_MANIFESTS = (".yaml", ".yml", ".json")
_FOREIGN_FOLDERS = ("node_modules", "vendor", "site-packages")


class Found(NamedTuple):
    resources: list[Resource]
    patches: list[Resource]
    """Parts of objects, which a kustomization lays over whole ones."""
    failures: dict[Path, StewardError]


def search(root: Path, pattern: re.Pattern[bytes], render_chart: Callable[[Path], list[Resource]]) -> Found:
    """A chart in which any file matches is rendered, and any other file that matches is read as it stands."""
    found = Found([], [], {})
    matches: dict[Path, bytes] = {}
    charts: dict[Path, None] = {}
    kustomizations = []
    for path, chart in _files(root):
        try:
            if path.name in KUSTOMIZATION_NAMES and not chart:
                kustomizations.append(path)
            elif chart not in charts and pattern.search(text := to_utf8(read_bytes(path), str(path))):
                if chart:
                    charts[chart] = None
                else:
                    matches[path] = text
        except StewardError as error:
            found.failures[path] = error
    patches = {patch for path in kustomizations for patch in _patches(path)} if matches else set()
    for path in (*matches, *charts):
        try:
            resources = render_chart(path) if path in charts else read_manifests(matches[path], str(path))
            (found.patches if os.path.normpath(path) in patches else found.resources).extend(resources)
        except StewardError as error:
            found.failures[path] = error
    return found


def _files(root: Path) -> Iterator[tuple[Path, Path | None]]:
    """Each manifest or template, with the outermost chart that holds it."""
    chart: Path | None = None
    seen = 0
    for name, folders, files in os.walk(root):
        folder = Path(name)
        folders[:] = sorted(one for one in folders if not one.startswith(".") and one not in _FOREIGN_FOLDERS)
        seen += len(files)
        if seen > MAX_FILES:
            raise StewardError(f"{root} holds more than the limit of {MAX_FILES:,} files; name a folder inside it")
        if not (chart and folder.is_relative_to(chart)):
            chart = folder if "Chart.yaml" in files else None
        suffixes = (*_MANIFESTS, ".tpl") if chart else _MANIFESTS
        for file in sorted(files):
            if (file.lower().endswith(suffixes) or file in KUSTOMIZATION_NAMES) and (folder / file).is_file():
                yield folder / file, chart


def _patches(kustomization: Path) -> list[str]:
    try:
        references = read_references(read_bytes(kustomization))
    except StewardError:
        return []
    return [os.path.normpath(kustomization.parent / path) for role, path in references if role == "patch"]
