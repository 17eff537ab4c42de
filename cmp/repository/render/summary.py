"""Reduces an app's render to a `RenderSummary`. No CRD's schema is parsed here."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from cmp.argocd import sync
from cmp.argocd.plugin import is_ours
from cmp.argocd.tracking import AppRef, PruneRisk, Tracking, helm_keeps, prune_risk, survives_app_deletion
from cmp.dependencies.app import AppObjects
from cmp.findings import Finding
from cmp.kube.crd import conversion_client, defined_kind, defines_cluster_scoped
from cmp.kube.fields import mapping, string
from cmp.kube.index import ResourceIndex, key_in_cluster
from cmp.kube.kinds import is_cluster_scoped
from cmp.kube.resource import Resource, ResourceKey
from cmp.output.timeline import sync_steps
from cmp.policy.model import Policy
from cmp.repository.model import AppSource, KindUse, RenderSummary, ShippedResource
from cmp.repository.render.object_summary import applied_objects, finalizers
from cmp.repository.render.sync_summary import summarise_sync
from cmp.rewrite.ownership import Action, companions

# Stores an object's text, and returns its digest.
KeepText = Callable[[Resource], str]


class RenderedSource(NamedTuple):
    """One source of an app, before and after the rewrite. For a native source the two are the same."""

    origin: AppSource
    policy: Policy
    plain: Sequence[Resource]
    output: Sequence[Resource]
    findings: Sequence[Finding] = ()
    reasons: Mapping[Resource, str] = {}  # why the rewrite moved or added an object


class AppTarget(NamedTuple):
    """Who applies a render, and where."""

    ref: AppRef
    namespace: str
    policy: Policy
    is_helm_release: bool  # Helm applies it, not Argo CD
    sync_options: Sequence[str]  # the Application's own
    diffs_on_the_server: bool


def summarise(sources: Sequence[RenderedSource], app: AppTarget, keep: KeepText) -> RenderSummary:
    """What the checks need to know of an app, once its sources are merged as Argo CD merges them."""
    output = sync.merge_sources((source.output for source in sources), app.namespace)
    index = sync.index_applied(output, app.namespace)
    plain = [resource for source in sources for resource in source.plain]
    objects = AppObjects(index, (resource for resource in plain if resource.is_crd), app.policy, app.ref)
    return RenderSummary(
        shipped=_shipped(sources, set(output), app, keep),
        uses=tuple(_uses(index)),
        crds=objects.crds,
        added=tuple(each.key for each in output if is_ours(each) and sync.is_applied(each)),
        findings=tuple(finding for source in sources for finding in source.findings),
        objects=len({key_in_cluster(each, app.namespace) for each in plain}),
        sync=summarise_sync(objects, sync.SKIP_DRY_RUN in app.sync_options),
        applied=dict(applied_objects(objects, app.diffs_on_the_server)),
        steps=sync_steps(index.resources, {found: why for source in sources for found, why in source.reasons.items()}),
        finalizers=finalizers(objects),
        hooks=frozenset(
            (key_in_cluster(each, app.namespace), each.version) for each in filter(sync.is_hook, index.resources)
        ),
        gate_namespace=objects.settings.gate.namespace,
    )


def helm_source(resource: Resource) -> str:
    """The file that Helm says the object came from, starting with the chart's name."""
    head = resource.before + resource.text[:400]
    _, marker, rest = head.rpartition(b"# Source: ")
    return rest.split(b"\n")[0].strip().decode(errors="replace") if marker else ""


def _shipped(
    sources: Sequence[RenderedSource], merged: set[Resource], app: AppTarget, keep: KeepText
) -> tuple[ShippedResource, ...]:
    """For each cluster-scoped object, the copy that is in the merged output, or else one that was stripped."""
    shipped: dict[ResourceKey, ShippedResource] = {}
    for source in sources:
        output = _cluster_scoped(source.output)
        for item in _shipped_by(source, output, app, keep):
            if output.get(item.key) in merged:
                shipped[item.key] = item
            elif item.action == "stripped":
                shipped.setdefault(item.key, item)
    return tuple(shipped.values())


def _shipped_by(
    source: RenderedSource, output: dict[ResourceKey, Resource], app: AppTarget, keep: KeepText
) -> Iterator[ShippedResource]:
    plain = {**output, **_cluster_scoped(source.plain)}  # a policy's CRD sources are in the output alone
    guarded = dict(companions(list(plain.values())))
    untemplated = set(_from_crds_folder(source.plain)) if app.is_helm_release else set()
    for key, before in plain.items():
        after = output.get(key)
        action: Action = "stripped" if after is None else "kept" if sync.is_applied(after) else "skipped"
        companion_of = tuple(crd.name for crd in guarded.get(before, ()))
        if not (before.is_crd or before.is_namespace or companion_of):
            if action == "kept":
                yield ShippedResource(key, action, "", source.origin)
            continue
        latest = after or before
        yield ShippedResource(
            key,
            action,
            keep(before),
            source.origin,
            *(defined_kind(before) if before.is_crd else ("", "")),
            defines_cluster_scoped=before.is_crd and defines_cluster_scoped(before),
            companion_of=companion_of,
            is_hook=sync.is_hook(latest),
            prune_risk=PruneRisk() if before in untemplated else _prune_risk(latest, app),
            survives_app_deletion=helm_keeps(latest) if app.is_helm_release else survives_app_deletion(latest),
            converted_by=_conversion_service(latest),
        )


def _cluster_scoped(resources: Sequence[Resource]) -> dict[ResourceKey, Resource]:
    return {key_in_cluster(each, ""): each for each in resources if is_cluster_scoped(*each.group_kind)}


def _prune_risk(resource: Resource, app: AppTarget) -> PruneRisk:
    if not app.is_helm_release:
        return prune_risk(resource, app.ref, Tracking(app.policy.tracking))
    if sync.is_hook(resource):
        return PruneRisk()  # Helm does not count a hook as part of the release
    return PruneRisk("it is in the release's manifest", True, "its resource policy" if helm_keeps(resource) else "")


def _from_crds_folder(resources: Sequence[Resource]) -> Iterator[Resource]:
    """The objects of a chart's `crds/`, which Helm never deletes. Helm names a file only above its first object."""
    is_inside = False
    for resource in resources:
        if source := helm_source(resource):
            is_inside = "/crds/" in source and "/templates/" not in source
        if is_inside:
            yield resource


def _uses(index: ResourceIndex) -> Iterator[KindUse]:
    for kind in index.custom_kinds:
        yield KindUse(*kind, index.by_kind[kind][0].version)


def _conversion_service(crd: Resource) -> ResourceKey | None:
    service = mapping(conversion_client(crd), "service") if crd.is_crd and crd.may_contain(b"Webhook") else {}
    return ResourceKey("", "Service", string(service, "namespace"), string(service, "name")) if service else None
