"""Prints an adoption plan as text or JSON."""

from collections.abc import Iterator, Sequence
from typing import Any

from cmp.argocd.ignore_differences import RESPECT
from cmp.commands.live.adopt.checks import Adoption
from cmp.commands.live.adopt.examine import PlannedObject
from cmp.commands.live.adopt.ignore_differences import propose_entry
from cmp.commands.live.adopt.predict import FieldChange
from cmp.commands.live.adopt.stages import risk_of
from cmp.findings import SCHEMA_VERSION, Finding
from cmp.kube.compare import Comparison
from cmp.kube.paths import json_pointer, path_text
from cmp.output.escape import one_line
from cmp.output.text import finding_line
from cmp.output.wording import columns, counted
from cmp.yamltext import emitter

_LONGEST_VALUE = 90
_MOST_CHANGES = 12


def adoption_json(adoption: Adoption, findings: Sequence[Finding]) -> dict[str, Any]:
    stage_of = {item.key: stage.name for stage in adoption.stages for item in stage.objects}
    entries = _ignore_differences(adoption)
    destroyed = [{"object": str(key), **key._asdict(), "action": "destroy"} for key in adoption.prunes.certain]
    return {
        "schemaVersion": SCHEMA_VERSION,
        "app": adoption.app,
        "summary": adoption.summary,
        "complete": adoption.is_complete,
        "objects": [*destroyed, *(_item_json(item, stage_of.get(item.key)) for item in adoption.objects)],
        "ignoreDifferences": entries,
        "syncOptions": [RESPECT] if entries else [],
        "stages": [
            {"name": stage.name, "objects": [str(item.key) for item in stage.objects], "only": stage.so_far}
            for stage in adoption.stages
        ],
        "only": adoption.only,
        "marked": [str(key) for key in adoption.marked or ()],
        "findings": [finding.to_json() for finding in findings],
    }


def adoption_text(adoption: Adoption, findings: Sequence[Finding], cluster: str) -> str:
    sections = [
        [f"The first sync of {adoption.app} on {cluster}, riskiest first:"],
        [
            *(f"  destroy    {key}" for key in adoption.prunes.certain),
            *(line for item in adoption.objects for line in _item(item)),
        ],
        list(_ignore_advice(adoption)),
        list(_stages(adoption)),
        [finding_line(finding) for finding in findings],
        list(_summary(adoption)),
    ]
    return "\n\n".join("\n".join(map(one_line, section)) for section in sections if section) + "\n"


def _ignore_differences(adoption: Adoption) -> list[dict[str, Any]]:
    items = sorted(adoption.objects, key=lambda item: item.key)
    return [entry for item in items if not item.is_generated and (entry := propose_entry(item.key, item.ignorable))]


def _item_json(item: PlannedObject, stage: str | None) -> dict[str, Any]:
    risk = risk_of(item)
    return {
        "object": str(item.key),
        **item.key._asdict(),
        "action": item.action,
        "refused": item.is_refused,
        "estimated": bool(item.unsure_because),
        "stage": stage,
        "risk": {"level": risk.level, "reasons": risk.reasons},
        "heldBy": [holder.to_json() for holder in item.other_holders],
        "changes": [
            {
                "field": path_text(change.path, quote_hyphens=True),
                "pointer": json_pointer(change.path),
                "live": change.live,
                "rendered": change.synced,
                "managers": _managers(change),
            }
            for change in item.changes
        ],
    }


def _item(item: PlannedObject) -> Iterator[str]:
    if item.action == "unchanged":
        return
    notes = [*(["REFUSED"] if item.is_refused else []), *risk_of(item).reasons]
    notes += ["estimated"] if item.unsure_because and item.live else []
    yield f"  {item.action:<9}  {item.key}" + (f"  ({'; '.join(notes)})" if notes else "")
    for change in item.changes[:_MOST_CHANGES]:
        managers = f"  [managed by {', '.join(_managers(change))}]" if change.managers else ""
        live, synced = (
            "(absent)" if value is None else Comparison(item.key[:2]).value_text(change.path, value, _LONGEST_VALUE)
            for value in (change.live, change.synced)
        )
        yield f"               {path_text(change.path)}: {live} -> {synced}{managers}"
    if len(item.changes) > _MOST_CHANGES:
        yield f"               and {len(item.changes) - _MOST_CHANGES:,} more; --format json lists them all"


def _ignore_advice(adoption: Adoption) -> Iterator[str]:
    if entries := _ignore_differences(adoption):
        yield "Others write some of these fields. Put the live values in Git, or add this to the Application:"
        spec = {"spec": {"ignoreDifferences": entries, "syncPolicy": {"syncOptions": [RESPECT]}}}
        yield from (f"  {line}" for line in emitter.dump(spec).decode().splitlines())


def _stages(adoption: Adoption) -> Iterator[str]:
    if len(adoption.stages) < 2 or not any(adoption.summary.values()):
        return
    yield "Stages. Pick one with --only, and add its selectors to the plugin's `only` parameter to sync it:"
    rows = [
        [f"{number}. {stage.name}", counted(len(stage.objects), "object"), ", ".join(stage.selectors)]
        for number, stage in enumerate(adoption.stages, 1)
    ]
    yield from columns(rows, "  ")


def _summary(adoption: Adoption) -> Iterator[str]:
    counts = ", ".join(f"{number} to {action}" for action, number in adoption.summary.items())
    others = {
        "adopted already": adoption.count("unchanged"),
        "refused": sum(item.is_refused for item in adoption.objects),
        "left to an operator": sum(item.is_generated for item in adoption.objects),
        "unknown": adoption.count("unknown"),
    }
    aside = ", ".join(f"{number} {what}" for what, number in others.items() if number)
    yield f"Plan: {counts}" + (f" ({aside})." if aside else ".")
    if not adoption.is_complete:
        yield "Some of this is unknown or estimated: see the warnings."
    elif not any(adoption.summary.values()):
        yield "No changes."
    if adoption.marked is not None:
        yield f"Set ownership metadata on {counted(len(adoption.marked), 'object')}. Nothing else was written."
    elif adoption.summary["adopt"]:
        yield "Nothing was written. --apply sets ownership metadata only."


def _managers(change: FieldChange) -> list[str]:
    return sorted({manager.name for manager in change.managers})
