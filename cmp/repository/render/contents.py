"""Reduces a render to the facts that an audit needs. No CRD's schema is parsed here."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from cmp.argocd import sync
from cmp.argocd.plugin import is_ours
from cmp.argocd.tracking import AppRef, Tracking, prune_risk
from cmp.findings import Finding
from cmp.kube.fields import string
from cmp.kube.kinds import is_builtin, is_cluster_scoped
from cmp.kube.resource import Resource, ResourceKey
from cmp.policy.model import Policy
from cmp.repository.model import Action, AppSource, Contents, ShippedResource, Use, Writer
from cmp.rewrite.installers import read_app_crds
from cmp.rewrite.ownership import companions


class Part(NamedTuple):
    """One source of an app. For a native source the output is the plain render."""

    origin: AppSource
    plain: Sequence[Resource]
    output: Sequence[Resource]
    findings: Sequence[Finding] = ()
    has_early_waves: bool = False


class Deployer(NamedTuple):
    """Who applies the objects, which decides when they would be deleted."""

    instance: str
    tracking: str
    is_helm: bool


def summarise(parts: Sequence[Part], deployer: Deployer, keep: Callable[[Resource], str]) -> Contents:
    """`keep` stores a document's text and returns its digest."""
    applied = [resource for part in parts for resource in part.output if sync.is_applied(resource)]
    theirs = [resource for resource in applied if not is_ours(resource)]
    shipped: dict[ResourceKey, ShippedResource] = {}
    for part in parts:
        for item in _shipped(part, deployer, keep):
            # Among sources the last copy wins, but one that was stripped is no copy.
            if item.action != "stripped" or item.key not in shipped:
                shipped[item.key] = item
    return Contents(
        shipped=tuple(shipped.values()),
        uses=tuple(_uses(theirs)),
        writers=tuple(_writers(theirs)),
        added=tuple(resource.key for resource in applied if is_ours(resource)),
        findings=tuple(finding for part in parts for finding in part.findings),
        objects=len({resource.key for part in parts for resource in part.plain}),
        has_early_waves=any(part.has_early_waves for part in parts),
    )


def _shipped(part: Part, deployer: Deployer, keep: Callable[[Resource], str]) -> Iterator[ShippedResource]:
    output = _cluster_scoped(part.output)
    plain = {**output, **_cluster_scoped(part.plain)}  # a policy's CRD sources are in the output alone
    guarded = dict(companions(list(plain.values())))
    untemplated = set(_from_crds_folder(part.plain)) if deployer.is_helm else set()
    for key, before in plain.items():
        after = output.get(key)
        action: Action = "stripped" if after is None else "kept" if sync.is_applied(after) else "skipped"
        companion_of = tuple(crd.name for crd in guarded.get(before, ()))
        if not (before.is_crd or before.is_namespace or companion_of):
            if action == "kept":
                yield ShippedResource(key, action, "", part.origin)
            continue
        live = after or before
        options = [] if deployer.is_helm else sync.sync_options(live)
        helm_keeps = live.annotations.get(sync.HELM_RESOURCE_POLICY) == "keep"
        item = ShippedResource(
            key,
            action,
            keep(before),
            part.origin,
            companion_of=companion_of,
            is_hook=sync.is_hook(live),
            tracked_by="" if before in untemplated else _tracked_by(live, deployer),
            survives_prune=helm_keeps if deployer.is_helm else "Prune=false" in options,
            survives_app_deletion=helm_keeps or "Delete=false" in options,
        )
        yield _with_definition(item, before) if before.is_crd else item


def _cluster_scoped(resources: Sequence[Resource]) -> dict[ResourceKey, Resource]:
    return {item.key._replace(namespace=""): item for item in resources if is_cluster_scoped(*item.group_kind)}


def _with_definition(item: ShippedResource, crd: Resource) -> ShippedResource:
    return item._replace(
        group=string(crd.get("spec", "group")),
        kind=string(crd.get("spec", "names"), "kind"),
        defines_cluster_scoped=crd.get("spec", "scope") == "Cluster",
    )


def _tracked_by(resource: Resource, deployer: Deployer) -> str:
    if sync.is_hook(resource):
        return ""  # neither Helm nor Argo CD removes a hook that has left the render
    if deployer.is_helm:
        return "it is in the release's manifest"
    if not resource.is_crd:
        return "Argo CD tracks all that it applies but CRDs"
    return prune_risk(resource, AppRef.parse(deployer.instance), Tracking(deployer.tracking)).tracked_because


def _from_crds_folder(resources: Sequence[Resource]) -> Iterator[Resource]:
    """Helm installs these once and never deletes them. It names a file only above the file's first object."""
    is_inside = False
    for resource in resources:
        if source := helm_source(resource):
            is_inside = "/crds/" in source and "/templates/" not in source
        if is_inside:
            yield resource


def helm_source(resource: Resource) -> str:
    """The file that Helm says the object came from, starting with the chart's name."""
    head = resource.before + resource.text[:400]
    _, marker, rest = head.rpartition(b"# Source: ")
    return rest.split(b"\n")[0].strip().decode(errors="replace") if marker else ""


def _uses(resources: Sequence[Resource]) -> Iterator[Use]:
    by_kind: dict[tuple[str, str], list[Resource]] = {}
    for resource in resources:
        if not is_builtin(resource.group):
            by_kind.setdefault(resource.group_kind, []).append(resource)
    for (group, kind), objects in sorted(by_kind.items()):
        skips = all(sync.SKIP_DRY_RUN in sync.sync_options(item) for item in objects)
        yield Use(group, kind, tuple(sorted({item.name for item in objects})), min(map(sync.wave, objects)), skips)


def _writers(resources: Sequence[Resource]) -> Iterator[Writer]:
    for found in read_app_crds(sync.index_applied(resources), (), Policy(), AppRef()).operators:
        if found.creates_crds:
            groups, names = tuple(sorted(found.writable_groups)), tuple(sorted(found.writable_crds))
            yield Writer(str(found.key), groups, names, (), found.is_hook)
