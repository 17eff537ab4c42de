"""One look at a sync that is under way: it reads the gates and the awaited objects, and decides what to do."""

import contextlib
import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

from cmp.argocd import sync
from cmp.argocd.plugin import is_gate, is_guard
from cmp.argocd.status import AppStatus, Result, seconds
from cmp.argocd.tracking import app_in_tracking_id
from cmp.clients.cluster import CONFIG_MAPS, Cluster, ForbiddenError
from cmp.commands.controller import gates
from cmp.commands.controller.actions import Action
from cmp.commands.controller.answers import Asked
from cmp.commands.controller.gates import WaitingGate
from cmp.commands.controller.waves import LiveMarks, Waits
from cmp.dependencies.gate import WAITING_SINCE, GateText, MalformedGate
from cmp.kube.fields import mapping, string
from cmp.kube.resource import Resource, ResourceKey
from cmp.readiness.check import Checker
from cmp.readiness.providers import Providers
from cmp.readiness.questions import ServedKinds

# An answer that `lags` must have been the same for this long before a gate opens on it.
_SETTLING_SECONDS = 1.0
# Most waits end by themselves sooner than this, and nothing is read for those.
_FIRST_LOOK_SECONDS = 3.0
_LOOKS_IN_A_TIMEOUT = 4


@dataclass
class Memory:
    """What is remembered of an attempt. If it is lost, a wait only takes longer to end."""

    attempt: Hashable = None
    # Each state that the wave has been in, and when it last reached a new one.
    states: set[Hashable] = field(default_factory=set)
    progressed_at: float = 0
    next_look_at: float = 0
    # When the gates of the attempt before began to wait, if we terminated that one, and the same for the next attempt.
    # Otherwise a stream of commits would keep a gate from ever timing out.
    inherited: dict[GateText, float] = field(default_factory=dict)
    bequeathed: dict[GateText, float] = field(default_factory=dict)

    def of_attempt(self, attempt: Hashable) -> "Memory":
        return self if attempt == self.attempt else Memory(attempt, inherited=self.bequeathed)


@dataclass
class Outcome:
    actions: list[Action] = field(default_factory=list)
    # The gates that go on holding, each with its live object.
    holding: list[tuple[WaitingGate, Resource]] = field(default_factory=list)
    # The live object of each gate that was read.
    gates: dict[Result, Resource] = field(default_factory=dict)
    checked: list[WaitingGate] = field(default_factory=list)
    again_at: float = math.inf


