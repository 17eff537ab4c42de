"""The rewrite, from resources to resources. It reads no file, clock or cluster, so equal inputs give equal bytes."""

from collections.abc import Collection, Iterable, Sequence

from cmp.argocd import sync
from cmp.argocd.plugin import COMPONENT, is_ours
from cmp.argocd.tracking import AppRef
from cmp.errors import StewardError
from cmp.findings import join_repeats, sort_findings
from cmp.kube.resource import Resource
from cmp.policy.model import Policy
from cmp.rewrite.app import RenderedApp
from cmp.rewrite.draft import Draft
from cmp.rewrite.gate import build_gates, for_cluster
from cmp.rewrite.hazards import HAZARDS
from cmp.rewrite.order.arrange import arrange
from cmp.rewrite.order.hooks import hooks_to_move, into_sync
from cmp.rewrite.ownership import OWNERSHIP_CHECKS, decide_ownership
from cmp.rewrite.placeholders import drop_placeholder_cas
from cmp.rewrite.result import Rewrite, crd_records, with_summary
from cmp.rewrite.sync_options import apply_large_server_side, skip_dry_runs
from cmp.rewrite.user_edits import apply_user_patches, skip_unselected

_ALLOW_EMPTY = (
    "If that is meant, pass --allow-empty or set the plugin parameter allow-empty, or allowEmpty in the policy"
)


def rewrite(
    resources: Sequence[Resource],
    policy: Policy,
    ref: AppRef,
    destination: str = "",
    *,
    sourced: Sequence[Resource] = (),
    only: Sequence[str] = (),
    suffix: str = "",
    allow_empty: bool = False,
    api_versions: Collection[str] | None = (),
) -> Rewrite:
    """Rewrite one source of the app `ref`, whose objects go to the namespace `destination` unless they name one.

    `sourced` are the CRDs from the policy's `crdSources`, and `api_versions` what the destination serves. With
    None, the caller applies `gate.for_cluster` itself. The other options are the plugin's parameters.
    """
    settings = policy.settings_for(ref)
    may_be_empty = allow_empty or settings.allow_empty
    if not may_be_empty and _is_empty(resources):
        raise StewardError(f"the render is empty, and Argo CD would prune the whole app. {_ALLOW_EMPTY}")

    # 1. What the user asked for by name.
    draft = Draft(resources)
    rendered = {resource.name for resource in resources if resource.is_crd}
    for crd in {crd.name: crd for crd in sourced if crd.name not in rendered}.values():
        draft.add(crd, "from a CRD source in the policy")
    findings = apply_user_patches(draft, settings.patches, destination)
    draft.apply(skip_unselected(draft.resources, only, destination))
    hooks = hooks_to_move(draft.resources, settings.order.into_sync, destination)
    draft.apply(into_sync(hooks, policy.kind_table()))

    # 2. Keep or strip each CRD and Namespace.
    ownership = decide_ownership(draft.resources, policy, ref, destination)
    draft.apply([*ownership.changes, *drop_placeholder_cas(draft.resources)])
    if not may_be_empty and _is_empty(draft.resources):
        raise StewardError(f"nothing is left of the render once its CRDs are stripped. {_ALLOW_EMPTY}")

    # 3. Find each custom kind's provider, then give out waves and gates.
    decisions = [each._replace(crd=draft.latest(each.crd)) for each in ownership.crds]
    app = RenderedApp(draft.resources, decisions, policy, ref, destination, has_other_sources=bool(suffix))
    order = arrange(app, {draft.latest(hook): step for hook, step in hooks.items()})
    gates = list(build_gates(order.gates, app, suffix))
    if api_versions is not None:
        gates = [each._replace(resource=_for_cluster(each.resource, api_versions)) for each in gates]
    if order.guard:
        from cmp.rewrite.guard import build_guards  # most apps have no CRD, and need not import json and zlib

        gates += build_guards(order.guard, app, suffix)
    gated = {(one.group, one.kind) for gate in order.gates for one in gate.requirements if one.type == "kind"}
    draft.apply([*skip_dry_runs(app, gated), *apply_large_server_side(app), *order.changes])
    for placement in gates:
        draft.add(placement.resource, f"the {placement.resource.labels[COMPONENT]} {placement.reason}")

    # 4. Report.
    findings += [*OWNERSHIP_CHECKS(ownership), *order.findings, *HAZARDS(app)]
    apps = (ref.name,) if ref.name else ()
    # Waivers name a single subject, so they are applied before repeats are joined.
    findings = join_repeats(policy.review(finding._replace(apps=apps) for finding in findings))
    result = Rewrite(
        ref,
        policy,
        draft.resources,
        draft.edits,
        draft.additions,
        crd_records(app),
        list(app.providers.values()),
        [
            each._replace(resource=draft.latest(each.resource))
            for each in (*order.placements, *gates)
            if sync.in_sync_phase(draft.latest(each.resource)) or each.stage != "gate"
        ],
        sort_findings(findings),
        sorted({*order.requirements, *(needed for gate in order.gates for needed in gate.requirements)}, key=str),
    )
    return with_summary(result, app, suffix, goes_first=order.needs_earlier_wave)


def _for_cluster(gate: Resource, api_versions: Collection[str]) -> Resource:
    return Resource.from_object(for_cluster(gate.data, api_versions))


def _is_empty(resources: Iterable[Resource]) -> bool:
    """Whether there is nothing but the plugin's own objects."""
    return all(map(is_ours, resources))
