"""Shows progress on stderr: a bar on a terminal, and a few plain lines in a log.

`rich` is imported only for a terminal, so a run in CI does not pay for it.
"""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal

from cmp.output.escape import one_line

# Called with what is being done, how many items are done, and how many there are.
Progress = Callable[[str, int, int], None]

# Besides a line every ten seconds, a log can get one for each quarter of a long step, or for each new step.
LogLines = Literal["seldom", "quarters", "steps"]

_REDRAW_SECONDS = 0.1
_LOG_SECONDS = 10.0
_LONG_STEP = 25


def no_progress(step: str, done: int, total: int) -> None:
    """A `Progress` that shows nothing."""


@contextmanager
def show_progress(log: LogLines = "seldom") -> Iterator[Progress]:
    """Give a `Progress` to call during the block. The bar is erased when the block ends."""
    if sys.stderr.isatty():
        with _bar() as draw:
            yield draw
    else:
        yield _logger(log)


@contextmanager
def _bar() -> Iterator[Progress]:
    from rich import progress
    from rich.console import Console

    title = progress.TextColumn("{task.description}", markup=False)
    columns = (title, progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeElapsedColumn())
    # It gets no thread of its own, as a worker that forked while that thread held a lock would hang.
    bar = progress.Progress(
        *columns, console=Console(stderr=True), transient=True, auto_refresh=False, redirect_stdout=False
    )
    task = bar.add_task("", total=None, visible=False)
    drawn_step, drawn_at = "", 0.0

    def draw(step: str, done: int, total: int) -> None:
        nonlocal drawn_step, drawn_at
        if step != drawn_step or time.monotonic() - drawn_at >= _REDRAW_SECONDS:
            drawn_step, drawn_at = step, time.monotonic()
            bar.update(task, description=one_line(step), completed=done, total=total, visible=True, refresh=True)

    with bar:
        yield draw


def _logger(log: LogLines) -> Progress:
    logged_step, logged_at = "", time.monotonic()

    def write(step: str, done: int, total: int) -> None:
        nonlocal logged_step, logged_at
        ends_quarter = total >= _LONG_STEP and done * 4 // total > (done - 1) * 4 // total
        is_due = (log == "quarters" and ends_quarter) or (log == "steps" and step != logged_step)
        if is_due or time.monotonic() - logged_at >= _LOG_SECONDS:
            logged_step, logged_at = step, time.monotonic()
            print(f"{one_line(step)}: {done:,}/{total:,}", file=sys.stderr, flush=True)

    return write
