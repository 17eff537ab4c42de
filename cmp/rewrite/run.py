"""Runs the rewrite on a render: it loads the policy and its CRD sources, and joins the results of several sources."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from cmp.argocd import sync
from cmp.argocd.tracking import AppRef
from cmp.errors import StewardError
from cmp.findings import sort_findings
from cmp.kube.resource import Resource
from cmp.policy.layers import FILE_NAME, load_policy
from cmp.policy.model import Policy
from cmp.rewrite.hazards import blocked_across_sources
from cmp.rewrite.order.arrange import Placement
from cmp.rewrite.pipeline import rewrite
from cmp.rewrite.result import Rewrite
from cmp.source.rendered import Rendered


def rewrite_rendered(
    rendered: Rendered,
    policy_file: Path | None = None,
    *,
    offline: bool = False,
    administrator: Policy | None = None,
    downloads: Mapping[str, bytes] | None = None,
) -> Rewrite:
    """Rewrite a render. Argo CD renders an app's sources one at a time, so each is rewritten on its own.

    `administrator` stands in for the file that CMP_POLICY names, and `downloads` for the URLs of CRD sources.
    """
    steward, app = rendered.steward, rendered.app
    if rendered.parts:
        parts = [
            rewrite_rendered(part, policy_file, offline=offline)
            if part.is_rewritten
            else _untouched(part.resources, app)
            for part in rendered.parts
        ]
        return _join(parts, rendered.namespace)
    if rendered.proxied and not rendered.is_rewritten:
        return _untouched(rendered.resources, app)
    policy = load_policy(
        rendered.directory, rendered.root, explicit=policy_file, inline=steward.policy, admin=administrator
    )
    if steward.require_policy and not policy.has_own_layer:
        raise StewardError(
            f"this app requires a policy, and no {FILE_NAME} with content lies between the repository's root and "
            "its folder. If it has the annotation "
            f"argocd.argoproj.io/manifest-generate-paths, add /{FILE_NAME} to that"
        )
    return rewrite(
        rendered.resources,
        policy,
        app,
        rendered.namespace,
        sourced=_sourced_crds(policy, rendered, offline, downloads or {}),
        only=steward.only,
        suffix=steward.suffix,
        allow_empty=steward.allow_empty,
        api_versions=rendered.api_versions,
    )


def _sourced_crds(policy: Policy, rendered: Rendered, offline: bool, downloads: Mapping[str, bytes]) -> list[Resource]:
    crds = []
    for source in policy.settings_for(rendered.app).crd_sources:
        from cmp.rewrite.crd_sources import download, read_crd_source  # few renders need HTTP

        body = downloads.get(source.url)
        if source.url and body is None:
            body = download(source, in_sidecar=rendered.in_sidecar, offline=offline)
        crds += read_crd_source(source, body, strict=rendered.steward.strict)
    return crds


def _untouched(resources: Sequence[Resource], app: AppRef) -> Rewrite:
    """The result for a source that is not rewritten."""
    placed = [Placement(each, "main", sync.wave(each)) for each in resources if sync.in_sync_phase(each)]
    return Rewrite(app, Policy(), list(resources), [], [], [], [], placed, [])


def _join(parts: Sequence[Rewrite], destination: str) -> Rewrite:
    resources = sync.merge_sources((part.resources for part in parts), destination)
    present = set(resources)
    records = sorted((record for part in parts for record in part.crds), key=lambda record: record.action == "kept")
    app, policy = parts[0].app, next((part.policy for part in parts if part.policy.files), parts[0].policy)
    blocked = blocked_across_sources([part.placements for part in parts], policy.kind_table())
    across = policy.review(finding._replace(apps=(app.name,)) for finding in blocked)
    return Rewrite(
        app,
        policy,
        resources,
        [edit for part in parts for edit in part.edits],
        [addition for part in parts for addition in part.additions if addition.resource in present],
        sorted({record.name: record for record in records}.values()),
        [provider for part in parts for provider in part.providers],
        [placement for part in parts for placement in part.placements if placement.resource in present],
        sort_findings([*across, *(finding for part in parts for finding in part.findings)]),
        list(dict.fromkeys(needed for part in parts for needed in part.requirements)),
    )
