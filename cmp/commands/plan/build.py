"""Builds a plan from a rewrite: what the render takes for granted, and what shows that its sync worked."""

from collections.abc import Iterator, Sequence
from operator import attrgetter

from msgspec.structs import replace

from cmp.argocd import sync
from cmp.commands.plan import plan_file
from cmp.commands.plan.plan_file import Plan, PlanBase, PlanMetadata, PlanSpec, ProvidedBy, Requirement, Serves
from cmp.commands.plan.receipt import digest
from cmp.dependencies.installers import read_app_crds
from cmp.dependencies.kinds import KindProvider, find_provider
from cmp.dependencies.model import OUTSIDE, THIS_APP
from cmp.kube.crd import defined_kind, group_of
from cmp.kube.index import ResourceIndex
from cmp.kube.kinds import BUILTIN_NAMESPACES, is_builtin
from cmp.kube.manifests import write_manifests
from cmp.kube.resource import Resource
from cmp.policy.model import OwnerRule
from cmp.rewrite.result import Rewrite

_GATE_KINDS = {"webhooks": "Webhooks", "webhook": "Webhook", "injector": "Injector", "app": "Application"}
_NOT_PROVEN_BY = (
    "A render that succeeds: it contacts no cluster.",
    "An operator that is Available: its CRDs may not exist yet.",
    "A sync that succeeds: Argo CD does not wait for the last wave to turn healthy.",
)


def build_plan(plain: Sequence[Resource], rewrite: Rewrite, destination: str) -> Plan:
    """The plan for a rewrite of `plain`. `destination` is the namespace of the objects that name none."""
    index = sync.index_applied(rewrite.resources, destination)
    before_apply, before_observe = list(_namespaces(rewrite, index)), list(_workloads(rewrite, index))
    for provider in _providers(rewrite, index):
        (before_observe if provider.source == "rendered" else before_apply).append(_crd(provider, rewrite, index))
    before_apply += _awaited(rewrite)
    by_subject = attrgetter("subject")
    base = PlanBase(tuple(sorted(before_apply, key=by_subject)), tuple(sorted(before_observe, key=by_subject)))
    outside = sum(item.status == plan_file.PREREQUISITE for _, item in base.requirements)
    return Plan(
        PlanMetadata(rewrite.app.name or "render", rewrite.app.name, destination),
        PlanSpec(
            f"Of {len(base.requirements)} items, the target must hold {outside} before the sync starts.",
            {"render": digest(write_manifests(plain)), "rewrite": digest(write_manifests(rewrite.resources))},
            _NOT_PROVEN_BY,
        ),
        replace(base, must_observe=(*base.statements(), plan_file.PARITY)),
    )


def _providers(rewrite: Rewrite, index: ResourceIndex) -> Iterator[KindProvider]:
    """The provider of each CRD that the app uses or renders."""
    used = {provider.label: provider for provider in rewrite.providers}
    yield from (used[record.name] for record in rewrite.crds if record.name in used)
    if unused := [record.name for record in rewrite.crds if record.name not in used]:
        # A stripped CRD is no longer in the output, so it is found through the edit that dropped it.
        resources = (*(edit.source for edit in rewrite.edits), *rewrite.resources)
        rendered = {resource.name: resource for resource in resources if resource.is_crd}
        crds = read_app_crds(index, rendered.values(), rewrite.policy, rewrite.app)
        for name in unused:
            # Only its name is known if it came from the policy's `crdSources`, or if a patch renamed it.
            kind = defined_kind(rendered[name]) if name in rendered else (group_of(name), "")
            known = crds if name in rendered else crds._replace(left_out={**crds.left_out, kind: name})
            provider = find_provider(*kind, known, rewrite.policy, rewrite.app)
            # With no provider, its author marked it Skip or test, and nothing needs it.
            if provider.source != "unknown":
                yield provider._replace(name=name)


def _crd(provider: KindProvider, rewrite: Rewrite, index: ResourceIndex) -> Requirement:
    objects = index.of_kind(*provider.group_kind)
    if provider.source == "rendered":
        purpose, provided_by = "This app applies it.", ProvidedBy("app", rewrite.app.name)
    elif provider.is_this_app:
        purpose = f"{provider.installers[0]} creates it during the sync."
        provided_by = ProvidedBy("operator", rewrite.app.name)
    elif objects:
        purpose, provided_by = f"The render has objects of kind {provider.kind}.", _owner(provider.rule)
        provided_by = ProvidedBy("app", provider.awaited_app) if provider.awaited_app else provided_by
    else:
        purpose, provided_by = "The release ships it, and leaves it to its owner.", _owner(provider.rule)
    versions = tuple(sorted({resource.version for resource in objects}))
    return Requirement(
        plan_file.CRD_KIND,
        provider.label,
        status=plan_file.PROVIDED_BY_SYNC if provider.is_this_app else plan_file.PREREQUISITE,
        purpose=purpose,
        provided_by=provided_by,
        serves=Serves(provider.group, provider.kind, versions) if objects else Serves(),
    )


def _awaited(rewrite: Rewrite) -> Iterator[Requirement]:
    """Yield what a gate waits for, besides the kinds, fields and namespaces that the plan lists as objects."""
    for needed in rewrite.requirements:
        if needed.type in ("kind", "field") or needed.is_namespace:
            continue
        kind, name = (
            _GATE_KINDS.get(needed.type, needed.kind),
            needed.name or f"{needed.kind}.{needed.group}".rstrip("."),
        )
        item = Requirement(kind, name, needed.namespace or plan_file.CLUSTER_SCOPE, purpose="A gate waits for it.")
        if needed.provider == THIS_APP:
            item = replace(item, status=plan_file.PROVIDED_BY_SYNC, provided_by=ProvidedBy("app", rewrite.app.name))
        elif name := needed.name if needed.type == "app" else needed.provider.replace(OUTSIDE, ""):
            item = replace(item, provided_by=ProvidedBy("app", name))
        yield replace(item, waits_for=needed.subject)


def _namespaces(rewrite: Rewrite, index: ResourceIndex) -> Iterator[Requirement]:
    # A custom resource that names no namespace may be cluster-scoped.
    placed = (each for each in index.resources if each.namespace or is_builtin(each.group))
    created = {each.name for each in index.of_kind("", "Namespace")}
    for name in {index.namespace_of(each) for each in placed} - {"", *created, *BUILTIN_NAMESPACES}:
        rule = rewrite.policy.owner_of_namespace(name)
        item = Requirement("Namespace", name, purpose="The render puts objects in it.", provided_by=_owner(rule))
        if name == index.default_namespace and not rule:
            argo = ProvidedBy("argo-cd", "CreateNamespace=true")
            item = replace(item, status=plan_file.CREATED_ON_REQUEST, provided_by=argo)
        yield item


def _workloads(rewrite: Rewrite, index: ResourceIndex) -> Iterator[Requirement]:
    for placement in rewrite.placements:
        resource = placement.resource
        if placement.stage == "bootstrap" and resource.kind in plan_file.READY_STATES and not sync.is_hook(resource):
            yield Requirement(
                resource.kind,
                resource.name,
                index.namespace_of(resource) or plan_file.CLUSTER_SCOPE,
                resource.api_version,
                plan_file.PROVIDED_BY_SYNC,
                f"It {placement.reason}." if placement.reason else "Later waves wait for it.",
                ProvidedBy("app", rewrite.app.name),
            )


def _owner(rule: OwnerRule | None) -> ProvidedBy:
    return ProvidedBy(rule.kind, rule.label) if rule else ProvidedBy()
