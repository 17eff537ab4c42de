"""Tells the waits that the rewrite added from the author's, and decides when to end them.

`cmp.rewrite.order.timeouts` marks each object that is awaited because of us. A wait with no such mark is never ended.
"""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import NamedTuple

from cmp.argocd import plugin, sync
from cmp.argocd.status import PRUNING, AppStatus, Result, deletion_wave, is_report
from cmp.commands.controller.actions import Action, ResultChange
from cmp.kube.crd import group_of
from cmp.kube.fields import mapping, mappings, string
from cmp.kube.resource import CRD, Resource
from cmp.kube.secrets import SECRET
from cmp.output.wording import listing
from cmp.policy.settings import OrderSettings
from cmp.readiness.questions import has_condition

_ENDED, _SKIPPED = "crd-steward ended the wait", "crd-steward does not wait for it"
# The counts in the status of Kubernetes' own workloads. Only these are sure not to grow for ever.
_COUNTS = ("Replicas", "Scheduled", "numberAvailable", "numberReady", "succeeded")


class LiveMarks(NamedTuple):
    """What a live object says of the wait for it."""

    written_wave: int
    # None if the wait is the author's.
    timeout: int | None = None
    awaited_with_wave: int | None = None
    # It takes a new value as the object gets on.
    progress: Hashable = None
    is_established: bool = False
    # For a gate in one source of several.
    objects_after: int | None = None

    @classmethod
    def of(cls, live: Resource) -> "LiveMarks":
        written, timeout, awaited_with = (
            sync.integer(live, name) for name in (plugin.WRITTEN_WAVE, plugin.WAIT_TIMEOUT, plugin.AWAITED_WITH_WAVE)
        )
        status = mapping(live.data, "status")
        counts = [(key, value) for key, value in status.items() if key.endswith(_COUNTS) and isinstance(value, int)]
        conditions = [(string(entry, "type"), string(entry, "status")) for entry in mappings(status, "conditions")]
        is_sound = not any(has_condition(live, name) for name in ("NonStructuralSchema", "Terminating"))
        return cls(
            (0 if deletion_wave(live.annotations) else sync.wave(live)) if written is None else written,
            timeout,
            awaited_with,
            frozenset([*counts, *conditions]),
            is_established=live.is_crd and has_condition(live, "Established") and is_sound,
            objects_after=sync.integer(live, plugin.OBJECTS_AFTER),
        )


# Reads a result's live object. None stands for one that is gone, or that may not be read.
ReadMarks = Callable[[Result], LiveMarks | None]


