"""Tells the findings that a change adds from those that the base revision had, and finds those that it fixes."""

from collections.abc import Callable, Hashable, Sequence

from cmp.commands.audit.result import AuditResult, Baseline
from cmp.findings import Finding


def baseline(head: AuditResult, base: AuditResult) -> Baseline:
    """A finding is the same one as before even if it has moved in its file, or its message counts something else."""
    new, gone = _unpaired(head.findings, base.findings, lambda each: each._replace(file="", line=0))
    new, gone = _unpaired(new, gone, lambda each: (each.rule, each.severity, each.subject, each.apps))
    # What is still reported in another form, or is about an app that no longer renders, is not fixed.
    changed = {(each.rule, each.subject) for each in new}
    missed = {failure.app for failure in head.repository.failures}
    gaps = {failure.app for failure in base.repository.failures}
    hidden = {app.name for app in base.repository.apps if any(step.name in missed for step in app.lineage)} | missed
    fixed = [each for each in gone if (each.rule, each.subject) not in changed and hidden.isdisjoint(each.apps)]
    return Baseline(frozenset(head.findings) - frozenset(new), fixed, frozenset(gaps))


def _unpaired(
    ours: Sequence[Finding], theirs: Sequence[Finding], key: Callable[[Finding], Hashable]
) -> tuple[list[Finding], list[Finding]]:
    """What is left of each side once those with the same key are paired off."""
    waiting: dict[Hashable, list[Finding]] = {}
    for finding in theirs:
        waiting.setdefault(key(finding), []).append(finding)
    left = [finding for finding in ours if not (waiting.get(key(finding)) and waiting[key(finding)].pop())]
    return left, [finding for findings in waiting.values() for finding in findings]
