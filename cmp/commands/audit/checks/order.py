"""Checks the order between apps. Waves order one app's objects; between apps only a parent's waves and retries help."""

from collections.abc import Iterator

from cmp.commands.audit.result import ClusterAudit
from cmp.findings import Checks, Problem, Severity, rule
from cmp.kube.fields import dig
from cmp.output.wording import listing
from cmp.repository.model import App, Repository

_RETRY = "`spec.syncPolicy.retry: {limit: 10, backoff: {duration: 10s, factor: 2, maxDuration: 3m}}`"


ORDER_CHECKS: Checks[[ClusterAudit], Problem] = Checks()


@ORDER_CHECKS.rule(
    "consumer-not-after-owner",
    "warning",
    "Nothing makes an app wait for the app that provides its CRDs, so on a cold cluster its first sync can fail. "
    "Give it a later sync wave under a common parent.",
)
def consumer_not_after_owner(audit: ClusterAudit) -> Iterator[Problem]:
    cycle_of = {name: number for number, cycle in enumerate(audit.start.cycles) for name in cycle}
    for need in audit.needs:
        app, provider = need.consumer, need.provider
        in_one_cycle = app.name in cycle_of and cycle_of[app.name] == cycle_of.get(provider.name)
        if need.is_ordered or in_one_cycle or "rendered" in (app.mode, provider.mode):
            continue
        message = (
            f"{app.name} needs {listing((entry.name for entry in need.entries), 2)} from {provider.name}, but nothing "
            f"makes it wait for that app on {audit.table.cluster.name}. {_how_to_order(app, provider)}"
        )
        yield Problem(app.name, message, [app.name, provider.name], app.file, app.line)


def _how_to_order(app: App, provider: App) -> str:
    if app.mode == "release":
        return "It is installed before Argo CD syncs anything: apply the CRDs ahead of it with `cmp bundle`."
    if app.lineage[0] != provider.lineage[0]:
        return f"Sync {provider.name} first, or put both under one app-of-apps with {app.name} in a later sync wave."
    for parent, mine, other in zip(app.lineage, app.lineage[1:], provider.lineage[1:], strict=False):
        if mine == other:
            continue
        if parent.kind == "ApplicationSet":
            return f"Sync waves do nothing in ApplicationSet {parent.name}: use RollingSync steps, or two sets."
        return f"In {parent.name}, give {mine.name} an `argocd.argoproj.io/sync-wave` above {other.wave}."
    return (
        f"{app.name} itself creates {provider.name}: put those objects in a later sync wave than that app, "
        "with `SkipDryRunOnMissingResource=true`."
    )


@ORDER_CHECKS.rule(
    "dependency-cycle",
    "error",
    "Apps need each other's CRDs, so none of them can be the first on a cold cluster. "
    "Move the CRDs into an app of their own.",
)
def dependency_cycle(audit: ClusterAudit) -> Iterator[Problem]:
    for names in audit.start.cycles:
        links = [need for need in audit.needs if need.consumer.name in names and need.provider.name in names]
        chain = listing(f"{n.consumer.name} needs {n.entries[0].name} from {n.provider.name}" for n in links)
        # One app whose sync gets as far as its own CRDs unblocks the rest, given retries.
        is_deadlock = {need.consumer.name for need in links if need.blocks_sync} == set(names)
        effect = "none of them can sync first" if is_deadlock else "they come up only by retrying"
        message = f"On a cold {audit.table.cluster.name} {effect}: {chain}. Move the CRDs into an app of their own."
        first = links[0].consumer
        severity: Severity = "error" if is_deadlock else "warning"
        yield Problem(", ".join(names), message, names, first.file, first.line, severity)


@ORDER_CHECKS.rule(
    "no-retry-policy",
    "warning",
    "An app that waits on another app, or on an early wave, has no retry policy. Set `syncPolicy.retry`.",
)
def no_retry_policy(audit: ClusterAudit) -> Iterator[Problem]:
    providers: dict[App, list[str]] = {}
    for need in audit.needs:
        if need.provider.mode != "release":
            providers.setdefault(need.consumer, []).append(need.provider.name)
    for app in audit.table.cluster.apps:
        if not app.manifest or dig(app.manifest, "spec", "syncPolicy", "retry", "limit"):
            continue
        if app in providers:
            reason = f"Its sync can fail until {listing(providers[app], 3)} has synced"
        elif app.contents.has_early_waves:
            reason = "Its sync waits on CRDs or an operator in an early wave, which a slow cluster can fail"
        else:
            continue
        message = f"{reason}, and it has no retry policy. Set {_RETRY}."
        yield Problem(app.name, message, [app.name], app.file, app.line)


@rule(
    "app-waves-do-not-wait",
    "warning",
    "An app-of-apps puts its child Applications in waves, but Argo CD has no health check for Applications, so "
    "the waves do not wait for them. Add the check to argocd-cm.",
)
def app_waves_do_not_wait(repository: Repository) -> Iterator[Problem]:
    if repository.argo.has_application_health:
        return
    # Only child Applications are affected: Argo CD has health checks for the other kinds, ApplicationSets included.
    waves: dict[str, set[int]] = {}
    children: dict[str, dict[str, int]] = {}
    for app in repository.apps:
        for parent, child in zip(app.lineage, app.lineage[1:], strict=False):
            if parent.kind == "Application":
                waves.setdefault(parent.name, set()).add(child.wave)
                if child.kind == "Application":
                    children.setdefault(parent.name, {})[child.name] = child.wave
    for app in repository.apps:
        early = [name for name, wave in children.get(app.name, {}).items() if wave < max(waves[app.name])]
        if not early:
            continue
        state = "argocd-cm has none" if repository.argo.is_known else "the repository shows no argocd-cm that has one"
        message = (
            f"Its later waves do not wait for {listing(sorted(early), 3)}: that needs a health check for Applications, "
            f"and {state}. Add `resource.customizations.health.argoproj.io_Application` to argocd-cm."
        )
        file, line = (repository.argo.file, 0) if repository.argo.file else (app.file, app.line)
        yield Problem(app.name, message, [app.name], file, line)
