"""Finds what depends on the webhooks and APIServices of a render, and what those need in order to answer.

A webhook configuration, a CRD with a conversion webhook and an APIService all make the API server call a Service.
Here each of the three is a "caller".
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

from cmp.argocd import sync
from cmp.argocd.plugin import is_ours
from cmp.dependencies.app import AppObjects
from cmp.dependencies.guesses import Names
from cmp.dependencies.model import THIS_APP, Dependency, Effect, Evidence, Requirement
from cmp.dependencies.secrets import Producers
from cmp.kube import admission
from cmp.kube.admission import Request, Webhook
from cmp.kube.crd import conversion_client, defined_kind, group_of, is_certificate, plurals
from cmp.kube.fields import mapping, mappings, string
from cmp.kube.index import ResourceIndex
from cmp.kube.kinds import ADMISSION, API_SERVICE, WEBHOOK_CONFIGURATIONS, builtin_plural
from cmp.kube.rbac import CHANGE, CREATE, RBAC, WRITE, Writers
from cmp.kube.resource import CRD, GroupKind, Resource
from cmp.kube.workloads import Workload

MUTATING = WEBHOOK_CONFIGURATIONS[0]
SERVICE = ("", "Service")
# Argo CD applies these ahead of the webhook configurations of their wave, and a webhook's server may need any of them.
SETTINGS = frozenset(
    [("", kind) for kind in ("ConfigMap", "LimitRange", "PersistentVolume", "ResourceQuota", "Secret")]
    + [("", kind) for kind in ("Namespace", "ServiceAccount")]
    + [(RBAC, kind) for kind in ("ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding")]
    + [CRD, ("networking.k8s.io", "NetworkPolicy"), ("policy", "PodSecurityPolicy"), ("storage.k8s.io", "StorageClass")]
)

_ANY_WEBHOOK = Requirement("webhooks", provider=THIS_APP)


class SelfBlock(NamedTuple):
    """A webhook would refuse `refused`, which its own server needs. It works once `workloads` are running."""

    refused: str
    workloads: tuple[Resource, ...]
    # False if its server, or a Job, writes the CA into the configuration, and so may wait for that to exist.
    can_come_later: bool


class Webhooks:
    """`network` gives the render's pod network."""

    def __init__(
        self, app: AppObjects, producers: Producers, names: Names, network: Callable[[], tuple[Resource, ...]]
    ) -> None:
        self._app, self._index, self._producers, self._names, self._network = app, app.index, producers, names, network

    @cached_property
    def configurations(self) -> list[Resource]:
        """The webhook configurations that can work before the Sync phase ends."""
        return [found for found in configurations(self._index) if not post_sync_injector(found, self._index)]

    @cached_property
    def converted(self) -> list[Resource]:
        """The CRDs that share a wave with their conversion webhook. While that is down, one can stall Argo CD."""
        crds = filter(sync.in_sync_phase, self._index.of_kind(*CRD))
        return [crd for crd in crds if self._index.servers(conversion_client(crd))]

    @cached_property
    def self_blocking(self) -> dict[Resource, SelfBlock]:
        """The webhook configurations that would refuse something that their own server needs."""
        return {found: block for found in self.configurations if (block := self._self_block(found))}

    def admitted(self) -> Iterator[Dependency]:
        """Yield the objects that a fail-closed webhook refuses while it is down."""
        for configuration in self.configurations:
            for webhook in fail_closed(configuration):
                if servers := self._index.servers(mapping(webhook, "clientConfig")):
                    yield from self._admitted_by(webhook, configuration, servers)
        for configuration, block in self.self_blocking.items():
            if block.can_come_later:
                reason = f"must be running before {configuration.key}, which would refuse {block.refused}"
                yield Dependency((configuration,), block.workloads, Effect.SELF_BLOCKING, Evidence.MANIFEST, reason)

    def conversions(self) -> Iterator[Dependency]:
        """Yield the resources with a conversion webhook. Argo CD's cache calls it whichever version they use."""
        if not self._app.providers:
            return
        for crd in self._app.rendered_crds:
            servers = self._index.servers(conversion_client(crd))
            dependents = tuple(self._index.by_kind.get(defined_kind(crd), ())) if servers else ()
            if dependents and not post_sync_injector(crd, self._index):
                providers = (*servers, crd) if crd in self._index.of_kind(*CRD) else tuple(servers)
                reason = f"converts {dependents[0].key}"
                yield Dependency(dependents, providers, Effect.REFUSED, Evidence.MANIFEST, reason, _ANY_WEBHOOK)

    def registered_at_run_time(self) -> Iterator[Dependency]:
        """Yield the resources of an operator that registers its webhooks when it starts, as Kyverno does."""
        app = self._app
        if not app.providers:
            return
        for operator in self_registering(self._index):
            if own := tuple(found for found in app.controlled_by(operator) if app.providers[found.group_kind].is_known):
                reason = f"registers a webhook that may admit {own[0].key}"
                yield Dependency(own, (operator,), Effect.REFUSED, Evidence.RBAC, reason, _ANY_WEBHOOK)

    def of_caller(self, caller: Resource) -> Iterator[Dependency]:
        """Yield what a caller needs: the Services and workloads behind it, and whatever makes and injects its CA."""
        for endpoint in endpoints(caller):
            service = self._index.service(endpoint)
            if service is None:
                continue
            if what := self._app.kinds.waits_for(service):
                doubt = f"{caller.key} calls {service.key}, which waits for {what} in the last wave"
                yield Dependency((caller,), (service,), Effect.UNKNOWN, Evidence.MANIFEST, doubt)
            else:
                yield _may_need(caller, (service,), f"is called for {caller.key}")
            for server in self._index.backends(service):
                yield _may_need(caller, (server,), f"serves {caller.key}")
        if lacks_ca(caller):
            for providers in self._ca_providers(caller):
                yield _may_need(caller, providers, f"provides the CA of {caller.key}")

    def of_server(self, server: Resource) -> Iterator[Dependency]:
        """Yield a workload's callers. An operator writes its CA into them, or stops without them."""
        for caller in self._callers.get(server, ()):
            reason = f"{'registers the webhook of' if caller.group == ADMISSION else 'is used by'} {server.key}"
            yield _may_need(server, (caller,), reason)

    def _admitted_by(self, webhook: Webhook, configuration: Resource, servers: list[Resource]) -> Iterator[Dependency]:
        matched = [found for found in intercepted(webhook, self._app) if self._should_wait(found, servers)]
        # Once registered, the webhook would refuse the very resource that lets its pod start.
        network: tuple[Resource, ...] = ()
        if not all(self._index.workloads[server].on_host_network for server in servers):
            network = tuple(found for found in matched if found in self._network() and self._app.is_custom(found))
        if network:
            reason = f"provides the pod network, and {configuration.key} would refuse it"
            yield Dependency((configuration,), network, Effect.SELF_BLOCKING, Evidence.MANIFEST, reason)
        if dependents := tuple(found for found in matched if found not in network):
            address = admission.service_address(mapping(webhook, "clientConfig"), self._index.default_namespace)
            needed, reason = Requirement("webhook", name=address, provider=THIS_APP), f"admits {dependents[0].key}"
            yield Dependency(dependents, (*servers, configuration), Effect.REFUSED, Evidence.MANIFEST, reason, needed)

    def _should_wait(self, resource: Resource, servers: list[Resource]) -> bool:
        """A Service waits for a webhook, since webhooks give it fields that cannot change later."""
        if resource.group_kind == SERVICE:
            return not any(server in servers for server in self._index.backends(resource))
        return resource.group_kind not in SETTINGS and resource not in servers and not is_ours(resource)

    def _self_block(self, configuration: Resource) -> SelfBlock | None:
        index, own = self._index, servers_of(configuration, self._index)
        if not own:
            return None
        ca_writers = list(chain(*ca_injectors(configuration, index))) if lacks_ca(configuration) else []
        for webhook in fail_closed(configuration):
            pods = self._refused_workloads(webhook, own, ca_writers)
            secrets = (name for server in own for name in self._refused_secrets(webhook, index.workloads[server]))
            if refused := f"the pods of {pods[0].key}" if pods else next(secrets, ""):
                patchers = [writer for writer in ca_writers if writer in own or writer.kind == "Job"]
                can_come_later = not any(map(sync.in_sync_phase, patchers))
                return SelfBlock(refused, tuple(dict.fromkeys((*own, *pods))), can_come_later)
        return None

    def _refused_workloads(self, webhook: Webhook, own: list[Resource], ca_writers: list[Resource]) -> list[Resource]:
        """List the workloads that a webhook needs, and whose pods it would refuse."""
        workloads = self._index.workloads
        if not admission.covers_pods(webhook):
            return []
        called = [found for server in own for found in self._names.called_by(workloads[server]) if found in workloads]
        needed = [workloads[found] for found in (*own, *ca_writers, *called)]
        requests = {
            one.resource: _request("", ("pods",), "v1", one.labels, one.namespace, self._index) for one in needed
        }
        return [resource for resource, request in requests.items() if admission.sees(webhook, request)]

    def _refused_secrets(self, webhook: Webhook, server: Workload) -> Iterator[str]:
        """Yield the Secrets that a server mounts and that are written at run time, and what they are made from."""
        for kind, name, is_optional in server.references:
            if kind != "Secret" or is_optional or not self._producers.is_unfilled(kind, server.namespace, name):
                continue
            if admission.sees(webhook, _request("", ("secrets",), "v1", {}, server.namespace, self._index)):
                yield f"Secret {name}"
            if made_from := self._producers.by_the_table(server.namespace, name):
                yield from (str(found.key) for found in intercepted(webhook, self._app) if found in made_from)

    def _ca_providers(self, caller: Resource) -> Iterator[tuple[Resource, ...]]:
        injectors = ca_injectors(caller, self._index)
        yield from (tuple(injectors.naming_it), injectors.others)
        namespace, _, name = string(caller.annotations, "cert-manager.io/inject-ca-from").partition("/")
        if certificate := self._index.find("cert-manager.io", "Certificate", namespace, name):
            yield (certificate,)
        namespace, _, name = string(caller.annotations, "cert-manager.io/inject-ca-from-secret").partition("/")
        if name:
            secret = "Secret", namespace, name
            yield tuple(self._producers.certain(*secret)) or self._producers.possible(*secret)

    @cached_property
    def _callers(self) -> dict[Resource, list[Resource]]:
        found: dict[Resource, list[Resource]] = {}
        for configuration in self.configurations:
            block = self.self_blocking.get(configuration)
            if not (block and block.can_come_later):
                for server in servers_of(configuration, self._index):
                    found.setdefault(server, []).append(configuration)
        for api_service in self._index.of_kind(*API_SERVICE):
            for server in servers_of(api_service, self._index):
                found.setdefault(server, []).append(api_service)
        for crd in self.converted:
            clients = [workload.resource for workload in self._index.rbac.who_names(group_of(crd.name))]
            for user in dict.fromkeys((*servers_of(crd, self._index), *clients)):
                found.setdefault(user, []).append(crd)
        return found


