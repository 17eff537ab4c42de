"""Every guess from a name, each with a real release that needs it.

A guess may stop a move, take more along, or raise a finding. It never causes a move.
"""

import binascii
import contextlib
import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from cmp.argocd import sync
from cmp.dependencies.app import AppObjects
from cmp.kube.fields import fields_of, mapping, mappings, string, strings
from cmp.kube.resource import Resource
from cmp.kube.workloads import Workload, command_text, without_logins

_LABEL = r"[a-z][a-z0-9-]{0,62}"
_FILLERS = {"certified", "cluster", "community", "openshift", "operator", "provider", "redhat", "rh", "subscription"}
# MySQL, PostgreSQL, PgBouncer, Redis and MongoDB.
_DATABASE_PORTS = (3306, 5432, 6432, 6379, 27017)
_WAITS = re.compile(r"wait|check(?!out)|until|while", re.IGNORECASE)
_TOPICS = re.compile(r"migrat|schema(?![-_]?registry)", re.IGNORECASE)
# The command `migrate`, other than to ask whether there is anything to do.
_MIGRATES = re.compile(r"(?<![\w/-])migrate(?![\w/.-]|:status| +(?:status|--check|--plan))", re.IGNORECASE)
# What follows the first label of a name in the public DNS, and not of service.namespace or of a name with .svc in it.
_PUBLIC = r"(?![\w.-]{0,200}\.svc\b)\.(?:[\w-]{1,63}\.\w|(?:com|io|net|org)(?![\w-]))"
# The first label of //host, user@host, host:port, host.namespace.svc, or the value of a setting such as DB_HOST.
# A bucket is no host, and user:1234@ is no port.
_HOST = re.compile(
    r"(?:(?<!s3:)(?<!gs:)//|@|(?i:host|hostname|server|addr|address|endpoint|brokers?)[\"']? ?[=:] ?[\"']?)"
    rf"({_LABEL})(?![\w-]|{_PUBLIC}|:[^\s/@]{{0,200}}@)"
    rf"|(?<![\w.-])({_LABEL})(?=:\d(?![^\s/@]{{0,200}}@)|\.{_LABEL}\.svc)"
)
_NAMESPACE = re.compile(rf"\.{_LABEL}(?=\.svc\b|[:/\s]|$)")


