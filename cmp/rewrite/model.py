"""The result of a rewrite: the output, and an account of every way in which it differs from the input."""

from collections.abc import Sequence
from typing import NamedTuple

from cmp.documents.document import Document, Key
from cmp.documents.patches import Operation
from cmp.findings import Finding
from cmp.order.model import Placement
from cmp.ownership.model import Action, App, Supply
from cmp.policy.model import Policy

DROP: Sequence[Operation] = ({"op": "remove", "path": ""},)


class Edit(NamedTuple):
    """`source` is the object as it was rendered. Its edits apply in the order in which they are listed."""

    source: Document
    reason: str
    patch: Sequence[Operation]

    @property
    def object(self) -> Key:
        return self.source.key


class Addition(NamedTuple):
    document: Document
    reason: str


class CrdRecord(NamedTuple):
    """A CRD whose name nobody wrote down goes by `Kind.group`."""

    name: str
    owner: str
    action: Action


class Rewrite(NamedTuple):
    app: App
    policy: Policy
    documents: list[Document]
    edits: list[Edit]
    additions: list[Addition]
    crds: list[CrdRecord]
    supplies: list[Supply]
    placements: list[Placement]
    findings: list[Finding]
