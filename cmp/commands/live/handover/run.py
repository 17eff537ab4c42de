"""Carries out the steps that are safe now: back up, protect, and transfer what its old holders have let go of."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cmp.clients.cluster import CRDS, NAMESPACES, Cluster, ClusterError, Object
from cmp.commands.live import rules, stakes
from cmp.commands.live.applications import read_argo
from cmp.commands.live.evidence import Progress, Unknown, ask, ask_each
from cmp.commands.live.handover import selection
from cmp.commands.live.handover.backup import backup_path, write_backup
from cmp.commands.live.handover.cautions import cautions_for
from cmp.commands.live.handover.steps import Handover, Step, assess, steps_of
from cmp.commands.live.holders import Records
from cmp.commands.live.marks import Marks
from cmp.commands.live.owners import Owner, rule_for
from cmp.commands.live.releases import read_releases
from cmp.commands.live.writers import read_writers
from cmp.findings import Finding
from cmp.kube.resource import Resource
from cmp.policy.model import Policy
from cmp.review.compare import compare_crds


@dataclass(frozen=True)
class Request:
    patterns: Sequence[str]
    to: Owner | None
    policy: Policy
    backups: Path | None
    apply: bool = False
    let_go: Sequence[str] = ()
    field_manager: str = ""
    hub: Cluster | None = None
    # What the new owner will apply, if the user has said.
    copies: Sequence[Resource] = ()


@dataclass(frozen=True)
class Entry:
    handover: Handover
    steps: list[Step]
    objects: int | Unknown
    backup: Path | None


@dataclass
class Outcome:
    entries: list[Entry] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    failed: bool = False

    @property
    def is_complete(self) -> bool:
        return all(entry.handover.is_complete for entry in self.entries)


def hand_over(cluster: Cluster, request: Request, progress: Progress) -> Outcome:
    selected = selection.select(cluster, request.patterns, request.policy, progress)
    if request.to and not request.patterns:
        selected = [marks for marks in selected if selection.policy_agrees(marks, request.to, request.policy)]
    records = _read_records(cluster, selected, request, progress)
    handovers = [
        assess(marks, owner, records, request.let_go)
        for marks in selected
        for owner in [selection.new_owner(marks, request.to, request.policy, records.argo, request.field_manager)]
    ]
    if not request.patterns:
        # The policy reassigns what somebody else has held. The rest is where it belongs, marked or not.
        handovers = [item for item in handovers if item.former or item.marks.owner]
    outcome = Outcome(cautions=cautions_for(handovers), findings=list(_warnings(cluster, handovers, request, records)))
    outcome.findings += _breaking_changes(handovers, request.copies)
    if request.apply:
        run = _Run(cluster, request, records, progress, handovers)
        handovers = run.advance()
        outcome.findings += run.failures
        outcome.failed = bool(run.failures)
    counts = _count(cluster, [handover.marks for handover in handovers], progress)
    for handover, count in zip(handovers, counts, strict=True):
        backup = _backup_of(handover, request)
        outcome.entries.append(Entry(handover, steps_of(handover, bool(backup), bool(request.backups)), count, backup))
        if isinstance(count, Unknown):
            message = f"how many objects are at stake is unknown: {count.reason}"
            outcome.findings.append(rules.UNKNOWN.finding(handover.marks.subject, message))
    return outcome


class _Run:
    """Objects advance together, a step at a time, so that all are protected before any is transferred."""

    def __init__(
        self, cluster: Cluster, request: Request, records: Records, progress: Progress, handovers: list[Handover]
    ) -> None:
        self.failures: list[Finding] = []
        self._cluster = cluster
        self._request = request
        self._records = records
        self._progress = progress
        self._handovers = {handover.marks.key: handover for handover in handovers}

    def advance(self) -> list[Handover]:
        if folder := self._request.backups:
            unsaved = self._pending(lambda item: not _backup_of(item, self._request))
            self._each("Backing up", unsaved, lambda item: write_backup(self._cluster, folder, item.marks))
        # Protection can only help, so it does not wait for a backup that failed.
        exposed = self._pending(lambda item: bool(item.protection) and not item.marks.terminating_since)
        self._each("Protecting", exposed, lambda item: self._write(item, lambda now: now.protection))
        if released := self._pending(self._may_transfer):
            # A backup can take minutes, in which a rollback or a sync may have taken the object back.
            marks = [item.marks for item in self._handovers.values()]
            self._records = _read_records(self._cluster, marks, self._request, self._progress)
            self._each("Transferring", released, lambda item: self._write(item, self._transfer))
        return list(self._handovers.values())

    def _may_transfer(self, handover: Handover) -> bool:
        is_saved = self._request.backups is None or _backup_of(handover, self._request) is not None
        return is_saved and handover.protection is None and handover.is_released

    def _transfer(self, handover: Handover) -> Object | None:
        return handover.transfer if self._may_transfer(handover) else None

    def _pending(self, wanted: Callable[[Handover], bool]) -> list[Handover]:
        return [item for item in self._handovers.values() if not item.is_complete and wanted(item)]

    def _write(self, handover: Handover, patch_of: Callable[[Handover], Object | None]) -> None:
        def assessed(live: Object) -> Handover:
            if live["metadata"]["uid"] != handover.marks.metadata["uid"]:
                raise ClusterError("it was deleted and created again while this command ran")
            return assess(Marks(live), handover.owner, self._records, self._request.let_go)

        key = handover.marks.key
        resource = CRDS if handover.marks.is_crd else NAMESPACES
        self._handovers[key] = assessed(
            self._cluster.update(resource, key.name, "", lambda now: patch_of(assessed(now)))
        )

    def _each(self, what: str, handovers: list[Handover], action: Callable[[Handover], None]) -> None:
        for handover, answer in zip(handovers, ask_each(what, handovers, action, self._progress), strict=True):
            if isinstance(answer, Unknown):
                advice = "Fix that, or pass --no-backup" if what == "Backing up" else "Fix that and run again"
                message = f"{what.lower()} failed: {answer.reason}. {advice}"
                self.failures.append(rules.HANDOVER_FAILED.finding(handover.marks.subject, message))


def _read_records(cluster: Cluster, selected: Sequence[Marks], request: Request, progress: Progress) -> Records:
    releases = read_releases(cluster, {marks.release.namespace for marks in selected if marks.release}, progress)
    argo = read_argo(cluster, request.hub, request.policy.tracking)
    if any(manager.tool == "other" for marks in selected for manager in marks.authors):
        return Records(releases, argo, ask(lambda: read_writers(cluster)))
    return Records(releases, argo)


def _backup_of(handover: Handover, request: Request) -> Path | None:
    path = request.backups and backup_path(request.backups, handover.marks)
    return path if path and path.is_file() else None


def _count(cluster: Cluster, selected: Sequence[Marks], progress: Progress) -> list[int | Unknown]:
    crds = [marks.live for marks in selected if marks.is_crd]
    counts = iter(ask_each("Counting objects", crds, lambda crd: stakes.count_objects(cluster, crd), progress))
    return [
        next(counts) if marks.is_crd else stakes.count_contents(cluster, marks.key.name, progress) for marks in selected
    ]


def _breaking_changes(handovers: Sequence[Handover], copies: Sequence[Resource]) -> Iterator[Finding]:
    by_name = {copy.name: copy for copy in copies}
    for marks in (handover.marks for handover in handovers if copies and handover.marks.is_crd):
        if copy := by_name.get(marks.key.name):
            yield from compare_crds(Resource.from_object(marks.live, "the cluster"), copy)
        else:
            yield rules.HANDOVER_OWNER.finding(marks.subject, "--new-copy does not hold it; add it to the new owner")


def _warnings(cluster: Cluster, handovers: list[Handover], request: Request, records: Records) -> Iterator[Finding]:
    webhooks = stakes.conversions(cluster, [item.marks.live for item in handovers if item.marks.is_crd])
    for handover in handovers:
        marks, owner = handover.marks, handover.owner
        if since := marks.terminating_since:
            message = f"has been terminating since {since}, which nothing can undo; it can only be backed up"
            yield rules.TERMINATING.finding(marks.subject, message)
        if (rule := rule_for(marks, request.policy)) and not selection.policy_agrees(marks, owner, request.policy):
            message = f"the policy gives it to {rule.label}, not to {owner}; change the rule too"
            yield rules.HANDOVER_OWNER.finding(marks.subject, message, file=rule.file, line=rule.line)
        if owner.kind == "app" and not records.argo.gap and not records.argo.find(owner.name):
            message = "no Application has this name yet; for another kind of owner write external:NAME or helm:NS/NAME"
            yield rules.HANDOVER_OWNER.finding(owner.name, message)
        if (webhook := webhooks.get(marks.key.name)) and handover.former:
            message = (
                f"its conversion webhook, {webhook.address}, {webhook.detail}. The stanza stays even if the new "
                "owner's copy has none: keep that backend running, or reset spec.conversion once one version is stored"
            )
            yield rules.HANDOVER_CONVERSION.finding(marks.subject, message)
