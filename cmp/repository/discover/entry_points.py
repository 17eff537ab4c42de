"""Entry points that are not Applications, each written as the Application that would render it."""

import os
import posixpath
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from cmp.argocd.clusters import IN_CLUSTER
from cmp.argocd.tracking import DEFAULT_CONTROL_NAMESPACE
from cmp.errors import StewardError
from cmp.policy.model import Release
from cmp.repository.definitions import AppDefinition, DefinitionKind, define
from cmp.source.workspace import KUSTOMIZATION_NAMES


def directory_entry(root: Path, folder: str) -> AppDefinition:
    """A chart or kustomization as an entry point. Its name is its path, which shows when an app renders it too."""
    marker = next((name for name in KUSTOMIZATION_NAMES if (root / folder / name).is_file()), "Chart.yaml")
    source: dict[str, Any] = {"repoURL": "", "path": folder}
    if marker == "Chart.yaml":
        source["helm"] = {"releaseName": "root"}
    return _entry(
        "Directory", folder, DEFAULT_CONTROL_NAMESPACE, "", [source], posixpath.normpath(f"{folder}/{marker}")
    )


def rendered_entry(name: str, cluster: str, file: str) -> AppDefinition:
    return _entry("Rendered", name, "", cluster, [{"repoURL": "", "path": "."}], file)


def release_entry(root: Path, release: Release) -> AppDefinition:
    spec, file = release.spec, Path(os.path.realpath(release.file))

    def inside(name: str) -> str:
        path = os.path.relpath(file.parent / name, root)
        if path.split("/")[0] == "..":
            raise StewardError(f"{name} is outside the repository; move it in, or give the chart's repoURL")
        return path

    helm: dict[str, Any] = {"valueFiles": [f"$values/{inside(name)}" for name in spec.get("valueFiles", ())]}
    if "values" in spec:
        helm["values" if isinstance(spec["values"], str) else "valuesObject"] = spec["values"]
    if "repoURL" in spec:
        chart = {"repoURL": spec["repoURL"], "chart": spec["chart"], "targetRevision": spec.get("version", "*")}
    else:
        chart = {"repoURL": "", "path": inside(spec["chart"])}
    sources = [{**chart, "helm": helm}, {"repoURL": "", "ref": "values"}]
    place = (str(file).removeprefix(f"{root}/"), release.line)
    return _entry("Release", spec["name"], spec.get("namespace", "default"), spec.get("cluster", ""), sources, *place)


def _entry(
    kind: DefinitionKind, name: str, namespace: str, cluster: str, sources: Sequence[Any], file: str, line: int = 0
) -> AppDefinition:
    destination = {"server" if "://" in cluster else "name": cluster or IN_CLUSTER.name, "namespace": namespace}
    manifest = {"metadata": {"name": name}, "spec": {"destination": destination, "sources": list(sources)}}
    return define(kind, manifest, file, line)


class RenderedFiles:
    """The folder of --rendered: `APP.yaml` or `APP/`, at its top or in a folder named for a cluster."""

    _SUFFIXES = (".yaml", ".yml", ".json")

    def __init__(self, directory: Path | None) -> None:
        self._directory = directory
        self._taken: set[Path] = set()

    def take(self, name: str, cluster: str) -> tuple[Path, ...]:
        """The files that stand for an app's render, if there are any."""
        if self._directory is None or not name or name.startswith(".") or "/" in name:
            return ()
        folders = [self._directory / cluster] if "/" not in cluster and not cluster.startswith(".") else []
        files = next(filter(None, (self._files(folder, name) for folder in (*folders, self._directory))), ())
        self._taken.update(files)
        return files

    def leftovers(self, clusters: set[str]) -> Iterator[tuple[str, str, Path]]:
        """The app, the cluster and the first file, for each render that no Application has taken."""
        if self._directory is None:
            return
        folders = {name: self._directory / name for name in sorted(clusters) if (self._directory / name).is_dir()}
        for cluster, folder in (*folders.items(), ("", self._directory)):
            names = {
                path.name if path.is_dir() else path.stem for path in folder.iterdir() if path not in folders.values()
            }
            for name in sorted(name for name in names if not name.startswith(".")):
                if (files := self._files(folder, name)) and self._taken.isdisjoint(files):
                    yield name, cluster, files[0]

    def _files(self, folder: Path, name: str) -> tuple[Path, ...]:
        paths = [*(folder / f"{name}{suffix}" for suffix in self._SUFFIXES), *sorted((folder / name).rglob("*"))]
        return tuple(path for path in paths if path.suffix in self._SUFFIXES and path.is_file())
