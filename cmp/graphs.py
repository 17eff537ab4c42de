"""Directed graphs, of objects or of apps: their cycles, and the fewest levels that their edges allow."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Generic, TypeVar

Node = TypeVar("Node", bound=Hashable)


class Graph(Generic[Node]):
    """Edges that say "comes no later than" or, if they are strict, "comes before"."""

    def __init__(self) -> None:
        self._later: dict[Node, dict[Node, bool]] = {}
        self._yielding: dict[int, list[tuple[Node, Node, bool]]] = {}

    def prefer(self, earlier: Node, later: Node, rank: int = 1, is_strict: bool = True) -> None:
        """Add an edge that gives way in a cycle that has a strict edge. Those of a higher rank give way first."""
        self._yielding.setdefault(rank, []).append((earlier, later, is_strict))

    def add(self, earlier: Node, later: Node, is_strict: bool) -> None:
        self._later.setdefault(later, {})
        edges = self._later.setdefault(earlier, {})
        edges[later] = is_strict or edges.get(later, False)

    def depths(self) -> dict[Node, int]:
        """Count how many levels ahead of the last each node must be. The nodes of a cycle share one."""
        for rank in sorted(self._yielding):
            self._add_where_possible(self._yielding.pop(rank))
        depths: dict[Node, int] = {}
        for cycle in components(self._later):
            ahead = (
                depths[later] + is_strict
                for node in cycle
                for later, is_strict in self._later[node].items()
                if later in depths
            )
            depths.update(dict.fromkeys(cycle, max(ahead, default=0)))
        return depths

    def _add_where_possible(self, edges: list[tuple[Node, Node, bool]]) -> None:
        trial = {node: list(later) for node, later in self._later.items()}
        for earlier, later, _ in edges:
            trial.setdefault(earlier, []).append(later)
            trial.setdefault(later, [])
        cycle_of = {node: number for number, cycle in enumerate(components(trial)) for node in cycle}
        strict = [(node, later) for node, found in self._later.items() for later in found if found[later]]
        strict += ((earlier, later) for earlier, later, is_strict in edges if is_strict)
        impossible = {cycle_of[earlier] for earlier, later in strict if cycle_of[earlier] == cycle_of[later]}
        for earlier, later, is_strict in edges:
            if cycle_of[earlier] != cycle_of[later] or cycle_of[earlier] not in impossible:
                self.add(earlier, later, is_strict)


def components(edges: Mapping[Node, Iterable[Node]]) -> Iterator[list[Node]]:
    """The strongly connected components, each after all that it points to. Every node must be a key of `edges`.

    This is Tarjan's algorithm without recursion, which a long chain would exhaust.

    >>> list(components({"a": ["b"], "b": ["a", "c"], "c": []}))
    [['c'], ['a', 'b']]
    """
    lowest: dict[Node, int] = {}
    open_nodes: list[Node] = []
    closed = len(edges)
    for root in edges:
        if root in lowest:
            continue
        path = [(root, 0, iter(edges[root]))]
        lowest[root] = 0
        open_nodes.append(root)
        while path:
            node, position, rest = path[-1]
            for later in rest:
                if later not in lowest:
                    lowest[later] = len(open_nodes)
                    path.append((later, len(open_nodes), iter(edges[later])))
                    open_nodes.append(later)
                    break
                lowest[node] = min(lowest[node], lowest[later])
            else:
                path.pop()
                if lowest[node] == position:
                    yield open_nodes[position:]
                    lowest.update(dict.fromkeys(open_nodes[position:], closed))
                    del open_nodes[position:]
                elif path:
                    lowest[path[-1][0]] = min(lowest[path[-1][0]], lowest[node])


def reachable(conditions: Mapping[Node, Sequence[Collection[Node]]]) -> set[Node]:
    """Find the nodes whose conditions can all be met. A condition is met once any one of its nodes is reached.

    >>> sorted(reachable({"a": [], "b": [["a", "c"]], "c": [["b"], ["d"]], "d": [["c"]]}))
    ['a', 'b']
    """
    unmet = {node: set(range(len(found))) for node, found in conditions.items()}
    waiting: dict[Node, list[tuple[Node, int]]] = {}
    for node, found in conditions.items():
        for number, options in enumerate(found):
            for option in options:
                waiting.setdefault(option, []).append((node, number))
    reached = [node for node, numbers in unmet.items() if not numbers]
    for done in reached:
        for node, number in waiting.get(done, ()):
            if unmet[node] == {number}:
                reached.append(node)
            unmet[node].discard(number)
    return set(reached)
