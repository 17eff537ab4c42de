"""Findings, and other text, fitted to a terminal."""

import os
from collections.abc import Mapping, Sequence
from typing import IO

from cmp.findings import Finding
from cmp.output.escape import one_line
from cmp.output.grouping import by_subject, lift_advice, place, tally
from cmp.output.wording import listing

_PIPED_WIDTH, _NARROWEST = 120, 60
_MOST_NAMED = 6
_SEVERITY_WIDTH = len("  warning    ")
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


def indented(line: str) -> str:
    """Wrap a line, and hang the rest of it under its own indentation."""
    indent = len(line) - len(line.lstrip(" "))
    return line if len(line) <= terminal_width() else line[:indent] + wrapped(line[indent:], indent + 2 * bool(indent))


def finding_line(finding: Finding) -> str:
    """A finding that stands alone on one line, as in a log."""
    return one_line(f"{finding.severity}: {finding.subject}: {finding.message} [{finding.rule}]")


def findings_text(
    findings: Sequence[Finding],
    *,
    colour: bool = False,
    advice: Mapping[str, str] | None = None,
    notes: Sequence[str] = (),
    closing: str = "",
) -> str:
    """Findings under their subjects, then each rule's `advice` once, the `notes`, and `closing` or a tally."""
    findings, lifted = lift_advice(findings, advice or {})
    lines = []
    for subject, group in by_subject(findings).items():
        asides = [_aside(finding) for finding in group]
        shared = asides[0] if len(set(asides)) == 1 else ""
        parts = subject.split(", ")
        title = listing(parts, _MOST_NAMED) if len(parts) > _MOST_NAMED + 1 else subject
        lines += _with_aside(paint("heading", wrapped(title, 0), colour), len(title), shared, colour, 2)
        width = max(len(finding.rule) for finding in group)
        for finding, aside in zip(group, asides, strict=True):
            start = f"  {paint(finding.severity, f'{finding.severity:<7}', colour)}  {finding.rule:<{width}}"
            message, own = one_line(finding.message), aside if aside != shared else ""
            if (length := _SEVERITY_WIDTH + width + len(message)) <= terminal_width():
                lines += _with_aside(f"{start}  {message}", length, own, colour, 4)
            else:
                lines += [start.rstrip(), *_with_aside(f"    {wrapped(message, 4)}", len(message) + 4, own, colour, 4)]
        lines.append("")
    if lifted:
        width = max(map(len, lifted))
        lines.append(paint("heading", "What to do", colour))
        lines += [*(f"  {rule:<{width}}  {wrapped(fix, width + 4)}" for rule, fix in lifted.items()), ""]
    lines += [*(wrapped(note, 0) for note in notes), f"{closing or tally(findings)}."]
    return "\n".join(lines) + "\n"


def _with_aside(line: str, length: int, aside: str, colour: bool, indent: int) -> list[str]:
    """Put an aside after a line of this many visible characters, or below it if there is no room."""
    if not aside or length + len(aside) + 2 <= terminal_width():
        return [f"{line}  {paint('aside', aside, colour)}".rstrip()]
    return [line, " " * indent + paint("aside", wrapped(aside, indent), colour)]


def _aside(finding: Finding) -> str:
    names = listing(finding.apps, _MOST_NAMED) if len(finding.apps) > _MOST_NAMED + 1 else ", ".join(finding.apps)
    apps = f"{'apps' if len(finding.apps) > 1 else 'app'}: {names}" if finding.apps else ""
    details = "; ".join(filter(None, (apps, place(finding))))
    return f"({one_line(details)})" if details else ""
