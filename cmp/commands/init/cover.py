"""Picks the names for one rule.

A rule holds on every cluster, and strips the object from every app that it does not name. So it must name a shipper on
each cluster that has one, and should name only one. With unique app names that is each cluster's favourite; where
names repeat across clusters it is an exact cover, found by a bounded search.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

SEARCH_STEPS = 10_000

Ranking = tuple[str, ...]


def cover(rankings: Sequence[Ranking]) -> set[str]:
    """Names such that each ranking holds at least one, and exactly one where that can be had."""
    distinct = sorted(set(rankings), key=lambda ranking: (len(ranking), ranking))
    uses = Counter(name for ranking in distinct for name in ranking)
    overlapping = [ranking for ranking in distinct if any(uses[name] > 1 for name in ranking)]
    chosen = _exact_cover(overlapping)
    for ranking in distinct:
        if chosen.isdisjoint(ranking):
            chosen.add(ranking[0])
    return chosen


def _exact_cover(rankings: list[Ranking]) -> set[str]:
    """Names such that each ranking holds exactly one, or none if the search fails. It tries the best names first."""
    stack: list[Iterator[frozenset[str]]] = [iter([frozenset()])]
    for _ in range(SEARCH_STEPS):
        if not stack:
            break
        chosen = next(stack[-1], None)
        if chosen is None:
            stack.pop()
        elif (uncovered := next((ranking for ranking in rankings if chosen.isdisjoint(ranking)), None)) is None:
            return set(chosen)
        else:
            ruled_out = {name for ranking in rankings if not chosen.isdisjoint(ranking) for name in ranking}
            stack.append(iter([chosen | {name} for name in uncovered if name not in ruled_out]))
    return set()
