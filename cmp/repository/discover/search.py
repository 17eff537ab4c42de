"""Finds a repository's entry points, and follows each down to its last app."""

import os
import posixpath
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from cmp.argocd.appset.expand import uses_clusters
from cmp.argocd.clusters import IN_CLUSTER, ArgoCluster, KnownClusters, read_clusters
from cmp.clients.files import read_bytes
from cmp.errors import StewardError
from cmp.kube.fields import string
from cmp.policy.layers import FILE_NAME, load_policy
from cmp.policy.model import Policy
from cmp.repository.definitions import AppDefinition, ArgoObjects, RenderResult, RenderTask, merge_argo_objects
from cmp.repository.discover.entry_points import RenderedFiles, directory_entry, release_entry, rendered_entry
from cmp.repository.discover.graph import AppGraph, is_read
from cmp.repository.discover.placement import AppTree, place_apps
from cmp.repository.discover.scan import ScanResult, scan, scan_file
from cmp.repository.model import RenderFailure, RepositoryOptions
from cmp.source.workspace import KUSTOMIZATION_NAMES

# An app may register clusters, for which a set makes apps that register more.
_MAX_ROUNDS = 5


class Discovery(NamedTuple):
    tree: AppTree
    found: ArgoObjects  # projects and settings: from renders first, then from plain files


