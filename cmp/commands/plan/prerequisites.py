"""Checks that a plan's items exist in a cluster and are ready, and waits for them. It only reads."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from cmp.clients.cluster import (
    CONFIG_MAPS,
    CRDS,
    NAMESPACES,
    SECRETS,
    SERVICES,
    WORKLOAD_APIS,
    ApiResource,
    Cluster,
    ClusterError,
    ForbiddenError,
    UnreachableError,
)
from cmp.commands.plan.plan_file import CLUSTER_SCOPE, CRD_KIND, CREATED_ON_REQUEST, READY_STATES, Requirement
from cmp.commands.plan.receipt import CheckResult, failed, unanswered
from cmp.dependencies.model import parse_requirement
from cmp.findings import Problem, rule
from cmp.kube.fields import mappings
from cmp.kube.resource import Resource
from cmp.output.progress import Progress
from cmp.output.wording import first_of
from cmp.readiness.check import check_now

_POLL_SECONDS = 1.0

# An item of a plan, with the name of the list that it stands in.
PlanItem = tuple[str, Requirement]

# helm-expt's items carry no apiVersion, and some of its kinds are no Kubernetes objects at all.
_WELL_KNOWN = {
    api.kind: api
    for api in (
        CONFIG_MAPS,
        CRDS,
        NAMESPACES,
        SECRETS,
        SERVICES,
        *WORKLOAD_APIS,
        ApiResource("apiregistration.k8s.io", "v1", "apiservices", "APIService", False),
        ApiResource("batch", "v1", "jobs", "Job", True),
        ApiResource("", "v1", "serviceaccounts", "ServiceAccount", True),
        ApiResource("storage.k8s.io", "v1", "storageclasses", "StorageClass", False),
        ApiResource("networking.k8s.io", "v1", "ingressclasses", "IngressClass", False),
        ApiResource("scheduling.k8s.io", "v1", "priorityclasses", "PriorityClass", False),
    )
}


@rule(
    "prerequisite-unmet",
    "error",
    "An object that the plan requires is absent from the cluster, or not ready. Sync or apply its provider first.",
)
def prerequisite_unmet(item: Requirement, problem: str) -> Iterator[Problem]:
    name = item.provided_by.name
    fixes = {
        "app": f"Sync app {name}, which provides it.",
        "operator": f"The operator in app {name} provides it: sync that app, or read the operator's log.",
        "external": f"It comes from {name}: apply that first.",
    }
    fix = fixes.get(item.provided_by.type, "The plan names no provider: install it first.")
    yield Problem(item.subject, f"It {problem}. {fix}")


def await_requirements(
    cluster: Cluster, items: Sequence[PlanItem], seconds: float, progress: Progress
) -> dict[PlanItem, CheckResult]:
    """Check until all items pass or time runs out. The results come from one last pass over every item."""
    deadline = time.monotonic() + seconds
    while True:
        checks, pending = _one_pass(cluster, items)
        if not pending or time.monotonic() >= deadline:
            return checks
        while pending and (left := deadline - time.monotonic()) > 0:
            unmet = [check.subject for check in checks.values() if check.result == "failed" or check.is_unanswered]
            progress(f"waiting for {first_of(unmet)}", len(checks) - len(unmet), len(checks))
            time.sleep(min(_POLL_SECONDS, left))
            again, pending = _one_pass(cluster, pending)
            checks.update(again)


def _one_pass(cluster: Cluster, items: Sequence[PlanItem]) -> tuple[dict[PlanItem, CheckResult], list[PlanItem]]:
    """Check each item once. Also return those that waiting may change, which a refusal is not."""
    checks, pending = {}, []
    outage: UnreachableError | None = None
    cluster.rediscover()
    for section, item in items:
        try:
            if outage:
                raise outage
            check = _check(cluster, section, item)
            may_change = check.result == "failed"
        except ClusterError as error:
            check = unanswered(section, item.subject, error)
            may_change = not isinstance(error, ForbiddenError) and error.status != 401
            outage = error if isinstance(error, UnreachableError) else None
        checks[section, item] = check
        if may_change:
            pending.append((section, item))
    return checks, pending


def _check(cluster: Cluster, section: str, item: Requirement) -> CheckResult:
    def not_checked(reason: str) -> CheckResult:
        return CheckResult(section, item.subject, "not-checked", reason.strip())

    if needed := parse_requirement(item.waits_for):
        readiness = check_now(cluster, needed)
        if readiness.missing:
            return failed(section, prerequisite_unmet(item, f"is not ready: {readiness.missing[0].why}"))
        if readiness.unchecked:
            return not_checked("It may not be read.")
        return CheckResult(section, item.subject, "passed", "It is ready.")
    if item.is_unnamed:
        return _check_served_kind(cluster, section, item)
    api = _WELL_KNOWN.get(item.kind)
    if item.api_version and (api is None or api.api_version != item.api_version):
        api = cluster.resource(item.api_version, item.kind)
        if api is None:
            problem = f"cannot exist: the cluster does not serve {item.kind} in {item.api_version}"
            return failed(section, prerequisite_unmet(item, problem))
    if api is None:
        return not_checked(f"{item.kind} is no kind of object that can be looked up. {item.purpose}")
    if api.namespaced and item.namespace == CLUSTER_SCOPE and not item.api_version:
        return not_checked("The plan does not say which namespace it is in.")
    live = cluster.get(api, item.name, item.namespace)
    if live is None and item.status == CREATED_ON_REQUEST:
        return not_checked(f"It is absent, and the plan cannot tell if it is created by {item.provided_by}.")
    return _check_object(section, item, live)


def _check_served_kind(cluster: Cluster, section: str, item: Requirement) -> CheckResult:
    """Check a CRD whose name is not known, by asking discovery for its plural. An aggregated API will do as well."""
    served = cluster.served_versions(item.serves.group, item.serves.kind)
    crd = cluster.get(CRDS, f"{served[0].plural}.{item.serves.group}") if served else None
    if crd or not served:
        return _check_object(section, item, crd)
    if missing := set(item.serves.versions) - {api.version for api in served}:
        return failed(section, prerequisite_unmet(item, f"is not served in {', '.join(sorted(missing))}"))
    return CheckResult(section, item.subject, "passed", "It is served by an aggregated API.")


def _check_object(section: str, item: Requirement, live: Resource | None) -> CheckResult:
    if live is None:
        return failed(section, prerequisite_unmet(item, "is absent"))
    versions = item.serves.versions
    if problem := why_not_ready(live) or (_unserved_versions(live, versions) if live.is_crd else ""):
        return failed(section, prerequisite_unmet(item, problem))
    state = f"is {READY_STATES[live.kind]}" if _has_readiness(live) else "exists"
    serves = f" and serves {', '.join(versions)}" if versions else ""
    return CheckResult(section, item.subject, "passed", f"It {state}{serves}.")


def why_not_ready(live: Resource) -> str:
    """Why an object is not ready, judged by its status alone, or ""."""
    if live.metadata.get("deletionTimestamp"):
        return "is being deleted"
    return _READINESS[live.kind](live) if _has_readiness(live) else ""


def _has_readiness(live: Resource) -> bool:
    """Whether it is of a built-in kind that can be ready, and not of a custom one with the same name."""
    return live.kind in _READINESS and live.group == _WELL_KNOWN[live.kind].group


def _unserved_versions(crd: Resource, wanted: Sequence[str]) -> str:
    served = [str(entry.get("name")) for entry in mappings(crd.data, "spec", "versions") if entry.get("served")]
    missing = [version for version in wanted if version not in served]
    return f"does not serve {', '.join(missing)} (it serves {', '.join(served) or 'nothing'})" if missing else ""


def _condition(live: Resource, name: str) -> dict[str, Any]:
    return next((entry for entry in mappings(live.data, "status", "conditions") if entry.get("type") == name), {})


def _lacks(live: Resource, name: str, explained_by: str = "") -> str:
    condition = _condition(live, name)
    if condition.get("status") == "True":
        return ""
    cause = _condition(live, explained_by)
    reason = (cause if cause.get("status") == "False" else condition).get("message") or condition.get("reason")
    return f"is not {name}" + (f": {str(reason).rstrip('.')}" if reason else "")


def _stale_status(live: Resource) -> str:
    observed = live.get("status", "observedGeneration")
    is_behind = observed is not None and observed < (live.metadata.get("generation") or 0)
    return "has a change that its controller has not seen yet" if is_behind else ""


def _scaled_down(live: Resource) -> str:
    # Kubernetes calls a Deployment with no replicas Available, yet it serves nothing.
    return "is scaled to zero" if live.get("spec", "replicas") == 0 else ""


def _too_few(ready: int | None, wanted: int | None) -> str:
    return f"has {ready or 0} of {wanted} pods ready" if (ready or 0) < (wanted or 0) else ""


def _stateful_set(live: Resource) -> str:
    pods = _too_few(live.get("status", "readyReplicas"), live.get("spec", "replicas"))
    return _scaled_down(live) or _stale_status(live) or pods


def _daemon_set(live: Resource) -> str:
    if not (wanted := live.get("status", "desiredNumberScheduled")):
        return "runs on no node"
    return _stale_status(live) or _too_few(live.get("status", "numberAvailable"), wanted)


def _job(live: Resource) -> str:
    failure = _condition(live, "Failed")
    if failure.get("status") == "True":
        return f"has failed: {failure.get('message') or failure.get('reason')}"
    return _lacks(live, "Complete")


_READINESS: dict[str, Callable[[Resource], str]] = {
    CRD_KIND: lambda live: _lacks(live, "Established", explained_by="NamesAccepted"),
    "APIService": lambda live: _lacks(live, "Available"),
    "Deployment": lambda live: _scaled_down(live) or _stale_status(live) or _lacks(live, "Available"),
    "StatefulSet": _stateful_set,
    "DaemonSet": _daemon_set,
    "Job": _job,
}
