"""Checks the order between apps, which comes from gates, from a parent's waves, or else only from retries."""

from collections.abc import Iterator

from cmp.commands.audit.result import AuditResult, ClusterAudit
from cmp.findings import Checks, Problem, Severity
from cmp.kube.fields import dig
from cmp.output.wording import listing
from cmp.repository.model import App, ArgoSettings, Repository
from cmp.repository.needs import Link, Need

# The rewrite's own findings for an app that cannot sync.
_OWN_FAULTS = ("author-order-conflict", "hook-needs-sync-object", "wave-needs-later-object")
_RETRY = "`spec.syncPolicy.retry: {limit: 10, backoff: {duration: 10s, factor: 2, maxDuration: 3m}}`"

ORDER_CHECKS: Checks[[ClusterAudit, AuditResult], Problem] = Checks()
TREE_CHECKS: Checks[[AuditResult], Problem] = Checks()


@ORDER_CHECKS.rule(
    "consumer-not-after-owner",
    "warning",
    "Nothing makes an app wait for the app whose kinds, namespace, webhook or injector it needs, so on a cold cluster "
    "its first sync can fail. Put it behind the proxy or the plugin, or give it a later wave under a common parent. "
    "It is an error where an apply fails for want of an app that is created only after this one has come up.",
    joins_apps=True,
)
def consumer_not_after_owner(cluster: ClusterAudit, audit: AuditResult) -> Iterator[Problem]:
    cycle_of = {name: number for number, cycle in enumerate(cluster.start.cycles) for name in cycle}
    planned, by_cause = set(audit.waits.apps), dict[tuple[App, str], list[Need]]()
    for need in cluster.needs:
        app, provider = need.consumer, need.provider
        in_one_cycle = app.name in cycle_of and cycle_of[app.name] == cycle_of.get(provider.name)
        if in_one_cycle or "rendered" in (app.mode, provider.mode):
            continue
        if stuck := [link for link in need.links if link in cluster.start.deadlocks]:
            yield _ahead_of_its_provider(need, stuck, audit.repository.argo)
        elif not (need.is_gated or need.is_ordered):
            cure = _by_gate(need, app in planned, audit) or _how_to_order(need, need.open_links)
            by_cause.setdefault((provider, f"{_effect(need)} {cure}".strip()), []).append(need)
    for (provider, cure), needs in by_cause.items():
        names = listing(dict.fromkeys(link.name for need in needs for link in need.open_links), 2)
        place = cluster.table.cluster.name
        message = f"It needs {names} from {provider.name}, but nothing makes it wait for that app on {place}. {cure}"
        for app in (need.consumer for need in needs):
            yield Problem(app.name, message, [app.name, provider.name], app.file, app.line)


def _ahead_of_its_provider(need: Need, links: list[Link], argo: ArgoSettings) -> Problem:
    """Describe a deadlock through the tree of apps. No gate cures it, and no retry."""
    app, provider = need.consumer, need.provider
    is_sure = any(map(_fails_an_apply, links)) and not argo.health_may_exempt
    effect = "Neither comes up on a cold cluster" if is_sure else "A cold start can hang there"
    if all(link.needed.requirement.type == "app" for link in links):
        effect = "On a cold cluster its gate waits until it gives up"
    message = (
        f"It needs {listing(dict.fromkeys(link.name for link in links), 2)} from {provider.name}, which in turn has to "
        f"wait for {app.name}. {effect}. {_how_to_order(need, links)}"
    )
    return Problem(app.name, message, [app.name, provider.name], app.file, app.line, "error" if is_sure else None)


def _fails_an_apply(link: Link) -> bool:
    """Whether a deadlock over it is certain. One over an object's health rests on checks that a user can replace."""
    return link.needed.requirement.type == "kind" or link.needed.requirement.is_namespace


def _by_gate(need: Need, is_planned: bool, audit: AuditResult) -> str:
    """Say what stands between a need and a gate that waits for it, or return "" if no gate can."""
    app = need.consumer
    if not app.manifest:
        return ""
    steps = [] if all(origin.is_rewritten for origin in app.origins) else ["put it behind the proxy or the plugin"]
    if is_planned and not all(origin.sees_repository_policy or origin.has_local_ref for origin in app.origins):
        steps.append("put what `cmp init` writes in the administrator's policy, as .cmp.yaml does not reach its source")
    elif is_planned:
        steps.append(f"run `cmp init{' --update' if audit.repository.policy.has_own_layer else ''}`")
    elif any(link.needed.requirement.is_namespace or not link.is_shown for link in need.open_links):
        return ""
    return f"To have it wait, {', and '.join(steps)}." if steps else ""


