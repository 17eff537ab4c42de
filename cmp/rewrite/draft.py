"""The render while it is being edited. Every edit goes through here, so none can go unreported."""

import sys
from collections.abc import Iterable, Sequence

from cmp.documents.changes import Change, to_patch
from cmp.documents.document import Document
from cmp.documents.patches import Operation, patched
from cmp.documents.splice import apply_patch
from cmp.rewrite.model import DROP, Addition, Edit


class Draft:
    def __init__(self, documents: Iterable[Document]) -> None:
        self.edits: list[Edit] = []
        # Each object as it came, and as it is now.
        self._current: dict[Document, Document | None] = {document: document for document in documents}
        self._sources = {document: document for document in self._current}
        self._added: dict[Document, str] = {}
        # Thousands of objects can get the same wave. They share one patch, and with it one mapping of annotations.
        self._patches: dict[str, Sequence[Operation]] = {}

    @property
    def documents(self) -> list[Document]:
        return list(filter(None, self._current.values()))

    @property
    def additions(self) -> list[Addition]:
        return [Addition(now, reason) for source, reason in self._added.items() if (now := self._current[source])]

    def latest(self, document: Document) -> Document:
        """What has become of an object, given any earlier form of it."""
        return self._current[self._sources[document]] or document

    def add(self, document: Document, reason: str) -> None:
        self._current[document] = self._sources[document] = document
        self._added[document] = reason

    def apply(self, changes: Iterable[Change]) -> None:
        by_source: dict[Document, list[Change]] = {}
        for change in changes:
            by_source.setdefault(self._sources[change.document], []).append(change)
        for source, own in by_source.items():
            if document := self._current[source]:
                self._current[source] = edited = self._edit(source, document, own)
                self._sources[edited or source] = source

    def _edit(self, source: Document, document: Document, changes: list[Change]) -> Document | None:
        """The text is spliced once for all of an object's changes."""
        head = {"metadata": document.metadata}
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
        return apply_patch(document, operations)
