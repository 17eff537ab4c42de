"""Checks the policy's waits against the repository, and the gates against their namespaces."""

from collections.abc import Iterator

from cmp.commands.audit.result import AuditResult
from cmp.findings import Checks, Problem
from cmp.output.wording import listing
from cmp.policy.layers import FILE_NAME
from cmp.repository.gate_room import quota_refusal
from cmp.repository.waits import one_app_each

WAIT_CHECKS: Checks[[AuditResult], Problem] = Checks()


@WAIT_CHECKS.rule(
    "waits-stale",
    "error",
    "The policy has waits, and they are not the ones that the apps need now. Run `cmp init --update` and commit.",
)
def waits_stale(audit: AuditResult) -> Iterator[Problem]:
    policy = audit.repository.policy
    if policy.waits is None:
        return
    written, wanted = (one_app_each(each) for each in (policy.waits, audit.waits.waits))
    lacking, extra = (
        {f"{each.apps[0]} for {each.provider or each.kinds[0].kind}" for each in waits}
        for waits in (wanted - written, written - wanted)
    )
    states = {"lacks the wait of": lacking - extra, "has an outdated wait of": extra}
    if found := [f"{state} {listing(sorted(pairs), 3)}" for state, pairs in states.items() if pairs]:
        message = f"The policy {', and '.join(found)}. Run `cmp init --update`. Waits of your own belong under `apps`."
        yield Problem("waits", message, file=policy.files[-1] if policy.files else FILE_NAME)


@WAIT_CHECKS.rule(
    "gate-cannot-start",
    "warning",
    "A ResourceQuota or LimitRange would refuse a gate's pod, which holds up the sync. "
    "Make room, or set `gate.namespace` or `gate.enabled`.",
)
def gate_cannot_start(audit: AuditResult) -> Iterator[Problem]:
    for cluster in audit.repository.clusters:
        for app in cluster.apps:
            namespaces = sorted({key.namespace for key in app.contents.added if key.kind == "Job"})
            if why := next(filter(None, (quota_refusal(each, cluster) for each in namespaces)), ""):
                message = (
                    f"On {cluster.name}, {why} for its gate, so its sync would stand still. Make room for one small "
                    "pod, or set `gate.namespace` or `gate.enabled: false` for this app."
                )
                yield Problem(app.name, message, [app.name], app.file, app.line)