def configurations(index: ResourceIndex) -> list[Resource]:
    return index.of_kind(ADMISSION, *WEBHOOK_CONFIGURATIONS)


def fail_closed(configuration: Resource) -> list[dict[str, Any]]:
    """List the webhooks that refuse requests while they are down. The others never fail a sync."""
    return [webhook for webhook in mappings(configuration.data, "webhooks") if not admission.fails_open(webhook)]


def endpoints(caller: Resource) -> list[dict[str, Any]]:
    """List where a caller sends the requests that matter. Each has a `service`, and perhaps a `caBundle`."""
    if caller.is_crd:
        return list(filter(None, [conversion_client(caller)]))
    if caller.kind == "APIService":
        return [mapping(caller.data, "spec")]
    # A mutating webhook that fails open still has to work for what it injects.
    webhooks = mappings(caller.data, "webhooks") if caller.kind == MUTATING else fail_closed(caller)
    return [mapping(webhook, "clientConfig") for webhook in webhooks]


def servers_of(caller: Resource, index: ResourceIndex) -> list[Resource]:
    """List the rendered workloads that answer a caller, even for a webhook that fails open."""
    clients = endpoints(caller)
    if caller.group == ADMISSION:
        clients = [mapping(webhook, "clientConfig") for webhook in mappings(caller.data, "webhooks")]
    return [server for client in clients for server in index.servers(client)]


