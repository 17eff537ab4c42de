"""Matches what each app of a cluster needs with the apps that provide it.

A render shows an app's needs for kinds, namespaces and named objects. Only the whole cluster shows whose webhooks and
injectors its objects will meet.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from cmp.argocd import sync
from cmp.dependencies.admission import SETTINGS
from cmp.dependencies.app import always_exists
from cmp.dependencies.injectors import Metadata, Pod, asked_for, injects, named_settings
from cmp.dependencies.model import ANY_NAME, Effect, Requirement
from cmp.kube import admission
from cmp.kube.admission import Request
from cmp.kube.crd import plurals
from cmp.kube.fields import string
from cmp.kube.kinds import builtin_plural, is_builtin, is_cluster_scoped
from cmp.kube.resource import CRD, GroupKind, ResourceKey
from cmp.repository.crds import ClusterCrds, OwnershipEntry
from cmp.repository.model import App, Needed, ServedWebhook


class Offer(NamedTuple):
    """An app that provides something from a step of its sync on. None stands for the end of that sync."""

    app: App
    step: sync.Step | None
    # Whether it takes a running pod, as a CRD that an operator installs does.
    needs_pods: bool = False


class Link(NamedTuple):
    """One thing that an app needs, with the apps that could provide it. The likeliest comes first."""

    consumer: App
    needed: Needed
    offers: tuple[Offer, ...]
    # Whether the consumer's own render shows this need, so that it takes no policy.
    is_shown: bool = True

    @property
    def name(self) -> str:
        """What is needed, for a message."""
        requirement = self.needed.requirement
        match requirement.type:
            case "kind":
                return f"the kind {requirement.kind}"
            case "webhook" | "injector":
                return f"the {requirement.type} {requirement.name.partition(':')[0]}"
            case "app":
                return "a healthy sync"
        return f"the {'namespace' if requirement.is_namespace else requirement.kind} {requirement.name}"

    @property
    def can_fail(self) -> bool:
        """Whether a sync that comes too early fails for it."""
        effect = self.needed.effect
        return effect in (Effect.UNSERVED, Effect.REFUSED) or (effect is Effect.DEGRADED and self.needed.is_awaited)


@dataclass(eq=False)
class Need:
    """All that one app needs from one other. `entries` are the CRDs and Namespaces among that."""

    consumer: App
    provider: App
    links: list[Link] = field(default_factory=list)
    entries: list[OwnershipEntry] = field(default_factory=list)

    @cached_property
    def open_links(self) -> list[Link]:
        """What fails the consumer's sync, or leaves its pods wrong, and has no gate ahead of it."""
        harmful = (link for link in self.links if link.can_fail or link.needed.effect is Effect.SILENT)
        return [link for link in harmful if link.needed.gate is None and not self._comes_with_another(link)]

    @property
    def is_gated(self) -> bool:
        return not self.open_links

    @property
    def is_ordered(self) -> bool:
        """Whether the tree of apps creates the consumer after the provider, if the waves of apps wait."""
        if self.provider.mode == "release":
            return True  # it is installed before Argo CD syncs anything
        ours, theirs = self.consumer.lineage, self.provider.lineage
        if theirs[: len(ours)] != ours or len(theirs) <= len(ours):
            return comes_after(self.consumer, self.provider)
        # The consumer creates the provider, and can have its own objects come later.
        child, is_in_a_set = theirs[len(ours)], any(node.kind == "ApplicationSet" for node in theirs[len(ours) :])
        later = (link.needed.step.wave > child.wave and not link.needed.fails_the_dry_run for link in self.links)
        return not is_in_a_set and all(later)

    def _comes_with_another(self, link: Link) -> bool:
        """Whether an earlier gate waits for a kind that the provider brings no sooner."""
        offered = link.offers[0].step
        return link.needed.requirement.type == "object" and any(
            other.needed.gate and other.needed.gate.step < link.needed.step and other.needed.effect is Effect.UNSERVED
            for other in self.links
            if offered and other.offers[0].step and offered <= other.offers[0].step and len(other.offers) == 1
        )


class ClusterNeeds(NamedTuple):
    """`needs` are sorted by name. `unmet` is what no app of the cluster provides, and nothing outside is known to."""

    needs: list[Need]
    unmet: list[Link]


