"""Finds an app's dependencies.

    finder = Finder(app)
    finder.within_the_app      # what of its own must be running before some objects are applied
    finder.on_the_cluster      # what the app needs and does not provide
    finder.of(deployment)      # what one object needs in order to turn healthy

The first gives the reasons to add a wave, and the second the reasons to add a gate. The third is asked only about
objects that are about to move, since all that they need must move with them.
"""

from collections.abc import Collection, Iterator
from functools import cached_property

from cmp.argocd import sync
from cmp.dependencies import references, resources
from cmp.dependencies.admission import Webhooks
from cmp.dependencies.app import AppObjects
from cmp.dependencies.declared import declared
from cmp.dependencies.guesses import Names
from cmp.dependencies.injectors import own_injectors, well_known_injectors
from cmp.dependencies.model import Dependency, Effect, Evidence
from cmp.dependencies.network import is_essential, pod_network
from cmp.dependencies.pods import Pods
from cmp.dependencies.secrets import Producers
from cmp.kube.fields import fields_of
from cmp.kube.kinds import WEBHOOK_CONFIGURATIONS
from cmp.kube.resource import GroupKind, Resource


class Finder:
    """`ran_first` were PreSync hooks. Their author ran them ahead of every workload, which beats any guess."""

    def __init__(self, app: AppObjects, ran_first: Collection[Resource] = ()) -> None:
        self.app, self._ran_first = app, ran_first
        self._producers, self._names = Producers(app), Names(app)
        self.pods = Pods(app, self._producers, self._names)
        self._known: dict[Resource, list[Dependency]] = {}
        self._of_kind: dict[GroupKind, tuple[Resource, ...]] = {}

    @cached_property
    def network(self) -> tuple[Resource, ...]:
        return pod_network(self.app)

    @cached_property
    def webhooks(self) -> Webhooks:
        return Webhooks(self.app, self._producers, self._names, lambda: self.network)

    @cached_property
    def within_reach(self) -> list[Resource]:
        """What any operator of this app may need with no sign of it: servers, Jobs, and other operators' resources."""
        app, index = self.app, self.app.index
        servers = [server for service in index.of_kind("", "Service") for server in index.backends(service)]
        foreign = [found for kind in app.providers if not app.controllers(kind[0]) for found in index.by_kind[kind]]
        hosts = {host.partition(".")[0] for workload in index.long_running for host in self._names.hosts(workload)}
        children = (child for kind in sync.CHILD_APPS for child in index.of_kind(*kind))
        called = [
            one for one in (*foreign, *children) if one.name in hosts and not app.kinds.of(one.group_kind).observes
        ]
        found = (*servers, *index.of_kind("batch", "Job"), *filter(app.kinds.has_health_check, foreign), *called)
        return [resource for resource in dict.fromkeys(found) if not app.kinds.waits_for(resource)]

    @cached_property
    def within_the_app(self) -> list[Dependency]:
        app, webhooks = self.app, self.webhooks
        found = list(resources.run_time_kinds(app, "operator", "definition"))
        if app.settings.order.infer:
            found += resources.run_time_kinds(app, "aggregated")
            found += webhooks.admitted()
            found += own_injectors(webhooks.configurations, app)
            found += (*webhooks.conversions(), *webhooks.registered_at_run_time(), *resources.finalized(app))
        return found + [dependency for dependency in self._on_any_app if dependency.providers]

    @cached_property
    def on_the_cluster(self) -> list[Dependency]:
        found = [*resources.foreign_kinds(self.app), *(one for one in self._on_any_app if not one.providers)]
        if self.app.settings.order.infer:
            found += references.foreign_objects(self.app, self._producers)
            found += references.foreign_namespaces(self.app)
        return found

    def of(self, resource: Resource) -> list[Dependency]:
        if resource not in self._known:
            found = [dependency for dependency in self._find(resource) if dependency.providers not in ((), (resource,))]
            workload = self.app.index.workloads.get(resource)
            if workload and is_essential(workload, self.app):
                found = list(filter(self._may_delay_the_network, found))
            if resource in self._ran_first:
                found = [dependency for dependency in found if not self._is_a_guessed_workload(dependency)]
            elif self._ran_first:
                # Nor does a server that such a hook needs take its other clients along.
                clients = {(caller,) for caller in self._names.callers_of(resource) if caller.kind == "Deployment"}
                found = [one for one in found if one.evidence is not Evidence.GUESS or one.providers not in clients]
            self._known[resource] = found
        return self._known[resource]

    def with_needs(self, roots: Collection[Resource]) -> set[Resource]:
        """Return some objects, and all that they may need in turn."""
        found, pending, seen = set(roots), list(roots), set[int]()
        while pending:
            for dependency in self.of(pending.pop()):
                if dependency.effect is not Effect.UNKNOWN and id(dependency.providers) not in seen:
                    seen.add(id(dependency.providers))
                    pending += (provider for provider in dependency.providers if provider not in found)
                    found.update(dependency.providers)
        return found

    @cached_property
    def _on_any_app(self) -> list[Dependency]:
        """The dependencies that this app meets itself if it can, and that another must meet if not."""
        inferred = well_known_injectors(self.app) if self.app.settings.order.infer else ()
        return [*inferred, *declared(self.app, self._producers, self.with_needs)]

    def _is_a_guessed_workload(self, dependency: Dependency) -> bool:
        return dependency.evidence is Evidence.GUESS and dependency.providers[0] in self.app.index.workloads

    def _may_delay_the_network(self, dependency: Dependency) -> bool:
        """Only what the network surely needs may make it wait for another app, whose pods need the network."""
        provider = self.app.providers.get(dependency.providers[0].group_kind)
        return dependency.evidence >= Evidence.RBAC or provider is None or provider.is_this_app

    def _find(self, resource: Resource) -> Iterator[Dependency]:
        app = self.app
        yield from self._by_the_table(resource)
        yield from references.named_by(resource, app, self._producers)
        if workload := app.index.workloads.get(resource):
            yield from self.pods.needs(workload)
            yield from self.webhooks.of_server(resource)
            if not workload.on_host_network:
                yield from self._on_the_network(resource)
        elif resource.is_crd or resource.kind in ("APIService", *WEBHOOK_CONFIGURATIONS):
            yield from self.webhooks.of_caller(resource)
        elif app.is_custom(resource):
            yield from resources.reconcilers(resource, app)
            if pods := app.awaited_pods(resource):
                yield from self.pods.needs(pods)
            # A controller in another app needs the pod network as much as one in this.
            is_awaited = app.kinds.has_health_check(resource) or resource.key in app.installer_keys
            if is_awaited and not app.controllers(resource.group):
                yield from self._on_the_network(resource)
            yield from resources.guessed_references(resource, app, self._producers, self._names)

    def _by_the_table(self, resource: Resource) -> Iterator[Dependency]:
        """Yield the objects of the kinds that the table says an object `needs`. It surely needs those that it names."""
        app, reason = self.app, f"may be needed by {resource.key}"
        for name in app.kinds.of(resource.group_kind).needs:
            kind = name.partition("/")[::2]
            provider = app.providers.get(kind)
            if provider and provider.is_this_app and not provider.is_assumed and resource in app.index.workloads:
                continue  # this may be the workload that provides the kind
            if kind not in self._of_kind:
                self._of_kind[kind] = tuple(app.index.of_kind(*kind))
            yield Dependency((resource,), self._of_kind[kind], Effect.UNHEALTHY, Evidence.POSSIBLE, reason)
            if self._of_kind[kind] and app.is_custom(resource):
                named = {value for _, value in fields_of(resource.get("spec")) if isinstance(value, str)}
                beside = resource.namespace or None
                meant = tuple(
                    other for other in self._of_kind[kind] if other.name in named or other.namespace == beside
                )
                yield Dependency((resource,), meant, Effect.UNHEALTHY, Evidence.TABLE, reason)

    def _on_the_network(self, resource: Resource) -> Iterator[Dependency]:
        reason = "may provide the pod network that a bootstrapped workload needs"
        yield from (
            Dependency((resource,), (part,), Effect.UNHEALTHY, Evidence.POSSIBLE, reason) for part in self.network
        )
