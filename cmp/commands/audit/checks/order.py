"""Checks the order between apps, which comes from gates, from a parent's waves, or else only from retries."""

from collections.abc import Iterator

from cmp.commands.audit.result import AuditResult, ClusterAudit
from cmp.findings import Checks, Problem, Severity
from cmp.kube.fields import dig
from cmp.output.wording import listing
from cmp.repository.model import App, Repository
from cmp.repository.needs import Need
from cmp.repository.waits import policy_name

_RETRY = "`spec.syncPolicy.retry: {limit: 10, backoff: {duration: 10s, factor: 2, maxDuration: 3m}}`"

ORDER_CHECKS: Checks[[ClusterAudit, AuditResult], Problem] = Checks()
TREE_CHECKS: Checks[[Repository], Problem] = Checks()


@ORDER_CHECKS.rule(
    "consumer-not-after-owner",
    "warning",
    "Nothing makes an app wait for the app whose kinds, namespace, webhook or injector it needs, so on a cold cluster "
    "its first sync can fail. Have `cmp init` write the waits, or give it a later sync wave under a common parent.",
    joins_apps=True,
)
def consumer_not_after_owner(cluster: ClusterAudit, audit: AuditResult) -> Iterator[Problem]:
    cycle_of = {name: number for number, cycle in enumerate(cluster.start.cycles) for name in cycle}
    cures, by_cause = _Cures(audit), dict[tuple[App, str], list[Need]]()
    for need in cluster.needs:
        app, provider = need.consumer, need.provider
        in_one_cycle = app.name in cycle_of and cycle_of[app.name] == cycle_of.get(provider.name)
        if not (need.is_gated or need.is_ordered or in_one_cycle or "rendered" in (app.mode, provider.mode)):
            cure = " ".join(filter(None, (_retries(need), cures.by_gate(need), _how_to_order(need))))
            by_cause.setdefault((provider, cure), []).append(need)
    for (provider, cure), needs in by_cause.items():
        message = (
            f"It needs {listing((name for need in needs for name in need.names), 2)} from {provider.name}, but nothing "
            f"makes it wait for that app on {cluster.table.cluster.name}. {cure}"
        )
        for app in (need.consumer for need in needs):
            yield Problem(app.name, message, [app.name, provider.name], app.file, app.line)


class _Cures:
    """What stands between a need and a gate that waits for it."""

    def __init__(self, audit: AuditResult) -> None:
        self._omitted = {(need.consumer, need.provider): why for need, why in audit.waits.omissions}
        self._wanted, self._written = (
            {(app, wait.provider) for wait in waits for app in wait.apps}
            for waits in (audit.waits.waits, audit.repository.policy.waits or ())
        )
        self._command = "cmp init --update" if audit.repository.policy.has_own_layer else "cmp init"

    def is_possible(self, need: Need) -> bool:
        return (policy_name(need.consumer), policy_name(need.provider)) in self._wanted

    def by_gate(self, need: Need) -> str:
        app = need.consumer
        if why := self._omitted.get((app, need.provider)):
            return f"No gate can wait for it, as {why}."
        if not self.is_possible(need):
            return ""
        if (policy_name(app), policy_name(need.provider)) not in self._written:
            return f"`{self._command}` writes a wait for it."
        if not any(origin.is_rewritten for origin in app.origins):
            return "The policy has a wait for it, which needs the plugin, or the proxy that CMP_POLICY turns on."
        if not all(origin.sees_repository_policy for origin in app.origins):
            return "The policy has a wait for it, but does not reach its source: put that in the administrator's file."
        return ""


def _retries(need: Need) -> str:
    """What becomes of a sync that comes too early."""
    policy = dig(need.consumer.manifest, "spec", "syncPolicy")
    if need.injectors and not need.entries and not need.webhooks:
        return "Its pods may start without injection, and look fine."
    is_default = dig(policy, "automated") is not None and dig(policy, "retry") is None
    return "Auto-sync gives up after 5 retries." if is_default else ""


def _how_to_order(need: Need) -> str:
    app, provider = need.consumer, need.provider
    if app.mode == "release":
        return "It is installed before Argo CD syncs anything: apply the CRDs ahead of it with `cmp bundle`."
    if not (need.kinds or need.webhooks or need.injectors):
        return "No gate can wait for a namespace: give it the sync option `CreateNamespace=true`."
    if app.lineage[0] != provider.lineage[0]:
        return f"By hand: sync {provider.name} first, or put both under one app-of-apps with it in a later sync wave."
    for depth, (mine, other) in enumerate(zip(app.lineage, provider.lineage, strict=False)):
        if mine == other:
            continue
        parent, sets = app.lineage[depth - 1], [it for it in provider.lineage[depth:] if it.kind == "ApplicationSet"]
        if parent.kind == "ApplicationSet":
            return f"Sync waves do nothing in ApplicationSet {parent.name}; by hand, use RollingSync steps."
        if sets:
            return f"A wave does not wait for the apps of ApplicationSet {sets[0].name}, which is Healthy at once."
        name = "it" if mine is app.lineage[-1] else mine.name
        return f"By hand: in {parent.name}, give {name} an `argocd.argoproj.io/sync-wave` above {other.wave}."
    return (
        f"It creates {provider.name} itself: put those objects in a later sync wave than that app, "
        "with `SkipDryRunOnMissingResource=true`."
    )


