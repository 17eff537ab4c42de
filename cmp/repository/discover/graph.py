"""Renders definitions level by level until no new one appears, and decides which entry points are real.

Each definition is rendered once, however many parents it has, so a cycle simply ends.
"""

import posixpath
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from cmp.kube.fields import mapping, mappings, string
from cmp.repository.definitions import AppDefinition, RenderResult
from cmp.source.workspace import KUSTOMIZATION_NAMES

MAX_DEFINITIONS = 20_000
# A chart that renders an Application of itself under a new name each time would never end.
MAX_REPEATS = 12


RenderAll = Callable[[Sequence[AppDefinition]], Sequence[RenderResult]]


class AppGraph:
    """The definitions that have been rendered, and the children of each."""

    def __init__(self, render_all: RenderAll) -> None:
        self._render_all = render_all
        self.results: dict[str, RenderResult] = {}

    def children(self, definition: AppDefinition) -> tuple[AppDefinition, ...]:
        return self.results[definition.key].found.definitions

    def explore(self, entries: Iterable[AppDefinition]) -> None:
        """Render the entries and all their descendants."""
        level: list[tuple[AppDefinition, Counter[str]]] = [(entry, Counter()) for entry in entries]
        seen: set[str] = set()
        while level := list({item.key: (item, above) for item, above in level if item.key not in seen}.values()):
            seen.update(item.key for item, _ in level)
            for item, above in level:
                if reason := self._refusal(above[_source_addresses(item)], len(seen)):
                    self.results.setdefault(item.key, RenderResult(failures=(reason,)))
            fresh = [item for item, _ in level if item.key not in self.results]
            self.results.update(zip((item.key for item in fresh), self._render_all(fresh), strict=True))
            level = [
                (child, counts)
                for item, above in level
                if self.children(item) and (counts := above + Counter([_source_addresses(item)]))
                for child in self.children(item)
            ]

    def _refusal(self, repeats: int, total: int) -> str:
        """Why a definition must not be rendered, or "" if it may be."""
        if repeats >= MAX_REPEATS:
            return f"it is a cycle: {MAX_REPEATS} of its ancestors render the same source, each under a new name"
        if total > MAX_DEFINITIONS:
            return f"the repository has more than {MAX_DEFINITIONS:,} apps; audit it in parts with --root"
        return ""

    def reach(self, starts: Iterable[AppDefinition]) -> dict[str, AppDefinition]:
        """The starts and all their descendants, nearest first."""
        pending = list(starts)
        found: dict[str, AppDefinition] = {}
        for definition in pending:
            if definition.key not in found:
                found[definition.key] = definition
                pending += self.children(definition)
        return found

    def reads(self, definitions: Iterable[AppDefinition]) -> set[str]:
        return {path for definition in definitions for path in self.results[definition.key].reads}

    def roots(self, entries: Sequence[AppDefinition]) -> list[AppDefinition]:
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
                roots.append(self._self_managing(entry, reaches[entry.key]))
                covered.update(reaches[entry.key])
        return sorted(roots, key=lambda root: (root.file, root.line, root.name))

    def _self_managing(self, entry: AppDefinition, reach: dict[str, AppDefinition]) -> AppDefinition:
        """The self-managing Application that replaces this entry point once it is applied, or else the entry point."""
        for other in reach.values():
            if other.key == entry.key or other.kind != "Application" or not self.children(other):
                continue
            takes_over = entry.kind == "Directory" and is_read(entry.name, self.results[other.key].reads)
            if (takes_over or other.identity == entry.identity) and other.key in self.reach(self.children(other)):
                return other if other.file else other._replace(file=entry.file, line=entry.line)
        return entry


def is_read(folder: str, reads: set[str] | frozenset[str]) -> bool:
    """Whether some render read this chart or kustomization itself, and not only a directory above it."""
    names = (posixpath.normpath(f"{folder}/{name}") for name in ("Chart.yaml", *KUSTOMIZATION_NAMES))
    return folder in reads or any(name in reads for name in names)


def _source_addresses(definition: AppDefinition) -> str:
    spec = mapping(definition.manifest, "spec")
    sources = mappings(spec, "sources") or [mapping(spec, "source")]
    return repr([[string(source, key) for key in ("repoURL", "path", "chart")] for source in sources])
