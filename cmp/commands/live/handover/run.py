"""Runs a handover: finds where each object stands and, with `--apply`, does the steps that are safe now."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from cmp.clients.cluster import CRDS, NAMESPACES, Cluster, ClusterError
from cmp.commands.live.applications import LiveArgo, read_argo
from cmp.commands.live.backup import Backup, current_backup, write_backup
from cmp.commands.live.handover.selection import new_owner, policy_agrees, select_objects
from cmp.commands.live.handover.steps import Handover, HandoverStep, assess, cautions_of, steps_of
from cmp.commands.live.holders import ClusterRecords, defining_managers, read_rbac
from cmp.commands.live.metadata import annotated_owner, terminating_since
from cmp.commands.live.owners import LiveOwner, rule_for
from cmp.commands.live.queries import Unknown, ask, ask_each, live_unknown
from cmp.commands.live.releases import read_releases
from cmp.commands.live.usage import (
    WebhookStatus,
    conversion_webhooks,
    count_in_namespace,
    count_objects,
    live_terminating,
)
from cmp.findings import Finding, Problem, exit_status, rule, sort_findings
from cmp.kube.resource import Resource, ResourceKey
from cmp.output.progress import Progress
from cmp.policy.model import Policy
from cmp.review.compare import compare_crds

_BACKING_UP = "Backing up"


@dataclass(frozen=True)
class HandoverRequest:
    patterns: Sequence[str]
    to: LiveOwner | None
    policy: Policy
    backups: Path | None
    apply: bool = False
    let_go: Sequence[str] = ()
    field_manager: str = ""
    # The cluster where Argo CD runs, if it is another.
    argo_cluster: Cluster | None = None
    # The CRDs that the new owner will apply, by name, if the user gave them.
    new_copies: dict[str, Resource] = field(default_factory=dict)


@dataclass(frozen=True)
class HandoverStatus:
    """One object's part of the report."""

    handover: Handover
    steps: list[HandoverStep]
    objects: int | Unknown
    backup: Backup | None


@dataclass(frozen=True)
class HandoverResult:
    statuses: list[HandoverStatus]
    cautions: list[str]
    findings: list[Finding]
    failed: bool

    @property
    def is_complete(self) -> bool:
        return all(status.handover.is_complete for status in self.statuses)

    @property
    def exit_status(self) -> int:
        return 2 if self.failed else int(not self.is_complete) or exit_status(self.findings)


def hand_over(cluster: Cluster, request: HandoverRequest, progress: Progress) -> HandoverResult:
    policy = request.policy
    selected = select_objects(cluster, request.patterns, policy, progress)
    if request.to and not request.patterns:
        selected = [live for live in selected if policy_agrees(live, request.to, policy)]
    records = _read_records(cluster, selected, request, progress)
    handovers = [
        assess(live, new_owner(live, request.to, policy, records.argo, request.field_manager), records, request.let_go)
        for live in selected
    ]
    if not request.patterns:
        # An object that only its owner has ever held needs no handover, whether or not it is annotated.
        handovers = [each for each in handovers if each.former or annotated_owner(each.live)]
    cautions = list(dict.fromkeys(caution for each in handovers for caution in cautions_of(each)))

    findings: list[Finding] = []
    webhooks = conversion_webhooks(cluster, (each.live for each in handovers if each.live.is_crd))
    for each in handovers:
        findings += handover_owner(each, request, records.argo)
        findings += handover_conversion(each, webhooks.get(each.live.name))
        if copy := request.new_copies.get(each.live.name):
            findings += compare_crds(each.live, copy)

    run = _HandoverRun(cluster, request, records, progress, handovers)
    if request.apply:
        handovers = run.advance()

    statuses = []
    for each, count in zip(handovers, _count(cluster, [each.live for each in handovers], progress), strict=True):
        backup = run.backups.get(each.live.key)
        statuses.append(HandoverStatus(each, steps_of(each, bool(backup), bool(request.backups)), count, backup))
        findings += live_terminating(each.live, count)
        if isinstance(count, Unknown):
            findings += live_unknown(each.live.subject, f"how many objects it has is unknown: {count.reason}")
    findings = sort_findings(policy.review([*findings, *run.failures]))
    return HandoverResult(statuses, cautions, findings, failed=bool(run.failures))


@rule(
    "handover-owner",
    "warning",
    "The new owner is not the one in the policy, is no known Application, or has no copy of the CRD.",
)
def handover_owner(handover: Handover, request: HandoverRequest, argo: LiveArgo) -> Iterator[Problem]:
    live, owner = handover.live, handover.owner
    if (declared := rule_for(live, request.policy)) and not policy_agrees(live, owner, request.policy):
        message = f"the policy gives it to {declared.label}, not to {owner}; change the rule too"
        yield Problem(live.subject, message, file=declared.file, line=declared.line)
    if owner.kind == "app" and not argo.unread_because and not argo.find(owner.ref):
        message = "no Application has this name yet; for another kind of owner write external:NAME or helm:NS/NAME"
        yield Problem(owner.name, message)
    if live.is_crd and request.new_copies and live.name not in request.new_copies:
        yield Problem(live.subject, "--new-copy does not hold it; add it to the new owner")