@ORDER_CHECKS.rule(
    "dependency-cycle",
    "error",
    "Apps need each other's CRDs, webhooks or pod network, so none of them can be the first on a cold cluster. "
    "Have `cmp init` write waits that break the cycle, or move the CRDs into an app of their own.",
)
def dependency_cycle(cluster: ClusterAudit, audit: AuditResult) -> Iterator[Problem]:
    cures = _Cures(audit)
    for names in cluster.start.cycles:
        links = [need for need in cluster.needs if {need.consumer.name, need.provider.name} <= {*names}]
        # Retries get past a webhook, and the waits leave out an injector or a webhook that would close a cycle.
        open_links = [need for need in links if need.entries and not need.is_gated]
        if not open_links:
            continue
        chain = [f"{it.consumer.name} needs {it.names[0]} from {it.provider.name}" for it in links]
        network = [it.consumer.name for it in links if it.consumer.contents.surroundings.is_essential]
        chain += [f"other apps' pods need the network or DNS of {network[0]}"] if network else []
        # One app whose sync gets as far as its own CRDs unblocks the rest, given retries.
        is_deadlock = {need.consumer.name for need in links if need.blocks_sync} == set(names)
        effect = "none of them can sync first" if is_deadlock else "they come up only by retrying"
        cure = "Move the CRDs into an app of their own."
        if all(map(cures.is_possible, open_links)):
            cure = f"{cures.by_gate(open_links[0])} Or move the CRDs into an app of their own.".strip()
        message = f"On a cold {cluster.table.cluster.name} {effect}: {listing(chain)}. {cure}"
        first = links[0].consumer
        severity: Severity = "error" if is_deadlock else "warning"
        yield Problem(", ".join(names), message, names, first.file, first.line, severity)


@ORDER_CHECKS.rule(
    "no-retry-policy",
    "warning",
    "An app that waits on another app, or on an early wave, never retries. Set `syncPolicy.retry`. "
    "Auto-sync retries 5 times by default, and that counts.",
    joins_apps=True,
)
def no_retry_policy(cluster: ClusterAudit, _: AuditResult) -> Iterator[Problem]:
    providers: dict[App, list[str]] = {}
    for need in cluster.needs:
        if need.provider.mode != "release" and not need.is_gated and (need.entries or need.webhooks):
            providers.setdefault(need.consumer, []).append(need.provider.name)
    for app in cluster.table.cluster.apps:
        retry, automated = (dig(app.manifest, "spec", "syncPolicy", key) for key in ("retry", "automated"))
        is_automated = automated is not None and dig(automated, "enabled") is not False
        if not app.manifest or dig(retry, "limit") or (retry is None and is_automated):
            continue
        if app in providers:
            reason = f"Its sync can fail until {listing(providers[app], 3)} has synced"
        elif app.contents.has_early_waves:
            reason = "Its sync waits on CRDs or an operator in an early wave, which a slow cluster can fail"
        else:
            continue
        message = f"{reason}, and it has no retry policy. Set {_RETRY}."
        yield Problem(app.name, message, [app.name], app.file, app.line)


@ORDER_CHECKS.rule(
    "healthy-before-synced",
    "warning",
    "A wave of apps waits for a provider's health alone, and an app is Healthy between the waves of its own sync. "
    "Have the health check for Applications ask for Synced too, or use waits.",
)
def healthy_before_synced(cluster: ClusterAudit, audit: AuditResult) -> Iterator[Problem]:
    argo, consumers = audit.repository.argo, dict[App, list[str]]()
    for need in cluster.needs if argo.has_application_health and not argo.health_checks_sync else ():
        theirs = need.provider.lineage
        parent = next((it for it in reversed(theirs) if it in need.consumer.lineage), None)
        is_by_waves = need.is_ordered and parent is not None and parent.kind == "Application" and parent != theirs[-1]
        if is_by_waves and need.provider.contents.has_steps and not need.is_gated:
            consumers.setdefault(need.provider, []).append(need.consumer.name)
    for provider, names in consumers.items():
        message = (
            f"Its sync has several steps, and it can be Healthy between them, so {listing(names)} may start before it "
            "is done. Have the health check for Applications say Progressing until `obj.status.sync.status` is "
            "Synced, or let `cmp init --update` write waits."
        )
        yield Problem(provider.name, message, [provider.name, *names], argo.file or provider.file)


@TREE_CHECKS.rule(
    "app-in-no-step",
    "warning",
    "A RollingSync turns auto-sync off, and none of its steps selects this app, so it never syncs. "
    "Add a step that selects it.",
    joins_apps=True,
)
def app_in_no_step(repository: Repository) -> Iterator[Problem]:
    for app in repository.apps:
        if app.lineage and app.lineage[-1].is_in_no_step:
            message = (
                f"No RollingSync step of ApplicationSet {app.lineage[-2].name} selects it, so it syncs only by "
                "hand. Give it the labels of a step, or add a step."
            )
            yield Problem(app.name, message, [app.name], app.file, app.line)


@TREE_CHECKS.rule(
    "app-waves-do-not-wait",
    "warning",
    "An app-of-apps puts its child Applications in waves, but Argo CD has no health check for Applications, so "
    "the waves do not wait for them. Add the check to argocd-cm.",
)
def app_waves_do_not_wait(repository: Repository) -> Iterator[Problem]:
    if repository.argo.has_application_health:
        return
    # The check would change nothing for an ApplicationSet, which is Healthy once it has made its Applications.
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
