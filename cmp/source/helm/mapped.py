"""Finds a chart in the folder that `--repo-map` gives for its repository."""

from pathlib import Path

from cmp.errors import StewardError
from cmp.source.helm.chart import read_mapping
from cmp.source.helm.pull import ChartReference
from cmp.source.request import RenderRequest
from cmp.source.versions import newest
from cmp.source.workspace import Workspace


def find_mapped_chart(request: RenderRequest, folder: Path, chart: ChartReference) -> Path:
    """The archive `NAME-VERSION.tgz`, the newest for a range; or else the chart's own folder, whatever its version."""
    outer, name = Workspace(folder, folder), chart.name
    versions = [path.name[len(name) + 1 : -len(".tgz")] for path in folder.glob("*.tgz") if _is_of(path, name)]
    version = newest(versions, chart.version or "*") or chart.version
    archive = outer.resolve(f"{name}-{version}.tgz", "the chart")
    request.pinned = request.pinned and version == chart.version
    request.inputs.add(archive)
    if archive.is_file():
        return archive
    for directory in (outer.resolve(each, "the chart") for each in (name, f"charts/{name}", ".")):
        request.inputs.add(file := directory / "Chart.yaml")
        if file.is_file() and (directory != folder or read_mapping(file).get("name") == name.rpartition("/")[2]):
            return directory
    raise StewardError(f"{folder} holds neither {archive.name} nor a chart called {name}. Check --repo-map")


def _is_of(archive: Path, name: str) -> bool:
    return archive.name.startswith(f"{name}-")
