"""What an object needs in order to turn healthy. Argo CD waits for an early wave, so all of it must move along."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from cmp.argocd import sync
from cmp.kube.crd import conversion_client, group_of
from cmp.kube.fields import fields_of, mappings, string
from cmp.kube.kinds import WEBHOOK_CONFIGURATIONS
from cmp.kube.rbac import CRDS, CREATE
from cmp.kube.resource import GroupKind, Resource
from cmp.kube.workloads import Workload
from cmp.rewrite.app import RenderedApp
from cmp.rewrite.order import webhooks
from cmp.rewrite.order.addresses import Addresses, stems
from cmp.rewrite.order.companions import may_lack_namespace, namespace_creators
from cmp.rewrite.order.producers import Producers

_CLASSES = {
    "priorityClassName": ("scheduling.k8s.io", "PriorityClass"),
    "runtimeClassName": ("node.k8s.io", "RuntimeClass"),
}
_CA_FROM_CERTIFICATE = "cert-manager.io/inject-ca-from"
_CA_FROM_SECRET = "cert-manager.io/inject-ca-from-secret"


class Prerequisite(NamedTuple):
    """What must come no later than the object that needs it, or earlier if `is_strict`."""

    # Many objects can need the very same tuple, which then counts once, so that the cost is not their product.
    needed: Resource | tuple[Resource, ...]
    # What it does for the other. It completes "It ...".
    reason: str
    is_strict: bool = False
    # Why it is unwise to move the other, which only may need this.
    doubt: str = ""

    @property
    def resources(self) -> tuple[Resource, ...]:
        return self.needed if isinstance(self.needed, tuple) else (self.needed,)


class Prerequisites:
    """Finds prerequisites on demand, as only the objects that are about to move are asked about."""

    def __init__(self, app: RenderedApp) -> None:
        self._app = app
        self._index = app.index
        self.producers = Producers(app)
        self._addresses = Addresses(app)
        self._known: dict[Resource, list[Prerequisite]] = {}
        self._of_kind: dict[GroupKind, tuple[Resource, ...]] = {}

    def of(self, resource: Resource) -> list[Prerequisite]:
        if resource not in self._known:
            self._known[resource] = [each for each in self._find(resource) if each.needed not in (resource, ())]
        return self._known[resource]

    def to_start(self, workload: Workload) -> Iterator[Prerequisite]:
        """What its pods certainly cannot start without. Of a tuple, any one will do."""
        user, namespace, index = workload.resource.key, workload.namespace, self._index
        for kind, name, is_optional in dict.fromkeys(workload.references()):
            if is_optional or (kind, name) == ("ServiceAccount", "default"):
                continue
            if found := index.find("", kind, namespace, name):
                # A chart may render it twice: as a hook, and as an ordinary object.
                yield Prerequisite(tuple(index.with_key(found.key)), f"is used by {user}")
            if kind in ("Secret", "ConfigMap"):
                producers = self.producers.certain(kind, namespace, name)
                # A resource that this very workload acts on cannot have made what the workload needs in order to start.
                if others := tuple(each for each in producers if not self._acts_on(workload, each)):
                    yield Prerequisite(others, f"provides {kind} {name} for {user}")
        for field, (group, kind) in _CLASSES.items():
            if found := index.find(group, kind, "", string(workload.pod, field)):
                yield Prerequisite(found, f"is used by {user}")
        if workload.account != "default" and (
            bindings := tuple(filter(self._can_apply, index.rbac.bindings(workload)))
        ):
            yield Prerequisite(bindings, f"gives {user} its rights")
            if roles := tuple(filter(None, map(index.rbac.role_of, bindings))):
                yield Prerequisite(roles, f"gives {user} its rights")

    def to_finish(self, job: Workload) -> Iterator[Prerequisite]:
        """What a Job most likely needs besides: its pull Secrets, what it calls, and what makes its Secrets."""
        pull_secrets = (string(each, "name") for each in mappings(job.pod, "imagePullSecrets"))
        for found in filter(None, (self._index.find("", "Secret", job.namespace, name) for name in pull_secrets)):
            yield Prerequisite(tuple(self._index.with_key(found.key)), f"is used by {job.resource.key}")
        # A Job that makes a certificate names the hosts that it is for.
        hosts = [] if self._index.rbac.allowing(job, CREATE, "", "secrets") else self._addresses.hosts(job)
        called = (each for host in hosts for each in self._addresses.behind(host, job) if each.kind != "Service")
        yield from (Prerequisite(each, f"is called by {job.resource.key}") for each in (*called, *self._namesakes(job)))

    def to_reconcile(self, resource: Resource) -> Iterator[Prerequisite]:
        """Of the kinds that a custom resource `needs`, the objects that it names or that share its namespace."""
        for prerequisite in self._by_the_table(resource):
            names = {value for _, value in fields_of(resource.get("spec")) if isinstance(value, str)}
            meant = (
                it for it in prerequisite.resources if it.name in names or it.namespace == resource.namespace != ""
            )
            if found := tuple(meant):
                yield prerequisite._replace(needed=found)

    @cached_property
    def converted(self) -> list[Resource]:
        """The CRDs that share a wave with their conversion webhook. While that is down, one can stall Argo CD."""
        crds = (each for each in self._index.resources if each.is_crd and sync.in_sync_phase(each))
        return [crd for crd in crds if self._index.servers(conversion_client(crd))]

    @cached_property
    def pod_network(self) -> list[Prerequisite]:
        """The objects of this render that may be the network plugin. No ordinary pod starts until that runs."""
        found: list[Resource] = []
        for workload in self._index.long_running:
            if workload.on_host_network and (workload.installs_cni or self._is_operator(workload)):
                controlled = self._app.controlled_by(workload.resource)
                own = [each for each in controlled if self._index.rbac.writes_status(workload, each.group)]
                found += (workload.resource, *(own or controlled))
        return [Prerequisite(each, "may provide the pod network that a bootstrapped workload needs") for each in found]

    @cached_property
    def self_blocking(self) -> dict[Resource, webhooks.SelfBlock]:
        """The webhook configurations that would refuse something that their own server needs."""
        found = (
            (it, webhooks.self_block(it, self._app, self.producers, self._addresses)) for it in self.configurations
        )
        return {configuration: block for configuration, block in found if block}

    def _can_apply(self, resource: Resource) -> bool:
        """False for an object in a namespace that an operator of this render may have yet to create."""
        return not (may_lack_namespace(resource, self._app) and namespace_creators(self._app))

    def _is_operator(self, workload: Workload) -> bool:
        rights = (self._index.rbac.allowing(workload, CREATE, *what) for what in (CRDS, ("apps", "daemonsets")))
        return workload.resource.key in self._app.installer_keys or any(rights)

    def _find(self, resource: Resource) -> Iterator[Prerequisite]:
        yield from self._by_the_table(resource)
        if workload := self._index.workloads.get(resource):
            yield from self.to_start(workload)
            yield from self._likely_references(workload)
            yield from self._storage(workload)
            yield from self._objects_it_names(workload)
            yield from self._unseen_needs(workload)
            yield from self._webhooks_it_serves(workload)
            yield from () if workload.on_host_network else self.pod_network
        elif resource.is_crd or resource.kind in ("APIService", *WEBHOOK_CONFIGURATIONS):
            yield from self._servers(resource)
            yield from self._ca(resource)
        elif resource.group_kind in self._app.providers:
            yield from self._of_custom_resource(resource)

    def _by_the_table(self, resource: Resource) -> Iterator[Prerequisite]:
        """The objects of the kinds that it `needs`. A workload may be what this app provides such a kind by."""
        for name in self._app.kinds.of(resource.group_kind).needs:
            kind = name.partition("/")[::2]
            provider = self._app.providers.get(kind)
            if not (
                provider and provider.is_this_app and not provider.is_assumed and resource in self._index.workloads
            ):
                if kind not in self._of_kind:
                    self._of_kind[kind] = tuple(self._index.of_kind(*kind))
                yield Prerequisite(self._of_kind[kind], f"may be needed by {resource.key}")

    def _likely_references(self, workload: Workload) -> Iterator[Prerequisite]:
        """What its pod can start without, and what may fill a Secret or ConfigMap that nothing certainly fills."""
        user, namespace = workload.resource.key, workload.namespace
        for kind, name, is_optional in dict.fromkeys(workload.references()):
            reason = f"provides {kind} {name} for {user}"
            if found := self._index.find("", kind, namespace, name):
                yield Prerequisite(found, f"is used by {user}")
            if is_optional and kind == "Secret":
                producers = self.producers.known(namespace, name)
                yield from (Prerequisite(each, reason) for each in producers if not self._acts_on(workload, each))
            elif (
                not is_optional
                and kind in ("Secret", "ConfigMap")
                and not self.producers.certain(kind, namespace, name)
            ):
                guessed = self.producers.guessed(kind, namespace, name)
                if guessed and guessed[0] not in self._index.workloads:
                    guessed = tuple(each for each in guessed if not self._acts_on(workload, each))
                yield Prerequisite(guessed, reason)

    def _acts_on(self, workload: Workload, resource: Resource) -> bool:
        provider = self._app.providers.get(resource.group_kind)
        if provider is None:
            return False
        installs = workload.resource.key in provider.installers and not provider.is_assumed
        return installs or workload.resource in self._app.controllers(resource.group)

    def _storage(self, workload: Workload) -> Iterator[Prerequisite]:
        """What its volumes come from. Manifests hide what a provisioner in this render needs."""
        user, volumes = workload.resource.key, mappings(workload.pod, "volumes")
        has_claims = any({"persistentVolumeClaim", "ephemeral", "csi"} & volume.keys() for volume in volumes)
        if not has_claims and not workload.resource.get("spec", "volumeClaimTemplates"):
            return
        for volume in volumes:
            name = string(volume, "csi", "volumeAttributes", "secretProviderClass")
            if found := self._index.find("secrets-store.csi.x-k8s.io", "SecretProviderClass", workload.namespace, name):
                yield Prerequisite(found, f"is used by {user}")
        for source in self._index.of_kind("storage.k8s.io", "CSIDriver", "StorageClass"):
            if source.get("provisioner") != "kubernetes.io/no-provisioner":
                doubt = f"{user} has a volume that may come from {source.key}, in this render"
                yield Prerequisite(source, f"may provide a volume for {user}", doubt=doubt)
                yield Prerequisite(self._provisioners, f"may provide a volume for {user}")

    @cached_property
    def _provisioners(self) -> tuple[Resource, ...]:
        """The workloads that may create volumes, and the node plugins that mount them."""
        creators = (workload for workload, _ in self._index.rbac.who_can(CREATE, "", "persistentvolumes"))
        plugins = (workload for workload in self._index.long_running if workload.mounts_host_path("/kubelet/plugins"))
        return tuple(dict.fromkeys(workload.resource for workload in (*creators, *plugins)))

    def _objects_it_names(self, workload: Workload) -> Iterator[Prerequisite]:
        """What it may wait for: the Services that it or its ConfigMaps name, and for a Job anything that it names."""
        user, index, words = workload.resource.key, self._index, workload.words()
        for word in words:
            for group, kind in (("", "Service"), ("networking.k8s.io", "Ingress")):
                found = index.find(group, kind, workload.namespace, word)
                if found and (what := self._app.kinds.waits_for(found)):
                    doubt = f"{user} names {found.key}, which waits for {what} and must stay in the last wave"
                    yield Prerequisite(found, "", doubt=doubt)
        yield from (Prerequisite(each, f"is called by {user}") for each in self._addresses.called_by(workload))
        for word in words if workload.resource.kind == "Job" else ():
            for each in index.named(word):
                is_awaited = each in index.workloads or (each.group_kind in self._app.providers)
                if is_awaited and not self._acts_on(workload, each):
                    yield Prerequisite(each, f"is named by {user}")

    def _unseen_needs(self, workload: Workload) -> Iterator[Prerequisite]:
        """What it may well need, and what may need more in turn. Only an object that must move takes these along."""
        user, is_stateful = workload.resource.key, workload.resource.kind == "StatefulSet"
        # Vault and many databases are not ready until a Job has set them up.
        for each in (
            *self._namesakes(workload),
            *(self._addresses.jobs_calling.get(workload.resource, ()) if is_stateful else ()),
        ):
            yield Prerequisite(each, "", doubt=f"{user} may need {each.key}, which may itself need anything")
            yield Prerequisite(each, f"may be needed by {user}")
        for kind, name in self._unexplained(workload):
            if not self.producers.guessed(kind, workload.namespace, name):
                doubt = f"{user} needs the {kind} {name}, which a custom resource of this render may make"
                yield Prerequisite(self._awaited_strangers, "", doubt=doubt)

    def _unexplained(self, workload: Workload) -> Iterator[tuple[str, str]]:
        """The Secrets and ConfigMaps that it needs, which are not rendered and have no certain producer."""
        for kind, name, is_optional in dict.fromkeys(workload.references()):
            place = (kind, workload.namespace, name)
            is_absent = kind in ("ConfigMap", "Secret") and not is_optional and not self._index.find("", *place)
            if is_absent and self.producers.is_unfilled(*place) and not self.producers.certain(*place):
                yield kind, name

    def _namesakes(self, workload: Workload) -> list[Resource]:
        """The resources that its missing Secrets, ConfigMaps and hosts are named after, as `pg-rw` is after `pg`."""
        if not self._app.providers:
            return []
        called = (host for host in self._addresses.hosts(workload) if not any(self._addresses.behind(host, workload)))
        names = (*(name for _, name in self._unexplained(workload)), *called)
        found = (each for name in names for stem in stems(name) for each in self._index.named(stem))
        custom = dict.fromkeys(each for each in found if each.group_kind in self._app.providers)
        kinds = self._app.kinds
        return [
            it
            for it in custom
            if kinds.has_health_check(it) and not kinds.waits_for(it) and not self._acts_on(workload, it)
        ]

    @cached_property
    def _awaited_strangers(self) -> tuple[Resource, ...]:
        """The custom resources that stay behind for their health check, and whose operator is in another app."""
        app = self._app
        foreign = (each for kind in app.providers if not app.controllers(kind[0]) for each in self._index.by_kind[kind])
        return tuple(each for each in foreign if app.kinds.has_health_check(each) and not app.kinds.secrets(each))

    def _webhooks_it_serves(self, workload: Workload) -> Iterator[Prerequisite]:
        """Its webhook configurations and converted CRDs. An operator writes its CA into them, or stops without them."""
        server = workload.resource
        for caller in self._served.get(server, ()):
            reason = f"is used by {server.key}" if caller.is_crd else f"registers the webhook of {server.key}"
            yield Prerequisite(caller, reason)

    @cached_property
    def _served(self) -> dict[Resource, list[Resource]]:
        found: dict[Resource, list[Resource]] = {}
        index = self._index
        for configuration in self.configurations:
            block = self.self_blocking.get(configuration)
            for server in () if block and block.can_come_later else webhooks.servers(configuration, index):
                found.setdefault(server, []).append(configuration)
        for crd in self.converted:
            clients = (workload.resource for workload in index.rbac.who_names(group_of(crd.name)))
            for user in dict.fromkeys((*index.servers(conversion_client(crd)), *clients)):
                found.setdefault(user, []).append(crd)
        return found

    @cached_property
    def configurations(self) -> list[Resource]:
        """The webhook configurations that can work before the Sync phase ends."""
        found = webhooks.configurations(self._index)
        return [each for each in found if not webhooks.post_sync_injector(each, self._index)]

    def _servers(self, caller: Resource) -> Iterator[Prerequisite]:
        """The Services and workloads behind a webhook or an APIService, which refuses requests until they run."""
        for endpoint in webhooks.endpoints(caller):
            if service := self._index.service(endpoint):
                what = self._app.kinds.waits_for(service)
                doubt = what and f"{caller.key} calls {service.key}, which waits for {what} in the last wave"
                yield Prerequisite(service, f"is called for {caller.key}", doubt=doubt)
                yield from (Prerequisite(server, f"serves {caller.key}") for server in self._index.backends(service))

    def _ca(self, caller: Resource) -> Iterator[Prerequisite]:
        """What makes and injects the CA that a webhook or an APIService is rendered without."""
        if not webhooks.lacks_ca(caller):
            return
        reason, injectors = f"provides the CA of {caller.key}", webhooks.ca_injectors(caller, self._index)
        yield from (Prerequisite(each, reason) for each in (tuple(injectors.naming_it), injectors.others))
        namespace, _, name = string(caller.annotations, _CA_FROM_CERTIFICATE).partition("/")
        if certificate := self._index.find("cert-manager.io", "Certificate", namespace, name):
            yield Prerequisite(certificate, reason)
        namespace, _, name = string(caller.annotations, _CA_FROM_SECRET).partition("/")
        if name:
            certain = tuple(self.producers.certain("Secret", namespace, name))
            yield Prerequisite(certain or self.producers.guessed("Secret", namespace, name), reason)

    def _of_custom_resource(self, resource: Resource) -> Iterator[Prerequisite]:
        """Its controller, and what its spec refers to.

        Those references come strictly earlier if it has a health check, as a resource that misses one is Degraded and
        fails the sync. Only a Certificate just waits.
        """
        reason = f"is used by {resource.key}"
        is_strict = self._app.kinds.has_health_check(resource)
        yield from (Prerequisite(each, f"approves {resource.key}") for each in self._app.approvers(resource))
        controllers = self._app.controllers(resource.group)
        yield from (Prerequisite(each, f"reconciles {resource.key}") for each in controllers)
        # A controller in another app needs the pod network as much as one in this.
        if not controllers and (is_strict or resource.key in self._app.installer_keys):
            yield from self.pod_network
        for key, value in fields_of(resource.data.get("spec")):
            for item in value if isinstance(value, list) else [value]:
                name = item if isinstance(item, str) else string(item, "name")
                if not name:
                    continue
                if ("ecret" in key and "Store" not in key) or string(item, "kind") == "Secret":
                    producers = self.producers.known(resource.namespace, name)
                    yield from (Prerequisite(each, reason, is_strict) for each in producers)
                elif key.endswith(("Ref", "Refs")):
                    found = self._referred(resource, key, name, item)
                    yield from (
                        Prerequisite(each, reason, is_strict and resource.kind != "Certificate") for each in found
                    )

    def _referred(self, resource: Resource, key: str, name: str, reference: Any) -> list[Resource]:
        """The objects that a reference may mean. With no kind, `profileRef` means a kind with "profile" in its name."""
        # A cluster-scoped resource is filed under the default namespace, as the index does not know its scope.
        places = (string(reference, "namespace"), self._index.namespace_of(resource), self._index.default_namespace, "")
        named = [each for each in self._index.named(name) if self._index.namespace_of(each) in places]
        if kind := string(reference, "kind"):
            return [each for each in named if each.kind == kind]
        word = key.rpartition("Ref")[0].lower()
        exact = [each for each in named if (each.group, each.kind.lower()) == (resource.group, word)]
        custom = [each for each in named if each.group_kind in self._app.providers]
        alike = [each for each in custom if word and word in each.kind.lower()]
        return exact or alike or [each for each in custom if each.group == resource.group and each is not resource]
