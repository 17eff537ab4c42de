"""Checks the policy's waits against the repository."""

from collections.abc import Iterator

from cmp.commands.audit.result import AuditResult
from cmp.findings import Checks, Problem
from cmp.output.wording import listing
from cmp.policy.layers import FILE_NAME
from cmp.policy.waits import Wait
from cmp.repository.model import App
from cmp.repository.waits import EVERY_APP, is_absent, one_app_each

WAIT_CHECKS: Checks[[AuditResult], Problem] = Checks()


@WAIT_CHECKS.rule(
    "waits-stale",
    "error",
    "The policy's waits lack one that an app needs, or have one for something that is gone. "
    "Run `cmp update` and commit.",
)
def waits_stale(audit: AuditResult) -> Iterator[Problem]:
    """A wait for what a render shows anyway does no harm, so it is not stale."""
    repository, policy = audit.repository, audit.repository.policy
    if policy.waits is None:
        return
    written, wanted = one_app_each(policy.waits), one_app_each(audit.waits.waits)
    providers = {wait.provider for wait in written}
    gone = {name for name in providers if name and is_absent(name, repository)}
    known = set(map(_essence, written))
    lacking = [wait for wait in wanted if _essence(wait) not in known and not _is_for_older_names(wait, providers)]
    still_wanted = set(map(_essence, wanted))
    outdated = [
        wait for wait in written if (wait.provider in gone or wait.injector) and _essence(wait) not in still_wanted
    ]
    states = {"lacks the wait of": lacking, "has an outdated wait of": outdated}
    if found := [f"{state} {_listed(waits)}" for state, waits in states.items() if waits]:
        message = f"The policy {', and '.join(found)}. Run `cmp update`. Waits of your own belong under `apps`."
        yield Problem("waits", message, file=policy.files[-1] if policy.files else FILE_NAME)


@WAIT_CHECKS.rule(
    "wait-for-unknown-app",
    "warning",
    "An app waits until another is Synced and Healthy, and the repository has no app of that name. Correct the name, "
    "or remove the wait.",
)
def wait_for_unknown_app(audit: AuditResult) -> Iterator[Problem]:
    repository, waiting = audit.repository, dict[str, list[App]]()
    for app in () if repository.is_partial else repository.apps:
        for needed in app.contents.sync.needs:
            if needed.requirement.type == "app":
                waiting.setdefault(needed.requirement.name, []).append(app)
    for name, apps in waiting.items():
        if is_absent(name, repository):
            names = sorted({app.name for app in apps})
            message = (
                f"{listing(names, 3)} waits for it, but the repository has no such app, so every sync stalls until the "
                "gate gives up. Correct the name under `waits` in the policy, or remove that entry."
            )
            yield Problem(name, message, names, apps[0].file, apps[0].line)


def _essence(wait: Wait) -> tuple[object, ...]:
    return wait.provider.rpartition("/")[2], wait.apps, wait.injector, wait.objects, bool(wait.kinds)


def _is_for_older_names(wait: Wait, providers: set[str]) -> bool:
    """A policy may name the apps that meet a webhook. `consumer-not-after-owner` then reports any that it lacks."""
    return wait.apps == (EVERY_APP,) and wait.provider in providers


def _listed(waits: list[Wait]) -> str:
    names = {f"{'every app' if wait.apps == (EVERY_APP,) else wait.apps[0]} for {wait.provider}" for wait in waits}
    return listing(sorted(names), 3)
