"""Derives a plan from a rewrite: what the render takes for granted, and what shows that its sync worked."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from cmp.argocd import sync
from cmp.commands.plan import model
from cmp.commands.plan.model import Plan, Provider, Requirement
from cmp.commands.plan.receipt import digest
from cmp.kube.index import ResourceIndex
from cmp.kube.kinds import is_builtin
from cmp.kube.manifests import write_manifests
from cmp.kube.resource import Resource
from cmp.policy.model import OwnerRule
from cmp.rewrite.providers import CrdProvider
from cmp.rewrite.result import Rewrite

_ALWAYS_THERE = ("default", "kube-node-lease", "kube-public", "kube-system")
_NOT_PROVEN_BY = (
    "A render that succeeds: it contacts no cluster.",
    "An operator that is Available: its CRDs may not exist yet.",
    "A sync that succeeds: Argo CD does not wait for the last wave to turn healthy.",
)


def build_plan(plain: Sequence[Resource], rewrite: Rewrite, namespace: str) -> Plan:
    inventory = sync.index_applied(rewrite.resources, namespace)
    found = [*_crds(rewrite, inventory), *_namespaces(rewrite, inventory), *_workloads(rewrite, inventory)]
    requirements = tuple(sorted(found, key=lambda item: (item.section, item.subject)))
    outside = sum(item.status == model.PREREQUISITE for item in requirements)
    return Plan(
        name=rewrite.app.name or "render",
        requirements=requirements,
        must_observe=(*model.statements(requirements), model.PARITY),
        not_proven_by=_NOT_PROVEN_BY,
        app=rewrite.app.name,
        namespace=namespace,
        summary=f"Of {len(requirements)} items, the target must hold {outside} before the sync starts.",
        inputs={"render": digest(write_manifests(plain)), "rewrite": digest(write_manifests(rewrite.resources))},
    )


def _crds(rewrite: Rewrite, inventory: ResourceIndex) -> Iterator[Requirement]:
    used = {supply.label: supply for supply in rewrite.providers}
    for name, _, action in rewrite.crds:
        supply, rule = used.get(name), None if action == "required" else rewrite.policy.owner_of_crd(name)
        item = Requirement(model.BEFORE_APPLY, model.CRD, name)
        if action == "kept":
            section, purpose = model.BEFORE_OBSERVE, "This app applies it."
            item = Requirement(
                section, model.CRD, name, status=model.PROVIDED_BY_SYNC, purpose=purpose, provider=_this(rewrite)
            )
        elif supply and supply.is_this_app:
            purpose = f"{supply.installers[0]} creates it during the sync."
            provider = Provider("operator", rewrite.app.name)
            item = replace(item, status=model.PROVIDED_BY_SYNC, purpose=purpose, provider=provider)
        elif supply:
            item = replace(item, purpose=f"The render has objects of kind {supply.kind}.", provider=_owner(supply.rule))
        elif rule:
            item = replace(item, purpose="The release ships it, and leaves it to its owner.", provider=_owner(rule))
        else:
            continue  # its author marked it Skip or test, and nothing uses it
        yield _serving(item, supply, inventory) if supply else item


def _serving(item: Requirement, supply: CrdProvider, inventory: ResourceIndex) -> Requirement:
    versions = sorted({resource.version for resource in inventory.of_kind(supply.group, supply.kind)})
    name = item.name if supply.is_surely_crd else f"{supply.kind}.{supply.group}"
    return replace(item, name=name, group=supply.group, served_kind=supply.kind, versions=tuple(versions))


def _namespaces(rewrite: Rewrite, inventory: ResourceIndex) -> Iterator[Requirement]:
    placed = (each for each in inventory.resources if each.namespace or is_builtin(each.group))
    created = {each.name for each in inventory.of_kind("", "Namespace")}
    for name in {inventory.namespace_of(each) for each in placed} - {"", *created, *_ALWAYS_THERE}:
        rule = rewrite.policy.owner_of_namespace(name)
        item = Requirement(
            model.BEFORE_APPLY, "Namespace", name, purpose="The render puts objects in it.", provider=_owner(rule)
        )
        if name == inventory.default_namespace and not rule:
            item = replace(item, status=model.CREATED_ON_REQUEST, provider=Provider("argo-cd", "CreateNamespace=true"))
        yield item


def _workloads(rewrite: Rewrite, inventory: ResourceIndex) -> Iterator[Requirement]:
    for resource, stage, _, reason in rewrite.placements:
        if stage == "bootstrap" and resource.kind in model.READY_STATES and not sync.is_hook(resource):
            yield Requirement(
                model.BEFORE_OBSERVE,
                resource.kind,
                resource.name,
                inventory.namespace_of(resource) or model.CLUSTER_SCOPE,
                model.PROVIDED_BY_SYNC,
                f"It {reason}." if reason else "Later waves wait for it.",
                _this(rewrite),
                resource.api_version,
            )


def _this(rewrite: Rewrite) -> Provider:
    return Provider("app", rewrite.app.name)


def _owner(rule: OwnerRule | None) -> Provider:
    return Provider(rule.kind, rule.label) if rule else model.UNKNOWN
