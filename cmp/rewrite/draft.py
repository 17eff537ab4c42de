"""The render while it is being edited.

Decisions return `Change`s and edit nothing. Only a `Draft` applies them, and it records each as an `Edit`, so no edit
can go unreported.
"""

import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from cmp.argocd import sync
from cmp.kube.fields import mapping, string
from cmp.kube.resource import Resource, ResourceKey
from cmp.yamltext.patches import Operation, patched, pointer

DROP: Sequence[Operation] = ({"op": "remove", "path": ""},)


class Change(NamedTuple):
    """What a decision wants done to an object. An annotation whose value is None is removed."""

    resource: Resource
    reason: str
    annotations: Mapping[str, str | None] = {}
    sync_options: tuple[str, ...] = ()
    patch: Sequence[Operation] = ()
    drop: bool = False


class Edit(NamedTuple):
    """A change that was made. `source` is the object as it was rendered, and its edits apply in the order listed."""

    source: Resource
    reason: str
    patch: Sequence[Operation]

    @property
    def object(self) -> ResourceKey:
        return self.source.key


class Addition(NamedTuple):
    """An object that the render did not have."""

    resource: Resource
    reason: str


def skip(resource: Resource, reason: str) -> Change:
    """Make it a Skip object, which Argo CD neither applies nor prunes. Helm's hook goes, or a delete hook would run."""
    return Change(resource, reason, {sync.HOOK: "Skip", sync.HELM_HOOK: None})


def to_patch(change: Change, metadata: dict[str, Any]) -> list[Operation]:
    """The RFC 6902 patch that makes a change, given the object's metadata now. It is empty if nothing is left to do."""
    present = mapping(metadata, "annotations")
    wanted = dict(change.annotations)
    if change.sync_options:
        wanted[sync.SYNC_OPTIONS] = sync.merge_sync_options(string(present, sync.SYNC_OPTIONS), *change.sync_options)
    new = {name: value for name, value in wanted.items() if value is not None and present.get(name) != value}
    if new and not present:
        return [*change.patch, {"op": "add", "path": "/metadata/annotations", "value": new}]
    gone = [name for name, value in wanted.items() if value is None and name in present]
    return [
        *change.patch,
        *({"op": "add", "path": pointer("metadata", "annotations", name), "value": new[name]} for name in new),
        *({"op": "remove", "path": pointer("metadata", "annotations", name)} for name in gone),
    ]


class Draft:
    def __init__(self, resources: Iterable[Resource]) -> None:
        self.edits: list[Edit] = []
        # Each object as it came, and as it is now.
        self._current: dict[Resource, Resource | None] = {resource: resource for resource in resources}
        self._sources = {resource: resource for resource in self._current}
        self._added: dict[Resource, str] = {}
        # Thousands of objects can get the same wave. They share one patch, and with it one mapping of annotations.
        self._patches: dict[str, Sequence[Operation]] = {}

    @property
    def resources(self) -> list[Resource]:
        return list(filter(None, self._current.values()))

    @property
    def additions(self) -> list[Addition]:
        return [Addition(now, reason) for source, reason in self._added.items() if (now := self._current[source])]

    def latest(self, resource: Resource) -> Resource:
        """An object as it is now, given any earlier form of it."""
        return self._current[self._sources[resource]] or resource

    def add(self, resource: Resource, reason: str) -> None:
        self._current[resource] = self._sources[resource] = resource
        self._added[resource] = reason

    def apply(self, changes: Iterable[Change]) -> None:
        by_source: dict[Resource, list[Change]] = {}
        for change in changes:
            by_source.setdefault(self._sources[change.resource], []).append(change)
        for source, own in by_source.items():
            if resource := self._current[source]:
                self._current[source] = edited = self._edit(source, resource, own)
                self._sources[edited or source] = source

    def _edit(self, source: Resource, resource: Resource, changes: list[Change]) -> Resource | None:
        """Record each of an object's changes, then patch it once with them all. None means that it is dropped."""
        head = {"metadata": resource.metadata}
        operations: list[Operation] = []
        for change in changes:
            patch = DROP if change.drop else to_patch(change, head["metadata"])
            patch = self._patches.setdefault(repr(patch), patch)
            if patch and source not in self._added:
                self.edits.append(Edit(source, sys.intern(change.reason), patch))
            if change.drop:
                return None
            operations += patch
            for operation in patch if change is not changes[-1] else ():
                if operation["path"].startswith("/metadata/"):
                    head = patched(head, operation)
        return resource.patched(operations)