@rule(
    "handover-conversion",
    "warning",
    "The CRD has a conversion webhook, which stays after the handover. Keep its Service running, or remove "
    "`spec.conversion`.",
)
def handover_conversion(handover: Handover, webhook: WebhookStatus | None) -> Iterator[Problem]:
    if webhook and handover.former:
        yield Problem(
            handover.live.subject,
            f"its conversion webhook, {webhook.address}, {webhook.detail}. It stays even if the new owner's copy has "
            "none: keep that backend running, or reset spec.conversion once one version is stored",
        )


@rule(
    "handover-failed", "error", "A step of `cmp handover --apply` failed. Fix the cause and run it again: it continues."
)
def handover_failed(handover: Handover, step: str, answer: Unknown | None) -> Iterator[Problem]:
    if answer:
        advice = "Fix that, or pass --no-backup" if step == _BACKING_UP else "Fix that and run again"
        yield Problem(handover.live.subject, f"{step.lower()} failed: {answer.reason}. {advice}")


class _HandoverRun:
    """Does the writes. Each step is done for all objects, so that all are protected before any is transferred."""

    def __init__(
        self,
        cluster: Cluster,
        request: HandoverRequest,
        records: ClusterRecords,
        progress: Progress,
        handovers: list[Handover],
    ) -> None:
        self.failures: list[Finding] = []
        self._cluster = cluster
        self._request = request
        self._records = records
        self._progress = progress
        self._handovers = {handover.live.key: handover for handover in handovers}
        # The backups that were up to date as this run began, and those that it has written.
        self.backups: dict[ResourceKey, Backup] = {}
        if folder := request.backups:
            objects = [handover.live for handover in handovers]
            found = (ask(partial(current_backup, cluster, folder, live)) for live in objects)
            self.backups = {
                live.key: each for live, each in zip(objects, found, strict=True) if isinstance(each, Backup)
            }

    def advance(self) -> list[Handover]:
        if folder := self._request.backups:
            unsaved = self._pending(lambda each: each.live.key not in self.backups)
            self._do(_BACKING_UP, unsaved, partial(self._back_up, folder))
        # Protection can only help, so it does not wait for a backup that failed.
        exposed = self._pending(lambda each: bool(each.protection) and not terminating_since(each.live))
        self._do("Protecting", exposed, lambda each: self._write(each, lambda now: now.protection))
        if released := self._pending(self._may_transfer):
            # A backup can take minutes, in which a rollback or a sync may have taken the object back.
            objects = [each.live for each in self._handovers.values()]
            self._records = _read_records(self._cluster, objects, self._request, self._progress)
            self._do("Transferring", released, lambda each: self._write(each, self._transfer))
        return list(self._handovers.values())

    def _back_up(self, folder: Path, handover: Handover) -> None:
        self.backups[handover.live.key] = write_backup(self._cluster, folder, handover.live)

    def _may_transfer(self, handover: Handover) -> bool:
        is_saved = self._request.backups is None or handover.live.key in self.backups
        return is_saved and handover.protection is None and handover.is_released

    def _transfer(self, handover: Handover) -> dict[str, Any] | None:
        return handover.transfer if self._may_transfer(handover) else None

    def _pending(self, is_due: Callable[[Handover], bool]) -> list[Handover]:
        return [each for each in self._handovers.values() if not each.is_complete and is_due(each)]

    def _write(self, handover: Handover, patch_of: Callable[[Handover], dict[str, Any] | None]) -> None:
        def assessed(live: Resource) -> Handover:
            if live.metadata["uid"] != handover.live.metadata["uid"]:
                raise ClusterError("it was deleted and created again while this command ran")
            return assess(live, handover.owner, self._records, self._request.let_go)

        api = CRDS if handover.live.is_crd else NAMESPACES
        written = self._cluster.update(api, handover.live.name, "", lambda now: patch_of(assessed(now)))
        self._handovers[written.key] = assessed(written)

    def _do(self, step: str, handovers: list[Handover], action: Callable[[Handover], None]) -> None:
        for handover, answer in zip(handovers, ask_each(step, handovers, action, self._progress), strict=True):
            self.failures += handover_failed(handover, step, answer)


def _read_records(
    cluster: Cluster, objects: Sequence[Resource], request: HandoverRequest, progress: Progress
) -> ClusterRecords:
    releases = read_releases(cluster, objects, progress)
    argo = read_argo(cluster, request.argo_cluster, request.policy.tracking)
    if any(manager.tool == "other" for live in objects for manager in defining_managers(live)):
        return ClusterRecords(releases, argo, ask(lambda: read_rbac(cluster)))
    return ClusterRecords(releases, argo)


def _count(cluster: Cluster, objects: Sequence[Resource], progress: Progress) -> list[int | Unknown]:
    counts = iter(count_objects(cluster, [live for live in objects if live.is_crd], progress))
    return [next(counts) if live.is_crd else count_in_namespace(cluster, live.name, progress) for live in objects]
