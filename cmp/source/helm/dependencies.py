"""What `helm dependency build` would put into charts/, put beside the chart instead of into it.

Archives are fetched one by one, so that each is cached under the repository that really served it.
"""

import json
from pathlib import Path

from cmp.errors import StewardError
from cmp.source.helm.chart import Dependency, check_chart
from cmp.source.helm.credentials import resolve_alias
from cmp.source.helm.home import HelmHome
from cmp.source.helm.lock import read_lock
from cmp.source.helm.pull import ChartReference, Puller

LOCAL = "file://"


def stage_with_dependencies(home: HelmHome, directory: Path, dependencies: list[Dependency]) -> Path:
    """A chart made of links to the original's files, with a complete charts/ folder of its own."""
    job = home.job
    dependencies = [entry._replace(repository=resolve_alias(entry.repository)) for entry in dependencies]
    dependencies = read_lock(directory, dependencies, job.describe()) or dependencies
    stage = home.scratch / "chart"
    charts = stage / "charts"
    charts.mkdir(parents=True)
    for entry in directory.iterdir():
        if entry.name != "charts":
            (stage / entry.name).symlink_to(entry)
    vendored = {entry.name for entry in dependencies if not entry.repository}
    for entry in directory.glob("charts/*"):
        # Helm replaces the archives that it finds, except those of dependencies that have no repository.
        if entry.suffix != ".tgz" or (vendored and _chart_name(entry) in vendored):
            (charts / entry.name).symlink_to(entry)

    local = [entry for entry in dependencies if entry.repository.startswith(LOCAL)]
    remote = [entry for entry in dependencies if entry.repository and entry not in local]
    puller = Puller(home)
    references = dict.fromkeys(ChartReference(entry.repository, entry.name, entry.version) for entry in remote)
    archives = [(reference.name, puller.archive(reference)) for reference in references]
    for number, (name, data) in enumerate(archives + _package(home, directory, local)):
        (charts / f"{name}-{number}.tgz").write_bytes(data)
    return stage


def _package(home: HelmHome, directory: Path, local: list[Dependency]) -> list[tuple[str, bytes]]:
    """Helm packs `file://` dependencies itself, as each has its own .helmignore and its version must fit."""
    if not local:
        return []
    job, entries = home.job, {}
    for entry in local:
        path = job.workspace.confine(directory / entry.repository[len(LOCAL) :], f"the dependency {entry.repository}")
        if not path.is_dir():
            raise StewardError(
                f"the dependency {entry.repository} of {job.describe()} does not exist. Correct the path"
            )
        check_chart(job, path)
        entries[path] = {"name": entry.name, "version": entry.version, "repository": f"{LOCAL}{path}"}
    holder = home.scratch / "local"
    holder.mkdir()
    chart = {"apiVersion": "v2", "name": "local", "version": "0.0.0", "dependencies": list(entries.values())}
    (holder / "Chart.yaml").write_text(json.dumps(chart, ensure_ascii=False), encoding="utf-8")
    home.run(["dependency", "update", "--skip-refresh", "."], holder, f"packing the dependencies of {job.describe()}")
    return [(path.stem, path.read_bytes()) for path in sorted(holder.glob("charts/*.tgz"))]


def _chart_name(archive: Path) -> object:
    from cmp.clients.archive import members
    from cmp.kube.fields import dig
    from cmp.yamltext.loader import load_one

    for member, read in members(archive.read_bytes(), archive.name):
        if Path(member.name).parts[1:] == ("Chart.yaml",):
            return dig(load_one(read(), member.name), "name")
    return None
