"""Lays the graph of definitions out as apps on clusters.

`in-cluster` means wherever the Argo CD that holds the Application runs. That is the parent's destination for a child,
and a cluster of its own for each of several installations that share one repository.
"""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from cmp.argocd.clusters import ArgoCluster, KnownClusters
from cmp.findings import Finding, Problem, rule
from cmp.kube.fields import string
from cmp.output.wording import listing
from cmp.repository.discover.found import Definition
from cmp.repository.discover.graph import Graph, Outcome
from cmp.repository.model import RenderFailure, TreeNode

Places = Mapping[tuple[str, str], Sequence[tuple[str, int]]]


class Placed(NamedTuple):
    definition: Definition
    outcome: Outcome
    cluster: ArgoCluster
    lineage: tuple[TreeNode, ...]


class Layout(NamedTuple):
    apps: list[Placed]
    gaps: list[RenderFailure]
    findings: list[Finding]


class _Visit(NamedTuple):
    definition: Definition
    home: ArgoCluster
    above: tuple[Definition, ...] = ()  # the ancestors that the same Argo CD holds
    lineage: tuple[TreeNode, ...] = ()


def lay_out(graph: Graph, roots: Sequence[Definition], clusters: KnownClusters, places: Places) -> Layout:
    layout = Layout([], [], [])
    pending = deque(_starts(graph, roots, clusters.local, layout))
    held: dict[tuple[str, tuple[str, str, str]], Definition] = {}
    while pending:
        definition, home, above, lineage = pending.popleft()
        first = held.get((home.name, definition.identity))
        if first is not None:
            _note_repeat(definition, first, above, layout)
            continue
        held[home.name, definition.identity] = definition
        outcome = graph.outcomes[definition.key]
        cluster = _destination(definition, home, clusters)
        if definition.kind != "Directory":
            lineage = (*lineage, TreeNode(definition.kind, definition.name, definition.wave if lineage else 0))
        is_app = definition.kind not in ("ApplicationSet", "Directory")
        if outcome.failures:
            where = cluster.name if is_app else ""
            layout.gaps.append(
                RenderFailure(definition.name, "; ".join(outcome.failures), where, definition.file, definition.line)
            )
        elif is_app:
            layout.apps.append(Placed(definition, outcome, cluster, lineage))
        ancestors = (*above, definition) if cluster == home else ()
        for child in outcome.found.definitions:
            pending.append(_Visit(_located(child, definition, outcome, places), cluster, ancestors, lineage))
    return layout


def _destination(definition: Definition, home: ArgoCluster, clusters: KnownClusters) -> ArgoCluster:
    name, server = (string(definition.manifest, "spec", "destination", key) for key in ("name", "server"))
    cluster = clusters.resolve(name, server)
    return home if cluster == clusters.local else cluster


def _located(child: Definition, parent: Definition, outcome: Outcome, places: Places) -> Definition:
    """The child with the best file to edit: its own, else the one that its parent is defined in."""
    for file, line in places.get((child.kind, child.name), ()):
        if file in outcome.reads:
            return child._replace(file=file, line=line)
    return child if child.file else child._replace(file=parent.file, line=parent.line)


def _note_repeat(definition: Definition, first: Definition, above: tuple[Definition, ...], layout: Layout) -> None:
    place = (definition.file, definition.line)
    identities = [ancestor.identity for ancestor in above]
    if definition.identity in identities:
        layout.findings.extend(app_cycle(definition, above[identities.index(definition.identity) :]))
    elif definition.key != first.key:
        reason = f"{first.file} defines another {definition.kind} of this name, and only that one was audited"
        layout.gaps.append(RenderFailure(definition.name, f"{reason}; rename one of them", "", *place))


@rule(
    "app-cycle",
    "warning",
    "An Application is rendered by one of its own descendants, so deleting either deletes both. "
    "Remove it from the descendant.",
)
def app_cycle(repeated: Definition, loop: Sequence[Definition]) -> Iterator[Problem]:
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
def app_name_clash(clashes: Mapping[str, Definition], installations: Sequence[str]) -> Iterator[Problem]:
    """`clashes` holds, for each name that is defined twice, the entry point that leads to the second definition."""
    if names := sorted(clashes):
        message = (
            f"{listing(installations)} define {listing(names, 3)} differently, so each is audited as an Argo CD of "
            "its own, with its own in-cluster. If they share one, rename the apps; if not, waive this or use --root."
        )
        yield Problem(names[0], message, names, clashes[names[0]].file, clashes[names[0]].line)


def _starts(graph: Graph, roots: Sequence[Definition], local: ArgoCluster, layout: Layout) -> list[_Visit]:
    """Entry points that define one name differently cannot share an Argo CD, so each gets an `in-cluster`."""
    seen: dict[tuple[str, str, str], list[tuple[Definition, Definition]]] = {}
    prefixes: set[str] = set()
    clashes: dict[str, Definition] = {}
    for root in roots:
        for definition in graph.reach([root]).values():
            rivals = seen.setdefault(definition.identity, [])
            for other_root, other in rivals:
                if (
                    other.key != definition.key
                    and other_root.file != root.file
                    and "" not in (root.file, other_root.file)
                ):
                    prefixes.update(_diverging(root.file, other_root.file))
                    clashes.setdefault(definition.name, root)
            rivals.append((root, definition))
    if not prefixes:
        return [_Visit(root, local) for root in roots]
    installations = sorted(p for p in prefixes if not any(other.startswith(f"{p}/") for other in prefixes))
    layout.findings.extend(app_name_clash(clashes, installations))
    return [
        _Visit(root, local._replace(name=f"{local.name} ({prefix})"))
        for root in roots
        for prefix in _nearest(root.file, installations)
    ]


def _diverging(one: str, other: str) -> list[str]:
    """Each path up to the first segment in which it differs from the other."""
    return ["/".join(path.split("/")[: _shared_segments(one, other) + 1]) for path in (one, other)]


def _nearest(file: str, installations: list[str]) -> list[str]:
    """An entry point that is no nearer to one installation than to another belongs to both."""
    best = max(_shared_segments(file, prefix) for prefix in installations)
    return [prefix for prefix in installations if _shared_segments(file, prefix) == best]


def _shared_segments(one: str, other: str) -> int:
    pairs = list(zip(one.split("/"), other.split("/"), strict=False))
    return next((index for index, (a, b) in enumerate(pairs) if a != b), len(pairs))
