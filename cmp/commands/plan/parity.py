"""Checks parity: the plain render, the rewritten one and the live objects agree, apart from edits and defaults.

The declared edits are replayed with `jsonpatch` on parsed data. That shares no code with the splicing that made the
output, so the check cannot repeat its mistakes.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import jsonpatch
import jsonpointer

from cmp.argocd import sync
from cmp.argocd.plugin import is_gate, is_ours
from cmp.clients.cluster import Cluster, ClusterError, UnreachableError
from cmp.commands.plan.drift import Drift, find_drift
from cmp.commands.plan.receipt import PARITY_SECTION, CheckResult, failed, unanswered
from cmp.findings import Problem, rule
from cmp.kube.paths import changed_paths, path_text
from cmp.kube.resource import Resource, ResourceKey
from cmp.output.progress import Progress
from cmp.rewrite.result import Rewrite

_LISTED_DIFFERENCES = 20
_BOTH_RENDERS = "plain render and rewritten render"


class Renders(NamedTuple):
    """An app's render before and after the rewrite."""

    plain: Sequence[Resource]
    rewrite: Rewrite
    destination: str
    # Gives a second plain render. A value that differs between the two, such as a generated key, cannot be compared.
    render_again: Callable[[], Sequence[Resource]]


@rule(
    "undeclared-edit",
    "error",
    "The rewritten render differs from the plain one in a way that no declared edit explains. This is a fault in "
    "crd-steward: do not sync the app, and report it.",
)
def undeclared_edit(differences: Sequence[str]) -> Iterator[Problem]:
    if differences:
        yield Problem(
            _BOTH_RENDERS,
            "They differ by more than the declared edits. This is a fault in crd-steward: do not sync; report it.",
        )


@rule(
    "live-differs",
    "error",
    "A rendered object is absent from the cluster, or differs from it by more than declared edits and server "
    "defaults. Sync the app, or put the change into its source.",
)
def live_differs(
    rendered: Resource, live: Resource | None, is_served: bool, drift: Sequence[Drift]
) -> Iterator[Problem]:
    subject = str(rendered.key)
    if not is_served:
        yield Problem(subject, f"The cluster does not serve its kind in {rendered.api_version}. Sync the app.")
    elif live is None:
        yield Problem(subject, "It is absent. Sync the app.")
    elif drift:
        places = ", ".join(each.place for each in drift[:3]) + (" and more" if drift[3:] else "")
        yield Problem(
            subject, f"It differs from the render at {places}. Sync the app, or put the change into its source."
        )


def check_rewrite(plain: Sequence[Resource], rewrite: Rewrite) -> CheckResult:
    """Check that the rewritten render is the plain one with the declared edits."""
    differences = list(_undeclared(plain, rewrite))
    if findings := undeclared_edit(differences):
        return failed(PARITY_SECTION, findings, _listed(differences))
    detail = f"{len(plain)} objects are equal apart from {len(rewrite.edits)} declared edits."
    return CheckResult(PARITY_SECTION, _BOTH_RENDERS, "passed", detail)


def check_live(cluster: Cluster, renders: Renders, progress: Progress) -> list[CheckResult]:
    """Check each object that a sync applies against its live copy."""
    plain = _by_key(renders.plain)
    lasting = (found for found in _by_key(renders.rewrite.resources).values() if not is_gate(found))
    applied = list(filter(sync.is_applied, lasting))
    checks = []
    outage: UnreachableError | None = None
    for done, resource in enumerate(applied):
        progress("comparing objects", done, len(applied))
        try:
            if outage:
                raise outage
            checks.append(_check_object(cluster, resource, plain.get(resource.key), renders))
        except ClusterError as error:
            checks.append(unanswered(PARITY_SECTION, str(resource.key), error))
            outage = error if isinstance(error, UnreachableError) else None
    return checks