def self_registering(index: ResourceIndex) -> dict[Resource, list[Resource]]:
    """Find the operators that register their webhooks when they start, each with its Services.

    Such an operator may create webhook configurations, and has a Service that no rendered webhook points at.
    """
    rights = chain(*(index.rbac.who_can(CREATE, ADMISSION, builtin_plural(kind)) for kind in WEBHOOK_CONFIGURATIONS))
    able = dict.fromkeys(workload.resource for workload, grant in rights if ADMISSION in grant.groups)
    if not able:
        return {}
    registered = {server for configuration in configurations(index) for server in servers_of(configuration, index)}
    services: dict[Resource, list[Resource]] = {}
    for service in index.of_kind(*SERVICE):
        for server in index.backends(service):
            services.setdefault(server, []).append(service)
    return {operator: services[operator] for operator in able if operator in services and operator not in registered}


def may_register_any(workload: Workload, index: ResourceIndex) -> bool:
    """Whether a workload may create webhook configurations, and its rights do not spell out which."""
    for kind in WEBHOOK_CONFIGURATIONS:
        naming = index.rbac.naming(workload, ADMISSION)
        grants = [grant for grant in naming if grant.allows(WRITE, ADMISSION, builtin_plural(kind))]
        if any(grant.has_verb(CREATE) for grant in grants) and not any(grant.names for grant in grants):
            return True
    return False