class Names:
    """Finds the objects that a workload seems to mean in its arguments, variables, ConfigMaps and Secrets."""

    def __init__(self, app: AppObjects) -> None:
        self._app, self._index = app, app.index
        self._hosts: dict[Resource, list[str]] = {}

    def hosts(self, workload: Workload) -> list[str]:
        """List each host as NAME or NAME.NAMESPACE. They come from Secrets too, so print only what they match."""
        found = written_hosts(workload)
        for kind, name, _ in workload.references:
            if kind in ("ConfigMap", "Secret") and (source := self._index.find("", kind, workload.namespace, name)):
                if source not in self._hosts:
                    self._hosts[source] = _hosts_in(_settings(source))
                found += self._hosts[source]
        return list(dict.fromkeys(found))

    def called_by(self, workload: Workload) -> list[Resource]:
        """List the Services that a workload names in any way, and their workloads. Argo CD's own call its Redis so."""
        names = dict.fromkeys((*workload.words(), *self.hosts(workload)))
        return [resource for name in names for resource in self.behind(name, workload)]

    def behind(self, name: str, caller: Workload) -> Iterator[Resource]:
        """Yield the Service of a name that a workload can mean, unless it is a load balancer, and its workloads.

        A StatefulSet's first pod stands for its Service, as in the hook of Bitnami's etcd.
        """
        name, _, written = name.partition(".")
        if name.endswith("-0") and (of_pod := self._index.find("apps", "StatefulSet", caller.namespace, name[:-2])):
            name, written = string(of_pod.data, "spec", "serviceName"), ""
        for service in self._index.named(name):
            if service.group_kind == ("", "Service") and not self._app.kinds.waits_for(service):
                namespace = self._index.namespace_of(service)
                is_near = namespace == caller.namespace or not caller.namespace or namespace in caller.words()
                if not namespace or (namespace == written if written else is_near):
                    yield from (service, *self._index.backends(service))

    def addresses_named_by(self, workload: Workload) -> Iterator[Resource]:
        """Yield the load balancers and Ingresses that a workload names, as ingress-nginx does in --publish-service."""
        for word in workload.words():
            for group, kind in (("", "Service"), ("networking.k8s.io", "Ingress")):
                found = self._index.find(group, kind, workload.namespace, word)
                if found and self._app.kinds.waits_for(found):
                    yield found

    def awaited_by(self, job: Workload) -> Iterator[Resource]:
        """Yield the workloads and resources that a Job names, as the hooks of Cluster API's operator do."""
        for word in job.words():
            for resource in self._index.named(word):
                is_awaitable = resource in self._index.workloads or self._app.is_custom(resource)
                observes = self._app.kinds.of(resource.group_kind).observes
                if is_awaitable and not observes and not self._app.acts_on(job.resource, resource):
                    yield resource

    def namesakes(self, workload: Workload, missing: Iterable[str]) -> list[Resource]:
        """List the resources after which a workload's hosts and `missing` Secrets are named.

        CloudNativePG makes the Service `orders-rw` for the Cluster `orders`.
        """
        if not self._app.providers:
            return []
        unknown_hosts = [
            host.partition(".")[0] for host in self.hosts(workload) if not any(self.behind(host, workload))
        ]
        found = named_after((*missing, *unknown_hosts), self._app)
        return [resource for resource in found if not self._app.acts_on(workload.resource, resource)]

    def sharing_sockets(self, workload: Workload) -> list[tuple[Resource, ...]]:
        """List the DaemonSets of each folder of sockets that one mounts. TopoLVM's node plugin reaches lvmd so."""
        return [self._by_socket_folder[folder] for folder in _socket_folders(workload)]

    def callers_of(self, server: Resource) -> list[Resource]:
        """List what may have to set up a StatefulSet before that is ready, as an unsealer does Vault.

        A database's clients do no such thing.
        """
        callers = self._callers.get(server, []) if server.kind == "StatefulSet" else []
        return [caller for caller in callers if caller.kind == "Job" or server not in self._databases]

    def jobs_awaited_by(self, workload: Workload) -> Iterator[tuple[Resource, ...]]:
        """Yield the Jobs that an init container seems to wait for, as Airflow's `wait-for-airflow-migrations` does.

        Of each tuple, any one will do. A container that runs the migration itself waits for none.
        """
        jobs = self._index.of_kind("batch", "Job")
        for container in mappings(workload.pod, "initContainers") if jobs else ():
            name, command = string(container, "name"), command_text(container)
            text = f"{name} {string(container, 'image')} {command}"
            if _WAITS.search(text):
                subject = f"{name} {command}" if _WAITS.search(name) else command
                topics = set() if _MIGRATES.search(command) else _topics(subject)
                words = set(re.findall(r"[\w-]+", command)) if "job" in text.lower() else ()
                named = [job for job in jobs if job.name in words]
                found = named or [job for job in jobs if topics & self._topics_of_jobs.get(job, set())]
                yield tuple(job for job in found if job is not workload.resource)

    def referred(self, resource: Resource, field: str, reference: object) -> list[Resource]:
        """List what a field that ends in Ref may mean. With no kind, `profileRef` means a kind such as NodeProfile."""
        index = self._index
        name = reference if isinstance(reference, str) else string(reference, "name")
        # A cluster-scoped resource is filed under the default namespace, as the index does not know its scope.
        places = (string(reference, "namespace"), index.namespace_of(resource), index.default_namespace, "")
        named = [other for other in index.named(name) if index.namespace_of(other) in places]
        if kind := string(reference, "kind"):
            return [other for other in named if other.kind == kind]
        word = field.rpartition("Ref")[0].lower()
        exact = [other for other in named if (other.group, other.kind.lower()) == (resource.group, word)]
        custom = list(filter(self._app.is_custom, named))
        alike = [other for other in custom if word and word in other.kind.lower()]
        return exact or alike or [other for other in custom if other.group == resource.group and other is not resource]

    @cached_property
    def _topics_of_jobs(self) -> dict[Resource, set[str]]:
        jobs = (workload for resource, workload in self._index.workloads.items() if resource.kind == "Job")
        commands = {job.resource: " ".join(map(command_text, mappings(job.pod, "containers"))) for job in jobs}
        return {job: _topics(f"{job.name} {command}") for job, command in commands.items()}

    @cached_property
    def _by_socket_folder(self) -> dict[str, tuple[Resource, ...]]:
        found: dict[str, list[Resource]] = {}
        for resource, workload in self._index.workloads.items():
            for folder in _socket_folders(workload):
                found.setdefault(folder, []).append(resource)
        return {folder: tuple(agents) for folder, agents in found.items()}

    @cached_property
    def _databases(self) -> set[Resource]:
        services = filter(is_a_database, self._index.of_kind("", "Service"))
        return {server for service in services for server in self._index.backends(service)}

    @cached_property
    def _callers(self) -> dict[Resource, list[Resource]]:
        found: dict[Resource, list[Resource]] = {}
        for caller, workload in self._index.workloads.items():
            if sync.in_sync_phase(caller):
                first_pods = [word.removesuffix("-0") for word in workload.words() if word.endswith("-0")]
                by_pod = [server for name in first_pods for server in self._index.named(name)]
                for server in dict.fromkeys((*self.called_by(workload), *by_pod)):
                    if server is not caller:
                        found.setdefault(server, []).append(caller)
        return found


