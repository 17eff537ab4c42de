"""The ownership table, before it is drawn for a terminal or for Markdown."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from cmp.output.wording import counted
from cmp.repository.crds import ClusterCrds, OwnershipEntry
from cmp.repository.model import Repository

# Up to this many CRDs of one group are named one by one.
_NAMED = 3

State = Literal["owned", "conflict", "missing"]


class Row(NamedTuple):
    name: str
    state: State
    owner: str
    shippers: tuple[str, ...]
    strippers: tuple[str, ...]
    users: tuple[str, ...]


def row(ledger: ClusterCrds, entry: OwnershipEntry) -> Row:
    is_supplied = bool(ledger.suppliers(entry)) or (entry.rule is not None and entry.rule.kind == "external")
    return Row(
        entry.name,
        "conflict" if len(entry.shippers) > 1 else "owned" if is_supplied else "missing",
        ledger.owner(entry),
        tuple(app.name for app in entry.shippers),
        tuple(app.name for app in entry.strippers),
        tuple(sorted({app.name for app, _ in entry.users})),
    )


def grouped_rows(ledger: ClusterCrds) -> list[Row]:
    """CRDs of one API group that fare alike share a row."""
    groups: dict[tuple[str, Row], list[Row]] = {}
    for entry in ledger.crds:
        each = row(ledger, entry)
        groups.setdefault((entry.group, each._replace(name="", users=())), []).append(each)
    return [merged for (group, _), rows in sorted(groups.items()) for merged in _merge(group, rows)]


def _merge(group: str, rows: Sequence[Row]) -> Sequence[Row]:
    if len(rows) <= _NAMED:
        return rows
    users = tuple(sorted({name for each in rows for name in each.users}))
    return [rows[0]._replace(name=f"*.{group} ({len(rows)})", users=users)]


def coverage_line(survey: Repository) -> str:
    apps = sum(1 for _ in survey.apps)
    crds = len({name for cluster in survey.clusters for name in cluster.crds})
    missed = f"; {len(survey.failures)} missed, so this audit is incomplete" if survey.failures else ""
    clusters = counted(len(survey.clusters), "cluster")
    return f"Rendered {counted(apps, 'app')} with {counted(crds, 'CRD')} on {clusters}{missed}."
