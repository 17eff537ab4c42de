"""Does the work of `helm dependency build`, but in a scratch folder, so that the user's chart stays untouched.

Archives are fetched one by one, so that each is cached under the repository that really served it.
"""

import copy
import json
from pathlib import Path
from typing import Any

from cmp.clients.files import read_bytes, scratch_directory
from cmp.digest import sha256
from cmp.errors import StewardError
from cmp.source.helm.chart import (
    ChartDependency,
    check_chart,
    dependencies_in,
    lacks_dependencies,
    read_dependencies,
    read_mapping,
)
from cmp.source.helm.home import HelmHome
from cmp.source.helm.pull import ChartPuller, ChartReference, resolve_alias
from cmp.source.workspace import Workspace

LOCAL = "file://"
# Helm hashes the JSON of a Go struct: these fields, in this order, without the empty ones.
OPTIONAL_FIELDS = ("condition", "tags", "enabled", "import-values", "alias")
GO_ESCAPES = {ord(character): f"\\u{ord(character):04x}" for character in "<>&\u2028\u2029"}


def link_with_dependencies(home: HelmHome, directory: Path, dependencies: list[ChartDependency]) -> Path:
    """Make a chart of links to the original's files, with a complete charts/ folder of its own."""
    request = home.request
    dependencies = [entry._replace(repository=resolve_alias(entry.repository)) for entry in dependencies]
    dependencies = _read_lock(directory, dependencies, request.describe()) or dependencies
    linked = home.scratch / "chart"
    charts = linked / "charts"
    charts.mkdir(parents=True)
    for entry in directory.iterdir():
        if entry.name != "charts":
            (linked / entry.name).symlink_to(entry)
    vendored = {entry.name for entry in dependencies if not entry.repository}
    for entry in directory.glob("charts/*"):
        # Helm replaces the archives that it finds, except those of dependencies that have no repository.
        if entry.suffix != ".tgz" or (vendored and _chart_name(entry) in vendored):
            (charts / entry.name).symlink_to(entry)

    local = [entry for entry in dependencies if entry.repository.startswith(LOCAL)]
    remote = [entry for entry in dependencies if entry.repository and entry not in local]
    puller = ChartPuller(home)
    references = dict.fromkeys(ChartReference(entry.repository, entry.name, entry.version) for entry in remote)
    archives = [(reference.name, chart_archive(puller, reference)) for reference in references]
    for number, (name, data) in enumerate(archives + _package(home, directory, local)):
        (charts / f"{name}-{number}.tgz").write_bytes(data)
    return linked


def chart_archive(puller: ChartPuller, chart: ChartReference) -> bytes:
    """The `.tgz` of a chart that another, or a kustomization, depends on: from `--repo-map`, or else pulled."""
    request = puller.home.request
    if (folder := request.mapped(chart.repository)) is None:
        return puller.archive(chart)
    from cmp.source.helm.mapped import find_mapped_chart

    found = find_mapped_chart(request, folder, chart)
    if found.is_file():
        return read_bytes(found)
    if found in request.packing:
        raise StewardError(f"{chart} depends on itself. Check --repo-map")
    inner = copy.copy(request)  # it shares `inputs`
    inner.workspace, inner.label, inner.packing = Workspace(found, folder), str(chart), (*request.packing, found)
    check_chart(inner, found)
    with scratch_directory() as scratch:
        home, dependencies = HelmHome(inner, scratch), read_dependencies(found)
        if lacks_dependencies(found, dependencies):
            found = link_with_dependencies(home, found, dependencies)
        home.run(["package", str(found)], scratch, f"packing {chart}")
        request.pinned = request.pinned and inner.pinned
        return read_bytes(next(scratch.glob("*.tgz")))


def _package(home: HelmHome, directory: Path, local: list[ChartDependency]) -> list[tuple[str, bytes]]:
    """The archives of `file://` dependencies. Helm packs them, to apply each .helmignore and check versions."""
    if not local:
        return []
    request, entries = home.request, {}
    for entry in local:
        path = request.workspace.confine(
            directory / entry.repository[len(LOCAL) :], f"the dependency {entry.repository}"
        )
        if not path.is_dir():
            raise StewardError(
                f"the dependency {entry.repository} of {request.describe()} does not exist. Correct the path"
            )
        check_chart(request, path)
        entries[path] = {"name": entry.name, "version": entry.version, "repository": f"{LOCAL}{path}"}
    parent = home.scratch / "local"
    parent.mkdir()
    chart = {"apiVersion": "v2", "name": "local", "version": "0.0.0", "dependencies": list(entries.values())}
    (parent / "Chart.yaml").write_text(json.dumps(chart, ensure_ascii=False), encoding="utf-8")
    home.run(
        ["dependency", "update", "--skip-refresh", "."], parent, f"packing the dependencies of {request.describe()}"
    )
    return [(path.stem, path.read_bytes()) for path in sorted(parent.glob("charts/*.tgz"))]


def _chart_name(archive: Path) -> object:
    from cmp.clients.archive import members
    from cmp.kube.fields import dig
    from cmp.yamltext.loader import load_one

    for member, read in members(archive.read_bytes(), archive.name):
        if Path(member.name).parts[1:] == ("Chart.yaml",):
            return dig(load_one(read(), member.name), "name")
    return None


def _read_lock(directory: Path, dependencies: list[ChartDependency], shown: str) -> list[ChartDependency] | None:
    """The dependencies in Chart.lock, or None if there is no lock. One that is out of date is refused."""
    path = next((path for path in (directory / "Chart.lock", directory / "requirements.lock") if path.is_file()), None)
    if path is None:
        return None
    content = read_mapping(path)
    locked = dependencies_in(content, path)
    wanted = [_as_go(dependency) for dependency in dependencies]
    current = _digest([wanted, [_as_go(dependency) for dependency in locked]])
    if content.get("digest") not in (current, _digest({"dependencies": wanted})):  # The second is Helm 2's.
        raise StewardError(
            f"{path.name} in {shown} is out of sync with the chart's dependencies. "
            "Run `helm dependency update` there and commit the result"
        )
    return locked


def _as_go(dependency: ChartDependency) -> dict[str, Any]:
    """The dependency as Helm serializes it for the lock's digest."""
    version = {"version": dependency.version} if dependency.version else {}
    optional = {name: _sorted(dependency.fields[name]) for name in OPTIONAL_FIELDS if dependency.fields.get(name)}
    return {"name": dependency.name, **version, "repository": dependency.repository, **optional}


def _sorted(value: Any) -> Any:
    return json.loads(json.dumps(value, sort_keys=True))


def _digest(value: object) -> str:
    text = json.dumps(value, separators=(",", ":"), ensure_ascii=False).translate(GO_ESCAPES)
    return f"sha256:{sha256(text.encode())}"
