"""Checks a plan's items against a cluster, and waits for them. It only reads."""

import time
from collections.abc import Callable, Sequence

from cmp.clients.cluster import (
    CRDS,
    NAMESPACES,
    ApiResource,
    Cluster,
    ClusterError,
    ForbiddenError,
    Object,
    UnreachableError,
)
from cmp.commands.plan import model, rules
from cmp.commands.plan.model import Requirement
from cmp.commands.plan.readiness import unserved_versions, why_not_ready
from cmp.commands.plan.receipt import FAILED, NOT_CHECKED, PASSED, Check

POLL_SECONDS = 1.0

Progress = Callable[[Sequence[Check]], None]

# helm-expt's items carry no apiVersion, and some of its kinds are no Kubernetes objects at all.
_WELL_KNOWN = {
    resource.kind: resource
    for resource in (
        CRDS,
        NAMESPACES,
        ApiResource("apiregistration.k8s.io", "v1", "apiservices", "APIService", False),
        ApiResource("apps", "v1", "deployments", "Deployment", True),
        ApiResource("apps", "v1", "statefulsets", "StatefulSet", True),
        ApiResource("apps", "v1", "daemonsets", "DaemonSet", True),
        ApiResource("batch", "v1", "jobs", "Job", True),
        ApiResource("", "v1", "configmaps", "ConfigMap", True),
        ApiResource("", "v1", "secrets", "Secret", True),
        ApiResource("", "v1", "services", "Service", True),
        ApiResource("", "v1", "serviceaccounts", "ServiceAccount", True),
        ApiResource("storage.k8s.io", "v1", "storageclasses", "StorageClass", False),
        ApiResource("networking.k8s.io", "v1", "ingressclasses", "IngressClass", False),
        ApiResource("scheduling.k8s.io", "v1", "priorityclasses", "PriorityClass", False),
    )
}


def await_requirements(
    cluster: Cluster, requirements: Sequence[Requirement], seconds: float, progress: Progress
) -> dict[Requirement, Check]:
    """Check until all hold or time runs out. The answer comes from one last pass over every item."""
    deadline = time.monotonic() + seconds
    while True:
        checks, pending = _one_pass(cluster, requirements)
        if not pending or time.monotonic() >= deadline:
            return checks
        while pending and (left := deadline - time.monotonic()) > 0:
            progress(list(checks.values()))
            time.sleep(min(POLL_SECONDS, left))
            again, pending = _one_pass(cluster, pending)
            checks.update(again)


def unanswered(section: str, subject: str, error: ClusterError) -> Check:
    return Check(section, subject, NOT_CHECKED, f"The cluster gave no answer: {error}", unanswered=True)


def _one_pass(
    cluster: Cluster, requirements: Sequence[Requirement]
) -> tuple[dict[Requirement, Check], list[Requirement]]:
    """The checks, and the items that waiting may change. A refusal is not among those."""
    checks, pending = {}, []
    outage: UnreachableError | None = None
    cluster.rediscover()
    for item in requirements:
        try:
            if outage:
                raise outage
            checks[item] = _check(cluster, item)
            may_change = checks[item].result == FAILED
        except ClusterError as error:
            checks[item] = unanswered(item.section, item.subject, error)
            may_change = not isinstance(error, ForbiddenError) and error.status != 401
            outage = error if isinstance(error, UnreachableError) else None
        if may_change:
            pending.append(item)
    return checks, pending


def _check(cluster: Cluster, item: Requirement) -> Check:
    if item.is_unnamed:
        return _check_served_kind(cluster, item)
    resource = _WELL_KNOWN.get(item.kind)
    if item.api_version and (resource is None or resource.api_version != item.api_version):
        resource = cluster.resource(item.api_version, item.kind)
        if resource is None:
            return _unmet(item, f"cannot exist: the cluster does not serve {item.kind} in {item.api_version}")
    if resource is None:
        return _result(item, NOT_CHECKED, f"{item.kind} is no kind of object that can be looked up. {item.purpose}")
    if resource.namespaced and item.namespace == model.CLUSTER_SCOPE and not item.api_version:
        return _result(item, NOT_CHECKED, "The plan does not say which namespace it is in.")
    live = cluster.get(resource, item.name, item.namespace)
    if live is None and item.status == model.CREATED_ON_REQUEST:
        return _result(
            item, NOT_CHECKED, f"It is absent, and the plan cannot tell if it is created by {item.provider}."
        )
    return _judge(item, live, built_in=resource == _WELL_KNOWN.get(item.kind))


def _check_served_kind(cluster: Cluster, item: Requirement) -> Check:
    """A plural cannot be guessed, so discovery is asked for it. An aggregated API will do as well as a CRD."""
    api_versions = [name for name in cluster.group_versions() if name.rpartition("/")[0] == item.group]
    served = [found for name in api_versions if (found := cluster.resource(name, item.served_kind))]
    if not served:
        return _unmet(item, "is absent")
    if live := cluster.get(CRDS, f"{served[0].plural}.{item.group}"):
        return _judge(item, live)
    if missing := set(item.versions) - {found.version for found in served}:
        return _unmet(item, f"is not served in {', '.join(sorted(missing))}")
    return _result(item, PASSED, "It is served by an aggregated API.")


def _judge(item: Requirement, live: Object | None, built_in: bool = True) -> Check:
    if live is None:
        return _unmet(item, "is absent")
    kind = item.kind if built_in else ""
    if problem := why_not_ready(kind, live) or (unserved_versions(live, item.versions) if kind == model.CRD else ""):
        return _unmet(item, problem)
    state = f"is {model.READY_STATES[kind]}" if kind in model.READY_STATES else "exists"
    return _result(item, PASSED, f"It {state}" + (f" and serves {', '.join(item.versions)}." if item.versions else "."))


def _unmet(item: Requirement, problem: str) -> Check:
    fixes = {
        "app": f"Sync app {item.provider.name}, which provides it.",
        "operator": f"The operator in app {item.provider.name} provides it: sync that app, or read the operator's log.",
        "external": f"It comes from {item.provider.name}: apply that first.",
    }
    fix = fixes.get(item.provider.type, "The plan names no provider: install it first.")
    return Check(item.section, item.subject, FAILED, f"It {problem}. {fix}", rules.PREREQUISITE_UNMET)


def _result(item: Requirement, result: str, detail: str) -> Check:
    return Check(item.section, item.subject, result, detail.strip())
