"""Decides what becomes of a gate that a sync is waiting for: it opens, it holds, or it gives up.

A gate that gives up does what Argo CD would have done. If a kind is missing and its dry run was not skipped, the sync
fails before anything is pruned. Otherwise it goes on.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from cmp.argocd import sync
from cmp.argocd.status import AppStatus, Result, seconds, timestamp
from cmp.commands.controller.actions import Action, ResultChange, failure
from cmp.dependencies import gate as gate_text
from cmp.dependencies.gate import GateText, missing_in, with_missing
from cmp.dependencies.model import THIS_APP, Requirement
from cmp.kube.fields import string
from cmp.kube.kinds import is_builtin
from cmp.kube.resource import Resource
from cmp.readiness.check import Missing, Readiness
from cmp.readiness.providers import Hope, Providers

# Argo CD's cache can be a minute behind, so the hold is renewed while half of it is left.
HOLD_SECONDS = 150
# Each write makes Argo CD refresh the app, so a gate that lacks nothing is left alone at first.
_FIRST_HOLD_SECONDS = 30
_TRIGGER_SECONDS = 30
SUPERSEDED = "crd-steward terminated the sync, since there is a newer revision."


class WaitingGate(NamedTuple):
    """A gate, and what the cluster says of its requirements."""

    result: Result
    step: sync.Step
    text: GateText
    readiness: Readiness
    # When it began to wait. For something of its own app, that is once the rest of its wave is healthy.
    since: float
    # Whether the controller has ended the wait for its app's workloads, which may need what this gate holds back.
    is_wave_ended: bool = False

    @property
    def missing(self) -> list[Requirement]:
        return [missing.requirement for missing in self.readiness.missing]


def waits_for_its_wave(text: GateText) -> bool:
    """Whether a gate waits for something of its own app. An operator's old pods could answer for that too early."""
    return any(requirement.provider == THIS_APP for requirement in text.requirements)


def patience(gate: WaitingGate, app: AppStatus, providers: Providers) -> Hope:
    """Say when a gate that lacks something gives up.

    That is at its timeout, or once something that would fail the sync cannot come, or once nothing that it lacks can.
    """
    hopes, fatal = [], []
    for missing in gate.readiness.missing:
        hope = providers.hope(missing, app, gate.step, gate.since)
        if _may_await_its_trigger(gate, missing, app):
            hope = Hope(gate.since + _TRIGGER_SECONDS, "an object that it holds back may be what installs that")
        elif _is_fatal(gate, missing, app, providers):
            fatal.append(hope)
        elif gate.is_wave_ended and missing.requirement.provider == THIS_APP:
            hope = Hope(0, "its wave did not turn healthy")
        hopes.append(hope)
    timeout = Hope(gate.since + gate.text.timeout, f"{gate.text.timeout} s have passed")
    return min(timeout, max(hopes, default=Hope(math.inf)), *fatal)


def open_gate(gate: WaitingGate) -> Action:
    message = "crd-steward opened the gate."
    if unchecked := gate.readiness.unchecked:
        message += f" It may not check {len(unchecked)} of its needs, such as the {unchecked[0].subject}."
    return Action("GateOpened", message, [ResultChange(gate.result, "Succeeded", message)])


def give_up(gate: WaitingGate, why: str, app: AppStatus, providers: Providers) -> Action:
    is_fatal = any(_is_fatal(gate, missing, app, providers) for missing in gate.readiness.missing)
    return _given_up(gate.result, why, gate.missing, is_fatal)


def give_up_unchecked(result: Result, why: str, app: AppStatus, unanswered: str) -> Action:
    """Give up on a gate that cannot be checked. `unanswered` is what its render says that the cluster lacked."""
    missing = missing_in(unanswered)
    return _given_up(result, why, missing, bool(missing) and not _skips_dry_runs(app))


def give_up_unreachable(app: AppStatus) -> list[Action]:
    """Give up on the gates of a cluster that cannot be reached. The health check's message says what each would do.

    A gate that has been answered before is left to the health check, as its cluster may only be away for a moment.
    """
    awaited = app.operation.awaited if app.operation else []
    return [
        give_up_unchecked(result, "the controller cannot reach this cluster", app, result.message)
        for result in awaited
        if result.may_be_gate and result.message.startswith(gate_text.UNANSWERED)
    ]


def refuse(result: Result) -> Action:
    message = "crd-steward gave up, since this ConfigMap is another Application's gate."
    return Action("GateFailed", message, [failure(result, message)])


