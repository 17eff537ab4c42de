"""The report ConfigMap. A plugin's stderr never reaches Argo CD's UI, and an object does."""

from collections import Counter
from collections.abc import Sequence

from cmp.documents import argo
from cmp.documents.document import Document
from cmp.documents.names import object_name
from cmp.policy.settings import ReportSettings
from cmp.rewrite.model import Rewrite

_MOST_LINES = 200
_LONGEST_LINE = 600


def summary_object(rewrite: Rewrite, settings: ReportSettings, namespace: str) -> Document:
    """It holds no file's path, which would differ between a checkout and the sidecar."""
    data = {"app": rewrite.app.name}
    for action in ("kept", "stripped", "skipped", "required"):
        records = (record for record in rewrite.crds if record.action == action)
        data[action] = _lines([f"{each.name} (owner: {each.owner})" if each.owner else each.name for each in records])
    moved = Counter((each.wave, each.stage) for each in rewrite.placements)
    if len({wave for wave, _ in moved}) > 1:
        data["waves"] = _lines([f"{wave}: {count} in {stage}" for (wave, stage), count in sorted(moved.items())])
    data["edits"] = str(len(rewrite.edits))
    data["findings"] = _lines([f"{f.severity} {f.rule}: {f.subject}: {f.message}" for f in rewrite.findings])

    metadata: dict[str, object] = {
        "name": settings.name or object_name(argo.PLUGIN, rewrite.app.identity or "report", rewrite.app.suffix)
    }
    if namespace:
        metadata["namespace"] = namespace
    metadata["labels"] = {argo.MANAGED_BY: argo.PLUGIN}
    # A wave of its own would make Argo CD wait for the one before it.
    if wave := last_wave(rewrite):
        metadata["annotations"] = {argo.SYNC_WAVE: str(wave)}
    content = {key: value for key, value in data.items() if value}
    return Document.from_object({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": content})


def last_wave(rewrite: Rewrite) -> int:
    return max((placement.wave for placement in rewrite.placements), default=0)


def _lines(lines: Sequence[str]) -> str:
    rest = [f"and {len(lines) - _MOST_LINES} more"] if len(lines) > _MOST_LINES else []
    return "".join(f"{line[:_LONGEST_LINE]}\n" for line in (*lines[:_MOST_LINES], *rest))
