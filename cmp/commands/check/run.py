"""Runs the checks. Each yields its outcomes from the worst on, and the first is the one that counts."""

from collections.abc import Callable, Iterator
from functools import partial

from cmp.clients.cluster import ClusterError, UnreachableError
from cmp.commands.check import settings, sidecar
from cmp.commands.check.install import Install
from cmp.commands.check.outcome import Outcome, Outcomes

Check = Callable[[Install], Iterator[Outcome]]

_AFTER: dict[str, Check] = {
    "version": settings.version,
    "sidecar": sidecar.sidecar,
    "repo.server": sidecar.repo_server_address,
    "NO_PROXY": sidecar.no_proxy,
    "TLS": sidecar.tls,
    "controller": settings.controller,
    "clusters": settings.clusters,
    "health checks": settings.health_checks,
    "policy": settings.policy,
    "projects": settings.projects,
}
_BEFORE: dict[str, Check] = {
    "version": settings.version,
    "NO_PROXY": partial(sidecar.no_proxy, is_before_install=True),
    "TLS": partial(sidecar.tls, is_before_install=True),
    "health checks": partial(settings.health_checks, is_before_install=True),
    "projects": settings.projects,
}


def check(install: Install, is_before_install: bool) -> Outcomes:
    return [(name, _first(run, install)) for name, run in (_BEFORE if is_before_install else _AFTER).items()]


def _first(run: Check, install: Install) -> Outcome:
    try:
        return next(run(install))
    except UnreachableError:
        raise
    except ClusterError as error:
        return Outcome("unknown", f"It could not be checked: {error}.", "Run this as someone who may read that.")
