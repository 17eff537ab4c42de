"""The tables that a run prints at its end. Speed is a ratio within that run, and no test's verdict."""

import os
from statistics import median
from typing import NamedTuple

from tests.real.app import Sync


class Timing(NamedTuple):
    """One sync with the plugin. `native` is the seconds of the native one, with retries, just before it."""

    operator: str
    busy: bool
    passed: bool
    seconds: float
    native: float | None
    crd_wait: float
    crd_wait_with_others: float
    load: float

    @classmethod
    def of(cls, operator: str, busy: bool, sync: Sync, native: Sync | None) -> "Timing":
        times = (sync.seconds, native and native.seconds, sync.crd_wait, sync.crd_wait_with_others)
        return cls(operator, busy, sync.phase == "Succeeded", *times, os.getloadavg()[0])


class ColdStartTiming(NamedTuple):
    way: str
    seconds: float
    failed_attempts: int
    injected: bool


def first_syncs(timings: list[Timing]) -> list[str]:
    rows = [("Operator", "Passed", "Plugin", "Native", "Ratio", "On CRDs alone", "On CRDs and pods", "Load")]
    rows.append(("---",) * len(rows[0]))
    for operator in dict.fromkeys(item.operator for item in timings):
        group = [item for item in timings if item.operator == operator]
        pairs = [item for item in group if item.native]
        ratios = [item.seconds / item.native for item in pairs]
        loads = [item.load for item in group]
        rows.append(
            (
                operator,
                f"{sum(item.passed for item in group)} of {len(group)}",
                f"{median(item.seconds for item in pairs or group):.0f} s",
                f"{median(item.native for item in pairs):.0f} s" if pairs else "",
                f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})" if pairs else "",
                f"{max(item.crd_wait for item in group):.1f} s",
                f"{max(item.crd_wait_with_others for item in group):.1f} s",
                f"{min(loads):.0f} to {max(loads):.0f}",
            )
        )
    return _lines(rows)


def cold_starts(timings: list[ColdStartTiming]) -> list[str]:
    rows = [("Way", "Failed attempts", "Pod injected", "Median time"), ("---",) * 4]
    for way in dict.fromkeys(item.way for item in timings):
        group = [item for item in timings if item.way == way]
        seconds = [item.seconds for item in group]
        rows.append(
            (
                way,
                ", ".join(str(item.failed_attempts) for item in group),
                f"{sum(item.injected for item in group)} of {len(group)}",
                f"{median(seconds):.0f} s ({min(seconds):.0f} to {max(seconds):.0f})",
            )
        )
    return _lines(rows)


def _lines(rows: list[tuple[str, ...]]) -> list[str]:
    return [f"| {' | '.join(row)} |" for row in rows]
