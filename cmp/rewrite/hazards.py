"""Faults in a render that no edit of ours can fix. Each is one function, which reports it and changes nothing."""

from collections.abc import Iterator, Sequence

from cmp.argocd import sync
from cmp.argocd.health import waits_for_others
from cmp.argocd.plugin import is_ours
from cmp.findings import Checks, Finding, Problem
from cmp.kube.rbac import CRDS, CREATE
from cmp.kube.resource import Resource
from cmp.kube.selectors import selects
from cmp.kube.workloads import WORKLOADS
from cmp.rewrite.app import RenderedApp
from cmp.rewrite.order import webhooks
from cmp.rewrite.order.arrange import Placement

HAZARDS: Checks[[RenderedApp], Problem] = Checks()


@HAZARDS.rule("unknown-kind", "warning", "Nobody is known to provide the CRD of a rendered custom resource.")
def unknown_kind(app: RenderedApp) -> Iterator[Problem]:
    for provider in app.providers.values():
        if provider.source == "unknown":
            yield Problem(
                provider.label,
                "Nothing in this render or the policy provides this kind, so the sync fails on a cluster that lacks "
                "it. Check the spelling, then name its owner in .cmp.yaml.",
            )


@HAZARDS.rule("hook-writes-crds", "warning", "A hook Job may apply CRDs itself, whatever the policy says.")
def hook_writes_crds(app: RenderedApp) -> Iterator[Problem]:
    for hook, workload in app.index.workloads.items():
        if sync.is_hook(hook) and any(not each.namespace for each in app.index.rbac.allowing(workload, CREATE, *CRDS)):
            yield Problem(
                hook.subject,
                "This hook may create and update CRDs on every sync, also those that the policy gives to another "
                "owner. If it applies CRDs, turn it off in the chart's values.",
            )


@HAZARDS.rule(
    "hook-needs-sync-object", "warning", "A PreSync hook needs an ordinary object, which a first sync applies later."
)
def hook_needs_sync_object(app: RenderedApp) -> Iterator[Problem]:
    index = app.index
    hooks = [workload for resource, workload in index.workloads.items() if "PreSync" in sync.phases(resource)]
    early = {(each.kind, each.name) for each in (index.resources if hooks else ()) if "PreSync" in sync.phases(each)}
    for hook in hooks:
        for kind, name, is_optional in hook.references():
            found = index.find("", kind, hook.namespace, name)
            if found and not is_optional and (kind, name) not in early and name != "default":
                yield Problem(
                    hook.resource.subject,
                    f"This PreSync hook needs {found.key}, which is applied after it, so a first sync hangs. Turn "
                    "the hook off in the chart's values, or patch argocd.argoproj.io/hook: Skip onto it.",
                )


@HAZARDS.rule("pre-delete-hook", "warning", "Argo CD 3.3 and later run this hook when the app is deleted.")
def pre_delete_hook(app: RenderedApp) -> Iterator[Problem]:
    for resource in app.resources:
        if resource.group_kind in WORKLOADS and sync.is_pre_delete_hook(resource):
            yield Problem(
                resource.subject,
                "Argo CD 3.3 and later run it when the Application is deleted, and it may tear down what the release "
                "manages. Turn it off in the chart's values, or remove its helm.sh/hook annotation and mark it Skip.",
            )


@HAZARDS.rule(
    "webhook-ca-late", "warning", "A fail-closed webhook gets its CA at PostSync, so no wave can wait for it."
)
def webhook_ca_late(app: RenderedApp) -> Iterator[Problem]:
    for configuration in webhooks.configurations(app.index):
        if hook := webhooks.post_sync_injector(configuration, app.index):
            found = (
                each for webhook in webhooks.fail_closed(configuration) for each in webhooks.intercepted(webhook, app)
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
    "wave-blocked", "warning", "A load balancer, Ingress or autoscaler must turn healthy before the sync can go on."
)
def wave_blocked(app: RenderedApp) -> Iterator[Problem]:
    ordinary = list(filter(sync.in_sync_phase, app.index.resources))
    last = max(map(sync.wave, ordinary), default=0)
    has_post_sync = any("PostSync" in sync.phases(resource) for resource in app.index.resources)
    for resource in ordinary:
        is_early = sync.wave(resource) < last
        if (is_early or has_post_sync) and (what := waits_for_others(resource)):
            waiting, fix = (
                ("a later wave", "move it to the last wave") if is_early else ("PostSync", "turn the hooks off")
            )
            yield Problem(
                resource.subject,
                f"It is {what}, and {waiting} waits until it is healthy. If it cannot be on a cold cluster, {fix}.",
            )


def blocked_across_sources(sources: Sequence[Sequence[Placement]]) -> Iterator[Finding]:
    """`wave-blocked` for what is last in its own source, and awaited because another source has a later wave."""
    lasts = [max((each.wave for each in source), default=0) for source in sources]
    for source, last in zip(sources, lasts, strict=True):
        for resource, _, wave, _ in source if last < max(lasts) else ():
            if wave == last and (what := waits_for_others(resource)):
                message = (
                    f"It is {what}, and wave {max(lasts)} of another source waits until it is healthy. If it cannot "
                    "be on a cold cluster, give it that wave too."
                )
                yield wave_blocked.finding(Problem(resource.subject, message))


@HAZARDS.rule(
    "claim-before-consumer", "warning", "A claim is in an earlier wave than its first pod, and may wait for that pod."
)
def claim_before_consumer(app: RenderedApp) -> Iterator[Problem]:
    index = app.index
    first_use: dict[Resource, int] = {}
    for user, workload in index.workloads.items() if index.of_kind("", "PersistentVolumeClaim") else ():
        for kind, name, _ in workload.references() if sync.in_sync_phase(user) else ():
            if kind == "PersistentVolumeClaim" and (claim := index.find("", kind, workload.namespace, name)):
                first_use[claim] = min(sync.wave(user), first_use.get(claim, sync.wave(user)))
    for claim, wave in first_use.items():
        if "PreSync" in sync.phases(claim) or sync.wave(claim) < wave:
            yield Problem(
                claim.subject,
                f"If its class binds on first use, it stays Pending and the sync hangs. Move it to wave {wave}, "
                "with its first pod.",
            )


@HAZARDS.rule("override-unmatched", "warning", "An ordering override in the policy names no object.")
def override_unmatched(app: RenderedApp) -> Iterator[Problem]:
    order = app.settings.order
    for selector in (*order.bootstrap, *order.main, *(installer.by for installer in order.installs)):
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
