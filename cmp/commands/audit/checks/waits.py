"""Checks the policy's waits against the repository."""

from collections.abc import Iterator

from cmp.commands.audit.result import AuditResult
from cmp.findings import Checks, Problem
from cmp.output.wording import listing
from cmp.policy.layers import FILE_NAME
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
        {f"{each.apps[0]} for {each.provider or each.kinds[0][1]}" for each in waits}
        for waits in (wanted - written, written - wanted)
    )
    states = {"lacks the wait of": lacking - extra, "has an outdated wait of": extra}
    if found := [f"{state} {listing(sorted(pairs), 3)}" for state, pairs in states.items() if pairs]:
        message = f"The policy {', and '.join(found)}. Run `cmp init --update`. Waits of your own belong under `apps`."
        yield Problem("waits", message, file=policy.files[-1] if policy.files else FILE_NAME)
