"""Progress on stderr: one line that is redrawn on a terminal, and a line for each quarter in a log."""

import sys

QUIET_BELOW = 25


def show_progress(what: str, done: int, total: int) -> None:
    if total < QUIET_BELOW:
        return
    line = f"{what}: {done:,}/{total:,}"
    if sys.stderr.isatty():
        sys.stderr.write("\r\x1b[K" + (line if done < total else ""))
    elif done * 4 // total > (done - 1) * 4 // total:
        sys.stderr.write(line + "\n")
    sys.stderr.flush()
