"""The table of first syncs that a run prints at its end. Speed is a ratio within that run, and no test's verdict."""

import statistics
from typing import NamedTuple


class Timing(NamedTuple):
    operator: str
    plugin: bool
    busy: bool
    phase: str
    seconds: float
    crd_wait: float
    load: float


def table(timings: list[Timing]) -> list[str]:
    lines = [
        "| Operator | Cores | Plugin | Native, with retries | Ratio | Longest CRD wait | Load |",
        "|---|---|---|---|---|---|---|",
    ]
    for operator, busy in sorted({(item.operator, item.busy) for item in timings}):
        group = [item for item in timings if (item.operator, item.busy) == (operator, busy)]
        ours, native = ([item for item in group if item.plugin == plugin] for plugin in (True, False))
        if ours and native:
            cells = (
                operator,
                "busy" if busy else "as found",
                _outcome(ours),
                _outcome(native),
                f"{_median(ours) / _median(native):.2f}",
                f"{max(item.crd_wait for item in ours):.1f} s",
                f"{statistics.median(item.load for item in group):.1f}",
            )
            lines.append(f"| {' | '.join(cells)} |")
    return lines


def _median(timings: list[Timing]) -> float:
    return statistics.median(item.seconds for item in timings)


def _outcome(timings: list[Timing]) -> str:
    return f"{sum(item.phase == 'Succeeded' for item in timings)} of {len(timings)}, {_median(timings):.0f} s"
