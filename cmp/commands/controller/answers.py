"""Keeps one cluster's answers to the questions that waiting gates ask, and says when one changes.

Two hundred gates that wait for one kind share one question, and one watch. While nothing changes, nothing is asked.
"""

import math
import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from cmp.clients.cluster import Cluster, ClusterError
from cmp.clients.watch import Selection, watch
from cmp.commands.controller.scheduler import Job, Scheduler
from cmp.kube.fields import string
from cmp.readiness.questions import Question

T = TypeVar("T")

_FRESH_SECONDS = 0.4
# Discovery follows a change of a CRD a moment later, so a change is followed by a few looks, ever further apart.
_FIRST_PAUSE, _LAST_PAUSE = 0.2, 4.0
# For what cannot be watched: a Service, and a kind that the credentials may not watch.
_SERVICE_PAUSE, _UNWATCHED_PAUSE = 0.5, 5.0
# A tenant chooses what its gates name, and each watch has a thread.
_MOST_WATCHES = 500


@dataclass
class _Answer:
    value: Any = None
    error: ClusterError | None = None
    asked_at: float = -math.inf
    changed_at: float = 0
    pause: float = math.inf
    waiters: set[Hashable] = field(default_factory=set)
    lock: threading.Lock = field(default_factory=threading.Lock)


@dataclass
class _Watch:
    stopped: threading.Event = field(default_factory=threading.Event)
    is_working: bool = False
    questions: set[Question[Any]] = field(default_factory=set)


class Asked:
    """The questions of one reconciliation. Calling it asks one."""

    def __init__(self, answers: "Answers") -> None:
        self._answers = answers
        # When the answer that was given had last changed.
        self.changed_at: dict[Question[Any], float] = {}
        self._given: dict[Question[Any], tuple[Any, ClusterError | None]] = {}

    def __call__(self, question: Question[T]) -> T:
        if question not in self._given:
            answer = self._answers.answer(question)
            self._given[question], self.changed_at[question] = (answer.value, answer.error), answer.changed_at
        value, error = self._given[question]
        if error:
            raise error.with_traceback(None)
        return cast(T, value)


class Answers:
    """`wake` is called with each waiter whose answer has changed."""

    def __init__(
        self, server: str, connect: Callable[[], Cluster], scheduler: Scheduler, wake: Callable[[Any], None]
    ) -> None:
        self._server, self._connect, self._scheduler, self._wake = server, connect, scheduler, wake
        self._lock = threading.RLock()
        self._answers: dict[Question[Any], _Answer] = {}
        self._awaited: dict[Hashable, set[Question[Any]]] = {}
        self._watches: dict[Selection, _Watch] = {}

    def answer(self, question: Question[Any], fresh_seconds: float = _FRESH_SECONDS) -> _Answer:
        with self._lock:
            answer = self._answers.setdefault(question, _Answer())
        with answer.lock:
            started = time.time()
            if started < answer.asked_at + fresh_seconds:
                return answer
            value, error = None, None
            try:
                value = question.ask(self._connect())
            except ClusterError as failure:
                error = failure
            has_changed = not answer.changed_at or (value, type(error)) != (answer.value, type(answer.error))
            answer.value, answer.error, answer.asked_at = value, error, time.time()
            answer.changed_at = answer.asked_at if has_changed else answer.changed_at
        with self._lock:
            waiters = list(answer.waiters) if has_changed else []
        for waiter in waiters:
            self._wake(waiter)
        return answer

    def wait(self, waiter: Hashable, asked: Asked | None) -> None:
        """Have a waiter woken when an answer that it was given changes. With None, it waits for nothing any more."""
        given = asked.changed_at if asked else {}
        with self._lock:
            before = self._awaited.pop(waiter, set())
            if given:
                self._awaited[waiter] = set(given)
            for question in given.keys() - before:
                self._subscribe(waiter, question)
            for question in before - given.keys():
                self._unsubscribe(waiter, question)
            is_outdated = any(self._answers[question].changed_at != at for question, at in given.items())
            if given or before:
                self._forget_unused()
        if is_outdated:
            self._wake(waiter)

    def _subscribe(self, waiter: Hashable, question: Question[Any]) -> None:
        answer = self._answers.setdefault(question, _Answer())
        if not answer.waiters:
            for selection in question.watched():
                if selection not in self._watches and len(self._watches) < _MOST_WATCHES:
                    self._watches[selection] = started = _Watch()
                    threading.Thread(target=self._follow, args=(selection, started), daemon=True).start()
                if selection in self._watches:
                    self._watches[selection].questions.add(question)
            self._look_again(question, time.time() + _SERVICE_PAUSE)
        answer.waiters.add(waiter)

    def _unsubscribe(self, waiter: Hashable, question: Question[Any]) -> None:
        answer = self._answers[question]
        answer.waiters.discard(waiter)
        for selection in () if answer.waiters else question.watched():
            if running := self._watches.get(selection):
                running.questions.discard(question)
                if not running.questions:
                    self._watches.pop(selection).stopped.set()

    def _forget_unused(self) -> None:
        """Drop what nobody waits for. How long such an answer has been the same is no longer known."""
        stale = time.time() - _LAST_PAUSE
        for question, answer in list(self._answers.items()):
            if not answer.waiters and 0 < answer.asked_at < stale:
                del self._answers[question]

    def _follow(self, selection: Selection, running: _Watch) -> None:
        for change in watch(self._connect, selection, running.stopped, as_signal=True):
            running.is_working = change.type != "FAILED"
            name = string(change.object, "metadata", "name")
            with self._lock:
                for question in running.questions:
                    if not name or question.concerns(name):
                        self._answers[question].pause = _FIRST_PAUSE if name else math.inf
                        self._look_again(question, 0 if running.is_working else time.time() + _UNWATCHED_PAUSE)

    def _look_again(self, question: Question[Any], at: float) -> None:
        self._scheduler.add(Job(self._server, self._refresh, question), at)

    def _refresh(self, question: Question[Any]) -> None:
        with self._lock:
            if question not in self._answers or not self._answers[question].waiters:
                return
        answer = self.answer(question, fresh_seconds=0)
        with self._lock:
            pause, answer.pause = answer.pause if answer.pause < _LAST_PAUSE else math.inf, 2 * answer.pause
            watches = [self._watches.get(selection) for selection in question.watched()]
            if not watches:
                pause = _SERVICE_PAUSE if answer.value else _UNWATCHED_PAUSE
            elif answer.error or not all(it and it.is_working and question in it.questions for it in watches):
                pause = min(pause, _UNWATCHED_PAUSE)
        self._look_again(question, time.time() + pause)