class AppSearch:
    def __init__(
        self,
        root: Path,
        options: RepositoryOptions,
        render_all: Callable[[Sequence[RenderTask]], Sequence[RenderResult]],
    ) -> None:
        self._root = root
        self._options = options
        self._render_all = render_all
        self._graph = AppGraph(self._render)
        self._rendered = RenderedFiles(options.rendered)
        self._failures: list[RenderFailure] = []
        self._sets_over_clusters: set[str] = set()
        file = options.clusters_file
        self._listed = tuple(read_clusters(read_bytes(file), str(file))) if file else None
        self._secrets: tuple[ArgoCluster, ...] = ()

    def run(self, files: Sequence[str], policy: Policy) -> Discovery:
        excluded = tuple(f"{os.path.relpath(os.path.realpath(path), self._root)}/" for path in self._options.excluded)
        files = [name for name in files if not f"{name}/".startswith(excluded)]
        scanned = self._scan(files)
        plain = [*self._releases(files, policy), *scanned.found.definitions]
        self._secrets = _distinct(scanned.found.clusters)
        for _ in range(_MAX_ROUNDS):
            roots = self._explore(plain, scanned)
            reached = self._graph.reach(roots).values()
            found = merge_argo_objects([*(self._graph.results[item.key].found for item in reached), scanned.found])
            known, self._secrets = self._secrets, _distinct(found.clusters)
            if known == self._secrets or self._listed is not None:
                break
            for key in self._sets_over_clusters:
                self._graph.results.pop(key, None)
        else:
            raise StewardError("the apps keep registering new clusters; list the clusters with --clusters FILE")
        roots += self._rendered_without_app(reached)
        tree = place_apps(self._graph, roots, self._clusters(), scanned.places)
        tree.failures.extend([*self._failures, *self._unread(scanned, roots)])
        return Discovery(tree, found)

    def _clusters(self) -> KnownClusters:
        return KnownClusters([*(self._listed or ()), *self._secrets])

    def _for_generators(self) -> tuple[ArgoCluster, ...] | None:
        """The listed clusters, or else the Secrets. Only a Secret shows that a local cluster with no labels has one."""
        if self._listed is None:
            return self._secrets or None
        local = next((each for each in self._secrets if each.server == IN_CLUSTER.server), IN_CLUSTER)
        return tuple(each if each.has_secret else local for each in self._listed)

    def _render(self, definitions: Sequence[AppDefinition]) -> Sequence[RenderResult]:
        clusters = self._clusters()
        return self._render_all([self._task(definition, clusters) for definition in definitions])

    def _task(self, definition: AppDefinition, clusters: KnownClusters) -> RenderTask:
        if definition.kind == "ApplicationSet":
            if uses_clusters(definition.manifest.get("spec")):
                self._sets_over_clusters.add(definition.key)
            return RenderTask(definition, clusters=self._for_generators())
        if definition.kind == "Directory":
            return RenderTask(definition)
        return RenderTask(definition, self._rendered.take(definition.name, _cluster_of(definition, clusters)))

    def _explore(self, plain: Sequence[AppDefinition], scanned: ScanResult) -> list[AppDefinition]:
        """Render the entry points, and return those that are no other's child.

        Plain files go first: most charts then turn out to be some app's source, to be rendered with that app's values.
        """
        entries = list(plain)
        self._graph.explore(entries)
        for folders in (scanned.kustomizations, scanned.charts):
            reads = self._graph.reads(self._graph.reach(entries).values())
            entries += [directory_entry(self._root, folder) for folder in folders if not is_read(folder, reads)]
            self._graph.explore(entries)
        return self._graph.roots(entries)

    def _scan(self, files: Sequence[str]) -> ScanResult:
        if not self._options.roots:
            return scan(self._root, files)
        scans = [self._scan_root(Path(os.path.realpath(path)), files) for path in self._options.roots]
        return ScanResult(
            merge_argo_objects(each.found for each in scans),
            [folder for each in scans for folder in each.kustomizations],
            [folder for each in scans for folder in each.charts],
            [name for each in scans for name in each.values],
            [failure for each in scans for failure in each.failures],
            {key: places for each in scans for key, places in each.places.items()},
        )

    def _scan_root(self, path: Path, files: Sequence[str]) -> ScanResult:
        name = str(path).removeprefix(f"{self._root}/") if path != self._root else "."
        if path.name in ("Chart.yaml", *KUSTOMIZATION_NAMES):
            path, name = path.parent, posixpath.dirname(name) or "."
        if not path.exists():
            return ScanResult(
                ArgoObjects(), [], [], [], [RenderFailure(name, "this entry point does not exist", file=name)], {}
            )
        if not path.is_dir():
            return scan_file(path, name)
        if name.startswith("/"):
            raise StewardError(f"--root {path} is a directory outside the repository; name its files instead")
        inside = scan(self._root, [file for file in files if name == "." or file.startswith(f"{name}/")])
        if any((path / marker).is_file() for marker in ("Chart.yaml", *KUSTOMIZATION_NAMES)):
            return ScanResult(ArgoObjects(), [name], [], [], [], inside.places)
        if not (inside.found.definitions or inside.kustomizations or inside.charts or inside.values or inside.failures):
            inside.failures.append(
                RenderFailure(name, "this entry point holds no Application or ApplicationSet", file=name)
            )
        return inside

    def _releases(self, files: Sequence[str], policy: Policy) -> list[AppDefinition]:
        releases = list(policy.releases)
        roots = [Path(os.path.realpath(path)) for path in self._options.roots] or [self._root]
        for name in files:
            if self._options.policy_file or not name.endswith(f"/{FILE_NAME}"):
                continue
            folder = (self._root / name).parent
            if not self._options.is_partial or any(
                folder.is_relative_to(path) or path.is_relative_to(folder) for path in roots
            ):
                try:
                    releases += load_policy(None, None, explicit=self._root / name).releases
                except StewardError as error:
                    self._failures.append(RenderFailure(name, str(error).replace(f"{self._root}/", ""), file=name))
        definitions = []
        for release in releases:
            try:
                definitions.append(release_entry(self._root, release))
            except StewardError as error:
                self._failures.append(RenderFailure(release.spec["name"], str(error)))
        return definitions

    def _rendered_without_app(self, reached: Iterable[AppDefinition]) -> list[AppDefinition]:
        """An entry point for each render in --rendered that belongs to no Application."""
        clusters = self._clusters()
        names = {_cluster_of(item, clusters) for item in reached} | {item.name for item in self._listed or ()}
        entries = [
            rendered_entry(name, cluster, str(file).removeprefix(f"{self._root}/"))
            for name, cluster, file in self._rendered.leftovers({*names, clusters.local.name})
        ]
        self._graph.explore(entries)
        return self._graph.roots(entries)

    def _unread(self, scanned: ScanResult, roots: Sequence[AppDefinition]) -> list[RenderFailure]:
        """A failure for each place that looks as if it holds apps, and gave none."""
        reads = self._graph.reads(self._graph.reach(roots).values())
        fix = "list its release under `releases` in .cmp.yaml, or its path under `audit.exclude`"
        failures = [failure for failure in scanned.failures if failure.file not in reads]
        for name in scanned.values:
            if name not in reads:
                failures.append(
                    RenderFailure(
                        name, f"it holds Applications as Helm values, but nothing renders it; {fix}", file=name
                    )
                )
        for entry in roots:
            result = self._graph.results[entry.key]
            if entry.kind == "Directory" and not result.failures and not result.found.definitions:
                failures.append(
                    RenderFailure(
                        entry.name, f"it renders no Application with its default values; {fix}", file=entry.file
                    )
                )
        return failures


def _cluster_of(definition: AppDefinition, clusters: KnownClusters) -> str:
    name, server = (string(definition.manifest, "spec", "destination", key) for key in ("name", "server"))
    return clusters.resolve(name, server).name


def _distinct(clusters: Iterable[ArgoCluster]) -> tuple[ArgoCluster, ...]:
    by_name = {cluster.name: cluster for cluster in reversed(list(clusters))}
    return tuple(by_name[name] for name in sorted(by_name))
