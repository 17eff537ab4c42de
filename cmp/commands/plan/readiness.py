"""Says why a live object is not ready, from its status alone. An empty answer means that it is."""

from collections.abc import Callable, Sequence
from typing import Any

from cmp.kube.fields import dig, mappings

Object = dict[str, Any]


def why_not_ready(kind: str, live: Object) -> str:
    if dig(live, "metadata", "deletionTimestamp"):
        return "is being deleted"
    return _PROBLEMS[kind](live) if kind in _PROBLEMS else ""


def unserved_versions(crd: Object, wanted: Sequence[str]) -> str:
    served = [str(entry.get("name")) for entry in mappings(dig(crd, "spec", "versions")) if entry.get("served")]
    missing = [version for version in wanted if version not in served]
    return f"does not serve {', '.join(missing)} (it serves {', '.join(served) or 'nothing'})" if missing else ""


def _condition(live: Object, name: str) -> Object:
    return next((entry for entry in mappings(dig(live, "status", "conditions")) if entry.get("type") == name), {})


def _lacks(live: Object, name: str, explained_by: str = "") -> str:
    condition = _condition(live, name)
    if condition.get("status") == "True":
        return ""
    cause = _condition(live, explained_by)
    reason = (cause if cause.get("status") == "False" else condition).get("message") or condition.get("reason")
    return f"is not {name}" + (f": {str(reason).rstrip('.')}" if reason else "")


def _unseen_change(live: Object) -> str:
    """A status written for an earlier spec says nothing about this one."""
    observed = dig(live, "status", "observedGeneration")
    is_behind = observed is not None and observed < (dig(live, "metadata", "generation") or 0)
    return "has a change that its controller has not seen yet" if is_behind else ""


def _scaled_down(live: Object) -> str:
    """Kubernetes calls a Deployment with no replicas Available, yet it serves nothing."""
    return "is scaled to zero" if dig(live, "spec", "replicas") == 0 else ""


def _too_few(ready: int | None, wanted: int | None) -> str:
    return f"has {ready or 0} of {wanted} pods ready" if (ready or 0) < (wanted or 0) else ""


def _deployment(live: Object) -> str:
    return _scaled_down(live) or _unseen_change(live) or _lacks(live, "Available")


def _stateful_set(live: Object) -> str:
    pods = _too_few(dig(live, "status", "readyReplicas"), dig(live, "spec", "replicas"))
    return _scaled_down(live) or _unseen_change(live) or pods


def _daemon_set(live: Object) -> str:
    wanted = dig(live, "status", "desiredNumberScheduled")
    if not wanted:
        return "runs on no node"
    return _unseen_change(live) or _too_few(dig(live, "status", "numberAvailable"), wanted)


def _job(live: Object) -> str:
    failure = _condition(live, "Failed")
    if failure.get("status") == "True":
        return f"has failed: {failure.get('message') or failure.get('reason')}"
    return _lacks(live, "Complete")


_PROBLEMS: dict[str, Callable[[Object], str]] = {
    "CustomResourceDefinition": lambda live: _lacks(live, "Established", explained_by="NamesAccepted"),
    "APIService": lambda live: _lacks(live, "Available"),
    "Deployment": _deployment,
    "StatefulSet": _stateful_set,
    "DaemonSet": _daemon_set,
    "Job": _job,
}