def comes_after(app: App, other: App) -> bool:
    """Whether the tree of apps creates one app after another is healthy, or has that other create it.

    An ApplicationSet is Healthy once it has made its Applications, so no wave waits for those.
    """
    ours, theirs = app.lineage, other.lineage
    if not ours or not theirs or ours[0] != theirs[0]:
        return False
    shared = next((at for at, (one, two) in enumerate(zip(ours, theirs, strict=False)) if one != two), None)
    if shared is None:
        return len(ours) > len(theirs)
    return ours[shared].wave > theirs[shared].wave and all(node.kind != "ApplicationSet" for node in theirs[shared:])


def find_needs(table: ClusterCrds) -> ClusterNeeds:
    found: dict[tuple[str, str], Need] = {}
    unmet = []

    def need(consumer: App, provider: App) -> Need:
        return found.setdefault((consumer.name, provider.name), Need(consumer, provider))

    cluster = _Cluster(table)
    for app in table.cluster.apps:
        for link in (*cluster.shown_by(app), *cluster.webhooks_met_by(app), *cluster.injectors_of(app)):
            if not link.offers:
                unmet.append(link)
            elif all(offer.app is not app for offer in link.offers):
                need(app, link.offers[0].app).links.append(link)
    for entry in table.entries:
        for consumer, provider in _pairs(entry, table, cluster):
            need(consumer, provider).entries.append(entry)
    return ClusterNeeds([found[pair] for pair in sorted(found)], unmet)


def _pairs(entry: OwnershipEntry, table: ClusterCrds, cluster: "_Cluster") -> Iterator[tuple[App, App]]:
    """Yield each app that uses or strips an entry, with the app that provides it."""
    consumers = entry.consumers
    if not entry.is_crd:
        inhabitants = [*consumers, *cluster.inhabitants.get(entry.name, ())]
        consumers = [app for app in dict.fromkeys(inhabitants) if not app.has_namespace(entry.name)]
    if consumers and (entry.is_crd or not always_exists(entry.name)) and (providers := table.providers(entry)):
        yield from ((app, providers[0]) for app in consumers if app not in providers)


