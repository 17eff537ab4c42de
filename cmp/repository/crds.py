"""For each CRD and Namespace of a cluster: who owns it, who applies it and who needs it.

The checks and the reports all read this one table, so that they cannot disagree. Whether an app provides a kind is
decided by `find_provider`, as it is in a render.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from cmp.argocd.sync import OWN_KINDS
from cmp.dependencies.guesses import likeness
from cmp.dependencies.installers import Installer, Operator
from cmp.dependencies.kinds import KindProvider, find_provider
from cmp.dependencies.model import Evidence
from cmp.kube.crd import name_among, plurals
from cmp.kube.resource import GroupKind
from cmp.policy.kinds import KindFacts, KindTable
from cmp.policy.model import OwnerRule, Policy
from cmp.repository.model import App, ClusterApps, ConflictingCopies, Copy, KindUse, Repository

_CRD_NAME = re.compile(r"[a-z][a-z0-9-]*(\.[a-z0-9-]+)+")


@dataclass(eq=False, slots=True)
class OwnershipEntry:
    """One CRD or Namespace on one cluster."""

    name: str  # `Kind.group` for a CRD whose name is written nowhere, since a plural is never guessed
    rule: OwnerRule | None
    is_crd: bool = True
    group: str = ""
    kind: str = ""
    copies: list[Copy] = field(default_factory=list)
    users: list[tuple[App, KindUse]] = field(default_factory=list)
    # The workloads whose RBAC lets them overwrite the CRD, whether or not they are taken to provide it.
    writers: list[tuple[App, Operator]] = field(default_factory=list)
    # If no app applies the CRD, those that make its kind exist in another way, and how.
    installers: list[tuple[App, KindProvider]] = field(default_factory=list)
    # If nothing is known to provide it: the platform that serves it, or the apps with an installer that may bring any.
    platform: str = ""
    possible_installers: list[App] = field(default_factory=list)

    @property
    def plural(self) -> str:
        """Its resource's name, or "" if that is written nowhere."""
        names = (self.name, *(provider.name for _, provider in self.installers))
        return next((name.partition(".")[0] for name in names if _CRD_NAME.fullmatch(name)), "")

    @property
    def is_cluster_scoped(self) -> bool:
        """False too where no app renders the CRD."""
        return bool(self.copies) and self.copies[0].shipped.defines_cluster_scoped

    @property
    def applied(self) -> list[Copy]:
        """The copies that reach the cluster."""
        return [copy for copy in self.copies if copy.shipped.action == "kept"]

    @property
    def shippers(self) -> list[App]:
        """The apps that apply it."""
        return [copy.app for copy in self.applied]

    @property
    def strippers(self) -> list[App]:
        """The apps that render it and do not apply it."""
        return [app for app, shipped in self.copies if shipped.action != "kept" and not shipped.is_hook]

    @property
    def consumers(self) -> list[App]:
        """The apps that need it: those with objects of its kind, and those that strip it, whose operators watch it."""
        return sorted({*self.strippers, *(app for app, _ in self.users)}, key=lambda app: app.name)

    @property
    def conflicting_copies(self) -> ConflictingCopies:
        return tuple(sorted({copy.shipped.digest for copy in self.applied}))

    @property
    def is_external(self) -> bool:
        """Whether something outside Argo CD provides it, by the policy or as part of the platform."""
        return bool(self.platform) or (self.rule is not None and self.rule.kind == "external")

    @property
    def is_aggregated(self) -> bool:
        """Whether an APIService serves the kind, so that it has no CRD."""
        return any(provider.source == "aggregated" for _, provider in self.installers)


class ClusterCrds(NamedTuple):
    """The CRDs and Namespaces of one cluster, each sorted by name."""

    cluster: ClusterApps
    crds: list[OwnershipEntry]
    namespaces: list[OwnershipEntry]

    @property
    def entries(self) -> list[OwnershipEntry]:
        return [*self.crds, *self.namespaces]

    def owners(self, entry: OwnershipEntry) -> list[App]:
        """The apps on this cluster that the entry's rule names."""
        return self.cluster.named_by(entry.rule)

    def providers(self, entry: OwnershipEntry) -> list[App]:
        """The apps whose sync makes the entry exist. Its owner comes first, then any app that ships only CRDs."""
        operators = self.owners(entry) if entry.rule and entry.rule.kind == "operator" else []
        found = [*operators, *entry.shippers] or [app for app, _ in entry.installers]
        return sorted(set(found), key=lambda app: (not app.is_named_by(entry.rule), not app.is_crd_only, app.name))

    def owner(self, entry: OwnershipEntry) -> str:
        """The owner as a report shows it: the policy's, or else the only provider. With none or several, it is ""."""
        if rule := entry.rule:
            apps = self.owners(entry)
            names = ", ".join(app.name for app in [app for app in apps if app in entry.shippers] or apps)
            return names + " (operator)" * (rule.kind == "operator") if apps else rule.title
        apps = self.providers(entry)
        if len(apps) != 1:
            return entry.platform and f"{entry.platform} (platform)"
        return apps[0].name + ("" if entry.shippers else " (APIService)" if entry.is_aggregated else " (operator)")


def crd_tables(repository: Repository) -> list[ClusterCrds]:
    """The table of each cluster."""
    names = {(item.group, item.kind): item.name for app in repository.apps for item in app.crds}
    return [ClusterCrds(each, _crds(each, names), list(_namespaces(each))) for each in repository.clusters]


