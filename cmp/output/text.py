"""Findings for a terminal. One finding is one line, never wrapped, so that `grep` and CI logs keep it whole."""

import os
from collections.abc import Mapping, Sequence
from typing import IO

from cmp.findings import Finding
from cmp.output.escape import one_line
from cmp.output.grouping import by_subject, lift_advice, place, tally

_PIPED_WIDTH, _NARROWEST = 120, 60
_STYLES = {"error": "1;31", "warning": "33", "info": "36", "heading": "1", "aside": "2", "added": "32", "removed": "31"}


def wants_colour(stream: IO[str]) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def paint(style: str, text: str, colour: bool) -> str:
    return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if colour and text else text


def terminal_width() -> int:
    """The width of the terminal. In a pipe, COLUMNS sets it."""
    import shutil

    return max(shutil.get_terminal_size((_PIPED_WIDTH, 0)).columns, _NARROWEST)


def wrapped(text: str, indent: int) -> str:
    """Wrap a text that starts at a column. What is between backticks stays on one line, so that it can be copied."""
    import re
    import textwrap

    glued = re.sub(r"`[^`]*`", lambda code: code[0].replace(" ", "\0"), one_line(text))
    lines = textwrap.wrap(glued, max(terminal_width() - indent, 30), break_long_words=False, break_on_hyphens=False)
    return f"\n{' ' * indent}".join(lines).replace("\0", " ")


def finding_line(finding: Finding) -> str:
    """A finding that stands alone, as on stderr."""
    return one_line(f"{finding.severity}: {finding.subject}: {finding.message} [{finding.rule}]")


def findings_text(
    findings: Sequence[Finding],
    *,
    colour: bool = False,
    advice: Mapping[str, str] | None = None,
    notes: Sequence[str] = (),
) -> str:
    """Findings under their subjects, then each rule's `advice` once, the `notes`, and a tally."""
    findings, lifted = lift_advice(findings, advice or {})
    lines = []
    for subject, group in by_subject(findings).items():
        asides = [_aside(finding) for finding in group]
        shared = asides[0] if len(set(asides)) == 1 else ""
        lines.append(paint("heading", one_line(subject), colour) + paint("aside", shared, colour))
        width = max(len(finding.rule) for finding in group)
        for finding, aside in zip(group, asides, strict=True):
            severity = paint(finding.severity, f"{finding.severity:<7}", colour)
            own = paint("aside", aside, colour) if aside != shared else ""
            lines.append(f"  {severity}  {finding.rule:<{width}}  {one_line(finding.message)}{own}")
        lines.append("")
    if lifted:
        width = max(map(len, lifted))
        lines.append(paint("heading", "What to do", colour))
        lines += [*(f"  {rule:<{width}}  {fix}" for rule, fix in lifted.items()), ""]
    lines += [*map(one_line, notes), f"{tally(findings)}."]
    return "\n".join(lines) + "\n"


def _aside(finding: Finding) -> str:
    apps = f"{'apps' if len(finding.apps) > 1 else 'app'}: {', '.join(finding.apps)}" if finding.apps else ""
    details = "; ".join(filter(None, (apps, place(finding))))
    return f"  ({one_line(details)})" if details else ""