class _Cluster:
    """What the apps of one cluster offer, indexed by what is asked for."""

    def __init__(self, table: ClusterCrds) -> None:
        self._table, self._apps = table, table.cluster.apps
        self._crds = {(entry.group, entry.kind): entry for entry in table.crds}
        self._kinds = table.cluster.policy.kind_table()
        self._by_name: dict[tuple[str, str], list[tuple[ResourceKey, Offer]]] = {}
        self._webhooks: dict[str, list[tuple[App, ServedWebhook]]] = {}
        self.inhabitants: dict[str, list[App]] = {}
        for app in self._apps:
            summary = app.contents.sync
            if app.creates_namespace(app.namespace):
                self._add(ResourceKey("", "Namespace", "", app.namespace), Offer(app, next(iter(summary.steps), None)))
            for key, step in summary.applied.items():
                self._add(key, Offer(app, step))
            for webhook in summary.webhooks:
                for group in admission.named_groups(webhook.spec):
                    self._webhooks.setdefault(group, []).append((app, webhook))
            for needed in summary.needs:
                if needed.requirement.is_namespace:
                    self.inhabitants.setdefault(needed.requirement.name, []).append(app)

    def shown_by(self, app: App) -> Iterator[Link]:
        for needed in app.contents.sync.needs:
            requirement = needed.requirement
            if requirement.type == "kind":
                entry = self._crds.get((requirement.group, requirement.kind))
                offers = self._of_kind(entry) if entry else ()
                if offers or (entry and not entry.is_external):
                    yield Link(app, needed, offers)
            elif requirement.type == "app":
                named = (other for other in self._apps if other.ref.matches(requirement.name))
                yield Link(app, needed, tuple(Offer(other, None) for other in named))
            else:
                yield Link(app, needed, self._of_object(requirement))

    def webhooks_met_by(self, app: App) -> Iterator[Link]:
        """Yield other apps' webhooks that name the group of one of an app's objects, and refuse it while down."""
        gates = app.contents.sync.gates
        for (group, kind, namespace), step in app.contents.sync.requests.items():
            if (group, kind) in SETTINGS or group not in self._webhooks:
                continue
            request = self._request((group, kind), namespace or app.namespace)
            for provider, webhook in self._webhooks[group]:
                if provider is app or admission.fails_open(webhook.spec) or not admission.sees(webhook.spec, request):
                    continue
                lines = Requirement("webhooks", group, kind=kind), Requirement("webhook", name=webhook.address)
                gate = next(filter(None, map(gates.get, lines)), None)
                needed = Needed(lines[1]._replace(group=group, kind=kind), Effect.REFUSED, step, gate)
                is_foreign = not is_builtin(group) and all((crd.group, crd.kind) != (group, kind) for crd in app.crds)
                yield Link(app, needed, (Offer(provider, None, needs_pods=True),), is_shown=is_foreign)

    def injectors_of(self, app: App) -> Iterator[Link]:
        """Yield the injectors that an app's pods ask for, and the objects that they name as settings."""
        gates, found = app.contents.sync.gates, dict[Requirement, Link]()
        injectors = [(other, webhook) for other, webhook in self._webhooks.get("", ()) if webhook.is_mutating]
        for own, step in app.contents.sync.pods if injectors else ():
            pod = own._replace(around=self._table.cluster.namespace_metadata.get(own.namespace, Metadata()))
            for provider, webhook in injectors:
                if provider is app or not injects(webhook.spec, webhook.address, pod, self._kinds):
                    continue
                requirement, name = Requirement("injector", name=webhook.address), string(webhook.spec, "name")
                known = [
                    one for one in asked_for(own, self._kinds) if one.type == "injector" and name.endswith(one.name)
                ]
                gate = next(filter(None, map(gates.get, (requirement, *known))), None)
                needed = Needed(requirement, Effect.SILENT, step, gate)
                found.setdefault(requirement, Link(app, needed, (Offer(provider, None, True),), bool(known)))
                for settings, offer in self._settings(pod, provider) if not known else ():
                    by_plural = settings._replace(kind=self.plural(settings.target[:2]))
                    needed = Needed(settings, Effect.SILENT, step, gates.get(by_plural.essence))
                    found.setdefault(settings, Link(app, needed, (offer,), is_shown=False))
        yield from found.values()

    def plural(self, kind: GroupKind) -> str:
        entry = self._crds.get(kind)
        return entry.plural if entry else ""

    def _add(self, key: ResourceKey, offer: Offer) -> None:
        for name in (key.name, ANY_NAME):
            self._by_name.setdefault((key.group, name), []).append((key, offer))

    def _of_kind(self, entry: OwnershipEntry) -> tuple[Offer, ...]:
        installers = {app: provider.installers for app, provider in entry.installers}
        offers = []
        for app in self._table.providers(entry):
            applied = app.contents.sync.applied
            if step := applied.get(ResourceKey(*CRD, "", entry.name)):
                offers.append(Offer(app, step))
            else:
                keys = [key._replace(namespace=key.namespace or app.namespace) for key in installers.get(app, ())]
                first = next(iter(app.contents.sync.steps), None)
                offers.append(Offer(app, max(filter(None, map(applied.get, keys)), default=first), needs_pods=True))
        return tuple(offers)

    def _of_object(self, requirement: Requirement) -> tuple[Offer, ...]:
        """A cluster-scoped custom resource is filed under its app's namespace, as a render may not know its scope."""
        found = []
        for key, offer in self._by_name.get((requirement.group, requirement.name), ()):
            entry = self._crds.get(key[:2])
            is_there = requirement.namespace in ("", key.namespace) or (entry is not None and entry.is_cluster_scoped)
            if is_there and requirement.kind in (key.kind, *plurals(key.kind)):
                found.append(offer)
        return tuple(dict.fromkeys(found))

    def _settings(self, pod: Pod, injector: App) -> Iterator[tuple[Requirement, Offer]]:
        """Yield the objects that a pod's annotations name, of the kinds whose CRDs an injector's app ships."""
        for group in {crd.group for crd in injector.crds}:
            for namespace, name in named_settings(pod, group):
                for key, offer in self._by_name.get((group, name), ()):
                    if key.namespace == namespace and self.plural(key[:2]):
                        version = next(use.version for use in offer.app.contents.uses if use[:2] == key[:2])
                        yield Requirement("object", group, version, key.kind, namespace, name), offer

    def _request(self, kind: GroupKind, namespace: str) -> Request:
        entry = self._crds.get(kind)
        names = (builtin_plural(kind[1]),) if is_builtin(kind[0]) else plurals(kind[1])
        if is_cluster_scoped(*kind) or (entry is not None and entry.is_cluster_scoped):
            return Request(kind[0], (self.plural(kind), *names), "", {}, None, {}, ("CREATE",))
        labels = self._table.cluster.namespace_metadata.get(namespace, Metadata()).labels
        return Request(kind[0], (self.plural(kind), *names), "", {}, namespace, labels, ("CREATE",))
