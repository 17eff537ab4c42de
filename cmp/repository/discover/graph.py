"""Opens definitions level by level until no new one appears, and decides which entry points are real.

Each definition is opened once, however many parents it has, so a cycle simply ends.
"""

import posixpath
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from cmp.kube.fields import mapping, mappings, string
from cmp.repository.discover.found import Definition, Found
from cmp.repository.model import AppSource, Contents
from cmp.source.workspace import KUSTOMIZATION_NAMES

MAX_DEFINITIONS = 20_000
# A chart that renders an Application of itself under a new name each time would never end.
MAX_REPEATS = 12


class Outcome(NamedTuple):
    """What opening a definition gave."""

    found: Found = Found()
    contents: Contents = Contents()
    origins: tuple[AppSource, ...] = ()
    policy: bytes = b""  # pickled, so that the many apps that share one unpickle it once
    reads: frozenset[str] = frozenset()  # files and directories of this repository
    failures: tuple[str, ...] = ()


Opener = Callable[[Sequence[Definition]], Sequence[Outcome]]


class Graph:
    def __init__(self, open_all: Opener) -> None:
        self._open_all = open_all
        self.outcomes: dict[str, Outcome] = {}

    def children(self, definition: Definition) -> tuple[Definition, ...]:
        return self.outcomes[definition.key].found.definitions

    def explore(self, entries: Iterable[Definition]) -> None:
        level: list[tuple[Definition, Counter[str]]] = [(entry, Counter()) for entry in entries]
        seen: set[str] = set()
        while level := list({item.key: (item, above) for item, above in level if item.key not in seen}.values()):
            seen.update(item.key for item, _ in level)
            for item, above in level:
                if reason := self._refusal(above[_recipe(item)], len(seen)):
                    self.outcomes.setdefault(item.key, Outcome(failures=(reason,)))
            fresh = [item for item, _ in level if item.key not in self.outcomes]
            self.outcomes.update(zip((item.key for item in fresh), self._open_all(fresh), strict=True))
            level = [
                (child, counts)
                for item, above in level
                if self.children(item) and (counts := above + Counter([_recipe(item)]))
                for child in self.children(item)
            ]

    def _refusal(self, repeats: int, total: int) -> str:
        if repeats >= MAX_REPEATS:
            return f"it is a cycle: {MAX_REPEATS} of its ancestors render the same source, each under a new name"
        if total > MAX_DEFINITIONS:
            return f"the repository has more than {MAX_DEFINITIONS:,} apps; audit it in parts with --root"
        return ""

    def reach(self, starts: Iterable[Definition]) -> dict[str, Definition]:
        """The starts and all their descendants, nearest first."""
        pending = list(starts)
        found: dict[str, Definition] = {}
        for definition in pending:
            if definition.key not in found:
                found[definition.key] = definition
                pending += self.children(definition)
        return found

    def reads(self, definitions: Iterable[Definition]) -> set[str]:
        return {path for definition in definitions for path in self.outcomes[definition.key].reads}

    def roots(self, entries: Sequence[Definition]) -> list[Definition]:
        """The entries that no other one leads to. Of those on a cycle, the first stands for the rest."""
        reaches = {entry.key: self.reach([entry]) for entry in entries}
        folders = {entry.key: entry.name for entry in entries if entry.kind == "Directory"}
        read = {key: self.reads(reach.values()) if folders else set() for key, reach in reaches.items()}
        chosen = []
        for entry in entries:
            others = (key for key in reaches if key != entry.key)
            if entry.kind != "Directory" or not any(
                is_read(entry.name, read[key]) and not (key in folders and is_read(folders[key], read[entry.key]))
                for key in others
            ):
                chosen.append(entry)
        roots, covered = [], set[str]()
        for entry in sorted(chosen, key=lambda entry: -len(reaches[entry.key])):
            if entry.key not in covered:
                roots.append(self._successor(entry, reaches[entry.key]))
                covered.update(reaches[entry.key])
        return sorted(roots, key=lambda root: (root.file, root.line, root.name))

    def _successor(self, entry: Definition, reach: dict[str, Definition]) -> Definition:
        """What is applied once by hand often hands over to an app that manages itself. Only that one lasts."""
        for other in reach.values():
            if other.key == entry.key or other.kind != "Application" or not self.children(other):
                continue
            takes_over = entry.kind == "Directory" and is_read(entry.name, self.outcomes[other.key].reads)
            if (takes_over or other.identity == entry.identity) and other.key in self.reach(self.children(other)):
                return other if other.file else other._replace(file=entry.file, line=entry.line)
        return entry


def is_read(folder: str, reads: set[str] | frozenset[str]) -> bool:
    """Whether a chart or kustomization is rendered. That a tree above it was read says nothing."""
    names = (posixpath.normpath(f"{folder}/{name}") for name in ("Chart.yaml", *KUSTOMIZATION_NAMES))
    return folder in reads or any(name in reads for name in names)


def _recipe(definition: Definition) -> str:
    spec = mapping(definition.manifest, "spec")
    sources = mappings(spec, "sources") or [mapping(spec, "source")]
    return repr([[string(source, key) for key in ("repoURL", "path", "chart")] for source in sources])
