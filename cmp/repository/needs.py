"""Which apps of a cluster need which, and for what: kinds, Namespaces, webhooks and injectors."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from cmp.dependencies.admission import SETTINGS
from cmp.kube import admission
from cmp.kube.crd import plurals
from cmp.kube.fields import string
from cmp.kube.kinds import builtin_plural, is_builtin, is_cluster_scoped
from cmp.kube.resource import GroupKind
from cmp.repository.crds import ClusterCrds, OwnershipEntry
from cmp.repository.model import App, KindUse, Marks, ServedWebhook


@dataclass(eq=False)
class Need:
    """All that one app needs from one other."""

    consumer: App
    provider: App
    entries: list[OwnershipEntry] = field(default_factory=list)
    # By the address of its Service, the kinds that a webhook refuses while it is down.
    webhooks: dict[str, set[GroupKind]] = field(default_factory=dict)
    injectors: set[str] = field(default_factory=set)

    @property
    def kinds(self) -> set[GroupKind]:
        return {(entry.group, entry.kind) for entry in self.entries if entry.is_crd}

    @property
    def uses(self) -> list[KindUse]:
        """The provider's kinds that the consumer has objects of. Of the others it only strips the CRD."""
        kinds = self.kinds
        return [use for use in self.consumer.contents.uses if use[:2] in kinds]

    @property
    def names(self) -> list[str]:
        """What is needed, for a message."""
        services = [f"the webhook {each.partition(':')[0]}" for each in sorted(self.webhooks)]
        services += (f"the injector {each.partition(':')[0]}" for each in sorted(self.injectors))
        return [*(each.name if each.is_crd else f"the namespace {each.name}" for each in self.entries), *services]

    @property
    def blocks_sync(self) -> bool:
        """Whether the consumer's whole sync fails without the provider, as an unknown kind fails the dry run."""
        return any(not use.skips_dry_run for use in self.uses)

    @property
    def is_gated(self) -> bool:
        """Whether the consumer's render has gates that wait for all of it.

        None can wait for a namespace, but that comes no later than whatever else its app provides.
        """
        waits = self.consumer.contents.waits
        kinds = self.kinds if self.consumer.contents.surroundings.pods else {use[:2] for use in self.uses}
        return (
            bool(waits)
            and bool(kinds or self.webhooks or self.injectors)
            and kinds <= {kind for wait in waits for kind in wait.kinds}
            and {*self.webhooks, *self.injectors} <= {each for it in waits for each in (it.webhook, it.injector)}
        )

    @property
    def is_ordered(self) -> bool:
        """Whether the tree of apps creates the consumer after the provider.

        An ApplicationSet is Healthy once it has made its Applications, so no wave waits for those.
        """
        if self.provider.mode == "release":
            return True  # installed before Argo CD syncs anything
        ours, theirs = self.consumer.lineage, self.provider.lineage
        if not ours or not theirs or ours[0] != theirs[0]:
            return False
        shared = next((at for at, pair in enumerate(zip(ours, theirs, strict=False)) if pair[0] != pair[1]), len(ours))
        if len(ours) > len(theirs) and ours[: len(theirs)] == theirs:
            return True  # the provider's own sync creates the consumer
        if shared >= len(theirs) or any(each.kind == "ApplicationSet" for each in theirs[shared:]):
            return False
        if shared < len(ours):
            return ours[shared].wave > theirs[shared].wave
        return not self.blocks_sync and all(use.wave > theirs[shared].wave for use in self.uses)