def intercepted(webhook: Webhook, app: AppObjects) -> Iterator[Resource]:
    """Yield the rendered objects that pass through a webhook. The API server exempts webhook configurations."""
    groups = admission.named_groups(webhook)
    for kind in app.index.by_kind if "*" in groups else app.index.kinds_of(groups):
        if kind[0] != ADMISSION and admission.rules_for(webhook, kind[0], plurals_of(kind, app), "CREATE", "UPDATE"):
            yield from (found for found in app.index.by_kind[kind] if admission.sees(webhook, request_for(found, app)))


def request_for(resource: Resource, app: AppObjects) -> Request:
    names = plurals_of(resource.group_kind, app)
    return _request(resource.group, names, resource.version, resource.labels, app.namespace_of(resource), app.index)


def plurals_of(kind: GroupKind, app: AppObjects) -> tuple[str, ...]:
    """List what a kind's resource may be called in rules."""
    if kind not in app.providers:
        return (builtin_plural(kind[1]),)
    crd = app.providers[kind].name
    return (crd.partition(".")[0],) if crd else plurals(kind[1])


def lacks_ca(caller: Resource) -> bool:
    """Whether a caller is rendered without the CA that the API server needs, so that something must inject it."""
    services = [found for found in endpoints(caller) if "service" in found and not found.get("insecureSkipTLSVerify")]
    return not all(is_certificate(endpoint.get("caBundle")) for endpoint in services)


def ca_injectors(caller: Resource, index: ResourceIndex) -> Writers:
    """Find the workloads whose RBAC lets them write a CA into a caller."""
    return index.rbac.writers(CHANGE, caller.group, builtin_plural(caller.kind), "-", caller.name)


def post_sync_injector(caller: Resource, index: ResourceIndex) -> Resource | None:
    """Find the PostSync hook that injects a caller's CA, if nothing in this render or outside it does so sooner."""
    if not lacks_ca(caller) or any("inject-ca" in name for name in caller.annotations):
        return None
    injectors = ca_injectors(caller, index)
    # Charts give one account to the Job that makes the certificate at PreSync and to the one that patches it in.
    if any("Sync" in sync.phases(injector) for injector in chain(*injectors)):
        return None
    return next((injector for injector in chain(*injectors) if "PostSync" in sync.phases(injector)), None)


def _may_need(resource: Resource, providers: tuple[Resource, ...], reason: str) -> Dependency:
    return Dependency((resource,), providers, Effect.UNHEALTHY, Evidence.POSSIBLE, reason)


def _request(
    group: str,
    names: tuple[str, ...],
    version: str,
    labels: dict[str, Any],
    namespace: str | None,
    index: ResourceIndex,
) -> Request:
    """A namespace that is not rendered is taken to be new, and so to have no labels of its own."""
    rendered = None if namespace is None else index.find("", "Namespace", "", namespace)
    return Request(group, names, version, labels, namespace, rendered.labels if rendered else {})
