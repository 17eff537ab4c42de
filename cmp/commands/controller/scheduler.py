"""Runs each job when it is due, never twice at once, on threads that only its own cluster uses."""

import heapq
import itertools
import math
import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

_THREADS_FOR_A_CLUSTER = 8


class Job(NamedTuple):
    """A call of `function(subject)`, on the threads of the cluster `server`."""

    server: str
    function: Callable[..., object]
    subject: Hashable


class Scheduler:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._heap: list[tuple[float, int, Job]] = []
        self._order = itertools.count()
        self._due: dict[Job, float] = {}
        self._running: set[Job] = set()
        self._pools: dict[str, ThreadPoolExecutor] = {}
        threading.Thread(target=self._dispatch, daemon=True).start()

    def add(self, job: Job, at: float = 0) -> None:
        """Have a job run at a time, or at once. Of several times for one job, the earliest counts."""
        with self._changed:
            if at < self._due.get(job, math.inf):
                self._due[job] = at
                self._queue(job)

    def _queue(self, job: Job) -> None:
        if job in self._due and job not in self._running:
            heapq.heappush(self._heap, (self._due[job], next(self._order), job))
            self._changed.notify()

    def _dispatch(self) -> None:
        with self._changed:
            while True:
                if not self._heap or self._heap[0][0] > time.time():
                    self._changed.wait(min(self._heap[0][0] - time.time(), 60) if self._heap else None)
                    continue
                at, _, job = heapq.heappop(self._heap)
                if self._due.get(job) == at and job not in self._running:
                    del self._due[job]
                    self._running.add(job)
                    if job.server not in self._pools:
                        self._pools[job.server] = ThreadPoolExecutor(_THREADS_FOR_A_CLUSTER)
                    self._pools[job.server].submit(self._run, job)

    def _run(self, job: Job) -> None:
        try:
            job.function(job.subject)
        finally:
            with self._changed:
                self._running.discard(job)
                self._queue(job)
