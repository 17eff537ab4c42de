"""The result of a rewrite, and the ConfigMap that shows it in Argo CD's UI, which a plugin's stderr never reaches."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from cmp.argocd import sync
from cmp.argocd.plugin import MANAGED_BY, PLUGIN_NAME, is_gate, is_ours, report_name
from cmp.argocd.tracking import AppRef
from cmp.dependencies.kinds import KindProvider
from cmp.dependencies.model import Requirement
from cmp.findings import Finding
from cmp.kube.kinds import is_builtin
from cmp.kube.resource import Resource
from cmp.kube.workloads import WORKLOADS
from cmp.policy.model import Policy
from cmp.rewrite.app import RenderedApp
from cmp.rewrite.draft import Addition, Edit
from cmp.rewrite.order.arrange import Placement
from cmp.rewrite.ownership import Action

_MOST_LINES = 200
_LONGEST_LINE = 600


class CrdRecord(NamedTuple):
    """A CRD that the app renders, or `required` by its resources. One of unknown name goes by `Kind.group`."""

    name: str
    owner: str
    action: Action | Literal["required"]


class Rewrite(NamedTuple):
    """The output, and an account of every way in which it differs from the input."""

    app: AppRef
    policy: Policy
    resources: list[Resource]
    edits: list[Edit]
    additions: list[Addition]
    crds: list[CrdRecord]
    providers: list[KindProvider]
    placements: list[Placement]
    findings: list[Finding]
    # What its gates wait for, and what it needs from other apps where it can have no gate.
    requirements: Sequence[Requirement] = ()


def crd_records(app: RenderedApp) -> list[CrdRecord]:
    used = (each for each in app.providers.values() if each.source != "aggregated")
    records = [CrdRecord(each.label, each.rule.label if each.rule else each.awaited_app, "required") for each in used]
    records += (CrdRecord(each.crd.name, each.rule.label if each.rule else "", each.action) for each in app.decisions)
    return sorted({each.name: each for each in records}.values())


def with_summary(result: Rewrite, app: RenderedApp, suffix: str, *, goes_first: bool) -> Rewrite:
    """Add the summary ConfigMap, unless there is nothing to report, no namespace for it, or one already."""
    settings = app.settings.report
    has_news = result.edits or result.crds or any(finding.severity != "info" for finding in result.findings)
    if not has_news or not settings.enabled or _has_summary(app):
        return result
    # Where no object shows a namespace for certain, a gate or a guard has already had to rely on one.
    relied_on = [addition.resource.namespace for addition in result.additions if is_ours(addition.resource)]
    places = (settings.namespace or None, sync.home_namespace(app.index), *relied_on)
    namespace = next((place for place in places if place is not None), None)
    if namespace is None:
        return result

    metadata: dict[str, object] = {"name": settings.name or report_name(app.ref.instance or "report", suffix)}
    if namespace:
        metadata["namespace"] = namespace
    metadata["labels"] = {MANAGED_BY: PLUGIN_NAME}
    # Where pruning is off, a summary that was renamed or is no longer needed must not leave the app OutOfSync.
    annotations = sync.NO_VALIDATION | sync.IGNORE_EXTRANEOUS
    # It joins the last wave, as a later one would make Argo CD wait for that. An earlier one has nothing to wait for.
    waves = [placement.wave for placement in result.placements]
    if wave := min(waves) - 1 if goes_first else max(waves, default=0):
        annotations[sync.SYNC_WAVE] = str(wave)
    metadata["annotations"] = annotations
    summary = Resource.from_object(
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": _data(result)}
    )
    return result._replace(
        resources=[*result.resources, summary],
        additions=[*result.additions, Addition(summary, "the summary of this report")],
        placements=[*result.placements, Placement(summary, "main", wave)],
    )


def _has_summary(app: RenderedApp) -> bool:
    return any(is_ours(each) and not is_gate(each) for each in app.index.of_kind("", "ConfigMap"))


def _data(result: Rewrite) -> dict[str, str]:
    """The summary's text. It holds no file's path, which would differ between a checkout and the sidecar."""
    data = {"app": result.app.name}
    for action in ("kept", "stripped", "skipped", "required"):
        records = (record for record in result.crds if record.action == action)
        data[action] = _lines(f"{each.name} (owner: {each.owner})" if each.owner else each.name for each in records)
    moved = Counter((each.wave, each.stage) for each in result.placements)
    if len({wave for wave, _ in moved}) > 1:
        data["waves"] = _lines(f"{wave}: {count} in {stage}" for (wave, stage), count in sorted(moved.items()))
    last = max((wave for wave, _ in moved), default=0)
    data["moved"] = _lines(
        f"{resource.key}, in wave {wave}, {reason}"
        for resource, stage, wave, reason in result.placements
        if stage == "bootstrap" and reason and wave < last
        if resource.group_kind in WORKLOADS or not is_builtin(resource.group)
    )
    data["waitsFor"] = _lines(
        line
        for gate in result.additions
        if is_gate(gate.resource)
        for line in gate.resource.data["data"].get("needs", "").splitlines()
        if not line.startswith("field ")
    )
    data["edits"] = str(len(result.edits))
    data["findings"] = _lines(f"{f.severity} {f.rule}: {f.subject}: {f.message}" for f in result.findings)
    return {key: value for key, value in data.items() if value}


def _lines(items: Iterable[str]) -> str:
    lines: Sequence[str] = list(filter(None, items))
    rest = [f"and {len(lines) - _MOST_LINES} more"] if len(lines) > _MOST_LINES else []
    return "".join(f"{line[:_LONGEST_LINE]}\n" for line in (*lines[:_MOST_LINES], *rest))
