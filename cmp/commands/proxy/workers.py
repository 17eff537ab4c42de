"""Runs tasks in other processes, so that none can stall the calls that pass through, or take the proxy down."""

import contextlib
import gc
import multiprocessing
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from cmp.clients.deadline import Deadline
from cmp.errors import StewardError, internal_error

T = TypeVar("T")


class Workers:
    """A queue with up to `count` processes, each started when it is first needed."""

    def __init__(self, count: int, seconds: float) -> None:
        self._threads = ThreadPoolExecutor(count)
        self._local = threading.local()
        self._seconds = seconds

    def submit(self, function: Callable[..., T], *args: object) -> Future[T]:
        return self._threads.submit(self._run, function, args)

    def _run(self, function: Callable[..., T], args: tuple[object, ...]) -> T:
        worker: _Worker | None = getattr(self._local, "worker", None)
        if worker is None or not worker.process.is_alive():
            worker = self._local.worker = _Worker()
        result: T = worker.call(function, args, Deadline(self._seconds))
        return result


class _Worker:
    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")  # gRPC does not survive a fork
        self._pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs,), daemon=True)
        with theirs:
            self.process.start()

    def call(self, function: Callable[..., Any], args: tuple[object, ...], deadline: Deadline) -> Any:
        try:
            self._pipe.send((function, args))
            if not self._pipe.poll(deadline.left):
                self._end()
                raise deadline.error("rewriting the app")
            result = self._pipe.recv()
        except (EOFError, OSError):
            self._end()
            raise StewardError("the rewrite was killed, perhaps for lack of memory; raise the proxy's limit") from None
        if isinstance(result, StewardError):
            raise result
        return result

    def _end(self) -> None:
        self.process.kill()
        self.process.join()


def _serve(pipe: Connection) -> None:
    """Answer until the proxy has gone. Ctrl-C reaches every process, and the proxy still has calls to finish then."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(100_000, 50, 100)
    with contextlib.suppress(EOFError, OSError):
        while True:
            pipe.send(_answer(*pipe.recv()))
            gc.collect(1)  # a rewrite's objects refer to each other, and would outlast several more rewrites


def _answer(function: Callable[..., object], args: tuple[object, ...]) -> object:
    try:
        return function(*args)
    except StewardError as error:
        return StewardError(str(error))
    except Exception as error:
        return StewardError(internal_error(error))
