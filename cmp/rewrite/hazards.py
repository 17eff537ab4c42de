"""Faults in a render that no edit of ours can fix. Each is one function, which reports it and changes nothing."""

from collections.abc import Iterator, Sequence

from cmp.argocd import sync
from cmp.argocd.plugin import is_ours
from cmp.dependencies import admission
from cmp.findings import Checks, Finding, Problem
from cmp.kube.rbac import CRDS, CREATE
from cmp.kube.resource import Resource
from cmp.kube.selectors import selects
from cmp.policy.kinds import KindTable
from cmp.rewrite.app import RenderedApp
from cmp.rewrite.order.arrange import Placement
from cmp.rewrite.order.hooks import is_stateful

HAZARDS: Checks[[RenderedApp], Problem] = Checks()


@HAZARDS.rule("unknown-kind", "info", "Nobody is known to provide the CRD of a rendered custom resource.", joins=True)
def unknown_kind(app: RenderedApp) -> Iterator[Problem]:
    is_gated = app.settings.gate.enabled and app.settings.order.infer
    message = "Nothing in this render or the policy provides it, so the sync fails on a cluster that lacks it."
    if is_gated:
        message = "Nothing in this render provides it, so another app has to."
    for provider in app.providers.values():
        if provider.source == "unknown" and not app.kinds.of(provider.group_kind).platform:
            cure = "If this app installs it, say what does under 'order.installs' in the policy."
            yield Problem(provider.label, f"{message} {cure}", severity=None if is_gated else "warning")


@HAZARDS.rule(
    "installer-assumed", "info", "Nothing names a kind's provider, so it waits for what could install it.", joins=True
)
def installer_assumed(app: RenderedApp) -> Iterator[Problem]:
    for provider in app.providers.values():
        if provider.is_assumed and provider.rule is None:
            yield Problem(
                provider.label,
                f"Nothing names its provider, so it is taken to come from {', '.join(map(str, provider.installers))}. "
                "A misspelt kind now fails only once the gate gives up. If it comes from elsewhere, name its owner in "
                ".cmp.yaml.",
            )


@HAZARDS.rule(
    "no-installer", "warning", "The policy says that this app installs a CRD, and nothing in it seems to.", joins=True
)
def no_installer(app: RenderedApp) -> Iterator[Problem]:
    for provider in app.providers.values():
        if (
            provider.source == "owner"
            and provider.rule
            and provider.rule.kind == "operator"
            and provider.rule.is_app(app.ref)
        ):
            yield Problem(
                provider.label,
                "The policy says that this app's operator installs it, but no rendered object can be seen to install "
                "CRDs, so nothing waits for it. Name the installer under 'order.installs'.",
            )


@HAZARDS.rule(
    "hook-writes-crds",
    "warning",
    "A hook Job may apply CRDs itself, whatever the policy says. It is a note while no other owner is in the way.",
)
def hook_writes_crds(app: RenderedApp) -> Iterator[Problem]:
    for hook, workload in app.index.workloads.items():
        rights = app.index.rbac.allowing(workload, CREATE, *CRDS) if sync.is_hook(hook) else ()
        if hook.key in app.installer_keys or all(each.namespace for each in rights):
            continue
        # A hook is taken to apply the CRDs that its chart renders. With none of those, it may apply any.
        has_rivals = bool(app.crds.left_out or (app.policy.owners and not app.crds.applied))
        is_late = sync.step(hook).phase == sync.POST_SYNC and any(
            it.source == "unknown" for it in app.providers.values()
        )
        advice = "Turn it off in the chart's values before you give those to another owner."
        if is_late:
            advice = f"If it installs a kind that this app uses, add {hook.key} to 'order.intoSync' in the policy."
        elif has_rivals:
            advice = "If the policy gives those to another owner, turn it off in the chart's values."
        message = f"This hook may create and update CRDs on every sync. {advice}"
        yield Problem(hook.subject, message, severity=None if is_late or has_rivals else "info")


@HAZARDS.rule("hook-deletes-state", "warning", "A stateful object is a hook, so each sync deletes it.")
def hook_deletes_state(app: RenderedApp) -> Iterator[Problem]:
    for hook in filter(sync.is_recreated, app.index.resources):
        if not hook.is_crd and not hook.is_namespace and is_stateful(hook, app.kinds):
            yield Problem(
                hook.subject,
                "It is a hook, so each sync deletes it, with whatever it holds or runs. To make it an ordinary object, "
                f"add {hook.key} to 'order.intoSync' in the policy.",
            )