def after_a_failure(results: Iterable[Result]) -> Action:
    """Stop waiting, so that Argo CD fails the attempt. It applies nothing more once any object has failed."""
    message = "crd-steward ended the wait at the gate, since an object of this sync has failed."
    return Action("WaitEnded", message, [ResultChange(result, "Succeeded", message) for result in results])


def termination(app: AppStatus, gates: Sequence[Result]) -> Action | None:
    """End the operation if the Application is being deleted, or auto-sync has a newer revision for it.

    Argo CD starts neither while an operation runs. Nothing that is held back is applied.
    """
    operation = app.operation
    if app.is_being_deleted:
        return Action("SyncTerminated", "crd-steward terminated the sync, since the Application is being deleted.")
    if operation is None or not gates or not app.is_automated or app.sync not in ("Synced", "OutOfSync"):
        return None
    is_newer = seconds(app.compared_at) >= seconds(operation.started_at) and app.target not in ("", operation.target)
    changes = [ResultChange(result, "Failed", SUPERSEDED) for result in gates]
    return Action("SyncTerminated", SUPERSEDED, changes) if is_newer and operation.target else None


def hold(gate: WaitingGate, live: Resource, now: float) -> tuple[dict[str, str], float]:
    """Return the annotations that keep the health check waiting, if they are due, and the time to renew them."""
    since = f" since {timestamp(gate.since)}" if gate.since <= now else ""
    sentence = (
        f"crd-steward has held the sync{since}." if gate.missing else "crd-steward waits for the rest of this wave."
    )
    wanted = {gate_text.STATE: "waiting", gate_text.MESSAGE: with_missing(sentence, gate.missing)}
    if gate.since <= now:
        wanted[gate_text.WAITING_SINCE] = timestamp(gate.since)
    first_hold_at = seconds(string(live.metadata, "creationTimestamp")) + _FIRST_HOLD_SECONDS
    if not gate.missing and gate_text.STATE not in live.annotations and now < first_hold_at:
        return {}, first_hold_at
    renew_at = seconds(string(live.annotations, gate_text.HELD_UNTIL)) - HOLD_SECONDS / 2
    if wanted.items() <= live.annotations.items() and now < renew_at <= now + HOLD_SECONDS:
        return {}, renew_at
    return wanted | {gate_text.HELD_UNTIL: timestamp(now + HOLD_SECONDS)}, now + HOLD_SECONDS / 2


def _is_fatal(gate: WaitingGate, missing: Missing, app: AppStatus, providers: Providers) -> bool:
    """Whether Argo CD's own dry run would have failed for it. That skips a kind whose CRD is in the same sync."""
    if not missing.requirement.is_required or _skips_dry_runs(app) or _may_await_its_trigger(gate, missing, app):
        return False
    if app.has_several_sources and not _prunes_a_custom_resource(app):
        return False  # another source's gate may hold back what installs the kind, and only going on applies that
    return providers.own_wave(missing, app) is None


def _may_await_its_trigger(gate: WaitingGate, missing: Missing, app: AppStatus) -> bool:
    """Whether the app's own operator has installed some of its kinds, and may install this one once it sees those.

    The sync then applies what it can, fails for the rest, and is retried. With a custom resource to prune, the kind may
    be a misspelling of that one's instead.
    """
    own = [needed for needed in gate.text.requirements if (needed.type, needed.provider) == ("kind", THIS_APP)]
    if missing.requirement not in own:
        return False
    served = {(needed.group, needed.kind) for needed in own if needed not in gate.missing}
    has_trigger = any(key[:2] in served and entry.status != "Synced" for key, entry in app.resources.items())
    return has_trigger and not _prunes_a_custom_resource(app)


def _prunes_a_custom_resource(app: AppStatus) -> bool:
    return any(entry.action == "prunes" and not is_builtin(key.group) for key, entry in app.resources.items())


def _skips_dry_runs(app: AppStatus) -> bool:
    return app.operation is not None and app.operation.skips_dry_runs


def _given_up(result: Result, why: str, missing: Sequence[Requirement], is_fatal: bool) -> Action:
    outcome = "The sync fails." if is_fatal else "The sync goes on."
    message = with_missing(f"crd-steward gave up, since {why}. {outcome}", missing)
    if is_fatal:
        return Action("GateFailed", message, [failure(result, message)])
    return Action("GateGaveUp", message, [ResultChange(result, "Succeeded", message)])