def written_hosts(workload: Workload) -> list[str]:
    """List the hosts in a workload's own commands and variables."""
    texts = []
    for container in workload.containers:
        texts += [*strings(container, "command"), *strings(container, "args")]
        texts += (f"{string(entry, 'name')}={string(entry, 'value')}" for entry in mappings(container, "env"))
    return _hosts_in(texts)


def named_after(names: Iterable[str], app: AppObjects) -> list[Resource]:
    """List the resources for which an operator may have made objects of some names."""
    found = dict.fromkeys(resource for name in names for stem in _stems(name) for resource in app.index.named(stem))
    awaited = filter(app.kinds.has_health_check, filter(app.is_custom, found))
    return [resource for resource in awaited if not app.kinds.waits_for(resource)]


def names_of_outputs(resource: Resource) -> set[str]:
    """Guess the Secrets that a custom resource makes, as Crossplane's do by `writeConnectionSecretToRef`."""
    names = {resource.name} if "Secret" in resource.kind and "Store" not in resource.kind else set()
    for field, value in fields_of(resource.data.get("spec")):
        if field in ("destination", "target", "writeConnectionSecretToRef") or field.endswith("ecretName"):
            names.add(value if isinstance(value, str) else string(value, "name"))
        elif field == "secretTemplates":
            names.update(string(template, "name") for template in mappings(value))
    return names


def names_a_secret(field: str, reference: object) -> bool:
    """Guess whether a field of a custom resource names a Secret, as `bootstrap.initdb.secret` does in CloudNativePG."""
    return ("ecret" in field and "Store" not in field) or string(reference, "kind") == "Secret"


def is_a_database(service: Resource) -> bool:
    """Guess by its first port whether a Service is a database's, as Harbor's `harbor-database` is."""
    return any(entry.get("port") in _DATABASE_PORTS for entry in mappings(service.data, "spec", "ports")[:1])


def is_meant_for(annotation: str, webhook_name: str, address: str) -> bool:
    """Guess whether an annotation asks a webhook for injection, as `linkerd.io/inject` asks `injector.linkerd.svc`."""
    domain, _, key = annotation.rpartition("/")
    words = domain.split(".")[:-1]
    is_theirs = webhook_name.endswith(domain) or any(word in address for word in (*words[:1], *words[-1:]))
    return "inject" in f"{domain}/{key}" and is_theirs


def likeness(package: str, group: str, kind: str) -> int:
    """Score how likely an OLM or Crossplane package is to install a kind. It is 0 unless they share all its words.

    >>> [likeness("openshift-pipelines-operator", "tekton.dev", kind) for kind in ("PipelineRun", "Task")]
    [1, 0]
    """
    own, theirs = _singular_words(package) - _FILLERS, _singular_words(f"{group} {kind}")
    return len(own) + len(own & _singular_words(group.partition(".")[0])) if own <= theirs else 0


def _socket_folders(workload: Workload) -> list[str]:
    volumes = mappings(workload.pod, "volumes") if workload.resource.kind == "DaemonSet" else []
    paths = (string(volume, "hostPath", "path").removeprefix("/var").rstrip("/") for volume in volumes)
    return [path for path in paths if path.startswith("/run/")]


def _singular_words(text: str) -> set[str]:
    return {word.lower().removesuffix("s") for word in re.findall(r"[A-Z]?[a-z0-9]+|[A-Z]+(?![a-z])", text)}


def _topics(text: str) -> set[str]:
    return {topic.lower() for topic in _TOPICS.findall(text)}


def _stems(name: str) -> list[str]:
    """List the names that an operator may have made this one from, by adding a suffix or a user's name.

    >>> _stems("orders-db-rw"), _stems("app.orders.credentials")
    (['orders-db-rw', 'orders-db', 'orders'], ['app.orders.credentials', 'app', 'orders', 'credentials'])
    """
    parts = name.split("-")
    prefixes = ["-".join(parts[:count]) for count in range(len(parts), 0, -1)]
    return [*prefixes, *(name.split(".") if "." in name else ())]


def _hosts_in(texts: Iterable[str]) -> list[str]:
    matches = (match for text in texts for match in _HOST.finditer(without_logins(text)))
    return list(dict.fromkeys(map(_with_its_namespace, matches)))


def _with_its_namespace(host: re.Match[str]) -> str:
    namespace = _NAMESPACE.match(host.string, host.end())
    return (host[1] or host[2]) + (namespace[0] if namespace else "")


def _settings(resource: Resource) -> Iterator[str]:
    yield from (f"{key}={value}" for key, value in mapping(resource.data, "stringData").items())
    for key, value in mapping(resource.data, "data").items():
        with contextlib.suppress(ValueError):
            is_encoded = resource.kind == "Secret"
            yield f"{key}={binascii.a2b_base64(str(value)).decode() if is_encoded else value}"
