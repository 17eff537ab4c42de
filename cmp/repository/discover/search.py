"""Decides where to start, and follows every start to its end."""

import os
import posixpath
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from cmp.argocd.appset.expand import uses_clusters
from cmp.argocd.clusters import ArgoCluster, KnownClusters, read_clusters
from cmp.clients.files import read_bytes
from cmp.errors import StewardError
from cmp.kube.fields import string
from cmp.policy.layers import FILE_NAME, load_policy
from cmp.policy.model import Policy
from cmp.repository.discover.entries import RenderedFiles, directory_entry, release_entry, rendered_entry
from cmp.repository.discover.found import Definition, Found, merge
from cmp.repository.discover.graph import Graph, Outcome, is_read
from cmp.repository.discover.placement import Layout, lay_out
from cmp.repository.discover.scan import Scan, scan, scan_file
from cmp.repository.model import RenderFailure
from cmp.repository.options import RepositoryOptions
from cmp.repository.render.context import RenderTask
from cmp.source.workspace import KUSTOMIZATION_NAMES

# An app may register clusters, for which a set makes apps that register more.
_MAX_ROUNDS = 5


class Result(NamedTuple):
    layout: Layout
    found: Found  # projects and settings: from renders first, then from plain files
    local: ArgoCluster


class Search:
    def __init__(
        self, root: Path, options: RepositoryOptions, open_all: Callable[[Sequence[RenderTask]], Sequence[Outcome]]
    ) -> None:
        self._root = root
        self._options = options
        self._open_all = open_all
        self._graph = Graph(self._open)
        self._rendered = RenderedFiles(options.rendered)
        self._gaps: list[RenderFailure] = []
        self._sets_over_clusters: set[str] = set()
        file = options.clusters_file
        self._listed = tuple(read_clusters(read_bytes(file), str(file))) if file else None
        self._secrets: tuple[ArgoCluster, ...] = ()

    def run(self, files: Sequence[str], policy: Policy) -> Result:
        scanned = self._scan(files)
        plain = [*self._releases(files, policy), *scanned.found.definitions]
        self._secrets = _distinct(scanned.found.registrations)
        for _ in range(_MAX_ROUNDS):
            roots = self._explore(plain, scanned)
            reached = self._graph.reach(roots).values()
            found = merge([*(self._graph.outcomes[item.key].found for item in reached), scanned.found])
            known, self._secrets = self._secrets, _distinct(found.registrations)
            if known == self._secrets or self._listed is not None:
                break
            for key in self._sets_over_clusters:
                self._graph.outcomes.pop(key, None)
        else:
            raise StewardError("the apps keep registering new clusters; list the clusters with --clusters FILE")
        roots += self._leftovers(reached)
        layout = lay_out(self._graph, roots, self._clusters(), scanned.places)
        layout.gaps.extend([*self._gaps, *self._unread(scanned, roots)])
        return Result(layout, found, self._clusters().local)

    def _clusters(self) -> KnownClusters:
        return KnownClusters([*(self._listed or ()), *self._secrets])

    def _open(self, definitions: Sequence[Definition]) -> Sequence[Outcome]:
        clusters = self._clusters()
        return self._open_all([self._task(definition, clusters) for definition in definitions])

    def _task(self, definition: Definition, clusters: KnownClusters) -> RenderTask:
        if definition.kind == "ApplicationSet":
            if uses_clusters(definition.manifest.get("spec")):
                self._sets_over_clusters.add(definition.key)
            return RenderTask(definition, clusters=self._listed if self._listed is not None else self._secrets or None)
        if definition.kind == "Directory":
            return RenderTask(definition)
        return RenderTask(definition, self._rendered.take(definition.name, _cluster_of(definition, clusters)))

    def _explore(self, plain: Sequence[Definition], scanned: Scan) -> list[Definition]:
        """The surest entry points go first: most charts then turn out to be some app's source, with its values."""
        entries = list(plain)
        self._graph.explore(entries)
        for folders in (scanned.kustomizations, scanned.charts):
            reads = self._graph.reads(self._graph.reach(entries).values())
            entries += [directory_entry(self._root, folder) for folder in folders if not is_read(folder, reads)]
            self._graph.explore(entries)
        return self._graph.roots(entries)

    def _scan(self, files: Sequence[str]) -> Scan:
        if not self._options.roots:
            return scan(self._root, files)
        scans = [self._scan_root(Path(os.path.realpath(path)), files) for path in self._options.roots]
        return Scan(
            merge(each.found for each in scans),
            [folder for each in scans for folder in each.kustomizations],
            [folder for each in scans for folder in each.charts],
            [name for each in scans for name in each.values],
            [gap for each in scans for gap in each.gaps],
            {key: places for each in scans for key, places in each.places.items()},
        )

    def _scan_root(self, path: Path, files: Sequence[str]) -> Scan:
        name = str(path).removeprefix(f"{self._root}/") if path != self._root else "."
        if path.name in ("Chart.yaml", *KUSTOMIZATION_NAMES):
            path, name = path.parent, posixpath.dirname(name) or "."
        if not path.exists():
            return Scan(Found(), [], [], [], [RenderFailure(name, "this entry point does not exist", file=name)], {})
        if not path.is_dir():
            return scan_file(path, name)
        if name.startswith("/"):
            raise StewardError(f"--root {path} is a directory outside the repository; name its files instead")
        inside = scan(self._root, [file for file in files if name == "." or file.startswith(f"{name}/")])
        if any((path / marker).is_file() for marker in ("Chart.yaml", *KUSTOMIZATION_NAMES)):
            return Scan(Found(), [name], [], [], [], inside.places)
        if not (inside.found.definitions or inside.kustomizations or inside.charts or inside.values or inside.gaps):
            inside.gaps.append(
                RenderFailure(name, "this entry point holds no Application or ApplicationSet", file=name)
            )
        return inside

    def _releases(self, files: Sequence[str], policy: Policy) -> list[Definition]:
        releases = list(policy.releases)
        roots = [Path(os.path.realpath(path)) for path in self._options.roots] or [self._root]
        for name in files:
            if self._options.policy_file or not name.endswith(f"/{FILE_NAME}"):
                continue
            folder = (self._root / name).parent
            if any(folder.is_relative_to(path) or path.is_relative_to(folder) for path in roots):
                try:
                    releases += load_policy(None, None, explicit=self._root / name).releases
                except StewardError as error:
                    self._gaps.append(RenderFailure(name, str(error).replace(f"{self._root}/", ""), file=name))
        definitions = []
        for release in releases:
            try:
                definitions.append(release_entry(self._root, release))
            except StewardError as error:
                self._gaps.append(RenderFailure(release.spec["name"], str(error)))
        return definitions

    def _leftovers(self, reached: Iterable[Definition]) -> list[Definition]:
        clusters = self._clusters()
        names = {_cluster_of(item, clusters) for item in reached} | {item.name for item in self._listed or ()}
        entries = [
            rendered_entry(name, cluster, str(file).removeprefix(f"{self._root}/"))
            for name, cluster, file in self._rendered.leftovers({*names, clusters.local.name})
        ]
        self._graph.explore(entries)
        return self._graph.roots(entries)

    def _unread(self, scanned: Scan, roots: Sequence[Definition]) -> list[RenderFailure]:
        """Places that look as if they hold apps, and gave none."""
        reads = self._graph.reads(self._graph.reach(roots).values())
        fix = "list its release under `releases` in .cmp.yaml, or name the entry points with --root"
        gaps = [gap for gap in scanned.gaps if gap.file not in reads]
        for name in scanned.values:
            if name not in reads:
                gaps.append(
                    RenderFailure(
                        name, f"it holds Applications as Helm values, but nothing renders it; {fix}", file=name
                    )
                )
        for entry in roots:
            outcome = self._graph.outcomes[entry.key]
            if entry.kind == "Directory" and not outcome.failures and not outcome.found.definitions:
                gaps.append(
                    RenderFailure(
                        entry.name, f"it renders no Application with its default values; {fix}", file=entry.file
                    )
                )
        return gaps


def _cluster_of(definition: Definition, clusters: KnownClusters) -> str:
    name, server = (string(definition.manifest, "spec", "destination", key) for key in ("name", "server"))
    return clusters.resolve(name, server).name


def _distinct(registrations: Iterable[ArgoCluster]) -> tuple[ArgoCluster, ...]:
    by_name = {cluster.name: cluster for cluster in reversed(list(registrations))}
    return tuple(by_name[name] for name in sorted(by_name))
