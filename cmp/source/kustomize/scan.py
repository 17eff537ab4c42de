"""Follows a kustomization to everything that it would read, before kustomize runs.

Kustomize's own restrictions cover neither bases nor Helm charts, and know nothing of the repository. The scan draws
that boundary, and its list of paths is what gets copied and what the audit's cache watches.
"""

import os
import re
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from cmp.clients.cache import NotCached
from cmp.clients.files import read_bytes
from cmp.clients.urls import redact, require_allowed
from cmp.errors import StewardError
from cmp.source.kustomize.references import field_strings, field_values, file_paths, references
from cmp.source.request import RenderRequest
from cmp.source.workspace import KUSTOMIZATION_NAMES
from cmp.yamltext.loader import load_all

HELM_FIELDS = ("helmcharts", "helmchartinflationgenerator")
# Kustomize puts these on helm's command line as words of their own.
HELM_WORDS = ("name", "chartname", "releasename", "nametemplate", "repo", "chartrepourl")
REMOTE = re.compile(r"git::|[a-z][a-z0-9+.-]*://|github\.com[:/]|[a-z][a-z0-9-]*@", re.IGNORECASE)


class HelmChartEntry(NamedTuple):
    """An entry of `helmCharts`, and the folder in which kustomize looks for it."""

    directory: Path
    repository: str
    name: str
    version: str


class KustomizationScan:
    """The paths and charts that a build will read. A path outside the repository is refused when it is found."""

    def __init__(self, request: RenderRequest) -> None:
        self.request = request
        self.paths: set[Path] = set()  # As they are spelled, links and all. A folder stands for all that is in it.
        self.folders: set[Path] = set()  # The kustomizations, as they are spelled.
        self.charts: list[HelmChartEntry] = []
        self.computed: list[Path] = []  # Kustomizations whose output configures a generator or a transformer.
        self._seen: set[Path] = set()

    def kustomization(self, directory: Path) -> None:
        """Scan the kustomization in a folder."""
        self.folders.add(directory)
        directory = self._confine(directory, directory.parent)
        if directory in self._seen:
            return
        self._seen.add(directory)
        for name in KUSTOMIZATION_NAMES:
            path = self._file(directory, name)
            if path and path.is_file():
                for content in load_all(read_bytes(path), self.request.workspace.show(path)):
                    self.content(directory, content)

    def content(self, directory: Path, content: Any) -> None:
        """Scan a parsed kustomization, whose paths count from `directory`."""
        for role, name in references(content):
            if role == "base":
                self._base(directory, name)
            elif role == "plugin":
                self._plugin(directory, name)
            else:
                self._file(directory, name)
        homes = [
            name
            for parameters in field_values(content, "helmglobals")
            for name in field_strings(parameters, "charthome")
        ]
        for entry in field_values(content, *HELM_FIELDS):
            self._chart(directory, entry, homes)

    def _base(self, directory: Path, name: str) -> None:
        if not REMOTE.match(name) and os.path.isdir(_join(directory, name)):  # noqa: PTH112
            self.kustomization(_join(directory, name))
        else:
            self._file(directory, name)

    def _plugin(self, directory: Path, name: str) -> None:
        """Scan a generator or transformer, whose configuration is inline, in a file, or a kustomization's output."""
        path = _join(directory, name)
        if "\n" in name or name.lstrip().startswith("{"):
            self._configuration(directory, name.encode())
        elif REMOTE.match(name) or os.path.isdir(path):  # noqa: PTH112
            self._base(directory, name)
            self.computed.append(path)
            self._file(directory, ".")
        elif (real := self._file(directory, name)) and real.is_file():
            self._configuration(directory, read_bytes(real))
        else:
            self.computed.append(path)

    def _configuration(self, directory: Path, data: bytes) -> None:
        pending = load_all(data, f"a generator or transformer of {self.request.workspace.show(directory)}")
        while pending:
            content = pending.pop()
            pending += field_values(content, "items")
            for name in file_paths(content):
                self._file(directory, name)
            if "HelmChartInflationGenerator" in field_strings(content, "kind"):
                self._chart(directory, content, list(field_strings(content, "charthome")))

    def _chart(self, directory: Path, entry: Any, homes: list[str]) -> None:
        for word in field_strings(entry, *HELM_WORDS):
            if word.startswith("-") or "{{" in word:
                raise StewardError(
                    f"a chart in {self.request.workspace.show(directory)} has {word!r} as a name, "
                    "which helm would take for a flag or a template. Give a plain name"
                )
        homes = [*homes, *field_strings(entry, "charthome")]
        name, repository, version = (
            self._one(directory, list(field_strings(entry, *keys)))
            for keys in (("name", "chartname"), ("repo", "chartrepourl"), ("version", "chartversion"))
        )
        home = _join(directory, self._one(directory, homes) or "charts")
        self._confine(home, directory)
        if repository and version:
            home = Path(f"{home}/{name}-{version}")
        path = Path(os.path.normpath(f"{home}/{name}"))
        self._file(directory, str(path))
        self.charts.append(HelmChartEntry(self._confine(path, directory), repository, name, version))

    def _one(self, directory: Path, values: list[str]) -> str:
        if len(set(values)) > 1:
            shown = self.request.workspace.show(directory)
            raise StewardError(f"a chart in {shown} gives one field twice, as {' and '.join(values)}. Keep one")
        return values[0] if values else ""

    def _file(self, directory: Path, name: str) -> Path | None:
        """Note a path that will be read. Returns the real path, or None for a URL."""
        if REMOTE.match(name) and ("://" in name or not os.path.isfile(_join(directory, name))):  # noqa: PTH113
            self._remote(name)
            return None
        real = self._confine(_join(directory, name), directory)
        self.paths.add(_join(directory, name))
        self.request.inputs.add(real)
        return real

    def _confine(self, path: Path, directory: Path) -> Path:
        workspace = self.request.workspace
        name = os.path.relpath(path, directory)
        return workspace.confine(path, f"{name}, which the kustomization in {workspace.show(directory)} names,")

    def _remote(self, name: str) -> None:
        """Check that a URL may be fetched. Unless it names a commit, the render is unpinned."""
        request = self.request
        request.pinned = request.pinned and bool(re.search(r"[?&](ref|version)=[0-9a-f]{40}\b", name))
        url = re.sub(r"(?i)^git::", "", name)
        if re.search(r"[?&](ref|version)=-", unquote(name)):
            raise StewardError(f"{redact(name)} has a ref that git would take for a flag. Give a branch, tag or commit")
        if url.lower().startswith("file:") and request.workspace.root:
            raise StewardError(f"{name} is outside the repository. A source may read only files inside it")
        if request.has_sidecar_rules:
            if "://" not in url:
                url = ("ssh://" if "@" in url.split("/")[0] else "https://") + url.replace(":", "/", 1)
            require_allowed(url)
        if request.offline:
            raise NotCached(f"the kustomization needs {redact(name)}, which is never cached", "Run without --offline")


def _join(directory: Path, name: str) -> Path:
    return Path(os.path.normpath(directory / name))