def _crds(cluster: ClusterApps, names: Mapping[GroupKind, str]) -> list[OwnershipEntry]:
    """`names` are those of the CRDs that apps render for any cluster."""
    entries = {}
    for name, copies in cluster.crds.items():
        first = copies[0].shipped
        entries[name] = OwnershipEntry(name, cluster.owner_of_crd(name), True, first.group, first.kind, copies)
    by_kind = {(entry.group, entry.kind): entry for entry in entries.values()}
    for app in cluster.apps:
        for use in app.contents.uses:
            kind = (use.group, use.kind)
            if kind in OWN_KINDS:
                continue
            if kind not in by_kind:
                entry = _unrendered(cluster, app, use, names.get(kind))
                by_kind[kind] = entries.setdefault(entry.name, entry)
            by_kind[kind].users.append((app, use))

    installing = [app for app in cluster.apps if app.may_install_kinds]
    operators = [(app, operator) for app in installing for operator in app.contents.crds.operators]
    general = [(app, each) for app in installing for each in app.contents.crds.installers if each.may_bring_any]
    kinds = cluster.policy.kind_table()
    for entry in entries.values():
        entry.writers = [(app, operator) for app, operator in operators if operator.may_write(entry.name, entry.group)]
        if not entry.applied:
            found = list(_installers(entry, installing))
            entry.installers = [each for each in found if not each[1].is_assumed]
            if not entry.installers and not entry.rule:
                entry.platform = _platform(kinds.of((entry.group, entry.kind)), cluster, kinds)
            if not entry.installers and not entry.platform:
                # Where a kind may well come from elsewhere, an app that merely uses it provides it for no other.
                is_guess = (kinds.is_shared(entry.group) or not cluster.is_complete) and len(entry.users) > len(found)
                entry.installers = _named_after(entry, general) or ([] if is_guess else found)
                entry.possible_installers = [] if entry.rule else list(dict.fromkeys(app for app, _ in general))
            entry.name = _best_name(entry)
    return sorted(entries.values(), key=lambda entry: entry.name)


def _unrendered(cluster: ClusterApps, app: App, use: KindUse, name: str | None) -> OwnershipEntry:
    """The entry for a kind that `app` uses, and whose CRD no app renders for this cluster."""
    group, kind = use.group, use.kind
    is_assigned = cluster.assigns(name or "", *(f"{plural}.{group}" for plural in plurals(kind)))
    policies = chain([app.policy], cluster.policies) if is_assigned else ()
    rules = (policy.owner_of_crd(name) if name else policy.owner_of_kind(group, kind) for policy in policies)
    rule = next(filter(None, rules), None)
    name = name or name_among(rule.crds if rule else (), group, kind) or f"{kind}.{group}"
    return OwnershipEntry(name, rule, True, group, kind)


def _installers(entry: OwnershipEntry, apps: list[App]) -> Iterator[tuple[App, KindProvider]]:
    # Every app is asked under the cluster's rule for this CRD, even one whose own source cannot see that policy.
    policy = Policy(owners=(entry.rule,) if entry.rule else ())
    for app in apps:
        provider = find_provider(entry.group, entry.kind, app.contents.crds, policy, app.ref)
        if provider.is_this_app:
            yield app, provider


def _platform(facts: KindFacts, cluster: ClusterApps, kinds: KindTable) -> str:
    """The platform that serves a kind. One that others provide too counts only where the apps show that platform."""
    if not facts.also_on:
        return facts.platform
    by_kind = (kinds.of(use[:2]).platform == facts.also_on for app in cluster.apps for use in app.contents.uses)
    named = {name for app in cluster.apps for name in (app.namespace, *(key[2] for key in app.contents.sync.requests))}
    return facts.also_on if any(by_kind) or any(it.startswith(f"{facts.also_on.lower()}-") for it in named) else ""


def _named_after(entry: OwnershipEntry, general: list[tuple[App, Installer]]) -> list[tuple[App, KindProvider]]:
    """Of the installers that may bring any kind, such as OLM Subscriptions, those with the most similar name."""
    others = (each for each in general if each[1].key.group != entry.group and not entry.rule)
    scored = [(likeness(installer.key.name, entry.group, entry.kind), app, installer.key) for app, installer in others]
    best = max((score for score, _, _ in scored), default=0)
    provider = KindProvider(entry.group, entry.kind, "operator", evidence=Evidence.GUESS)
    return [(app, provider._replace(installers=(key,))) for score, app, key in scored if best and score == best]


def _best_name(entry: OwnershipEntry) -> str:
    """The entry's name, or in place of `Kind.group` the one that a definition or a declared installer spells out.

    A kind that a rule or an operator's RBAC accounts for keeps `Kind.group`, which waivers and ownership.json hold.
    """
    if entry.name != f"{entry.kind}.{entry.group}" or entry.rule or entry.writers:
        return entry.name
    return next((provider.name for _, provider in entry.installers if provider.name), entry.name)


def _namespaces(cluster: ClusterApps) -> Iterator[OwnershipEntry]:
    for key, copies in cluster.copies.items():
        if copies[0].shipped.is_namespace:
            yield OwnershipEntry(key.name, cluster.owner_of_namespace(key.name), is_crd=False, copies=copies)