@HAZARDS.rule(
    "webhook-ca-late", "warning", "A fail-closed webhook gets its CA at PostSync, so no wave can wait for it."
)
def webhook_ca_late(app: RenderedApp) -> Iterator[Problem]:
    for configuration in admission.configurations(app.index):
        if admission.fail_closed(configuration) and (hook := admission.post_sync_injector(configuration, app.index)):
            found = (
                each for webhook in admission.fail_closed(configuration) for each in admission.intercepted(webhook, app)
            )
            client = next(filter(sync.in_sync_phase, found), None)
            effect = (
                f"{client.key} syncs only if Argo CD applies it first" if client else "it refuses others until then"
            )
            yield Problem(
                configuration.subject,
                f"Its CA arrives at PostSync, from {hook.key}, so nothing was moved for it and {effect}. To be able "
                "to wait for it, have the chart take its certificate from cert-manager.",
                severity=None if client else "info",
            )


@HAZARDS.rule(
    "wave-blocked",
    "info",
    "A load balancer, Ingress or autoscaler must turn healthy before the sync can go on.",
    joins=True,
    joins_apps=True,
)
def wave_blocked(app: RenderedApp) -> Iterator[Problem]:
    ordinary = list(filter(sync.in_sync_phase, app.index.resources))
    last = max(map(sync.wave, ordinary), default=0)
    has_post_sync = any("PostSync" in sync.phases(resource) for resource in app.index.resources)
    for resource in ordinary:
        is_early = sync.wave(resource) < last
        if (is_early or has_post_sync) and (what := app.waits_for(resource)):
            approvers = app.approvers(resource)
            if any(sync.step(each) <= sync.step(resource) for each in approvers):
                continue
            waiting = "a later wave" if is_early else "PostSync"
            fix = "move it to the last wave" if is_early else "expect the sync to stay open until it does"
            fix = next((f"run {each.key} in its wave" for each in approvers), fix)
            yield Problem(
                resource.subject,
                f"It is healthy only once it has {what}, and {waiting} waits for that. If it cannot get one on a cold "
                f"cluster, {fix}.",
                severity="warning" if approvers else None,
            )


def blocked_across_sources(sources: Sequence[Sequence[Placement]], kinds: KindTable) -> Iterator[Finding]:
    """`wave-blocked` for what is last in its own source, and awaited because another source has a later wave."""
    lasts = [max((each.wave for each in source), default=0) for source in sources]
    for source, last in zip(sources, lasts, strict=True):
        for resource, _, wave, _ in source if last < max(lasts) else ():
            if wave == last and (what := kinds.waits_for(resource)):
                message = (
                    f"It is healthy only once it has {what}, and wave {max(lasts)} of another source waits for that. "
                    "If it cannot get one on a cold cluster, give it that wave too."
                )
                yield wave_blocked.finding(Problem(resource.subject, message))


@HAZARDS.rule(
    "claim-before-consumer",
    "warning",
    "A claim is in an earlier wave than its first pod, and may wait for that pod.",
    joins=True,
)
def claim_before_consumer(app: RenderedApp) -> Iterator[Problem]:
    index = app.index
    users: dict[Resource, list[Resource]] = {}
    for user, workload in index.workloads.items() if index.of_kind("", "PersistentVolumeClaim") else ():
        for kind, name, _ in workload.references:
            if kind == "PersistentVolumeClaim" and (claim := index.find("", kind, workload.namespace, name)):
                users.setdefault(claim, []).append(user)
    for claim, found in users.items():
        if sync.step(claim) < sync.step(first := min(found, key=sync.step)):
            yield Problem(
                claim.subject,
                "If its class binds on first use, it stays Pending and the sync hangs. Move it to the phase of its "
                f"first pod, {first.key}, and to wave {sync.wave(first)}.",
            )


@HAZARDS.rule("override-unmatched", "warning", "An ordering override in the policy names no object.")
def override_unmatched(app: RenderedApp) -> Iterator[Problem]:
    order = app.settings.order
    for selector in (*order.bootstrap, *order.main, *order.into_sync, *(installer.by for installer in order.installs)):
        if not any(selects([selector], each, app.index.default_namespace) for each in app.index.resources):
            message = "The policy's 'order' names it, and no rendered object matches. Correct or remove the entry."
            yield Problem(selector, message)


@HAZARDS.rule(
    "all-skipped", "warning", "The app applies nothing, and its Skip objects keep Argo CD from noticing that."
)
def all_skipped(app: RenderedApp) -> Iterator[Problem]:
    theirs = [resource for resource in app.resources if not is_ours(resource)]
    if theirs and all(map(sync.is_skipped, theirs)):
        yield Problem(
            app.ref.name or "the render",
            "Every object is a Skip object, so the app applies nothing. Once `cmp handover` is done, delete the app.",
        )
