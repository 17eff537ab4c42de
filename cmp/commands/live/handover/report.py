"""Prints a handover as text or JSON. In text, objects with the same steps share one list."""

import textwrap
from typing import Any

from cmp.commands.live.handover.run import HandoverResult, HandoverStatus
from cmp.commands.live.handover.steps import HandoverStep
from cmp.commands.live.queries import Unknown
from cmp.commands.live.usage import objects_text
from cmp.findings import SCHEMA_VERSION, exit_status
from cmp.output.escape import one_line
from cmp.output.text import finding_line
from cmp.output.wording import columns, counted

_WIDTH = 110


def handover_json(result: HandoverResult) -> dict[str, Any]:
    return {
        "schemaVersion": SCHEMA_VERSION,
        "complete": result.is_complete,
        "handovers": [_status_json(status) for status in result.statuses],
        "cautions": result.cautions,
        "findings": [finding.to_json() for finding in result.findings],
    }


def handover_text(result: HandoverResult, cluster: str) -> str:
    groups: dict[tuple[str, tuple[HandoverStep, ...]], list[HandoverStatus]] = {}
    for status in result.statuses:
        groups.setdefault((str(status.handover.owner), tuple(status.steps)), []).append(status)
    lines = [f"Cluster: {cluster}", ""]
    for (owner, steps), statuses in groups.items():
        lines += [f"To {owner}:", *columns([_row(status) for status in statuses], "  "), ""]
        for number, step in enumerate(steps, 1):
            lines += _wrap(f"  {number}. {f'[{step.state}]':<10}", step.text)
        lines.append("")
    if any(status.backup for status in result.statuses):
        lines += ["The first line of a backup is the command that restores it.", ""]
    if result.cautions:
        lines += ["Take care:", *(line for caution in result.cautions for line in _wrap("  - ", caution)), ""]
    if result.findings:
        lines += [*map(finding_line, result.findings), ""]
    return "\n".join(map(one_line, [*lines, _summary(result)])) + "\n"


def _status_json(status: HandoverStatus) -> dict[str, Any]:
    live, owner = status.handover.live, status.handover.owner
    return {
        "kind": live.kind,
        "name": live.name,
        "to": {"kind": owner.kind, "name": str(owner.release or owner.name)},
        "complete": status.handover.is_complete,
        "objects": None if isinstance(status.objects, Unknown) else status.objects,
        "holders": [holder.to_json() for holder in status.handover.holders],
        "steps": [{"name": step.name, "state": step.state, "text": step.text} for step in status.steps],
        "backup": str(status.backup.path) if status.backup else None,
        "restore": status.backup.restore_command if status.backup else None,
    }


def _row(status: HandoverStatus) -> list[str]:
    backup = f"backup: {status.backup.path}" if status.backup else ""
    return [status.handover.live.subject, f"{objects_text(status.objects)} at stake", backup]


def _wrap(lead: str, text: str) -> list[str]:
    return textwrap.wrap(
        text,
        _WIDTH,
        initial_indent=lead,
        subsequent_indent=" " * len(lead),
        break_on_hyphens=False,
        break_long_words=False,
    )


def _summary(result: HandoverResult) -> str:
    if not result.statuses:
        return "Nothing to hand over: the policy reassigns nothing in this cluster."
    if result.is_complete:
        is_safe = not exit_status(result.findings)
        return f"The handover is complete. The new owner {'can now' if is_safe else 'should not yet'} apply its copy."
    left = [status for status in result.statuses if not status.handover.is_complete]
    states = {step.state for status in left for step in status.steps}
    if result.failed:
        advice = "A step failed, so do not upgrade, sync or stop the old holders yet."
    elif "ready" in states:
        advice = "Run again with --apply to do the steps marked [ready], before any other."
    elif states & {"yours", "unknown"}:
        advice = "Do the steps marked [yours] or [unknown], then run again with --apply."
    else:
        advice = "See the errors above."
    return f"{counted(len(left), 'handover')} of {len(result.statuses):,} not complete. {advice}"
