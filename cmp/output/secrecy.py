"""Keeps a Secret's values out of reports and diffs. Only a user's own patch can put one into an edit."""

from collections.abc import Sequence

from cmp.documents.patches import Operation
from cmp.rewrite.model import Edit

HIDDEN = "(hidden)"


def shown_patch(edit: Edit) -> Sequence[Operation]:
    if edit.source.group_kind != ("", "Secret"):
        return edit.patch
    return [{**each, "value": HIDDEN} if "value" in each and _may_be_secret(each) else each for each in edit.patch]


def _may_be_secret(operation: Operation) -> bool:
    """kubectl keeps a copy of the whole object in an annotation."""
    return not operation["path"].startswith("/metadata/") or "last-applied-configuration" in str(operation)
