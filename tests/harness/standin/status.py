"""The statuses that the built-in controllers would write, as Argo CD's health checks read them."""

import datetime


def condition(name: str, holds: bool = True, reason: str = "Ready", message: str = "") -> dict:
    return {"type": name, "status": str(holds), "reason": reason, "message": message, "lastTransitionTime": _now()}


def rolled_out(workload: dict) -> dict:
    status = {"observedGeneration": workload["metadata"]["generation"]}
    if workload["kind"] == "DaemonSet":
        counts = ("currentNumberScheduled", "desiredNumberScheduled", "updatedNumberScheduled")
        return status | dict.fromkeys((*counts, "numberReady", "numberAvailable"), 1)
    counts = ("replicas", "updatedReplicas", "readyReplicas", "availableReplicas")
    return status | dict.fromkeys(counts, workload["spec"]["replicas"]) | {"conditions": [condition("Available")]}


def job_complete() -> dict:
    conditions = [condition(name, reason="CompletionsReached") for name in ("SuccessCriteriaMet", "Complete")]
    return {"startTime": _now(), "completionTime": _now(), "succeeded": 1, "conditions": conditions}


def autoscaler(target_exists: bool) -> dict:
    reason = "ReadyForNewScale" if target_exists else "FailedGetScale"
    return {"desiredReplicas": 1, "conditions": [condition("AbleToScale", target_exists, reason)]}


def _now() -> str:
    return datetime.datetime.now(datetime.UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
