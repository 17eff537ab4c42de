"""Renders definitions in parallel, and from the cache where it can.

Whatever goes wrong with one app is recorded as its failure, and the others are still rendered.
"""

import os
import pickle
import time
from collections.abc import Sequence

from cmp.errors import StewardError
from cmp.output.progress import Progress
from cmp.repository.definitions import RenderResult, RenderTask
from cmp.repository.render.application import render_application, render_application_set
from cmp.repository.render.cache import unpickle
from cmp.repository.render.context import RenderContext
from cmp.repository.render.failure import failure
from cmp.repository.render.pool import Pool

_KILLED = RenderResult(failures=("a worker process was killed, perhaps for lack of memory; lower --jobs",))


class TaskRunner:
    """Renders batches of tasks. Progress is counted over all batches, as each can lead to another."""

    def __init__(self, context: RenderContext, pool: Pool[RenderContext], progress: Progress, title: str) -> None:
        self._context, self._pool, self._progress, self._title = context, pool, progress, title
        self._done = self._known = 0

    def __call__(self, tasks: Sequence[RenderTask]) -> list[RenderResult]:
        results = [_cached(self._context, task) for task in tasks]
        missing = [index for index, result in enumerate(results) if result is None]
        self._known += len(tasks)
        self._advance(len(tasks) - len(missing))
        for position, result in self._pool.each(_render, [tasks[index] for index in missing]):
            results[missing[position]] = result
            self._advance(1)
        return [result or _KILLED for result in results]

    def _advance(self, number: int) -> None:
        self._done += number
        self._progress(self._title, self._done, self._known)


def _cached(context: RenderContext, task: RenderTask) -> RenderResult | None:
    """The stored result, if no input has changed and the texts that it refers to are still stored."""
    record = context.store.get(context.task_key(task))
    if record is None:
        return None
    try:
        digests, result = unpickle(record)
    except (pickle.UnpicklingError, AttributeError, ImportError, EOFError, TypeError, ValueError):
        return None
    if not isinstance(result, RenderResult) or not context.files.are_unchanged(digests):
        return None
    if context.policy(result.policy) is None:
        return None
    return result if all(context.store.holds(item.digest) for item in result.contents.shipped if item.digest) else None


def _render(context: RenderContext, task: RenderTask) -> RenderResult:
    try:
        if task.definition.kind == "ApplicationSet":
            return render_application_set(context, task)
        started = time.time_ns()
        result, inputs = render_application(context, task)
        is_repeatable = all(origin.is_pinned for origin in result.origins)
        if is_repeatable and (digests := context.files.record(inputs, started)) is not None:
            context.store.put(context.task_key(task), pickle.dumps((digests, result)))
        return result
    except (StewardError, OSError) as error:
        return failure(context, task, error)
    except Exception as error:
        if os.environ.get("CMP_DEBUG"):
            raise
        # The exception's own text could quote a Secret.
        reason = f"internal error ({type(error).__name__}); check the fields of this {task.definition.kind}"
        return failure(context, task, StewardError(f"{reason}, and run with CMP_DEBUG=1 for a traceback to report"))
