"""Finds the workloads whose pods need an injector: a mutating webhook that adds to a pod as that is created.

Kubernetes tries a refused pod again. But an injector that fails open lets the pod through bare, and it then stays so.
"""

from collections.abc import Iterator, Sequence

from cmp.dependencies.admission import MUTATING, pod_request
from cmp.dependencies.app import AppObjects
from cmp.dependencies.model import THIS_APP, Dependency, Effect, Evidence, Requirement
from cmp.kube import admission
from cmp.kube.admission import Webhook
from cmp.kube.fields import mapping, mappings
from cmp.kube.resource import Resource


def own_injectors(configurations: Sequence[Resource], app: AppObjects) -> Iterator[Dependency]:
    """Yield the workloads that need an injector of their own app."""
    for configuration in configurations:
        for webhook in mappings(configuration.data, "webhooks") if configuration.kind == MUTATING else ():
            client = mapping(webhook, "clientConfig")
            servers = app.index.servers(client)
            dependents = tuple(found for found in _injected(webhook, app) if found not in servers) if servers else ()
            if not dependents:
                continue
            needed = None
            if admission.fails_open(webhook):
                address = admission.service_address(client, app.index.default_namespace)
                needed = Requirement("injector", name=address, provider=THIS_APP)
            providers = (*servers, configuration, *_settings(servers, dependents, app))
            reason = f"changes the pods of {dependents[0].key}"
            yield Dependency(dependents, providers, Effect.UNINJECTED, Evidence.MANIFEST, reason, needed)


def _injected(webhook: Webhook, app: AppObjects) -> Iterator[Resource]:
    if not admission.covers_pods(webhook):
        return
    is_for_all = admission.is_opt_in(webhook) or not admission.fails_open(webhook)
    for workload in app.index.selected(webhook.get("objectSelector")):
        namespace = app.index.find("", "Namespace", "", workload.namespace)
        annotations = (namespace.annotations if namespace else {}) | workload.annotations
        is_wanted = is_for_all or admission.asks_for_injection(annotations)
        if is_wanted and admission.sees(webhook, pod_request(workload, app.index)):
            yield workload.resource


def _settings(servers: list[Resource], injected: tuple[Resource, ...], app: AppObjects) -> list[Resource]:
    """List the injector's own resources, if the pods ask for something by an annotation of their group."""
    own = [found for server in servers for found in app.controlled_by(server) if not app.kinds.has_health_check(found)]
    domains = {name.partition("/")[0] for found in injected if own for name in app.index.workloads[found].annotations}
    return [resource for resource in own if any(domain.endswith(resource.group) for domain in domains)]
