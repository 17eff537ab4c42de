"""Custom resources that their controller turns into CRDs."""

from collections.abc import Callable, Iterator

from cmp.documents.document import Document
from cmp.documents.fields import string
from cmp.ownership.model import Supply


def _constraint_template(template: Document) -> Iterator[Supply]:
    """Gatekeeper refuses a template whose name is not its kind in lower case, and uses that name as the plural."""
    group = "constraints.gatekeeper.sh"
    kind = string(template.data, "spec", "crd", "spec", "names", "kind")
    yield Supply(group, kind, "definition", f"{template.name}.{group}", makers=(template,))


def _composite_definition(definition: Document) -> Iterator[Supply]:
    group = string(definition.data, "spec", "group")
    for field in ("names", "claimNames"):
        kind, plural = (string(definition.data, "spec", field, part) for part in ("kind", "plural"))
        if kind and plural:
            yield Supply(group, kind, "definition", f"{plural}.{group}", makers=(definition,))


DEFINITIONS: dict[tuple[str, str], Callable[[Document], Iterator[Supply]]] = {
    ("templates.gatekeeper.sh", "ConstraintTemplate"): _constraint_template,
    ("apiextensions.crossplane.io", "CompositeResourceDefinition"): _composite_definition,
}