def _effect(need: Need) -> str:
    """Say what becomes of a sync that comes too early."""
    if not any(link.can_fail for link in need.open_links):
        return "Its pods may start without that, and look fine."
    policy = dig(need.consumer.manifest, "spec", "syncPolicy")
    is_default = dig(policy, "automated") is not None and dig(policy, "retry") is None
    return "Auto-sync gives up after 5 retries." if is_default else ""


def _how_to_order(need: Need, links: list[Link]) -> str:
    app, provider = need.consumer, need.provider
    if app.mode == "release":
        return "It is installed before Argo CD syncs anything: apply the CRDs ahead of it with `cmp bundle`."
    if all(link.needed.requirement.is_namespace for link in links) and {
        link.needed.requirement.name for link in links
    } == {app.namespace}:
        is_skipped = any(item.is_namespace and item.name == app.namespace for item in app.contents.shipped)
        if is_skipped:
            return "Argo CD does not create a namespace that is rendered as Skip: name this app too as its owner."
        return "Give it the sync option `CreateNamespace=true`, or a `gate.namespace` that its project permits."
    if app.lineage[0] != provider.lineage[0]:
        return f"By hand: sync {provider.name} first, or put both under one app-of-apps with it in a later sync wave."
    for depth, (mine, other) in enumerate(zip(app.lineage, provider.lineage, strict=False)):
        if mine == other:
            continue
        parent = app.lineage[depth - 1]
        sets = [node for node in provider.lineage[depth:] if node.kind == "ApplicationSet"]
        if parent.kind == "ApplicationSet" and mine.wave != other.wave:
            return f"In ApplicationSet {parent.name}, put {other.name} in an earlier RollingSync step than {mine.name}."
        if parent.kind == "ApplicationSet":
            return f"Sync waves do nothing in ApplicationSet {parent.name}; by hand, use RollingSync steps."
        if sets and mine.wave >= other.wave:
            return f"A wave does not wait for the apps of ApplicationSet {sets[0].name}, which is Healthy at once."
        name = "it" if mine is app.lineage[-1] else mine.name
        return f"By hand: in {parent.name}, give {name} an `argocd.argoproj.io/sync-wave` above {other.wave}."
    if all(link.needed.requirement.is_namespace for link in links):
        # A later wave would hang if the child's pods need those objects.
        return f"It creates {provider.name} itself: render that Namespace here too."
    has_kinds = any(link.needed.requirement.type == "kind" for link in links)
    option = ", with `SkipDryRunOnMissingResource=true`" if has_kinds else ""
    return f"It creates {provider.name} itself: put those objects in a later sync wave than that app{option}."


@ORDER_CHECKS.rule(
    "dependency-cycle",
    "error",
    "Apps need each other's CRDs, webhooks or pod network, so none of them can be the first on a cold cluster. "
    "Put them behind the proxy or the plugin, or move the CRDs into an app of their own.",
)
def dependency_cycle(cluster: ClusterAudit, _: AuditResult) -> Iterator[Problem]:
    for names in cluster.start.cycles:
        needs = [need for need in cluster.needs if {need.consumer.name, need.provider.name} <= {*names} and need.links]
        stuck = [link for need in needs for link in need.links if link in cluster.start.deadlocks]
        is_deadlock = any(map(_fails_an_apply, stuck)) or all(_never_syncs(cluster, need.consumer) for need in needs)
        # Retries get past a webhook, and no sync fails for an injector.
        fails = any(
            link.can_fail and link.needed.requirement.type != "webhook" for need in needs for link in need.open_links
        )
        if not needs or not (is_deadlock or fails or stuck):
            continue
        chain = [f"{need.consumer.name} needs {need.links[0].name} from {need.provider.name}" for need in needs]
        if network := [need.consumer.name for need in needs if need.consumer.contents.sync.network]:
            chain.append(f"other apps need the pod network from {network[0]}")
        effect = "They come up only by retrying." if fails else "They wait for each other, which stalls a cold start."
        effect = "None of them can sync first." if is_deadlock else effect
        is_native = any(not origin.is_rewritten for need in needs for origin in need.consumer.origins)
        cure = "Put them behind the proxy or the plugin, or move" if is_native else "Move"
        message = (
            f"Dependency cycle on the cluster {cluster.table.cluster.name}: {'; '.join(chain[:6])}. {effect} "
            f"{cure} what the others need into an app of its own."
        )
        severity: Severity = "error" if is_deadlock else "warning"
        yield Problem(", ".join(names), message, names, needs[0].consumer.file, needs[0].consumer.line, severity)


