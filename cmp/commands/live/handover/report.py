"""A handover as text and as JSON. In text, objects that stand at the same step share one list."""

import textwrap
from collections.abc import Sequence

from cmp.clients.cluster import Object
from cmp.commands.live.evidence import Unknown
from cmp.commands.live.handover.run import Entry, Outcome
from cmp.commands.live.handover.steps import Step
from cmp.commands.live.stakes import at_stake
from cmp.findings import SCHEMA_VERSION, Finding, exit_status
from cmp.output.escape import one_line
from cmp.output.text import finding_line
from cmp.output.wording import columns, counted

_WIDTH = 110


def handover_json(outcome: Outcome, findings: Sequence[Finding]) -> Object:
    return {
        "schemaVersion": SCHEMA_VERSION,
        "complete": outcome.is_complete,
        "handovers": [_entry_json(entry) for entry in outcome.entries],
        "cautions": outcome.cautions,
        "findings": [finding.to_json() for finding in findings],
    }


def handover_text(outcome: Outcome, findings: Sequence[Finding], cluster: str) -> str:
    groups: dict[tuple[str, tuple[Step, ...]], list[Entry]] = {}
    for entry in outcome.entries:
        groups.setdefault((str(entry.handover.owner), tuple(entry.steps)), []).append(entry)
    lines = [f"Cluster: {cluster}", ""]
    for (owner, steps), entries in groups.items():
        lines += [f"To {owner}:", *columns([_row(entry) for entry in entries], "  "), ""]
        for number, step in enumerate(steps, 1):
            lines += _wrap(f"  {number}. {f'[{step.state}]':<10}", step.text)
        lines.append("")
    if outcome.cautions:
        lines += ["Take care:", *(line for caution in outcome.cautions for line in _wrap("  - ", caution)), ""]
    if findings:
        lines += [*map(finding_line, findings), ""]
    return "\n".join(map(one_line, [*lines, _verdict(outcome, findings)])) + "\n"


def _entry_json(entry: Entry) -> Object:
    marks, owner = entry.handover.marks, entry.handover.owner
    return {
        "kind": marks.key.kind,
        "name": marks.key.name,
        "to": {"kind": owner.kind, "name": str(owner.release or owner.name)},
        "complete": entry.handover.is_complete,
        "objects": None if isinstance(entry.objects, Unknown) else entry.objects,
        "holders": [holder.to_json() for holder in entry.handover.holders],
        "steps": [{"name": step.name, "state": step.state, "text": step.text} for step in entry.steps],
        "backup": str(entry.backup) if entry.backup else None,
    }


def _row(entry: Entry) -> list[str]:
    backup = f"backup: {entry.backup}" if entry.backup else ""
    return [entry.handover.marks.subject, f"{at_stake(entry.objects)} at stake", backup]


def _wrap(lead: str, text: str) -> list[str]:
    return textwrap.wrap(
        text,
        _WIDTH,
        initial_indent=lead,
        subsequent_indent=" " * len(lead),
        break_on_hyphens=False,
        break_long_words=False,
    )


def _verdict(outcome: Outcome, findings: Sequence[Finding]) -> str:
    if not outcome.entries:
        return "Nothing to hand over: the policy reassigns nothing in this cluster."
    if outcome.is_complete:
        is_safe = not exit_status(findings)
        return f"The handover is complete. The new owner {'can now' if is_safe else 'should not yet'} apply its copy."
    left = [entry for entry in outcome.entries if not entry.handover.is_complete]
    states = {step.state for entry in left for step in entry.steps}
    if outcome.failed:
        advice = "A step failed, so let nothing go yet."
    elif "ready" in states:
        advice = "Run again with --apply to do the steps marked [ready], before any other."
    elif states & {"yours", "unknown"}:
        advice = "Do the steps marked [yours] or [unknown], then run again with --apply."
    else:
        advice = "See the errors above."
    return f"{counted(len(left), 'handover')} of {len(outcome.entries):,} not complete. {advice}"
