"""The report of one rewrite, as JSON."""

from collections.abc import Sequence
from typing import Any

from cmp.findings import SCHEMA_VERSION
from cmp.kube.resource import Resource
from cmp.kube.secrets import shown
from cmp.rewrite.draft import Edit
from cmp.rewrite.result import Rewrite
from cmp.yamltext.patches import Operation, steps


def report_json(rewrite: Rewrite) -> dict[str, Any]:
    edits = [_edit(edit.source, edit.reason, shown_patch(edit)) for edit in rewrite.edits]
    for resource, reason in rewrite.additions:
        edits.append(_edit(resource, reason, [{"op": "add", "path": "", "value": resource.load()}]))
    return {
        "schemaVersion": SCHEMA_VERSION,
        "app": rewrite.app.name or None,
        "crds": [{"name": name, "owner": owner or None, "action": action} for name, owner, action in rewrite.crds],
        "edits": edits,
        "findings": [finding.to_json() for finding in rewrite.findings],
    }


def shown_patch(edit: Edit) -> list[Operation]:
    """The edit's patch without a Secret's values, which only a user's own patch can put there."""
    kind = edit.source.group_kind
    return [
        {**each, "value": shown(kind, steps(each["path"]), each["value"])} if "value" in each else each
        for each in edit.patch
    ]


def _edit(resource: Resource, reason: str, patch: Sequence[Operation]) -> dict[str, Any]:
    return {"object": str(resource.key), "apiVersion": resource.api_version, "reason": reason, "patch": list(patch)}
