"""Runs tasks in one process for each core. Threads would not help, as most of a render is Python's own work."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from types import FrameType, TracebackType
from typing import Any, Generic, TypeVar

from cmp.clients.process import stop

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Result = TypeVar("Result")

_shared: Any = None


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Pool(Generic[Shared]):
    """Calls `function(shared, task)` for each task. Processes start only when there is work for more than one."""

    def __init__(self, shared: Shared, jobs: int) -> None:
        self._shared = shared
        self._jobs = jobs or cores()
        self._executor: ProcessPoolExecutor | None = None

    def __enter__(self) -> "Pool[Shared]":
        return self

    def __exit__(self, kind: type[BaseException] | None, error: object, trace: TracebackType | None) -> None:
        if kind is not None:
            for worker in multiprocessing.active_children():
                worker.terminate()
        self._close()

    def each(
        self, function: Callable[[Shared, Task], Result], tasks: Sequence[Task]
    ) -> Iterator[tuple[int, Result | None]]:
        """Each task's index and result, as they finish. The result is None where a worker was killed."""
        if len(tasks) < 2 or self._jobs == 1:
            yield from ((index, function(self._shared, task)) for index, task in enumerate(tasks))
            return
        if self._executor is None:
            # A fork starts at once with everything imported, but is unsafe on macOS.
            context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
            self._executor = ProcessPoolExecutor(self._jobs, context, _start_worker, (self._shared,))
        futures = {self._executor.submit(_call, function, task): index for index, task in enumerate(tasks)}
        for future in as_completed(futures):
            try:
                yield futures[future], future.result()
            except BrokenProcessPool:
                self._close()
                yield futures[future], None

    def _close(self) -> None:
        if self._executor is not None:
            self._executor.shutdown(cancel_futures=True)
            self._executor = None


def _start_worker(shared: Any) -> None:
    global _shared
    _shared = shared
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, _stop)
    threading.Thread(target=_follow_parent, daemon=True).start()


def _follow_parent() -> None:
    """A worker whose parent was killed outright would otherwise wait for a task for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)


def _stop(_number: int, _frame: FrameType | None) -> None:
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    stop(SystemExit(2))


def _call(function: Callable[[Any, Task], Result], task: Task) -> Result:
    try:
        return function(_shared, task)
    except SystemExit:
        os._exit(2)  # the task has cleaned up; the executor would take this for its result and go on to the next
