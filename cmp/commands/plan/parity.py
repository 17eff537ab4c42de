"""Parity: the plain render, the rewritten one and the live objects agree, apart from declared edits and defaults.

The declared patches are replayed with `jsonpatch` on parsed data. That shares no code with the splicing that made
the output, so the check does not repeat its mistakes.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import jsonpatch
import jsonpointer

from cmp.argocd import sync
from cmp.argocd.plugin import is_ours
from cmp.clients.cluster import Cluster, ClusterError, UnreachableError
from cmp.commands.plan import rules
from cmp.commands.plan.differences import Difference, changed_paths, differences, show_path
from cmp.commands.plan.prerequisites import unanswered
from cmp.commands.plan.receipt import FAILED, NOT_CHECKED, PARITY_SECTION, PASSED, Check
from cmp.commands.plan.stored_form import Path, comparable
from cmp.kube.kinds import is_builtin
from cmp.kube.resource import Resource, ResourceKey
from cmp.rewrite.result import Rewrite

LISTED_DIFFERENCES = 20


class Source(NamedTuple):
    """`render_again` is for charts that generate keys: what differs between two renders cannot be compared."""

    plain: Sequence[Resource]
    rewrite: Rewrite
    namespace: str
    render_again: Callable[[], Sequence[Resource]]


def check_rewrite(plain: Sequence[Resource], rewrite: Rewrite) -> Check:
    problems = list(_undeclared(plain, rewrite))
    subject = "plain render and rewritten render"
    if problems:
        detail = "They differ by more than the declared edits. This is a fault in crd-steward: do not sync; report it."
        return Check(PARITY_SECTION, subject, FAILED, detail, rules.UNDECLARED_EDIT, differences=_listed(problems))
    detail = f"{len(plain)} objects are equal apart from {len(rewrite.edits)} declared edits."
    return Check(PARITY_SECTION, subject, PASSED, detail)


def check_live(cluster: Cluster, source: Source, progress: Callable[[int, int], None]) -> list[Check]:
    plain = _last_of_each(source.plain)
    wanted = [item for item in _last_of_each(source.rewrite.resources).values() if sync.is_applied(item)]
    checks = []
    outage: UnreachableError | None = None
    for done, resource in enumerate(wanted):
        progress(done, len(wanted))
        try:
            if outage:
                raise outage
            checks.append(_check_object(cluster, resource, plain.get(resource.key), source))
        except ClusterError as error:
            checks.append(unanswered(PARITY_SECTION, str(resource.key), error))
            outage = error if isinstance(error, UnreachableError) else None
    return checks


def _undeclared(plain: Sequence[Resource], rewrite: Rewrite) -> Iterator[str]:
    patches: dict[ResourceKey, list[Any]] = defaultdict(list)
    before, after = _last_of_each(plain), _last_of_each(rewrite.resources)
    for edit in rewrite.edits:
        if before.get(edit.object) is edit.source:
            patches[edit.object] += edit.patch
    for key in {**before, **patches}:
        original = before.get(key)
        if original and key not in patches and key in after and after[key].text == original.text:
            del after[key]
            continue
        try:
            expected = _replay(original.load() if original else None, patches.get(key, []))
        except (jsonpatch.JsonPatchException, jsonpointer.JsonPointerException, TypeError):
            yield f"{key}: its declared patch does not apply"
            after.pop(key, None)
            continue
        if expected is None:
            continue
        actual = after.pop(Resource.from_object({name: expected.get(name) for name in _HEAD}).key, None)
        if actual is None:
            yield f"{key}: is missing from the rewritten render"
        else:
            yield from (f"{key}: {show_path(path)} changed" for path in changed_paths(expected, actual.load()))
    declared = {addition.resource.key for addition in rewrite.additions}
    yield from (f"{key}: is only in the rewritten render" for key in after if key not in declared)


_HEAD = ("apiVersion", "kind", "metadata")


def _replay(data: Any, patch: Sequence[dict[str, Any]]) -> Any:
    """An operation on the whole object adds or drops it. The round trip through JSON separates what aliases share."""
    data = json.loads(json.dumps(data))
    for operation in patch:
        if operation["path"]:
            data = jsonpatch.apply_patch(data, [json.loads(json.dumps(operation))], in_place=True)
        else:
            data = json.loads(json.dumps(operation.get("value")))
    return data


def _check_object(cluster: Cluster, resource: Resource, plain: Resource | None, source: Source) -> Check:
    subject = str(resource.key)
    if sync.is_hook(resource):
        return Check(PARITY_SECTION, subject, NOT_CHECKED, "It is a hook, which each sync creates anew and may delete.")
    api = cluster.resource(resource.api_version, resource.kind)
    namespace = resource.namespace or source.namespace or cluster.namespace
    live = cluster.get(api, resource.name, namespace) if api else None
    if live is None and plain is None and is_ours(resource):
        return Check(PARITY_SECTION, subject, NOT_CHECKED, "The plugin adds it, and it has not been synced yet.")
    if live is None:
        problem = "It is absent" if api else f"The cluster does not serve its kind in {resource.api_version}"
        return Check(PARITY_SECTION, subject, FAILED, f"{problem}. Sync the app.", rules.LIVE_DIFFERS)

    built_in = is_builtin(resource.group)
    found = differences(resource.load(), live, built_in=built_in)
    if found and plain and plain.text != resource.text:
        without_edits = differences(plain.load(), live, built_in=built_in)
        if not without_edits:
            return Check(PARITY_SECTION, subject, PASSED, "It equals the plain render; the edits are not live yet.")
        found = min(found, without_edits, key=len)
    return _conclude(subject, found, _generated(plain, source) if found and plain else [])


def _conclude(subject: str, found: list[Difference], generated: list[Path]) -> Check:
    if not found:
        return Check(PARITY_SECTION, subject, PASSED, "It equals the render.")
    firm = [item for item in found if not item.added_by and item.path not in generated]
    if firm:
        places = ", ".join(show_path(item.path) for item in firm[:3]) + (" and more" if firm[3:] else "")
        detail = f"It differs from the render at {places}. Sync the app, or put the change into its source."
        return Check(PARITY_SECTION, subject, FAILED, detail, rules.LIVE_DIFFERS, differences=_listed(firm))
    unclear = [item if item.added_by else item._replace(text="differs in every render") for item in found]
    detail = "It equals the render apart from values that the chart generates or another program added."
    return Check(PARITY_SECTION, subject, NOT_CHECKED, detail, differences=_listed(unclear))


def _generated(plain: Resource, source: Source) -> list[Path]:
    again = _last_of_each(source.render_again()).get(plain.key)
    if again is None or again.text == plain.text:
        return []
    return list(changed_paths(comparable(plain.load()), comparable(again.load())))


def _last_of_each(resources: Sequence[Resource]) -> dict[ResourceKey, Resource]:
    """Of duplicates, Argo CD applies the last."""
    return {resource.key: resource for resource in resources}


def _listed(items: Sequence[object]) -> tuple[str, ...]:
    rest = [f"and {len(items) - LISTED_DIFFERENCES} more"] if len(items) > LISTED_DIFFERENCES else []
    return (*map(str, items[:LISTED_DIFFERENCES]), *rest)