class Waits:
    """The waits of one attempt, as it stands. `gates` are the gates that it waits for, each with its wave."""

    def __init__(self, app: AppStatus, gates: dict[Result, int], read: ReadMarks) -> None:
        assert app.operation
        self._app, self._operation, self._gates, self._read = app, app.operation, gates, read
        self.awaited = [result for result in app.operation.awaited if result not in gates]

    @property
    def has_failure(self) -> bool:
        return any(result.has_failed for result in self._operation.results)

    @property
    def has_ended_any(self) -> bool:
        return bool(self._ended)

    @property
    def may_be_waiting(self) -> bool:
        """Whether the sync waits for anything but gates."""
        return bool(self.awaited) or self._operation.message.startswith(PRUNING)

    @cached_property
    def ours(self) -> dict[Result, LiveMarks]:
        """The waits that we may end, with their marks. The wait for a pruned object to go is among them."""
        if not self.awaited and self._operation.message.startswith(PRUNING):
            return self._pruned_too_early()
        marked = ((result, self._marks(result)) for result in self.awaited)
        return {result: marks for result, marks in marked if marks and self._is_ours(marks)}

    def established(self) -> Action | None:
        """End the waits for CRDs that are Established, once nothing else of the wave is awaited.

        Argo CD's cache sees that many seconds late, and up to 3.5 no sync wakes for it.
        """
        if not self.awaited or any(result.key[:2] != CRD for result in self.awaited):
            return None
        done = [result for result in self.ours if (marks := self._read(result)) and marks.is_established]
        changes = [ResultChange(result, "Succeeded", "crd-steward saw that it is Established") for result in done]
        return Action("CrdsEstablished", f"crd-steward saw that {_names(done)} is served.", changes) if done else None

    def timed_out(self, seconds: int) -> Action:
        if not seconds:
            changes = [ResultChange(result, "Succeeded", _SKIPPED) for result in self.ours]
            why = "That is in an earlier wave only for the sake of a gate, of other apps or of a deletion."
            return Action("WaitSkipped", f"crd-steward does not wait for {_names(list(self.ours))}. {why}", changes)
        why = f"after {seconds} s with no progress"
        changes = [
            ResultChange(result, "Succeeded", f"{_ENDED} {why}", "PruneSkipped" if result.status == "Pruned" else "")
            for result in self.ours
        ]
        advice = "The rewrite had put that ahead of other objects, and it may need one of them."
        return Action("WaitEnded", f"{_ENDED} for {_names(list(self.ours))} {why}. {advice}", changes)

    def after_a_failure(self) -> Action | None:
        """End the waits that keep a failed attempt from ending. A sync of one step would have failed at once."""
        if not self.awaited:
            return None
        is_one_step = self._is_written_as_one_step()
        ended = [result for result in self.awaited if not result.is_hook] if is_one_step else list(self.ours)
        why = "since an object of this sync has failed"
        changes = [ResultChange(result, "Succeeded", f"{_ENDED}, {why}") for result in ended]
        return Action("WaitEnded", f"{_ENDED} for {_names(ended)}, {why}.", changes) if ended else None

    def resumed(self) -> Action | None:
        """Take up the waits that we ended, and that the author has too, now that the rest of their wave is applied."""
        skipped = (result for result in self._applied if (result.phase, result.message) == ("Succeeded", _SKIPPED))
        due = [
            result
            for result in (*self._ended, *skipped)
            if (marks := self._marks(result)) and marks.awaited_with_wave is not None and not self._is_ours(marks)
        ]
        message = "crd-steward took up the wait again, since a later step of the app's own needs it"
        changes = [ResultChange(result, "Running", message) for result in due]
        return Action("WaitResumed", f"{message}: {_names(due)}.", changes) if due else None

    def _is_ours(self, marks: LiveMarks) -> bool:
        return marks.timeout is not None and (marks.awaited_with_wave is None or self._wave < marks.awaited_with_wave)

    def _marks(self, result: Result) -> LiveMarks | None:
        """An object's own marks, or else its wave's. A CRD is the same in every app, and a Secret is not to be read."""
        own = self._read(result) if _has_own_marks(result) else LiveMarks(self._wave)
        if own and own.timeout is None and not result.is_hook and self._is_only_ours_left:
            # It may need what is held back, and a gate waits for what that needs in turn. An operator is given time.
            is_operator = result.key.group == "apps" and self._ships_the_later_kinds
            return own._replace(timeout=OrderSettings().timeout if is_operator else 0)
        if _has_own_marks(result):
            return own
        wave = self._wave_of(result)
        marks = None if wave is None else self._marks_of_wave(wave)
        return marks and marks._replace(progress=None, awaited_with_wave=None)

    def _marks_of_wave(self, wave: int) -> LiveMarks | None:
        """Take a wave to be ours if its first object says so, or if it has no such object and a gate or our report."""
        applied = [result for result in self._applied if self._wave_of(result) == wave]
        if first := next(filter(_has_own_marks, applied), None):
            marks = self._read(first)
            return marks if marks and self._is_ours(marks) else None
        has_ours = wave in self._gates.values() or any(is_report(result.key) for result in applied)
        is_authors = any(result.key[:2] == SECRET for result in applied)
        return LiveMarks(wave, OrderSettings().timeout) if has_ours and not is_authors else None

    def _pruned_too_early(self) -> dict[Result, LiveMarks]:
        """The objects that are slow to go, and that the author's sync would have pruned with more of the app applied.

        Argo CD mirrors the waves of all that it prunes. So a claim can go in a wave of ours, while its pod still runs.
        """
        applied = [wave for wave in map(self._wave_of, self._applied) if wave is not None]
        wave = (
            self._marks_of_wave(max(applied))
            if applied
            else LiveMarks(min(self._waves, default=0), OrderSettings().timeout)
        )
        pruned = (result for result in self._operation.results if result.status == "Pruned" and _has_own_marks(result))
        found = ((result, self._read(result)) for result in pruned) if wave else ()
        return {result: wave for result, marks in found if wave and marks and marks.written_wave >= wave.written_wave}

    def _is_written_as_one_step(self) -> bool:
        """Whether every step before the last is ours. A PostSync hook shows nowhere before it runs."""
        if any(
            result.is_hook and result.sync_phase != "Sync" and not is_report(result.key) for result in self._applied
        ):
            return False
        earlier = [wave for wave in self._waves if wave < self._wave]
        is_last = self._wave >= max(self._waves, default=self._wave)
        return is_last and (self._has_gate or bool(earlier)) and all(map(self._marks_of_wave, earlier))

    def _wave_of(self, result: Result) -> int | None:
        entry = self._app.managed(result.key)
        return entry.wave if entry and entry.action == "applies" and result.sync_phase == "Sync" else None

    @cached_property
    def _is_only_ours_left(self) -> bool:
        """Whether every object of a later wave is there because of us, as the gates of this wave count them.

        An app's other sources have no marks, and are awaited only since one source has a later wave.
        """
        gates = [result for result in self._operation.results if result.may_be_gate and is_report(result.key)]
        marks = [found for found in map(self._read, gates if self._app.has_several_sources else ()) if found]
        counts = [found.objects_after for found in marks if found.written_wave == self._wave and found.objects_after]
        entries = (entry for key, entry in self._app.resources.items() if not is_report(key))
        later = sum(entry.action == "applies" and not entry.is_hook and entry.wave > self._wave for entry in entries)
        return bool(counts) and sum(counts) >= later

    @cached_property
    def _ships_the_later_kinds(self) -> bool:
        entries = self._app.resources
        groups = {group_of(key.name) for key in entries if key[:2] == CRD}
        return any(key.group in groups and entry.wave > self._wave for key, entry in entries.items())

    @cached_property
    def _applied(self) -> list[Result]:
        return [result for result in self._operation.results if not result.status.startswith("Prune")]

    @cached_property
    def _ended(self) -> list[Result]:
        return [it for it in self._applied if it.phase == "Succeeded" and it.message.startswith(f"{_ENDED} after")]

    @cached_property
    def _has_gate(self) -> bool:
        return bool(self._gates) or any(it.may_be_gate and is_report(it.key) for it in self._operation.results)

    @cached_property
    def _waves(self) -> set[int]:
        """The waves of the ordinary objects that this sync applies."""
        selection = self._operation.selection
        return {
            entry.wave
            for key, entry in self._app.resources.items()
            if entry.action == "applies" and not entry.is_hook
            if not selection or (key.group, key.kind, key.name) in selection
        }

    @cached_property
    def _wave(self) -> int:
        """The latest wave that has been applied."""
        gates = (wave for result, wave in self._gates.items() if result.sync_phase == "Sync")
        applied = (wave for wave in map(self._wave_of, self._applied) if wave is not None)
        return max((*gates, *applied), default=min(self._waves, default=0) - 1)


def _has_own_marks(result: Result) -> bool:
    return result.key[:2] not in (CRD, SECRET) and result.key.kind != "Namespace" and not is_report(result.key)


def _names(results: Sequence[Result]) -> str:
    return listing(f"{result.key.kind}/{result.key.name}" for result in results)
