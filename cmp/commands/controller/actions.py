"""What the controller can do to an Application, and the JSON patch that does it."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from cmp.argocd.plugin import DELETION_WAVE
from cmp.argocd.status import AppStatus, Result, deletion_wave
from cmp.argocd.sync import SYNC_WAVE
from cmp.kube.resource import Resource

# The reason of an Event, and a label in the metrics.
Reason = Literal[
    "GateWaiting",
    "GateOpened",
    "GateGaveUp",
    "GateFailed",
    "GuardPassed",
    "GuardUnchecked",
    "GuardRefused",
    "CrdsEstablished",
    "WaitSkipped",
    "WaitEnded",
    "WaitResumed",
    "SyncTerminated",
    "SyncRetried",
    "DeletionOrdered",
]
WARNINGS: tuple[Reason, ...] = ("GateGaveUp", "GateFailed", "GuardUnchecked", "GuardRefused", "WaitEnded")

_STATE = "/status/operationState"
_REFRESH = {"argocd.argoproj.io/refresh": "normal"}


class ResultChange(NamedTuple):
    result: Result
    phase: str
    message: str
    # Argo CD waits for a pruned object to go whatever its phase is, so only another status ends that wait.
    status: str = ""


def failure(result: Result, message: str) -> ResultChange:
    """Fail a gate or a guard. Only with this status does Argo CD copy the message into that of the operation."""
    return ResultChange(result, "Failed", message, "SyncFailed")


class Action(NamedTuple):
    """One thing to do, with the words for its Event. A tenant can read those."""

    reason: Reason
    message: str
    changes: Sequence[ResultChange] = ()


def operation_patch(app: AppStatus, actions: Sequence[Action]) -> list[dict[str, Any]]:
    """Change a running operation, unless it or one of those results has changed since it was read.

    Argo CD writes its whole state after each step, and may so undo this. The next reconciliation then does it again.
    """
    assert app.operation
    patch = [_test(f"{_STATE}/startedAt", app.operation.started_at), _test(f"{_STATE}/phase", "Running")]
    patch += (step for action in actions for change in action.changes for step in _result_patch(change))
    if any(action.reason == "SyncTerminated" for action in actions):
        patch.append(_add(f"{_STATE}/phase", "Terminating"))
    return patch


def retry_patch(app: AppStatus) -> dict[str, Any]:
    """Forget a finished operation, and ask for a refresh. Auto-sync then takes the revision for a new one."""
    metadata = {"resourceVersion": app.resource_version, "annotations": _REFRESH}
    return {"metadata": metadata, "status": {"operationState": None}}


def wave_patch(wave: int, live: Resource) -> dict[str, Any] | None:
    """Lower a live object's wave, unless its author has given it one meanwhile."""
    ours = deletion_wave(live.annotations)
    annotations = dict.fromkeys((SYNC_WAVE, DELETION_WAVE), str(wave))
    return {"metadata": {"annotations": annotations}} if ours is not None and wave < ours else None


def _result_patch(change: ResultChange) -> Iterator[dict[str, Any]]:
    result = change.result
    path = f"{_STATE}/syncResult/resources/{result.position}"
    yield _test(f"{path}/kind", result.key.kind)
    yield _test(f"{path}/name", result.key.name)
    yield _test(f"{path}/hookPhase", result.phase)
    yield _add(f"{path}/hookPhase", change.phase)
    yield _add(f"{path}/message", change.message)
    if change.status:
        yield _add(f"{path}/status", change.status)


def _test(path: str, value: str) -> dict[str, Any]:
    return {"op": "test", "path": path, "value": value}


def _add(path: str, value: str) -> dict[str, Any]:
    return {"op": "add", "path": path, "value": value}
