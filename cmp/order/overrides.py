"""The stage that a user has chosen for an object, by an annotation on it or in the policy."""

from collections.abc import Iterator

from cmp.documents.document import Document
from cmp.documents.inventory import Inventory
from cmp.documents.selection import selects
from cmp.errors import StewardError, suggestion
from cmp.findings import Finding
from cmp.order import rules
from cmp.policy.settings import OrderSettings

STAGE = "crd-steward/stage"
_STAGES = ("bootstrap", "main")


def chosen_stages(inventory: Inventory, settings: OrderSettings) -> dict[Document, str]:
    """The policy beats the annotation, and `main`, which moves nothing, beats `bootstrap`."""
    chosen = {}
    for document in inventory.documents:
        if (written := document.annotations.get(STAGE)) is not None:
            if written not in _STAGES:
                raise StewardError(
                    f"{document.place}: {document.key} has {STAGE}: {written}; {suggestion(str(written), _STAGES)}"
                )
            chosen[document] = written
        for stage in _STAGES:
            if selects(getattr(settings, stage), document, inventory.default_namespace):
                chosen[document] = stage
    return chosen


def unmatched(inventory: Inventory, settings: OrderSettings) -> Iterator[Finding]:
    for selector in (*settings.bootstrap, *settings.main, *(installer.by for installer in settings.installs)):
        if not any(selects([selector], each, inventory.default_namespace) for each in inventory.documents):
            message = "The policy's 'order' names it, and no rendered object matches. Correct or remove the entry."
            yield rules.OVERRIDE_UNMATCHED.finding(selector, message)
