"""`--explain`: the sync as it will run, wave by wave, with the reason for each move."""

from collections import Counter
from collections.abc import Iterator, Sequence

from cmp.documents import argo
from cmp.documents.document import Document
from cmp.order.model import Placement
from cmp.output.escape import one_line
from cmp.output.text import findings_text, paint
from cmp.rewrite.model import DROP, Rewrite

# Past this many objects with one reason, their kinds are counted.
_MOST_NAMED = 4


def timeline_text(rewrite: Rewrite, colour: bool = False) -> str:
    sections = [*_hooks(rewrite, "PreSync"), *_waves(rewrite), *_hooks(rewrite, "PostSync"), *_not_applied(rewrite)]
    lines = []
    for title, rows in sections:
        width = max((len(objects) for objects, reason in rows if reason), default=0)
        lines.append(paint("heading", title, colour))
        for objects, reason in rows:
            why = paint("aside", one_line(reason), colour)
            lines.append(f"  {one_line(objects):<{width}}  {why}" if reason else f"  {one_line(objects)}")
        lines.append("")
    return "".join(f"{line}\n" for line in lines) + findings_text(
        [f._replace(apps=()) for f in rewrite.findings], colour=colour
    )


Section = tuple[str, list[tuple[str, str]]]


def _hooks(rewrite: Rewrite, phase: str) -> Iterator[Section]:
    if hooks := [document for document in rewrite.documents if phase in argo.phases(document)]:
        yield f"{phase} hooks", list(_rows(hooks, ""))


def _waves(rewrite: Rewrite) -> Iterator[Section]:
    by_wave: dict[int, list[Placement]] = {}
    for placement in rewrite.placements:
        by_wave.setdefault(placement.wave, []).append(placement)
    for wave, placements in sorted(by_wave.items()):
        stages = {placement.stage for placement in placements}
        names = [name for name in ("crds", "bootstrap", "gate", "main") if name in stages]
        by_reason: dict[str, list[Document]] = {}
        for document, stage, _, reason in sorted(placements, key=lambda each: each.document.kind != "Deployment"):
            if stage != "gate" or document.kind == "Job":
                by_reason.setdefault(reason, []).append(document)
        yield f"Wave {wave}: {', '.join(names)}", [row for why, group in by_reason.items() for row in _rows(group, why)]


def _not_applied(rewrite: Rewrite) -> Iterator[Section]:
    """These are never counted: each is a CRD that somebody else must now supply."""
    for title, is_meant in (("Stripped", DROP.__eq__), ("Skipped: neither applied nor pruned", _skips)):
        if rows := [(_name(edit.source), edit.reason) for edit in rewrite.edits if is_meant(edit.patch) is True]:
            yield title, rows
    required = (record for record in rewrite.crds if record.action == "required")
    makers = {supply.label: supply.makers for supply in rewrite.supplies}
    if rows := [
        (each.name, f"owned by {each.owner}" if each.owner else "no known owner")
        for each in required
        if not makers[each.name]
    ]:
        yield "Required from the cluster", rows


def _skips(patch: Sequence[dict[str, object]]) -> bool:
    values = [operation.get("value") for operation in patch]
    return any(value == "Skip" or (isinstance(value, dict) and value.get(argo.HOOK) == "Skip") for value in values)


def _rows(documents: Sequence[Document], reason: str) -> Iterator[tuple[str, str]]:
    if len(documents) <= _MOST_NAMED:
        yield from ((_name(document), reason) for document in documents)
    else:
        for kind, count in sorted(Counter(document.kind for document in documents).items()):
            only = next(document for document in documents if document.kind == kind)
            yield _name(only) if count == 1 else f"{kind} x{count}", reason


def _name(document: Document) -> str:
    return f"{'CRD' if document.is_crd else document.kind}/{document.name}"