def find_needs(table: ClusterCrds, *, once_stripped: bool = False) -> list[Need]:
    """Each pair of apps of which one needs the other, sorted by name.

    With `once_stripped`, every app is taken to obey the policy's owners, whether or not it does yet.
    """
    found: dict[tuple[str, str], Need] = {}

    def need(consumer: App, provider: App) -> Need:
        return found.setdefault((consumer.name, provider.name), Need(consumer, provider))

    for entry in table.entries:
        providers, consumers = _planned(table, entry) if once_stripped and entry.rule else _actual(table, entry)
        for app in consumers if providers else ():
            if app not in providers:
                need(app, providers[0]).entries.append(entry)

    served: dict[str, list[tuple[App, ServedWebhook]]] = {}
    for app in table.cluster.apps:
        for webhook in app.contents.surroundings.webhooks:
            for group in admission.named_groups(webhook.spec):
                served.setdefault(group, []).append((app, webhook))
    crds = {(entry.group, entry.kind): entry for entry in table.crds}
    injectors = [(app, it) for app, it in served.get("", ()) if it.is_mutating and _pod_rules(it)]
    for app in table.cluster.apps if served else ():
        for provider, address, kind in _refusing(app, served, crds, table):
            need(app, provider).webhooks.setdefault(address, set()).add(kind)
        for provider, webhook in injectors:
            if provider is not app and _injects(webhook, app, table):
                need(app, provider).injectors.add(webhook.address)
    return [found[pair] for pair in sorted(found)]


def _actual(table: ClusterCrds, entry: OwnershipEntry) -> tuple[list[App], list[App]]:
    """An entry's providers and consumers."""
    consumers = entry.consumers
    if entry.installers and all(provider.is_assumed for _, provider in entry.installers):
        # One guess must not hold an app's own installer behind a gate.
        consumers = [app for app in consumers if (entry.group, entry.kind) not in app.contents.crds.assumed]
    elif not entry.is_crd:
        inhabitants = table.cluster.inhabitants.get(entry.name, ())
        consumers = [
            *consumers,
            *(it for it in inhabitants if it not in consumers and not it.creates_namespace(entry.name)),
        ]
    return table.providers(entry) if consumers else [], consumers


def _planned(table: ClusterCrds, entry: OwnershipEntry) -> tuple[list[App], list[App]]:
    shipping = [app for app, shipped in entry.copies if not shipped.is_hook]
    owners = [app for app in table.providers(entry) if app.is_named_by(entry.rule)]
    return owners, list(dict.fromkeys((*entry.consumers, *shipping)))


def _refusing(
    app: App,
    served: dict[str, list[tuple[App, ServedWebhook]]],
    crds: dict[GroupKind, OwnershipEntry],
    table: ClusterCrds,
) -> Iterator[tuple[App, str, GroupKind]]:
    """Other apps' webhooks that name the group of one of the app's objects, and refuse it while they are down."""
    for group, kind, written in app.contents.surroundings.objects:
        if group not in served or (group, kind) in SETTINGS:
            continue
        entry = crds.get((group, kind))
        names = (
            [builtin_plural(kind)] if is_builtin(group) else [entry.plural] if entry and entry.plural else plurals(kind)
        )
        is_global = is_cluster_scoped(group, kind) or (entry is not None and entry.is_cluster_scoped)
        namespace = None if is_global else written or app.namespace
        labels = table.cluster.namespace_marks.get(namespace or "", Marks()).labels
        for provider, webhook in served[group]:
            if provider is app or admission.fails_open(webhook.spec):
                continue
            if admission.sees(
                webhook.spec, admission.Request(group, tuple(names), "", {}, namespace, labels, ("CREATE",))
            ):
                yield provider, webhook.address, (group, kind)


def _pod_rules(webhook: ServedWebhook) -> list[dict[str, object]]:
    return admission.rules_for(webhook.spec, "", ["pods"], "CREATE")


def _injects(webhook: ServedWebhook, app: App, table: ClusterCrds) -> bool:
    """Whether some pod of the app has opted in, by a label or an annotation of its own or of its namespace."""
    for namespace, own in app.contents.surroundings.pods:
        around = table.cluster.namespace_marks.get(namespace, Marks())
        is_wanted = admission.is_opt_in(webhook.spec) or any(_is_for(it, webhook) for it in (*own.asks, *around.asks))
        if is_wanted and admission.sees(
            webhook.spec, admission.Request("", ("pods",), "", own.labels, namespace, around.labels, ("CREATE",))
        ):
            return True
    return False


def _is_for(annotation: str, webhook: ServedWebhook) -> bool:
    """Whether an annotation's domain is the webhook's, or is in its address, as with `linkerd.io` and `linkerd`."""
    domain = annotation.partition("/")[0]
    words = domain.split(".")[:-1]
    return string(webhook.spec, "name").endswith(domain) or any(
        it in webhook.address for it in (*words[:1], *words[-1:])
    )
