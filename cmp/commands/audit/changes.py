"""What differs between two surveys of one repository: CRDs added, dropped, changed, or moved between owners."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from cmp.repository.crds import ClusterCrds, OwnershipEntry
from cmp.repository.model import Copy, RenderFailure

Kind = Literal["added", "dropped", "moved", "changed"]


class Change(NamedTuple):
    kind: Kind
    cluster: str
    crd: str
    before: list[str]  # who supplied it
    after: list[str]
    old: Copy | None
    new: Copy | None


def changes(
    before: Sequence[ClusterCrds], after: Sequence[ClusterCrds], gaps: Sequence[RenderFailure]
) -> Iterator[Change]:
    """An app that either survey missed has not changed as far as we know, so its CRDs are left out."""
    missed = {gap.app for gap in gaps}
    old, new = _supplied(before), _supplied(after)
    for cluster, name in sorted(old.keys() | new.keys()):
        were, old_entry = old.get((cluster, name), ([], None))
        are, new_entry = new.get((cluster, name), ([], None))
        copies = [copy for entry in (old_entry, new_entry) if entry for copy in entry.applied]
        if not copies or any(step.name in missed for copy in copies for step in copy.app.lineage):
            continue
        if any(copy.app.name in missed for copy in copies):
            continue
        first, last = _copy(old_entry, avoid=are), _copy(new_entry, avoid=were)
        kind: Kind = "added" if not were else "dropped" if not are else "moved" if were != are else "changed"
        if kind == "changed":
            first, last = _changed_copies(old_entry, new_entry)
        if first or last:
            yield Change(kind, cluster, name, were, are, first, last)


def _supplied(ledgers: Sequence[ClusterCrds]) -> dict[tuple[str, str], tuple[list[str], OwnershipEntry | None]]:
    found: dict[tuple[str, str], tuple[list[str], OwnershipEntry | None]] = {}
    for ledger in ledgers:
        for entry in ledger.crds:
            outside = [ledger.owner(entry)] if entry.rule and entry.rule.kind != "app" else []
            found[ledger.cluster.name, entry.name] = ([app.name for app in entry.shippers] or outside, entry)
    return found


def _copy(entry: OwnershipEntry | None, avoid: Sequence[str]) -> Copy | None:
    """Preferably the copy of an app that is on one side of the change only."""
    return min(entry.applied if entry else [], key=lambda copy: copy.app.name in avoid, default=None)


def _changed_copies(old: OwnershipEntry | None, new: OwnershipEntry | None) -> tuple[Copy | None, Copy | None]:
    pairs = zip(old.applied if old else [], new.applied if new else [], strict=False)
    return next(((a, b) for a, b in pairs if a.shipped.digest != b.shipped.digest), (None, None))