def _undeclared(plain: Sequence[Resource], rewrite: Rewrite) -> Iterator[str]:
    patches: dict[ResourceKey, list[Any]] = defaultdict(list)
    before, after = _by_key(plain), _by_key(rewrite.resources)
    for edit in rewrite.edits:
        if before.get(edit.object) is edit.source:
            patches[edit.object] += edit.patch
    for key, original in before.items():
        if key not in patches and key in after and after[key].text == original.text:
            del after[key]
            continue
        try:
            expected = _replay(original.load(), patches.get(key, []))
        except (jsonpatch.JsonPatchException, jsonpointer.JsonPointerException, TypeError):
            yield f"{key}: its declared patch does not apply"
            after.pop(key, None)
            continue
        if expected is None:
            continue
        actual = after.pop(Resource.from_object(expected).key, None)
        if actual is None:
            yield f"{key}: is missing from the rewritten render"
        else:
            yield from (f"{key}: {path_text(path)} changed" for path in changed_paths(expected, actual.load()))
    declared = {addition.resource.key for addition in rewrite.additions}
    yield from (f"{key}: is only in the rewritten render" for key in after if key not in declared)


def _replay(data: Any, patch: Sequence[dict[str, Any]]) -> Any:
    """The data after a patch, or None if that drops the object. Copying through JSON separates what aliases share."""
    data = json.loads(json.dumps(data))
    for operation in patch:
        if operation["path"]:
            data = jsonpatch.apply_patch(data, [json.loads(json.dumps(operation))], in_place=True)
        else:
            data = json.loads(json.dumps(operation.get("value")))
    return data


def _check_object(cluster: Cluster, resource: Resource, plain: Resource | None, renders: Renders) -> CheckResult:
    check = CheckResult(PARITY_SECTION, str(resource.key), "not-checked", "")
    if sync.is_hook(resource):
        return check._replace(detail="It is a hook, which each sync creates anew and may delete.")
    api = cluster.resource(resource.api_version, resource.kind)
    namespace = resource.namespace or renders.destination or cluster.namespace
    live = cluster.get(api, resource.name, namespace) if api else None
    if live is None and plain is None and is_ours(resource):
        return check._replace(detail="The plugin adds it, and it has not been synced yet.")

    drift = find_drift(resource, live) if live else []
    if live and drift and plain and plain.text != resource.text:
        if not (without_edits := find_drift(plain, live)):
            return check._replace(result="passed", detail="It equals the plain render; the edits are not live yet.")
        drift = min(drift, without_edits, key=len)
    generated = _generated_places(plain, live, renders) if live and drift and plain else set()
    certain = [each for each in drift if not each.added_by and each.place not in generated]
    if findings := live_differs(resource, live, api is not None, certain):
        return failed(PARITY_SECTION, findings, _listed(certain))
    if not drift:
        return check._replace(result="passed", detail="It equals the render.")
    return check._replace(
        detail="It equals the render apart from values that the chart generates or another program added.",
        differences=_listed(
            [each if each.added_by else each._replace(text="differs in every render") for each in drift]
        ),
    )


def _generated_places(plain: Resource, live: Resource, renders: Renders) -> set[str]:
    """The places where the chart gives another value each time: there, two renders drift from `live` differently."""
    again = _by_key(renders.render_again()).get(plain.key)
    if again is None or again.text == plain.text:
        return set()
    first, second = ({each.place: each.rendered for each in find_drift(render, live)} for render in (plain, again))
    return {place for place, value in first.items() if second.get(place) != value}


def _by_key(resources: Sequence[Resource]) -> dict[ResourceKey, Resource]:
    """Of two objects with one key, this keeps the last, as Argo CD does."""
    return {resource.key: resource for resource in resources}


def _listed(items: Sequence[object]) -> tuple[str, ...]:
    rest = [f"and {len(items) - _LISTED_DIFFERENCES} more"] if len(items) > _LISTED_DIFFERENCES else []
    return (*map(str, items[:_LISTED_DIFFERENCES]), *rest)
