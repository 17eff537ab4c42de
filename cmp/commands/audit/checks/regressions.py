"""Finds what worked on a cold cluster at the base revision and does not after the change.

On its own each is a warning: an app that was not audited may provide the CRD, and retries may bring an app up. The
base shows that the change is the cause, so here they are errors.
"""

from collections.abc import Iterator

from cmp.commands.audit.result import AuditResult, ClusterAudit
from cmp.findings import Checks, Problem
from cmp.output.wording import listing
from cmp.repository.needs import Need

# Each takes the audit of the head, and that of the base.
REGRESSION_CHECKS: Checks[[AuditResult, AuditResult], Problem] = Checks()


@REGRESSION_CHECKS.rule(
    "change-removes-provider",
    "error",
    "The change takes away what provided a CRD that is still in use, while some other app could not be audited. "
    "Keep the provider, or name the new one in the policy.",
)
def change_removes_provider(head: AuditResult, base: AuditResult) -> Iterator[Problem]:
    missed = {failure.app for failure in head.repository.failures}
    is_error = {each.subject for each in head.findings if (each.rule, each.severity) == ("crd-missing", "error")}
    for now, then in _clusters(head, base):
        before = {(entry.group, entry.kind): entry for entry in then.table.crds}
        for entry in now.table.crds:
            old = before.get((entry.group, entry.kind))
            if not old or not entry.consumers or now.table.providers(entry) or entry.is_external:
                continue
            apps = then.table.providers(old)
            is_hidden = any(missed & {app.name, *(step.name for step in app.lineage)} for app in apps)
            if (apps or old.is_external) and not is_hidden and entry.name not in is_error:
                users, first = [app.name for app in entry.consumers], entry.consumers[0]
                message = (
                    f"{listing(app.name for app in apps) or then.table.owner(old)} no longer provides {entry.kind} on "
                    f"{now.table.cluster.name}, and {listing(users)} still needs it. Keep the provider, or name the "
                    "new one in .cmp.yaml."
                )
                yield Problem(old.name, message, users, first.file, first.line)


@REGRESSION_CHECKS.rule(
    "change-breaks-cold-start",
    "error",
    "After the change an app no longer waits for a CRD that it needs, comes before its provider, or is in a cycle. "
    "Restore the order, as the finding beside this one says.",
)
def change_breaks_cold_start(head: AuditResult, base: AuditResult) -> Iterator[Problem]:
    # Going by the findings leaves out what the policy waives or switches off.
    reported = {(each.rule, each.apps): each.severity for each in head.new_findings if each.severity != "info"}
    for now, then in _clusters(head, base):
        cluster = now.table.cluster.name
        used = {(app.name, entry.kind, entry.group) for entry in then.table.entries for app in entry.consumers}
        in_order = used - {use for need in then.needs if not (need.is_ordered or need.is_gated) for use in _uses(need)}
        for need in now.needs:
            app, names = need.consumer, (need.consumer.name, need.provider.name)
            if ("consumer-not-after-owner", names) in reported and (_comes_first(need) or in_order & _uses(need)):
                message = f"On a cold {cluster}, it can now sync before {names[1]}, which it needs. Restore the order."
                yield Problem(app.name, message, names, app.file, app.line)
        for cycle in now.start.cycles:
            if reported.get(("dependency-cycle", tuple(cycle))) == "warning" and cycle not in then.start.cycles:
                app = next(app for app in now.table.cluster.apps if app.name == cycle[0])
                message = f"On a cold {cluster}, they now need each other. Move the CRDs into an app of their own."
                yield Problem(", ".join(cycle), message, cycle, app.file, app.line)


def _clusters(head: AuditResult, base: AuditResult) -> Iterator[tuple[ClusterAudit, ClusterAudit]]:
    before = {each.table.cluster.name: each for each in base.clusters}
    return ((each, before[name]) for each in head.clusters if (name := each.table.cluster.name) in before)


def _uses(need: Need) -> set[tuple[str, str, str]]:
    return {(need.consumer.name, entry.kind, entry.group) for entry in need.entries}


def _comes_first(need: Need) -> bool:
    """Whether a common parent puts the consumer in an earlier wave than its provider."""
    pairs = zip(need.consumer.lineage, need.provider.lineage, strict=False)
    return next((mine.wave < other.wave for mine, other in pairs if mine != other), False)
