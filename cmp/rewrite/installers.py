"""Reads from a render everything by which its app can make a custom kind exist.

The result, `AppCrds`, is plain data with no manifest in it, so that an audit can keep one for every app of a
repository. `providers` decides from it.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from cmp.argocd import sync
from cmp.argocd.tracking import AppRef
from cmp.kube.crd import defined_kind, group_of
from cmp.kube.fields import string
from cmp.kube.index import ResourceIndex
from cmp.kube.kinds import API_SERVICE, is_builtin
from cmp.kube.rbac import CRDS, CREATE, WRITE, Rbac
from cmp.kube.resource import CRD, GroupKind, Resource, ResourceKey
from cmp.kube.selectors import selects
from cmp.kube.workloads import Workload
from cmp.policy.model import Policy

INSTALLS_CRDS = "crd-steward/installs-crds"


class Operator(NamedTuple):
    """What a workload's RBAC says about the CRDs that it may install."""

    key: ResourceKey
    phases: frozenset[str]
    is_hook: bool
    creates_crds: bool
    # The CRDs that its right to write CRDs names, and the custom groups that the right extends to.
    writable_crds: frozenset[str]
    writable_groups: frozenset[str]
    # The custom groups that its roles name, and each `RESOURCE.GROUP` that they name: the CRDs' likely names.
    named_groups: frozenset[str]
    named_resources: frozenset[str]
    # The groups whose `/status` it updates, as their controller does.
    controlled_groups: frozenset[str]
    registers_api_services: bool

    def may_write(self, name: str, group: str) -> bool:
        """Whether it could create or overwrite this CRD, even one that it is not taken to provide."""
        return self.creates_crds and (name in self.writable_crds or group in self.writable_groups)


class Definition(NamedTuple):
    """A CRD, or a custom resource that its controller turns into one, with that CRD's name."""

    key: ResourceKey
    crd: str


class AppCrds(NamedTuple):
    """The CRDs that an app ships, and its objects that install more once they run."""

    applied: Mapping[GroupKind, Definition] = {}
    # The names of the CRDs that it renders and does not apply.
    left_out: Mapping[GroupKind, str] = {}
    # What an annotation or the policy says that an object installs. Each `crd` is a name or a glob.
    declared: tuple[Definition, ...] = ()
    defined: Mapping[GroupKind, Definition] = {}
    # By group, the APIServices that serve it.
    api_services: Mapping[str, tuple[ResourceKey, ...]] = {}
    # The workloads that may create CRDs or are declared to; all of them, if the policy says that one is an operator.
    operators: tuple[Operator, ...] = ()
    # False when the policy has switched inference off for this app.
    infers: bool = True


def read_app_crds(index: ResourceIndex, rendered_crds: Iterable[Resource], policy: Policy, app: AppRef) -> AppCrds:
    """`index` holds what a sync applies, and `rendered_crds` are the CRDs before any was stripped."""
    settings = policy.settings_for(app).order
    applied = {defined_kind(crd): Definition(crd.key, crd.name) for crd in index.of_kind(*CRD)}
    names = {each.crd for each in applied.values()}
    declared = [
        (resource, crd)
        for resource in index.resources
        for crd in (
            *sync.listed(resource, INSTALLS_CRDS),
            *(
                crd
                for by, crds in settings.installs
                if selects([by], resource, index.default_namespace)
                for crd in crds
            ),
        )
    ]
    # The right to update alone is no sign of an installer: CA injectors have it.
    candidates = {workload.resource for workload, grant in index.rbac.who_can(CREATE, *CRDS) if not grant.namespace}
    candidates.update(resource for resource, _ in declared)
    runs_operator = any(rule.kind == "operator" for rule in policy.rules_naming(app))
    return AppCrds(
        applied,
        {defined_kind(crd): crd.name for crd in rendered_crds if crd.name not in names},
        tuple(Definition(resource.key, crd) for resource, crd in declared),
        dict(_definitions(index)) if settings.infer else {},
        _api_services(index),
        tuple(_operator(w, index.rbac) for each, w in index.workloads.items() if runs_operator or each in candidates),
        settings.infer,
    )


def _operator(workload: Workload, rbac: Rbac) -> Operator:
    grants = rbac.grants(workload)
    named = frozenset(group for grant in grants for group in grant.groups if group != "*" and not is_builtin(group))
    writes = [grant for grant in rbac.allowing(workload, WRITE, *CRDS) if not grant.namespace]
    names = frozenset(name for grant in writes for name in grant.names)
    groups = frozenset(group for group in map(group_of, names) if group != "*" and not is_builtin(group))
    creates_any = any(not grant.names and grant.has_verb(CREATE) for grant in writes)
    registers = rbac.allowing(workload, CREATE, API_SERVICE[0], "apiservices")
    return Operator(
        workload.resource.key,
        sync.phases(workload.resource),
        sync.is_hook(workload.resource),
        creates_crds=any(grant.has_verb(CREATE) for grant in writes),
        writable_crds=names,
        writable_groups=groups | named if creates_any else groups,
        named_groups=named,
        named_resources=frozenset(
            f"{resource.partition('/')[0]}.{group}"
            for grant in grants
            for group in named.intersection(grant.groups)
            for resource in grant.resources
        ),
        controlled_groups=frozenset(group for group in named if rbac.writes_status(workload, group)),
        registers_api_services=any("apiservices" in grant.resources for grant in registers),
    )


def _api_services(index: ResourceIndex) -> dict[str, tuple[ResourceKey, ...]]:
    by_group: dict[str, tuple[ResourceKey, ...]] = {}
    for api_service in index.of_kind(*API_SERVICE):
        if string(api_service.data, "spec", "service", "name"):
            group = string(api_service.data, "spec", "group")
            by_group[group] = (*by_group.get(group, ()), api_service.key)
    return by_group


def _definitions(index: ResourceIndex) -> Iterator[tuple[GroupKind, Definition]]:
    for defining_kind, read in _DEFINING_KINDS.items():
        for resource in index.of_kind(*defining_kind):
            for group, kind, plural in read(resource):
                yield (group, kind), Definition(resource.key, f"{plural}.{group}")


def _constraint_template(template: Resource) -> Iterator[tuple[str, str, str]]:
    # Gatekeeper requires a template's name to be its kind in lower case, and uses that name as the plural.
    yield "constraints.gatekeeper.sh", string(template.data, "spec", "crd", "spec", "names", "kind"), template.name


def _composite_definition(definition: Resource) -> Iterator[tuple[str, str, str]]:
    for field in ("names", "claimNames"):
        kind, plural = (string(definition.data, "spec", field, part) for part in ("kind", "plural"))
        if kind and plural:
            yield string(definition.data, "spec", "group"), kind, plural


# Each function gives the group, kind and plural of the CRDs that are made from a resource of this kind.
_DEFINING_KINDS: dict[GroupKind, Callable[[Resource], Iterator[tuple[str, str, str]]]] = {
    ("templates.gatekeeper.sh", "ConstraintTemplate"): _constraint_template,
    ("apiextensions.crossplane.io", "CompositeResourceDefinition"): _composite_definition,
}
