"""Walks the graph of definitions, and puts each app on its cluster.

`in-cluster` means wherever the Argo CD that holds the Application runs. That is the parent's destination for a child,
and a cluster of its own for each of several installations that share one repository.
"""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from cmp.argocd import sync
from cmp.argocd.clusters import ArgoCluster, KnownClusters
from cmp.argocd.tracking import NO_PRUNE, cascades, helm_keeps
from cmp.findings import Finding, Problem, rule
from cmp.kube.fields import dig, mapping, string, strings
from cmp.kube.resource import Resource
from cmp.output.wording import listing
from cmp.repository.definitions import AppDefinition, RenderResult
from cmp.repository.discover.graph import AppGraph
from cmp.repository.model import RenderFailure, TreeNode

# By kind and name, the files and lines that define an app which kustomize renders.
DefinitionPlaces = Mapping[tuple[str, str], Sequence[tuple[str, int]]]


class PlacedApp(NamedTuple):
    definition: AppDefinition
    result: RenderResult
    cluster: ArgoCluster
    lineage: tuple[TreeNode, ...]


class AppTree(NamedTuple):
    apps: list[PlacedApp]
    failures: list[RenderFailure]
    findings: list[Finding]


class _Visit(NamedTuple):
    definition: AppDefinition
    home: ArgoCluster  # where the Argo CD that holds it runs
    above: tuple[AppDefinition, ...] = ()  # the ancestors that the same Argo CD holds
    lineage: tuple[TreeNode, ...] = ()
    parent: AppDefinition | None = None


def place_apps(
    graph: AppGraph, roots: Sequence[AppDefinition], clusters: KnownClusters, places: DefinitionPlaces
) -> AppTree:
    tree = AppTree([], [], [])
    pending = deque(_starts(graph, roots, clusters.local, tree))
    held: dict[tuple[str, tuple[str, str, str]], AppDefinition] = {}
    while pending:
        definition, home, above, lineage, parent = pending.popleft()
        first = held.get((home.name, definition.identity))
        if first is not None:
            _note_repeat(definition, first, above, tree)
            continue
        held[home.name, definition.identity] = definition
        result = graph.results[definition.key]
        cluster = _destination(definition, home, clusters)
        if definition.kind != "Directory":
            lineage = (*lineage, _node(definition, parent if lineage else None, home))
        is_app = definition.kind not in ("ApplicationSet", "Directory")
        if result.failures:
            where = cluster.name if is_app else ""
            place = (where, definition.file, definition.line)
            reason = "; ".join(result.failures)
            tree.failures.append(RenderFailure(definition.name, reason, *place, result.cause, result.cures))
        elif is_app:
            tree.apps.append(PlacedApp(definition, result, cluster, lineage))
        ancestors = (*above, definition) if cluster == home else ()
        for child in result.found.definitions:
            pending.append(_Visit(_located(child, definition, result, places), cluster, ancestors, lineage, definition))
    return tree


def _node(definition: AppDefinition, parent: AppDefinition | None, home: ArgoCluster) -> TreeNode:
    manifest, is_set = definition.manifest, definition.kind == "ApplicationSet"
    policy, own = mapping(manifest, "spec", "syncPolicy"), Resource.from_object(manifest)
    is_generated = parent is not None and parent.kind == "ApplicationSet"
    return TreeNode(
        definition.kind,
        definition.name,
        definition.wave if parent else 0,
        definition.is_in_no_step,
        is_deleted_in_reverse=string(manifest, "spec", "strategy", "deletionOrder").lower() == "reverse",
        key=(home.name, *definition.identity),
        sync_options=() if is_generated else tuple(sync.sync_options(own)),
        for_children=(NO_PRUNE,) if _keeps_its_apps(definition) else tuple(strings(policy, "syncOptions")),
        prunes_by_itself=is_set or bool(dig(policy, "automated", "prune")),
        goes_with_its_parent=parent is None or _goes_with(own, parent),
    )


def _keeps_its_apps(definition: AppDefinition) -> bool:
    return string(definition.manifest, "spec", "syncPolicy", "applicationsSync") in ("create-only", "create-update")


def _goes_with(child: Resource, parent: AppDefinition) -> bool:
    """A set's apps go by their owner references. A set that keeps its apps removes those, if it has the finalizer."""
    if parent.kind == "ApplicationSet":
        return not (_keeps_its_apps(parent) and cascades(parent.manifest))
    options = sync.sync_options(child), strings(parent.manifest, "spec", "syncPolicy", "syncOptions")
    return cascades(parent.manifest) and not helm_keeps(child) and sync.deletes(*options)


