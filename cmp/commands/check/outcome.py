"""The outcome of one check, and how all of them are printed."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from cmp.findings import SCHEMA_VERSION
from cmp.output.text import paint, wrapped
from cmp.output.wording import counted

State = Literal["ok", "warning", "failed", "unknown"]

_STYLES = {"ok": "added", "warning": "warning", "failed": "error", "unknown": "info"}


class Outcome(NamedTuple):
    state: State
    cause: str
    cure: str = ""


Outcomes = Sequence[tuple[str, Outcome]]


def verdict(outcomes: Outcomes, is_before_install: bool) -> tuple[State, str]:
    counts = {state: sum(outcome.state == state for _, outcome in outcomes) for state in _STYLES}
    ready = "ready for the install" if is_before_install else "set up right"
    if counts["failed"]:
        return "failed", f"Not {ready}: {counted(counts['failed'], 'check')} failed."
    if counts["unknown"]:
        return "unknown", f"Not known to be {ready}: {counted(counts['unknown'], 'check')} could not be made."
    return "ok", f"This Argo CD is {ready}" + (
        f", with {counted(counts['warning'], 'warning')}." if counts["warning"] else "."
    )


def outcomes_text(outcomes: Outcomes, is_before_install: bool, colour: bool) -> str:
    width, lines = max(len(name) for name, _ in outcomes), []
    for name, (state, cause, cure) in outcomes:
        head = f"{paint(_STYLES[state], f'{state:<7}', colour)}  {name:<{width}}  "
        lines.append(head + wrapped(cause, width + 11))
        lines += [" " * (width + 11) + wrapped(cure, width + 11)] if cure else []
    return "\n".join([*lines, "", verdict(outcomes, is_before_install)[1]]) + "\n"


def outcomes_json(outcomes: Outcomes, is_before_install: bool) -> dict[str, Any]:
    checks = [{"name": name, **outcome._asdict()} for name, outcome in outcomes]
    return {"schemaVersion": SCHEMA_VERSION, "verdict": verdict(outcomes, is_before_install)[0], "checks": checks}
