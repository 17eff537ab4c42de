"""`--explain`: the sync as it will run, wave by wave, with the reason for each move."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from cmp.argocd import sync
from cmp.kube.resource import Resource
from cmp.kube.workloads import WORKLOADS
from cmp.output.escape import one_line
from cmp.output.text import findings_text, paint, terminal_width, wrapped
from cmp.rewrite.draft import DROP
from cmp.rewrite.order.arrange import Placement
from cmp.rewrite.result import Rewrite

# Past this many objects with one reason, their kinds are counted.
_MOST_NAMED = 4
_NARROWEST_REASON = 44


def timeline_text(rewrite: Rewrite, colour: bool = False) -> str:
    sections = [*_hooks(rewrite, "PreSync"), *_waves(rewrite), *_hooks(rewrite, "PostSync"), *_not_applied(rewrite)]
    lines = []
    for title, rows in sections:
        width = max((len(objects) for objects, reason in rows if reason), default=0)
        lines.append(paint("heading", title, colour))
        for objects, reason in rows:
            name = f"  {one_line(objects)}"
            if not reason:
                lines.append(name)
            elif width + _NARROWEST_REASON <= terminal_width():
                lines.append(f"{name:<{width + 2}}  {paint('aside', wrapped(reason, width + 4), colour)}")
            else:
                lines += [name, f"      {paint('aside', wrapped(reason, 6), colour)}"]
        lines.append("")
    return "".join(f"{line}\n" for line in lines) + findings_text(
        [f._replace(apps=()) for f in rewrite.findings], colour=colour
    )


Section = tuple[str, list[tuple[str, str]]]


def sync_steps(applied: Iterable[Resource], reasons: Mapping[Resource, str]) -> list[Section]:
    """List the steps of any sync, rewritten or not, with the reason for each object that has one."""
    steps: dict[sync.Step, dict[str, list[Resource]]] = {}
    for resource in sorted(applied, key=lambda resource: (resource not in reasons, resource.kind != "Deployment")):
        steps.setdefault(sync.step(resource), {}).setdefault(reasons.get(resource, ""), []).append(resource)
    return [
        (str(step), [row for why, group in by_reason.items() for row in _rows(group, why)])
        for step, by_reason in sorted(steps.items())
    ]


def _hooks(rewrite: Rewrite, phase: str) -> Iterator[Section]:
    if hooks := [resource for resource in rewrite.resources if phase in sync.phases(resource)]:
        yield f"{phase} hooks", list(_rows(hooks, ""))


def _waves(rewrite: Rewrite) -> Iterator[Section]:
    by_wave: dict[int, list[Placement]] = {}
    for placement in rewrite.placements:
        by_wave.setdefault(placement.wave, []).append(placement)
    for wave, placements in sorted(by_wave.items()):
        stages = {placement.stage for placement in placements}
        names = [name for name in ("crds", "bootstrap", "gate", "main") if name in stages]
        by_reason: dict[str, list[Resource]] = {}
        for resource, _, _, reason in sorted(placements, key=lambda each: each.resource.kind != "Deployment"):
            by_reason.setdefault(reason, []).append(resource)
        yield f"Wave {wave}: {', '.join(names)}", [row for why, group in by_reason.items() for row in _rows(group, why)]


def _not_applied(rewrite: Rewrite) -> Iterator[Section]:
    """The CRDs that someone else must provide. Each is named, however many there are."""
    for title, is_meant in (("Stripped", DROP.__eq__), ("Skipped: neither applied nor pruned", _skips)):
        if rows := [(_name(edit.source), edit.reason) for edit in rewrite.edits if is_meant(edit.patch) is True]:
            yield title, rows
    required = (record for record in rewrite.crds if record.action == "required")
    provided = {provider.label for provider in rewrite.providers if provider.is_this_app}
    if rows := [
        (each.name, f"owned by {each.owner}" if each.owner else "no known owner")
        for each in required
        if each.name not in provided
    ]:
        yield "Required from the cluster", rows


def _skips(patch: Sequence[dict[str, object]]) -> bool:
    values = [operation.get("value") for operation in patch]
    return any(value == "Skip" or (isinstance(value, dict) and value.get(sync.HOOK) == "Skip") for value in values)


def _rows(resources: Sequence[Resource], reason: str) -> Iterator[tuple[str, str]]:
    if len(resources) <= _MOST_NAMED:
        yield from ((_name(resource), reason) for resource in resources)
        return
    for kind, count in sorted(Counter(resource.kind for resource in resources).items()):
        of_kind = [resource for resource in resources if resource.kind == kind]
        # Which workloads have moved is what a reader most wants to know.
        if count == 1 or (reason and count <= _MOST_NAMED and of_kind[0].group_kind in WORKLOADS):
            yield from ((_name(resource), reason) for resource in of_kind)
        else:
            yield f"{kind} x{count}", reason


def _name(resource: Resource) -> str:
    return f"{'CRD' if resource.is_crd else resource.kind}/{resource.name}"
