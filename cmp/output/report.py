"""The report of one rewrite, as JSON."""

from collections.abc import Sequence
from typing import Any

from cmp.documents.document import Document
from cmp.documents.patches import Operation
from cmp.findings import SCHEMA_VERSION
from cmp.output.secrecy import shown_patch
from cmp.rewrite.model import Rewrite


def report_json(rewrite: Rewrite) -> dict[str, Any]:
    edits = [_edit(edit.source, edit.reason, shown_patch(edit)) for edit in rewrite.edits]
    for document, reason in rewrite.additions:
        edits.append(_edit(document, reason, [{"op": "add", "path": "", "value": document.parse()}]))
    return {
        "schemaVersion": SCHEMA_VERSION,
        "app": rewrite.app.name or None,
        "crds": [{"name": name, "owner": owner or None, "action": action} for name, owner, action in rewrite.crds],
        "edits": edits,
        "findings": [finding.to_json() for finding in rewrite.findings],
    }


def _edit(document: Document, reason: str, patch: Sequence[Operation]) -> dict[str, Any]:
    return {"object": str(document.key), "apiVersion": document.api_version, "reason": reason, "patch": list(patch)}
