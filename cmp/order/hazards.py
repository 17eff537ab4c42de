"""Faults in a render that no wave of ours can fix. Each check is one function, and changes nothing."""

from collections.abc import Callable, Iterable, Iterator

from cmp.documents import argo
from cmp.documents.document import Document
from cmp.documents.workloads import WORKLOADS
from cmp.findings import Finding
from cmp.order import admission, rules, trust
from cmp.order.scene import Scene, in_sync_phase, waits_for_others


def hook_needs_sync_object(scene: Scene) -> Iterator[Finding]:
    inventory = scene.inventory
    early = {(each.kind, each.name) for each in inventory.documents if "PreSync" in argo.phases(each)}
    for hook, workload in inventory.workloads.items():
        for kind, name, is_optional in workload.references() if "PreSync" in argo.phases(hook) else ():
            found = inventory.find("", kind, workload.namespace, name)
            if found and not is_optional and (kind, name) not in early and name != "default":
                yield rules.HOOK_NEEDS_SYNC_OBJECT.finding(
                    str(hook.key),
                    f"This PreSync hook needs {found.key}, which is applied after it, so a first sync hangs. Turn "
                    "the hook off in the chart's values, or patch argocd.argoproj.io/hook: Skip onto it.",
                )


def webhook_ca_late(scene: Scene) -> Iterator[Finding]:
    for configuration in admission.configurations(scene.inventory):
        if hook := trust.late_injector(configuration, scene):
            found = (
                each
                for webhook in admission.fail_closed(configuration)
                for each in admission.intercepted(webhook, scene)
            )
            client = next(filter(in_sync_phase, found), None)
            effect = (
                f"{client.key} syncs only if Argo CD applies it first" if client else "it refuses others until then"
            )
            yield rules.WEBHOOK_CA_LATE.finding(
                str(configuration.key),
                f"Its CA arrives at PostSync, from {hook.key}, so nothing was moved for it and {effect}. To be able "
                "to wait for it, have the chart take its certificate from cert-manager.",
                severity=None if client else "info",
            )


def wave_blocked(scene: Scene) -> Iterator[Finding]:
    documents = scene.inventory.documents
    ordinary = list(filter(in_sync_phase, documents))
    last = max(map(argo.wave, ordinary), default=0)
    has_post_sync = any("PostSync" in argo.phases(document) for document in documents)
    for document in ordinary:
        is_early = argo.wave(document) < last
        if (is_early or has_post_sync) and (what := waits_for_others(document)):
            waiting, fix = (
                ("a later wave", "move it to the last wave") if is_early else ("PostSync", "turn the hooks off")
            )
            yield rules.WAVE_BLOCKED.finding(
                str(document.key),
                f"It is {what}, and {waiting} waits until it is healthy. If it cannot be on a cold cluster, {fix}.",
            )


def claim_before_consumer(scene: Scene) -> Iterator[Finding]:
    inventory = scene.inventory
    first_use: dict[Document, int] = {}
    for user, workload in inventory.workloads.items() if inventory.of_kind("", "PersistentVolumeClaim") else ():
        for kind, name, _ in workload.references() if in_sync_phase(user) else ():
            if kind == "PersistentVolumeClaim" and (claim := inventory.find("", kind, workload.namespace, name)):
                first_use[claim] = min(argo.wave(user), first_use.get(claim, argo.wave(user)))
    for claim, wave in first_use.items():
        if "PreSync" in argo.phases(claim) or argo.wave(claim) < wave:
            yield rules.CLAIM_BEFORE_CONSUMER.finding(
                str(claim.key),
                f"If its class binds on first use, it stays Pending and the sync hangs. Move it to wave {wave}, "
                "with its first pod.",
            )


CHECKS: tuple[Callable[[Scene], Iterator[Finding]], ...] = (
    hook_needs_sync_object,
    webhook_ca_late,
    wave_blocked,
    claim_before_consumer,
)


def pre_delete_hooks(documents: Iterable[Document]) -> Iterator[Finding]:
    """No sync applies these, so they are not in the scene."""
    for document in documents:
        if document.group_kind in WORKLOADS and argo.is_pre_delete_hook(document):
            yield rules.PRE_DELETE_HOOK.finding(
                str(document.key),
                "Argo CD 3.3 and later run it when the Application is deleted, and it may tear down what the release "
                "manages. Turn it off in the chart's values, or remove its helm.sh/hook annotation and mark it Skip.",
            )
