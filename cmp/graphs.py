"""Finds the cycles of a directed graph."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)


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
