"""Order between apps. Waves order the objects of one app; between apps only a parent's waves and retries help."""

from collections.abc import Iterator, Sequence

from cmp.commands.audit import rules
from cmp.commands.audit.sequence import ColdStart, Dependency
from cmp.findings import Finding, Severity
from cmp.kube.fields import dig
from cmp.output.wording import listing
from cmp.repository.crds import ClusterCrds
from cmp.repository.model import App, Repository

_RETRY = "`spec.syncPolicy.retry: {limit: 10, backoff: {duration: 10s, factor: 2, maxDuration: 3m}}`"


def consumers_ahead(ledger: ClusterCrds, needs: Sequence[Dependency], start: ColdStart) -> Iterator[Finding]:
    cycle_of = {name: number for number, cycle in enumerate(start.cycles) for name in cycle}
    for need in needs:
        app, supplier = need.consumer, need.supplier
        in_one_cycle = app.name in cycle_of and cycle_of[app.name] == cycle_of.get(supplier.name)
        if need.is_ordered or in_one_cycle or "rendered" in (app.mode, supplier.mode):
            continue
        message = (
            f"{app.name} needs {listing((entry.name for entry in need.entries), 2)} from {supplier.name}, but nothing "
            f"makes it wait for that app on {ledger.cluster.name}. {_how_to_order(app, supplier)}"
        )
        yield rules.CONSUMER_NOT_AFTER_OWNER.finding(app.name, message, [app.name, supplier.name], app.file, app.line)


def _how_to_order(app: App, supplier: App) -> str:
    if app.mode == "release":
        return "It is installed before Argo CD syncs anything: supply the CRDs ahead of it with `cmp bundle`."
    if app.lineage[0] != supplier.lineage[0]:
        return f"Sync {supplier.name} first, or put both under one app-of-apps with {app.name} in a later sync wave."
    for parent, mine, other in zip(app.lineage, app.lineage[1:], supplier.lineage[1:], strict=False):
        if mine == other:
            continue
        if parent.kind == "ApplicationSet":
            return f"Sync waves do nothing in ApplicationSet {parent.name}: use RollingSync steps, or two sets."
        return f"In {parent.name}, give {mine.name} an `argocd.argoproj.io/sync-wave` above {other.wave}."
    return (
        f"{app.name} itself creates {supplier.name}: put those objects in a later sync wave than that app, "
        "with `SkipDryRunOnMissingResource=true`."
    )


def cycles(ledger: ClusterCrds, needs: Sequence[Dependency], start: ColdStart) -> Iterator[Finding]:
    for names in start.cycles:
        links = [need for need in needs if need.consumer.name in names and need.supplier.name in names]
        story = listing(f"{n.consumer.name} needs {n.entries[0].name} from {n.supplier.name}" for n in links)
        # One app whose sync gets as far as its own CRDs unblocks the rest, given retries.
        is_deadlock = {need.consumer.name for need in links if need.blocks_sync} == set(names)
        outcome = "none of them can sync first" if is_deadlock else "they come up only by retrying"
        message = f"On a cold {ledger.cluster.name} {outcome}: {story}. Move the CRDs into an app of their own."
        first = links[0].consumer
        severity: Severity = "error" if is_deadlock else "warning"
        yield rules.DEPENDENCY_CYCLE.finding(", ".join(names), message, names, first.file, first.line, severity)


def missing_retries(ledger: ClusterCrds, needs: Sequence[Dependency]) -> Iterator[Finding]:
    suppliers: dict[App, list[str]] = {}
    for need in needs:
        if need.supplier.mode != "release":
            suppliers.setdefault(need.consumer, []).append(need.supplier.name)
    for app in ledger.cluster.apps:
        if not app.manifest or dig(app.manifest, "spec", "syncPolicy", "retry", "limit"):
            continue
        if app in suppliers:
            reason = f"Its sync can fail until {listing(suppliers[app], 3)} has synced"
        elif app.contents.has_early_waves:
            reason = "Its sync waits on CRDs or an operator in an early wave, which a slow cluster can fail"
        else:
            continue
        message = f"{reason}, and it has no retry policy. Set {_RETRY}."
        yield rules.NO_RETRY_POLICY.finding(app.name, message, [app.name], app.file, app.line)


def waves_that_do_not_wait(survey: Repository) -> Iterator[Finding]:
    if survey.argo.has_application_health:
        return
    # Only child Applications are affected: Argo CD has health checks for the other kinds, ApplicationSets included.
    waves: dict[str, set[int]] = {}
    children: dict[str, dict[str, int]] = {}
    for app in survey.apps:
        for parent, child in zip(app.lineage, app.lineage[1:], strict=False):
            if parent.kind == "Application":
                waves.setdefault(parent.name, set()).add(child.wave)
                if child.kind == "Application":
                    children.setdefault(parent.name, {})[child.name] = child.wave
    for app in survey.apps:
        early = [name for name, wave in children.get(app.name, {}).items() if wave < max(waves[app.name])]
        if not early:
            continue
        state = "argocd-cm has none" if survey.argo.is_known else "the repository shows no argocd-cm that has one"
        message = (
            f"Its later waves do not wait for {listing(sorted(early), 3)}: that needs a health check for Applications, "
            f"and {state}. Add `resource.customizations.health.argoproj.io_Application` to argocd-cm."
        )
        file, line = (survey.argo.file, 0) if survey.argo.file else (app.file, app.line)
        yield rules.APP_WAVES_DO_NOT_WAIT.finding(app.name, message, [app.name], file, line)
