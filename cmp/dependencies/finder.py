"""Finds an app's dependencies.

    finder = Finder(app)
    finder.within_the_app()    # what must be running before some objects are applied
    finder.of(deployment)      # what one object needs in order to turn healthy

The first gives the reasons to add a wave. The second is asked only about objects that are about to move, since all that
they need must move with them.
"""

from collections.abc import Iterator
from functools import cached_property

from cmp.dependencies import resources
from cmp.dependencies.admission import Webhooks
from cmp.dependencies.app import AppObjects
from cmp.dependencies.guesses import Names
from cmp.dependencies.injectors import own_injectors
from cmp.dependencies.model import Dependency, Effect, Evidence
from cmp.dependencies.network import pod_network
from cmp.dependencies.pods import Pods
from cmp.dependencies.secrets import Producers
from cmp.kube.fields import fields_of
from cmp.kube.kinds import WEBHOOK_CONFIGURATIONS
from cmp.kube.resource import GroupKind, Resource


class Finder:
    def __init__(self, app: AppObjects) -> None:
        self.app = app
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

    def within_the_app(self) -> list[Dependency]:
        app, webhooks = self.app, self.webhooks
        found = list(resources.run_time_kinds(app, "operator", "definition"))
        if app.settings.order.infer:
            found += resources.run_time_kinds(app, "aggregated")
            found += webhooks.admitted()
            found += own_injectors(webhooks.configurations, app)
            found += (*webhooks.conversions(), *webhooks.registered_at_run_time(), *resources.finalized(app))
        return found

    def of(self, resource: Resource) -> list[Dependency]:
        if resource not in self._known:
            self._known[resource] = [
                found for found in self._find(resource) if found.providers not in ((), (resource,))
            ]
        return self._known[resource]

    def _find(self, resource: Resource) -> Iterator[Dependency]:
        app = self.app
        yield from self._by_the_table(resource)
        if workload := app.index.workloads.get(resource):
            yield from self.pods.needs(workload)
            yield from self.webhooks.of_server(resource)
            if not workload.on_host_network:
                yield from self._on_the_network(resource)
        elif resource.is_crd or resource.kind in ("APIService", *WEBHOOK_CONFIGURATIONS):
            yield from self.webhooks.of_caller(resource)
        elif app.is_custom(resource):
            yield from resources.reconcilers(resource, app)
            # A controller in another app needs the pod network as much as one in this.
            is_awaited = app.kinds.has_health_check(resource) or resource.key in app.installer_keys
            if is_awaited and not app.controllers(resource.group):
                yield from self._on_the_network(resource)
            yield from resources.references(resource, app, self._producers, self._names)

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
                meant = (
                    it for it in self._of_kind[kind] if it.name in named or it.namespace == resource.namespace != ""
                )
                yield Dependency((resource,), tuple(meant), Effect.UNHEALTHY, Evidence.TABLE, reason)

    def _on_the_network(self, resource: Resource) -> Iterator[Dependency]:
        reason = "may provide the pod network that a bootstrapped workload needs"
        yield from (
            Dependency((resource,), (part,), Effect.UNHEALTHY, Evidence.POSSIBLE, reason) for part in self.network
        )
