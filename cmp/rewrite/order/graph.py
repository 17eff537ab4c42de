"""Turns "comes no later than" and "comes before" into the fewest levels, with everything as late as it can be."""

from collections.abc import Hashable
from typing import Generic, TypeVar

from cmp.graphs import components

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
        for cycle in components(self._later):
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
        cycle_of = {node: number for number, cycle in enumerate(components(trial._later)) for node in cycle}
        for earlier, later in self._yielding:
            if cycle_of[earlier] != cycle_of[later]:
                self.add(earlier, later, is_strict=True)
