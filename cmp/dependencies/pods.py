"""Finds what a workload's pods need in order to turn healthy."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from cmp.dependencies.app import AppObjects
from cmp.dependencies.guesses import Names, is_a_database, written_hosts
from cmp.dependencies.model import Dependency, Effect, Evidence
from cmp.dependencies.secrets import Producers
from cmp.kube.fields import mappings, string
from cmp.kube.rbac import CREATE
from cmp.kube.resource import Resource
from cmp.kube.workloads import Workload


class Pods:
    def __init__(self, app: AppObjects, producers: Producers, names: Names) -> None:
        self._app, self._index, self._producers, self._names = app, app.index, producers, names

    def needs(self, workload: Workload) -> Iterator[Dependency]:
        for find in (self._to_start, self._optional, self._storage, self._servers, self._set_up):
            yield from find(workload)

    def namesakes(self, workload: Workload) -> list[Resource]:
        return self._names.namesakes(workload, (name for _, name in self._producers.unexplained(workload)))

    def stoppers(self, workload: Workload) -> list[tuple[Resource, ...]]:
        """List the guesses that are good enough to warn of a hang. Of each tuple, any one will do."""
        namesakes = self.namesakes(workload) if workload.resource.kind == "Job" else []
        return [*filter(None, self._names.jobs_awaited_by(workload)), *((found,) for found in namesakes)]

    def _to_start(self, workload: Workload) -> Iterator[Dependency]:
        """Yield what the kubelet needs in order to start a pod, and the pod's rights."""
        user, namespace, index = workload.resource.key, workload.namespace, self._index
        for kind, name, is_optional in workload.references:
            if is_optional or (kind, name) == ("ServiceAccount", "default"):
                continue
            if found := index.find("", kind, namespace, name):
                # A chart may render it twice: as a hook, and as an ordinary object.
                yield _needs(workload, index.with_key(found.key), Evidence.MANIFEST, f"is used by {user}")
            if kind in ("Secret", "ConfigMap"):
                producers = self._others(workload, self._producers.certain(kind, namespace, name))
                yield _needs(workload, producers, Evidence.TABLE, f"provides {kind} {name} for {user}")
        if workload.account != "default":
            bindings = list(filter(self._can_be_applied, index.rbac.bindings(workload)))
            for rights in (bindings, filter(None, map(index.rbac.role_of, bindings))):
                yield _needs(workload, rights, Evidence.MANIFEST, f"gives {user} its rights")

    def _optional(self, workload: Workload) -> Iterator[Dependency]:
        """Yield what a pod can start without, and what may fill a Secret or ConfigMap that nothing surely fills."""
        user, namespace, producers = workload.resource.key, workload.namespace, self._producers
        for kind, name, is_optional in workload.references:
            reason = f"provides {kind} {name} for {user}"
            if found := self._index.find("", kind, namespace, name):
                yield _needs(workload, [found], Evidence.POSSIBLE, f"is used by {user}")
            if is_optional and kind == "Secret":
                for producer in self._others(workload, producers.by_the_table(namespace, name)):
                    yield _needs(workload, [producer], Evidence.POSSIBLE, reason)
            elif not is_optional and kind in ("Secret", "ConfigMap") and not producers.certain(kind, namespace, name):
                possible = producers.possible(kind, namespace, name)
                if possible and possible[0] not in self._index.workloads:
                    possible = tuple(self._others(workload, possible))
                yield _needs(workload, possible, Evidence.POSSIBLE, reason)
        # No kubelet tries a Job's image for long enough that its pull Secret could come a phase later.
        for entry in mappings(workload.pod, "imagePullSecrets") if workload.resource.kind == "Job" else ():
            if found := self._index.find("", "Secret", namespace, string(entry, "name")):
                yield _needs(workload, self._index.with_key(found.key), Evidence.MANIFEST, f"is used by {user}")

    def _storage(self, workload: Workload) -> Iterator[Dependency]:
        """Yield what a pod's volumes come from. Manifests hide what a provisioner in this render needs."""
        if not workload.has_claims:
            return
        user = workload.resource.key
        for volume in mappings(workload.pod, "volumes"):
            name = string(volume, "csi", "volumeAttributes", "secretProviderClass")
            if found := self._index.find("secrets-store.csi.x-k8s.io", "SecretProviderClass", workload.namespace, name):
                yield _needs(workload, [found], Evidence.POSSIBLE, f"is used by {user}")
        for source in self._index.of_kind("storage.k8s.io", "CSIDriver", "StorageClass"):
            if source.get("provisioner") != "kubernetes.io/no-provisioner":
                yield _doubt(workload, [source], f"{user} has a volume that may come from {source.key}, in this render")
                yield _needs(workload, self.provisioners, Evidence.POSSIBLE, f"may provide a volume for {user}")

    def _servers(self, workload: Workload) -> Iterator[Dependency]:
        """Yield what a workload calls or waits for."""
        user, names = workload.resource.key, self._names
        for found in names.addresses_named_by(workload):
            what = self._app.kinds.waits_for(found)
            yield _doubt(workload, [found], f"{user} names {found.key}, which waits for {what} and must stay last")
        for found in names.called_by(workload):
            yield _needs(workload, [found], Evidence.GUESS, f"is called by {user}")
        for agents in names.sharing_sockets(workload):
            yield _needs(workload, agents, Evidence.GUESS, f"shares a folder of sockets with {user}")
        if workload.resource.kind != "Job":
            return
        for found in names.awaited_by(workload):
            yield _needs(workload, [found], Evidence.GUESS, f"is named by {user}")
        for host in names.hosts(workload):
            for found in filter(self._index.workloads.__contains__, names.behind(host, workload)):
                if self._job_calls(workload, host, found):
                    yield _needs(workload, [found], Evidence.MANIFEST, f"is called by {user}")

    def _job_calls(self, job: Workload, host: str, server: Resource) -> bool:
        """Whether a Job cannot finish without a server that it names. One that makes a certificate names its hosts."""
        makes_secrets = self._index.rbac.allowing(job, CREATE, "", "secrets")
        if is_a_database(next(self._names.behind(host, job))):
            return not (makes_secrets and self._lacks_a_secret(self._index.workloads[server]))
        return not makes_secrets and not self._is_its_application(job, host, server)

    def _lacks_a_secret(self, workload: Workload) -> bool:
        names = (name for kind, name, _ in workload.references if kind == "Secret")
        return any(self._producers.is_unfilled("Secret", workload.namespace, name) for name in names)

    def _is_its_application(self, job: Workload, host: str, server: Resource) -> bool:
        """Whether a Deployment shares a Job's ConfigMap, or is named only in its settings and calls one that does.

        An application's ConfigMap names all its parts, though its migration calls few, and they may need that first.
        """
        if server.kind != "Deployment":
            return False
        calls = [(host, job)]
        if host not in written_hosts(job):
            caller = self._index.workloads[server]
            calls += ((other, caller) for other in self._names.hosts(caller))
        behind = (list(self._names.behind(*call)) for call in calls)
        parts = (part for found in behind if found and not is_a_database(found[0]) for part in found)
        deployments = (self._index.workloads[part] for part in parts if part.kind == "Deployment")
        return any(_config_maps(job) & _config_maps(part) for part in deployments)

    def _set_up(self, workload: Workload) -> Iterator[Dependency]:
        """Yield what may have to set a workload up. That may itself need anything, so only a required move takes it."""
        user, callers = workload.resource.key, self._names.callers_of(workload.resource)
        jobs = [caller for caller in callers if caller.kind == "Job"]
        for found in (*self.namesakes(workload), *jobs):
            yield _doubt(workload, [found], f"{user} may need {found.key}, which may itself need anything")
            yield _needs(workload, [found], Evidence.GUESS, f"may be needed by {user}")
        for found in callers:
            yield _needs(workload, [found], Evidence.GUESS, f"calls {user}, and may have to set it up")
        for awaited in self._names.jobs_awaited_by(workload):
            yield _needs(workload, awaited, Evidence.GUESS, f"is awaited by an init container of {user}")

    @cached_property
    def provisioners(self) -> tuple[Resource, ...]:
        """The workloads that may create volumes, and the node plugins that mount them."""
        creators = [workload for workload, _ in self._index.rbac.who_can(CREATE, "", "persistentvolumes")]
        plugins = [workload for workload in self._index.long_running if workload.mounts_host_path("/kubelet/plugins")]
        return tuple(dict.fromkeys(workload.resource for workload in (*creators, *plugins)))

    def _others(self, workload: Workload, producers: Iterable[Resource]) -> list[Resource]:
        return [producer for producer in producers if not self._app.acts_on(workload.resource, producer)]

    def _can_be_applied(self, resource: Resource) -> bool:
        """False for an object in a namespace that an operator of this render may have yet to create."""
        return not (self._app.may_lack_namespace(resource) and self._app.namespace_creators)


def _config_maps(workload: Workload) -> set[str]:
    return {name for kind, name, _ in workload.references if kind == "ConfigMap"}


def _needs(workload: Workload, providers: Iterable[Resource], evidence: Evidence, reason: str) -> Dependency:
    return Dependency((workload.resource,), tuple(providers), Effect.UNHEALTHY, evidence, reason)


def _doubt(workload: Workload, providers: Iterable[Resource], why: str) -> Dependency:
    return Dependency((workload.resource,), tuple(providers), Effect.UNKNOWN, Evidence.GUESS, why)
