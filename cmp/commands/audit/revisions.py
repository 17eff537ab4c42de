"""Pairs the apps of two revisions, and works out which of them the change deletes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from cmp.argocd import sync
from cmp.commands.audit.result import CrdChange
from cmp.repository.model import App, Repository, TreeNode


@dataclass(frozen=True)
class Revisions:
    base: Repository
    head: Repository
    changes: list[CrdChange]

    def apps(self) -> Iterator[tuple[App, App | None]]:
        """Yield each app of the base with what it has become. That is None if it is deleted, even to be made anew.

        An app that leaves Git and stays in the cluster is left out, as nothing happens to it.
        """
        missed = {failure.app for failure in self.head.failures}
        # Where only an app's destination changes, Argo CD leaves the old cluster as it is.
        moved = {name for _, name in self._now.keys() - {(app.cluster, app.name) for app in self.base.apps}}
        for old in self.base.apps:
            new = self._now.get((old.cluster, old.name))
            if (not new and old.name in moved) or not missed.isdisjoint((old.name, *(up.name for up in old.lineage))):
                continue
            if self._is_deleted(old, is_rendered=bool(new)) and (old.cascades or not new):
                yield old, None
            elif new:
                yield old, new

    def _is_deleted(self, app: App, is_rendered: bool) -> bool:
        """Follow the change from the app's entry point down to the app."""
        if len(app.lineage) < 2:
            return not is_rendered
        # Only a person deletes an entry point, and one who renames the root app means to keep its children.
        top = app.lineage[0]
        is_deleted = top.key not in self._nodes and (top.kind == "ApplicationSet" or top.key not in self._renamed)
        for parent, node in pairwise(app.lineage):
            is_deleted = (is_deleted and node.goes_with_its_parent) or self._is_pruned(parent, node)
        return is_deleted

    def _is_pruned(self, parent: TreeNode, node: TreeNode) -> bool:
        """A parent's policy is the head's, while the child's own sync option is that of the live object."""
        now = self._nodes.get(parent.key)
        if (parent.key, node.key) in self._edges or not sync.prunes(node.sync_options, (now or parent).for_children):
            return False
        if now is None:  # a parent that was only renamed may live on, and follow its folder
            return parent.key in self._renamed and node.key not in self._nodes and node.key not in self._renamed
        # One that another parent renders now is safe only if that can take it over first.
        return node.key not in self._nodes or now.prunes_by_itself

    @cached_property
    def _now(self) -> dict[tuple[str, str], App]:
        return {(app.cluster, app.name): app for app in self.head.apps}

    @cached_property
    def _nodes(self) -> dict[tuple[str, ...], TreeNode]:
        return {node.key: node for app in self.head.apps for node in app.lineage}

    @cached_property
    def _edges(self) -> set[tuple[tuple[str, ...], tuple[str, ...]]]:
        return {(parent.key, node.key) for app in self.head.apps for parent, node in pairwise(app.lineage)}

    @cached_property
    def _renamed(self) -> set[tuple[str, ...]]:
        """The parents that are gone from the head while some app below them is not."""
        kept = (app for app in self.base.apps if (app.cluster, app.name) in self._now)
        return {node.key for app in kept for node in app.lineage} - self._nodes.keys()