def _destination(definition: AppDefinition, home: ArgoCluster, clusters: KnownClusters) -> ArgoCluster:
    name, server = (string(definition.manifest, "spec", "destination", key) for key in ("name", "server"))
    cluster = clusters.resolve(name, server)
    return home if cluster == clusters.local else cluster


def _located(
    child: AppDefinition, parent: AppDefinition, result: RenderResult, places: DefinitionPlaces
) -> AppDefinition:
    """The child with the best file to edit: its own, else the one that its parent is defined in."""
    for file, line in places.get((child.kind, child.name), ()):
        if file in result.reads:
            return child._replace(file=file, line=line)
    return child if child.file else child._replace(file=parent.file, line=parent.line)


def _note_repeat(
    definition: AppDefinition, first: AppDefinition, above: tuple[AppDefinition, ...], tree: AppTree
) -> None:
    """Report a name that one Argo CD meets twice, if that is a cycle or a second definition."""
    place = (definition.file, definition.line)
    identities = [ancestor.identity for ancestor in above]
    if definition.identity in identities:
        tree.findings.extend(app_cycle(definition, above[identities.index(definition.identity) :]))
    elif definition.key != first.key:
        reason = f"{first.file} defines another {definition.kind} of this name, and only that one was audited"
        tree.failures.append(RenderFailure(definition.name, f"{reason}; rename one of them", "", *place))


@rule(
    "app-cycle",
    "warning",
    "An Application is rendered by one of its own descendants, so deleting either deletes both. "
    "Remove it from the descendant.",
)
def app_cycle(repeated: AppDefinition, loop: Sequence[AppDefinition]) -> Iterator[Problem]:
    names = [item.name for item in loop if item.kind == "Application"]
    if len(names) > 1:  # an app that manages itself is common and sound
        message = f"These apps render each other in a cycle: {' -> '.join([*names, names[0]])}. Remove one link."
        yield Problem(repeated.name, message, names, repeated.file, repeated.line)


@rule(
    "app-name-clash",
    "warning",
    "Two different Applications have one name, which one Argo CD cannot hold. "
    "Rename one, or audit each Argo CD on its own with `--root`.",
)
def app_name_clash(clashes: Mapping[str, AppDefinition], installations: Sequence[str]) -> Iterator[Problem]:
    """`clashes` holds, for each name that is defined twice, the entry point that leads to the second definition."""
    if names := sorted(clashes):
        message = (
            f"{listing(installations)} define {listing(names, 3)} differently, so each is audited as an Argo CD of "
            "its own, with its own in-cluster. If they share one, rename the apps; if not, waive this or use --root."
        )
        yield Problem(names[0], message, names, clashes[names[0]].file, clashes[names[0]].line)


def _starts(graph: AppGraph, roots: Sequence[AppDefinition], local: ArgoCluster, tree: AppTree) -> list[_Visit]:
    """The first visit of each entry point.

    Entry points that define one name differently cannot share an Argo CD, so each gets an `in-cluster` of its own.
    """
    seen: dict[tuple[str, str, str], list[tuple[AppDefinition, AppDefinition]]] = {}
    prefixes: set[str] = set()
    clashes: dict[str, AppDefinition] = {}
    for root in roots:
        for definition in graph.reach([root]).values():
            namesakes = seen.setdefault(definition.identity, [])
            for other_root, other in namesakes:
                if (
                    other.key != definition.key
                    and other_root.file != root.file
                    and "" not in (root.file, other_root.file)
                ):
                    prefixes.update(_diverging(root.file, other_root.file))
                    clashes.setdefault(definition.name, root)
            namesakes.append((root, definition))
    if not prefixes:
        return [_Visit(root, local) for root in roots]
    installations = sorted(p for p in prefixes if not any(other.startswith(f"{p}/") for other in prefixes))
    tree.findings.extend(app_name_clash(clashes, installations))
    return [
        _Visit(root, local._replace(name=f"{local.name} ({prefix})"))
        for root in roots
        for prefix in _nearest(root.file, installations)
    ]


def _diverging(one: str, other: str) -> list[str]:
    """Each path up to the first segment in which it differs from the other."""
    return ["/".join(path.split("/")[: _shared_segments(one, other) + 1]) for path in (one, other)]


def _nearest(file: str, installations: list[str]) -> list[str]:
    """The installations whose paths share most with the file. On a tie it belongs to each of them."""
    best = max(_shared_segments(file, prefix) for prefix in installations)
    return [prefix for prefix in installations if _shared_segments(file, prefix) == best]


def _shared_segments(one: str, other: str) -> int:
    pairs = list(zip(one.split("/"), other.split("/"), strict=False))
    return next((index for index, (a, b) in enumerate(pairs) if a != b), len(pairs))
