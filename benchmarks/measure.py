"""Runs two commands in turn, so that both meet the same machine, and compares their medians."""

import statistics
import subprocess
import sys
from collections.abc import Callable, Sequence
from typing import NamedTuple

# A child's peak memory starts at its parent's, so a small process in between starts and measures it.
_LAUNCHER = """
import os, sys, time
quiet = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_WRONLY, 0) for stream in (1, 2)]
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(time.perf_counter() - start, usage.ru_maxrss / 1024, os.waitstatus_to_exitcode(status))
"""


class Cost(NamedTuple):
    seconds: float
    mebibytes: float | None


class Row(NamedTuple):
    """A line of the table."""

    name: str
    ratio: float
    ours: Cost
    theirs: Cost

    def __str__(self) -> str:
        seconds = " / ".join(f"{cost.seconds:.{2 if cost.seconds > 0.3 else 3}f}" for cost in (self.ours, self.theirs))
        memory = " / ".join(f"{cost.mebibytes:.0f}" for cost in (self.ours, self.theirs) if cost.mebibytes)
        return f"| {self.name} | {self.ratio:.2f} | {seconds} | {memory} |"


class Pair(NamedTuple):
    """`prepare` runs before each run. `statuses` are those with which a command has done its job."""

    name: str
    ours: Sequence[object]
    theirs: Sequence[object]
    rounds: int = 9
    prepare: Callable[[], object] = lambda: None
    statuses: Sequence[int] = (0,)


def compare(pair: Pair) -> Row:
    """The median of the rounds' ratios, and each side's median cost."""
    rounds = []
    for _ in range(pair.rounds):
        pair.prepare()
        theirs = _run(pair.theirs, pair.statuses)
        pair.prepare()
        rounds.append((_run(pair.ours, pair.statuses), theirs))
    ours, theirs = (Cost(*map(statistics.median, zip(*side, strict=True))) for side in zip(*rounds, strict=True))
    ratio = statistics.median(one.seconds / other.seconds for one, other in rounds)
    return Row(pair.name, ratio, ours, theirs)


def _run(command: Sequence[object], statuses: Sequence[int]) -> Cost:
    launcher = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    seconds, mebibytes, status = subprocess.run(launcher, capture_output=True, check=True, text=True).stdout.split()
    if int(status) not in statuses:
        sys.exit(f"{' '.join(map(str, command))} exited with {status}")
    return Cost(float(seconds), float(mebibytes))
