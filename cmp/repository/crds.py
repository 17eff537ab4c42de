"""For each CRD and Namespace of a cluster: who owns it, who applies it and who needs it.

The checks and the reports all read this one table, so that they cannot disagree.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from cmp.kube.crd import covers_kind
from cmp.policy.model import OwnerRule
from cmp.policy.patterns import is_literal
from cmp.repository.model import App, ClusterApps, ConflictingCopies, Copy, Repository, Use, Writer

# Argo CD cannot run without these, so the cluster that it runs in has them.
_ARGO_KINDS = {("argoproj.io", kind) for kind in ("Application", "ApplicationSet", "AppProject")}


@dataclass(eq=False)
class OwnershipEntry:
    name: str  # `Kind.group` for a CRD that is only used, since a plural is never guessed
    rule: OwnerRule | None
    is_crd: bool = True
    group: str = ""
    kind: str = ""
    copies: list[Copy] = field(default_factory=list)
    users: list[tuple[App, Use]] = field(default_factory=list)
    writers: list[tuple[App, Writer]] = field(default_factory=list)

    @property
    def applied(self) -> list[Copy]:
        return [copy for copy in self.copies if copy.shipped.action == "kept"]

    @property
    def shippers(self) -> list[App]:
        return [copy.app for copy in self.applied]

    @property
    def strippers(self) -> list[App]:
        return [app for app, shipped in self.copies if shipped.action != "kept" and not shipped.is_hook]

    @property
    def consumers(self) -> list[App]:
        """An app that strips a CRD needs it as much as one that renders its objects: its operator will watch them."""
        return sorted({*self.strippers, *(app for app, _ in self.users)}, key=lambda app: app.name)

    @property
    def rivals(self) -> ConflictingCopies:
        return tuple(sorted({copy.shipped.digest for copy in self.applied}))


class ClusterCrds(NamedTuple):
    cluster: ClusterApps
    crds: list[OwnershipEntry]
    namespaces: list[OwnershipEntry]

    @property
    def entries(self) -> list[OwnershipEntry]:
        return [*self.crds, *self.namespaces]

    def owners(self, entry: OwnershipEntry) -> list[App]:
        """The apps on this cluster that the entry's rule names."""
        return [app for app in self.cluster.apps if app.is_named_by(entry.rule)] if entry.rule else []

    def suppliers(self, entry: OwnershipEntry) -> list[App]:
        """The apps whose sync makes the entry exist, the rightful one first."""
        operators = self.owners(entry) if entry.rule and entry.rule.kind == "operator" else []
        found = [*operators, *entry.shippers] or [app for app, _ in entry.writers]
        return sorted(set(found), key=lambda app: (not app.is_named_by(entry.rule), not app.is_crd_only, app.name))

    def owner(self, entry: OwnershipEntry) -> str:
        """The declared owner, else the only app that supplies the entry; empty when there is none or several."""
        if entry.rule and entry.rule.kind == "external":
            return entry.rule.title
        apps = self.owners(entry) if entry.rule else self.suppliers(entry)
        if entry.rule and not apps:
            return entry.rule.title
        apps = [app for app in apps if app in entry.shippers] or apps
        if not entry.rule and len(apps) != 1:
            return ""
        at_run_time = entry.rule.kind == "operator" if entry.rule else not entry.shippers
        return ", ".join(app.name for app in apps) + " (operator)" * at_run_time


def ledgers(survey: Repository) -> list[ClusterCrds]:
    names = {(item.group, item.kind): item.name for app in survey.apps for item in app.crds}
    return [ClusterCrds(cluster, _crds(cluster, names), list(_namespaces(cluster))) for cluster in survey.clusters]


def _crds(cluster: ClusterApps, names: Mapping[tuple[str, str], str]) -> list[OwnershipEntry]:
    entries = {
        name: OwnershipEntry(
            name, cluster.owner_of_crd(name), True, copies[0].shipped.group, copies[0].shipped.kind, copies
        )
        for name, copies in cluster.crds.items()
    }
    by_kind = {(entry.group, entry.kind): entry for entry in entries.values()}
    for app in cluster.apps:
        for use in app.contents.uses:
            kind = (use.group, use.kind)
            if kind in _ARGO_KINDS:
                continue
            if kind not in by_kind:
                entry = _unshipped(cluster, app, use, names.get(kind))
                by_kind[kind] = entries.setdefault(entry.name, entry)
            by_kind[kind].users.append((app, use))
    writers = [(app, writer) for app in cluster.apps for writer in app.contents.writers]
    for entry in entries.values():
        entry.writers = [(app, writer) for app, writer in writers if writer.makes(entry.name, entry.group, entry.kind)]
    return [entries[name] for name in sorted(entries)]


def _unshipped(cluster: ClusterApps, app: App, use: Use, name: str | None) -> OwnershipEntry:
    for policy in (app.policy, *cluster.policies):
        if rule := policy.owner_of_crd(name) if name else policy.owner_of_kind(use.group, use.kind):
            spelled = (crd for crd in rule.crds if is_literal(crd) and covers_kind(crd, use.group, use.kind))
            return OwnershipEntry(name or next(spelled, f"{use.kind}.{use.group}"), rule, True, use.group, use.kind)
    return OwnershipEntry(name or f"{use.kind}.{use.group}", None, True, use.group, use.kind)


def _namespaces(cluster: ClusterApps) -> Iterator[OwnershipEntry]:
    for key, copies in cluster.copies.items():
        if copies[0].shipped.is_namespace:
            yield OwnershipEntry(key.name, cluster.owner_of_namespace(key.name), is_crd=False, copies=copies)
