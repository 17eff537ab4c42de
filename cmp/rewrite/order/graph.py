"""Turns "comes no later than" and "comes before" into the fewest levels, with everything as late as it can be."""

from collections.abc import Hashable, Iterator
from typing import Generic, TypeVar

Node = TypeVar("Node", bound=Hashable)


class Graph(Generic[Node]):
    def __init__(self) -> None:
        self._later: dict[Node, dict[Node, bool]] = {}
        self._yielding: list[tuple[Node, Node]] = []

    def prefer(self, earlier: Node, later: Node) -> None:
        """A strict edge that gives way if it would close a cycle."""
        self._yielding.append((earlier, later))

    def add(self, earlier: Node, later: Node, is_strict: bool) -> None:
        self._later.setdefault(later, {})
        edges = self._later.setdefault(earlier, {})
        edges[later] = is_strict or edges.get(later, False)

    def depths(self) -> dict[Node, int]:
        """How many levels ahead of the last each node is. The nodes of a cycle share one."""
        self._settle_preferences()
        depths: dict[Node, int] = {}
        for cycle in self._components():
            ahead = (
                depths[later] + is_strict
                for node in cycle
                for later, is_strict in self._later[node].items()
                if later in depths
            )
            depths.update(dict.fromkeys(cycle, max(ahead, default=0)))
        return depths

    def _settle_preferences(self) -> None:
        trial: Graph[Node] = Graph()
        firm = ((node, later) for node, edges in self._later.items() for later in edges) if self._yielding else ()
        for earlier, later in (*firm, *self._yielding):
            trial.add(earlier, later, is_strict=True)
        cycle_of = {node: number for number, cycle in enumerate(trial._components()) for node in cycle}
        for earlier, later in self._yielding:
            if cycle_of[earlier] != cycle_of[later]:
                self.add(earlier, later, is_strict=True)

    def _components(self) -> Iterator[list[Node]]:
        """Tarjan's strongly connected components, each after all that it points to. A long chain needs no recursion."""
        lowest: dict[Node, int] = {}
        open_nodes: list[Node] = []
        closed = len(self._later)
        for root in self._later:
            if root in lowest:
                continue
            path = [(root, 0, iter(self._later[root]))]
            lowest[root] = 0
            open_nodes.append(root)
            while path:
                node, position, rest = path[-1]
                for later in rest:
                    if later not in lowest:
                        lowest[later] = len(open_nodes)
                        path.append((later, len(open_nodes), iter(self._later[later])))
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
