"""Finds what a workload calls, from the host names in its arguments, variables, ConfigMaps and Secrets."""

import binascii
import contextlib
import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from cmp.argocd import sync
from cmp.kube.fields import mapping, mappings, string, strings
from cmp.kube.resource import Resource
from cmp.kube.workloads import Workload
from cmp.rewrite.app import RenderedApp

_LABEL = r"[a-z][a-z0-9-]{0,62}"
# The first label of //host, user@host, host:port, host.namespace.svc, or the value of a setting such as DB_HOST.
_HOST = re.compile(
    rf"(?://|@|(?i:host|hostname|server|addr|address|endpoint|brokers?)[\"']? ?[=:] ?[\"']?)({_LABEL})(?![\w-])"
    rf"|(?<![\w.-])({_LABEL})(?=:\d|\.{_LABEL}\.svc)"
)


class Addresses:
    def __init__(self, app: RenderedApp) -> None:
        self._index, self._kinds = app.index, app.kinds
        self._hosts: dict[Resource, list[str]] = {}

    def hosts(self, workload: Workload) -> list[str]:
        """The first label of each. They come from Secrets too, so print only the names of objects that they match."""
        texts = []
        for container in workload.containers:
            texts += [*strings(container, "command"), *strings(container, "args")]
            texts += (f"{string(each, 'name')}={string(each, 'value')}" for each in mappings(container, "env"))
        found = _hosts_in(texts)
        for kind, name, _ in dict.fromkeys(workload.references()):
            if kind in ("ConfigMap", "Secret") and (source := self._index.find("", kind, workload.namespace, name)):
                if source not in self._hosts:
                    self._hosts[source] = _hosts_in(_settings(source))
                found += self._hosts[source]
        return list(dict.fromkeys(found))

    def called_by(self, workload: Workload) -> list[Resource]:
        """The Services that a workload names in any way, and their workloads."""
        names = dict.fromkeys((*workload.words(), *self.hosts(workload)))
        return [each for name in names for each in self.behind(name, workload)]

    def behind(self, name: str, caller: Workload) -> Iterator[Resource]:
        """The Service of this name that a workload can mean, unless it is a load balancer, and its workloads."""
        for service in self._index.named(name):
            if service.group_kind == ("", "Service") and not self._kinds.waits_for(service):
                namespace = self._index.namespace_of(service)
                if namespace in (caller.namespace, "") or not caller.namespace or namespace in caller.words():
                    yield from (service, *self._index.backends(service))

    @cached_property
    def jobs_calling(self) -> dict[Resource, list[Resource]]:
        """For each workload, the Jobs of the Sync phase that call it or name its first pod."""
        found: dict[Resource, list[Resource]] = {}
        for job, workload in self._index.workloads.items():
            if job.kind == "Job" and sync.in_sync_phase(job):
                pods = (it for word in workload.words() if word.endswith("-0") for it in self._index.named(word[:-2]))
                for each in dict.fromkeys((*self.called_by(workload), *pods)):
                    found.setdefault(each, []).append(job)
        return found


def stems(name: str) -> list[str]:
    """The names that an operator may have made this one from, by adding a suffix or a user's name.

    >>> stems("orders-db-rw"), stems("app.orders.credentials")
    (['orders-db-rw', 'orders-db', 'orders'], ['app.orders.credentials', 'app', 'orders', 'credentials'])
    """
    parts = name.split("-")
    prefixes = ["-".join(parts[:count]) for count in range(len(parts), 0, -1)]
    return [*prefixes, *(name.split(".") if "." in name else ())]


def _hosts_in(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(found[1] or found[2] for text in texts for found in _HOST.finditer(text)))


def _settings(resource: Resource) -> Iterator[str]:
    yield from (f"{key}={value}" for key, value in mapping(resource.data, "stringData").items())
    for key, value in mapping(resource.data, "data").items():
        with contextlib.suppress(ValueError):
            is_encoded = resource.kind == "Secret"
            yield f"{key}={binascii.a2b_base64(str(value)).decode() if is_encoded else value}"