def _never_syncs(cluster: ClusterAudit, app: App) -> bool:
    verdict = cluster.start.verdicts.get(app.name)
    return verdict is not None and verdict.outcome == "never" and not verdict.is_own


@ORDER_CHECKS.rule(
    "app-never-syncs",
    "warning",
    "An app's own objects are in an order that no first sync gets through, however often it is tried.",
)
def app_never_syncs(cluster: ClusterAudit, _: AuditResult) -> Iterator[Problem]:
    for app in cluster.table.cluster.apps:
        verdict = cluster.start.verdicts.get(app.name)
        is_reported = any(finding.rule in _OWN_FAULTS for finding in app.contents.findings)
        if verdict and verdict.outcome == "never" and verdict.is_own and not is_reported:
            cure = "Give those objects the same wave, or put them in one source."
            if not all(origin.is_rewritten for origin in app.origins):
                cure = "The proxy or the plugin orders it, or says how: see `cmp render --explain`."
            yield Problem(
                app.name, f"It never syncs on a cold cluster: {verdict.why}. {cure}", [app.name], app.file, app.line
            )


@ORDER_CHECKS.rule(
    "no-retry-policy",
    "warning",
    "An app needs retries on a cold cluster, and never retries. Set `syncPolicy.retry`. "
    "Auto-sync retries 5 times by default, and that counts.",
    joins_apps=True,
)
def no_retry_policy(cluster: ClusterAudit, _: AuditResult) -> Iterator[Problem]:
    for app in cluster.table.cluster.apps:
        verdict = cluster.start.verdicts.get(app.name)
        retry, automated = (dig(app.manifest, "spec", "syncPolicy", key) for key in ("retry", "automated"))
        is_automated = automated is not None and dig(automated, "enabled") is not False
        retries = dig(retry, "limit") or (retry is None and is_automated)
        if verdict and verdict.outcome == "retries" and app.manifest and not retries:
            message = f"Its first sync can fail, as {verdict.why}. It has no retry policy: set {_RETRY}."
            yield Problem(app.name, message, [app.name], app.file, app.line)


@TREE_CHECKS.rule(
    "app-in-no-step",
    "warning",
    "A RollingSync turns auto-sync off, and none of its steps selects this app, so it never syncs. "
    "Add a step that selects it.",
    joins_apps=True,
)
def app_in_no_step(audit: AuditResult) -> Iterator[Problem]:
    for app in audit.repository.apps:
        if app.lineage and app.lineage[-1].is_in_no_step:
            message = (
                f"No RollingSync step of ApplicationSet {app.lineage[-2].name} selects it, so it syncs only by "
                "hand. Give it the labels of a step, or add a step."
            )
            yield Problem(app.name, message, [app.name], app.file, app.line)


@TREE_CHECKS.rule(
    "app-waves-do-not-wait",
    "warning",
    "An app-of-apps puts its child Applications in waves that do not wait for them: Argo CD has no health check for "
    "Applications, or one that calls an app Healthy between the waves of its sync. Add or mend the check in argocd-cm.",
)
def app_waves_do_not_wait(audit: AuditResult) -> Iterator[Problem]:
    argo = audit.repository.argo
    if not argo.is_known and audit.repository.failures:
        return  # argocd-cm may be in an app that was not rendered
    if not argo.has_application_health:
        yield from _without_a_health_check(audit.repository)
    elif not argo.health_checks_sync:
        yield from _healthy_before_synced(audit)


def _healthy_before_synced(audit: AuditResult) -> Iterator[Problem]:
    consumers: dict[App, list[str]] = {}
    for need in (need for cluster in audit.clusters for need in cluster.needs):
        theirs = need.provider.lineage
        parent = next((node for node in reversed(theirs) if node in need.consumer.lineage), None)
        is_by_waves = need.is_ordered and parent is not None and parent.kind == "Application" and parent != theirs[-1]
        if is_by_waves and need.provider.contents.sync.steps[1:] and not need.is_gated:
            consumers.setdefault(need.provider, []).append(need.consumer.name)
    for provider, names in consumers.items():
        message = (
            f"Its sync has several steps, and it can be Healthy between them, so {listing(names)} may start before it "
            "is done. Have the health check for Applications say Progressing until `obj.status.sync.status` is Synced."
        )
        yield Problem(provider.name, message, [provider.name, *names], audit.repository.argo.file or provider.file)


def _without_a_health_check(repository: Repository) -> Iterator[Problem]:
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
