"""Turns "comes no later than" and "comes before" into the fewest levels, with everything as late as it can be."""

from typing import Generic

from cmp.graphs import Node, components


class Graph(Generic[Node]):
    def __init__(self) -> None:
        self._later: dict[Node, dict[Node, bool]] = {}
        self._yielding: dict[int, list[tuple[Node, Node]]] = {}

    def prefer(self, earlier: Node, later: Node, rank: int = 1) -> None:
        """A strict edge that gives way if it would close a cycle. Those of a higher rank give way first."""
        self._yielding.setdefault(rank, []).append((earlier, later))

    def add(self, earlier: Node, later: Node, is_strict: bool) -> None:
        self._later.setdefault(later, {})
        edges = self._later.setdefault(earlier, {})
        edges[later] = is_strict or edges.get(later, False)

    def depths(self) -> dict[Node, int]:
        """How many levels ahead of the last each node is. The nodes of a cycle share one."""
        for rank in sorted(self._yielding):
            self._add_outside_cycles(self._yielding.pop(rank))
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

    def _add_outside_cycles(self, edges: list[tuple[Node, Node]]) -> None:
        trial = {node: list(later) for node, later in self._later.items()}
        for earlier, later in edges:
            trial.setdefault(earlier, []).append(later)
            trial.setdefault(later, [])
        cycle_of = {node: number for number, cycle in enumerate(components(trial)) for node in cycle}
        for earlier, later in edges:
            if cycle_of[earlier] != cycle_of[later]:
                self.add(earlier, later, is_strict=True)