@dataclass
class Attempt:
    """`permits` says which namespaces of `cluster` the app's project has."""

    app: AppStatus
    cluster: Cluster
    ask: Asked
    providers: Providers
    permits: Callable[[str], bool]
    check_guard: Callable[[Result, Resource], tuple[Action, Resource]]
    memory: Memory
    now: float
    _outcome: Outcome = field(default_factory=Outcome)
    _marks: dict[ResourceKey, LiveMarks | None] = field(default_factory=dict)

    def look(self) -> Outcome:
        outcome = self._outcome
        self._read_gates()
        waits = Waits(self.app, {result: sync.wave(live) for result, live in outcome.gates.items()}, self._read_marks)
        if waits.has_failure:
            at_gates = gates.after_a_failure(outcome.gates) if outcome.gates else None
            outcome.actions += filter(None, (at_gates, waits.after_a_failure()))
            return outcome

        outcome.actions += filter(None, (waits.resumed(), self._bound(waits)))
        for result, live in outcome.gates.items():
            if is_guard(live):
                action, outcome.gates[result] = self.check_guard(result, live)
                outcome.actions.append(action)
            else:
                self._check(result, live, waits)
        self._terminate_if_due(waits)
        return outcome

    def _read_gates(self) -> None:
        """Read the gates that the sync waits for. Whoever can write an Application can name any ConfigMap as one."""
        assert self.app.operation
        for result in self.app.operation.awaited:
            if result.may_be_gate and self.permits(result.key.namespace):
                live = self.cluster.get(CONFIG_MAPS, result.key.name, result.key.namespace)
                if live and is_gate(live) and is_own_gate(live, self.app):
                    self._outcome.gates[result] = live
                elif live and is_gate(live):
                    self._outcome.actions.append(gates.refuse(result))

    def _read_marks(self, result: Result) -> LiveMarks | None:
        key = result.key
        if key not in self._marks:
            self._marks[key] = None
            served = (it for it in self.ask(ServedKinds(key.group, result.version)) if it.kind == key.kind)
            resource = next(served, None)
            if resource and (not resource.namespaced or self.permits(key.namespace)):
                with contextlib.suppress(ForbiddenError):
                    live = self.cluster.get(resource, key.name, key.namespace)
                    self._marks[key] = LiveMarks.of(live) if live else None
        return self._marks[key]

    def _bound(self, waits: Waits) -> Action | None:
        """End the waits that we added, once they have made no progress for their timeout."""
        assert self.app.operation
        memory = self.memory
        if established := waits.established():
            return established
        awaited = frozenset(result.key for result in waits.awaited) or self.app.operation.message
        if self._is_progress(awaited):
            memory.next_look_at = self.now + _FIRST_LOOK_SECONDS
        if self.now >= memory.next_look_at and waits.may_be_waiting:
            ours = waits.ours
            timeout = max((marks.timeout or 0 for marks in ours.values()), default=math.inf)
            state = awaited, frozenset((result.key, marks.progress) for result, marks in ours.items())
            # The first look is no progress: it only shows where the objects stand.
            if (awaited, None) in memory.states:
                self._is_progress(state)
            memory.states |= {(awaited, None), state}
            if self.now >= memory.progressed_at + timeout:
                return waits.timed_out(int(timeout))
            memory.next_look_at = min(memory.progressed_at + timeout, self.now + timeout / _LOOKS_IN_A_TIMEOUT)
        if waits.may_be_waiting:
            self._again_at(memory.next_look_at)
        return None

    def _is_progress(self, state: Hashable) -> bool:
        is_new = state not in self.memory.states
        if is_new:
            self.memory.states.add(state)
            self.memory.progressed_at = self.now
        return is_new

    def _check(self, result: Result, live: Resource, waits: Waits) -> None:
        app, outcome = self.app, self._outcome
        try:
            text = GateText.from_data(mapping(live.data, "data"))
        except MalformedGate as error:
            why = f"the gate is malformed: {error}"
            outcome.actions.append(gates.give_up_unchecked(result, why, app, string(live.data, "data", "unanswered")))
            return
        checker = Checker(self.ask, self.permits, lambda needed: self.providers.coming(needed, app))
        since = self._waiting_since(text, live, waits)
        gate = WaitingGate(result, sync.step(live), text, checker.check(text.requirements), since, waits.has_ended_any)
        outcome.checked.append(gate)
        if gate.missing:
            patience = gates.patience(gate, app, self.providers)
            due_at, action = max(patience.until, since), gates.give_up(gate, patience.why, app, self.providers)
        else:
            lagging = (at + _SETTLING_SECONDS for question, at in self.ask.changed_at.items() if question.lags)
            due_at, action = max(since, *lagging, 0), gates.open_gate(gate)
        if due_at <= self.now:
            outcome.actions.append(action)
            return
        self._again_at(due_at)
        if gate.missing or since > self.now:
            outcome.holding.append((gate, live))

    def _waiting_since(self, text: GateText, live: Resource, waits: Waits) -> float:
        """Return when a gate's turn came, or while it has not, when it comes at the latest."""
        if noted := seconds(string(live.annotations, WAITING_SINCE)):
            return min(noted, self.now)
        if waits.awaited and gates.waits_for_its_wave(text):
            latest = seconds(string(live.metadata, "creationTimestamp")) + text.timeout
            if latest > self.now:
                return latest
        return self.memory.inherited.get(text, self.now)

    def _terminate_if_due(self, waits: Waits) -> None:
        holding = [gate for gate, _ in self._outcome.holding if gate.missing]
        termination = gates.termination(self.app, [gate.result for gate in holding])
        if termination is None or self._outcome.actions or not (self._outcome.gates or waits.may_be_waiting):
            return
        # While the author's own wait holds the sync too, Argo CD would not have gone on either.
        if set(waits.awaited) <= waits.ours.keys() and (self._outcome.gates or waits.ours):
            self._outcome.actions.append(termination)
            self._outcome.holding.clear()
            self.memory.bequeathed = {gate.text: gate.since for gate in holding if gate.since <= self.now}

    def _again_at(self, time: float) -> None:
        self._outcome.again_at = min(self._outcome.again_at, time)


def is_own_gate(live: Resource, app: AppStatus) -> bool:
    """Whether neither Argo CD's tracking nor the gate's text gives it to another app."""
    return app_in_tracking_id(live) in (None, app.ref) and string(live.data, "data", "app") in ("", app.ref.instance)
