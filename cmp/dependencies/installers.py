"""Reads from a render everything by which its app can make a custom kind exist.

The result, `AppCrds`, is plain data with no manifest in it, so that an audit can keep one for every app of a
repository. `kinds` decides from it.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from cmp.argocd import sync
from cmp.argocd.tracking import AppRef
from cmp.kube.crd import defined_kind, group_of
from cmp.kube.fields import fields_of, string
from cmp.kube.index import ResourceIndex
from cmp.kube.kinds import API_SERVICE, is_builtin
from cmp.kube.rbac import CHANGE, CRDS, CREATE, RBAC, WRITE, Grant, Rbac
from cmp.kube.resource import CRD, GroupKind, Resource, ResourceKey
from cmp.kube.selectors import selects
from cmp.kube.workloads import Workload
from cmp.policy.kinds import KindTable
from cmp.policy.model import Policy

INSTALLS_CRDS = "crd-steward/installs-crds"

_ANY = "*"


class Operator(NamedTuple):
    """What a workload's RBAC says about the CRDs that it may install."""

    key: ResourceKey
    phases: frozenset[str]
    is_hook: bool
    creates_crds: bool
    # The CRDs that its right to write CRDs names, and the custom groups that the right extends to.
    writable_crds: frozenset[str]
    writable_groups: frozenset[str]
    # Of those groups, the ones that look like its own, and not like ones that it is a client of.
    installed_groups: frozenset[str]
    # Each `RESOURCE.GROUP` that its roles name: the CRDs' likely names.
    named_resources: frozenset[str]
    # The groups whose `/status` it updates, as their controller does.
    controlled_groups: frozenset[str]
    registers_api_services: bool

    def may_write(self, name: str, group: str) -> bool:
        """Whether it could create or overwrite this CRD, even one that it is not taken to provide."""
        return self.creates_crds and (name in self.writable_crds or group in self.writable_groups)


class Definition(NamedTuple):
    """A CRD, or a custom resource that its controller turns into one, with that CRD's name if it is written down."""

    key: ResourceKey
    crd: str


class Installer(NamedTuple):
    """A resource that the table of kinds says installs CRDs, with the globs of their groups."""

    key: ResourceKey
    groups: tuple[str, ...]

    @property
    def may_bring_any(self) -> bool:
        return _ANY in self.groups

    def is_known_for(self, group: str, kind: str) -> bool:
        """Whether the table names this group for it. No resource installs its own kind."""
        return (group, kind) != self.key[:2] and any(glob != _ANY and fnmatchcase(group, glob) for glob in self.groups)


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
    installers: tuple[Installer, ...] = ()
    # For each kind that the app itself uses, the installers that could bring it though nothing names its group.
    assumed: Mapping[GroupKind, tuple[ResourceKey, ...]] = {}
    # False when the policy has switched inference off for this app.
    infers: bool = True
    # The groups of the CRDs that it renders, whether or not it applies them.
    shipped_groups: frozenset[str] = frozenset()

    @property
    def may_install_kinds(self) -> bool:
        return any((self.operators, self.declared, self.defined, self.api_services, self.installers))


def read_app_crds(index: ResourceIndex, rendered_crds: Iterable[Resource], policy: Policy, app: AppRef) -> AppCrds:
    """`index` holds what a sync applies, and `rendered_crds` are the CRDs before any was stripped."""
    settings = policy.settings_for(app).order
    applied = {defined_kind(crd): Definition(crd.key, crd.name) for crd in index.of_kind(*CRD)}
    names = {definition.crd for definition in applied.values()}
    declared = [(resource, crd) for resource in index.resources for crd in sync.listed(resource, INSTALLS_CRDS)]
    for selector, installed in settings.installs:
        selected = (resource for resource in index.resources if selects([selector], resource, index.default_namespace))
        declared += ((resource, crd) for resource in selected for crd in installed)
    # The right to update alone is no sign of an installer: CA injectors have it.
    candidates = {workload.resource for workload, grant in index.rbac.who_can(CREATE, *CRDS) if not grant.namespace}
    candidates.update(resource for resource, _ in declared)
    runs_operator = any(rule.kind == "operator" for rule in policy.rules_naming(app))
    operators = [workload for resource, workload in index.workloads.items() if runs_operator or resource in candidates]
    kinds = policy.kind_table()
    inferred = [resource for kind in index.custom_kinds if settings.infer for resource in index.by_kind[kind]]
    left_out = {defined_kind(crd): crd.name for crd in rendered_crds if crd.name not in names}
    crds = AppCrds(
        applied,
        left_out,
        tuple(Definition(resource.key, crd) for resource, crd in declared),
        {
            (group, kind): Definition(resource.key, plural and f"{plural}.{group}")
            for resource in inferred
            for group, kind, plural in kinds.definitions(resource)
        },
        _api_services(index),
        tuple(_operator(workload, index.rbac, kinds) for workload in operators),
        tuple(Installer(found.key, groups) for found in inferred if (groups := kinds.of(found.group_kind).installs)),
        infers=settings.infer,
        shipped_groups=frozenset(group for group, _ in (*applied, *left_out)),
    )
    return crds._replace(assumed=dict(_assumed(crds, index, kinds))) if settings.infer else crds


def _operator(workload: Workload, rbac: Rbac, kinds: KindTable) -> Operator:
    grants = rbac.grants(workload)
    named = frozenset(_custom(group for grant in grants for group in grant.groups))
    writes = _crd_writes(workload, rbac)
    names = frozenset(name for grant in writes for name in grant.names)
    groups = frozenset(_custom(map(group_of, names)))
    unnamed = [grant for grant in writes if not grant.names]
    creates_any = any(grant.has_verb(CREATE) for grant in unnamed)
    # The right to create cannot be limited by name, so names show in the right to update.
    is_limited = bool(groups) and not any(grant.has_verb(CHANGE) for grant in unnamed)
    registers = rbac.allowing(workload, CREATE, API_SERVICE[0], "apiservices")
    return Operator(
        workload.resource.key,
        sync.phases(workload.resource),
        sync.is_hook(workload.resource),
        creates_crds=any(grant.has_verb(CREATE) for grant in writes),
        writable_crds=names,
        writable_groups=groups | named if creates_any else groups,
        installed_groups=groups | _own_groups(grants, named, kinds) if creates_any and not is_limited else groups,
        named_resources=frozenset(
            f"{resource.partition('/')[0]}.{group}"
            for grant in grants
            for group in named.intersection(grant.groups)
            for resource in grant.resources
        ),
        controlled_groups=frozenset(group for group in named if rbac.writes_status(workload, group)),
        registers_api_services=any("apiservices" in grant.resources for grant in registers),
    )


def _crd_writes(workload: Workload, rbac: Rbac) -> list[Grant]:
    return [grant for grant in rbac.allowing(workload, WRITE, *CRDS) if not grant.namespace]


def _custom(groups: Iterable[str]) -> Iterator[str]:
    return (group for group in groups if group != _ANY and not is_builtin(group))


def _own_groups(grants: Sequence[Grant], named: frozenset[str], kinds: KindTable) -> frozenset[str]:
    """The groups that an operator seems to be the home of.

    It is a client of a group that it only reads, of one that many share, and of one whose status alone it updates
    while it has another to itself.
    """
    candidates = {group for group in named if not kinds.is_shared(group)}
    written = [
        (group, resource)
        for grant in grants
        if grant.has_verb(WRITE)
        for group in (candidates or named).intersection(grant.groups)
        for resource in grant.resources
    ]
    objects = frozenset(group for group, resource in written if "/" not in resource)
    status = frozenset(group for group, resource in written if resource == _ANY or resource.endswith("/status"))
    if not candidates:
        return objects & status  # it is the controller of a shared group, and knows no other
    return objects if objects & status else objects | status


def _assumed(
    crds: AppCrds, index: ResourceIndex, kinds: KindTable
) -> Iterator[tuple[GroupKind, tuple[ResourceKey, ...]]]:
    """For each kind that the app uses and does not ship, the installers that could bring it by the time it is used."""
    general = [found for known in crds.installers if known.may_bring_any for found in index.with_key(known.key)]
    creators = [
        workload
        for workload in dict.fromkeys(workload for workload, _ in index.rbac.who_can(CREATE, *CRDS))
        if any(not grant.names and grant.has_verb(CREATE) for grant in _crd_writes(workload, index.rbac))
        and not any(grant.names for grant in _crd_writes(workload, index.rbac))
    ]
    for kind in index.custom_kinds if general or creators else ():
        if kind not in crds.applied and not kinds.of(kind).platform:
            used = min(map(sync.step, index.by_kind[kind]))
            secrets = {name for resource in index.by_kind[kind] for name in kinds.secrets(resource)}
            found = [installer for installer in general if _may_bring(installer, kind[0], general, crds, kinds)]
            found = [installer for installer in found if secrets.isdisjoint(_names_in(installer))]
            found += (pods.resource for pods in creators if _may_install(pods, kind, used, crds, index, kinds))
            if keys := tuple(dict.fromkeys(installer.key for installer in found if sync.step(installer) <= used)):
                yield kind, keys


def _may_bring(installer: Resource, group: str, general: Sequence[Resource], crds: AppCrds, kinds: KindTable) -> bool:
    """Whether a resource that installs any CRD could install this group, which it must not need in order to work.

    Where waiting for it can fail a sync, it is not taken to install a group that many share.
    """
    facts = kinds.of(installer.group_kind)
    above = (other.group for other in general if kinds.of(other.group_kind).rank <= facts.rank)
    its_source = (other.key.group for other in crds.installers if other.is_known_for(*installer.group_kind))
    needed = (name.partition("/")[0] for name in facts.needs)
    return group not in (*above, *its_source, *needed) and not (facts.degraded_at_first and kinds.is_shared(group))


def _names_in(installer: Resource) -> Iterator[str]:
    """Yield what may be the name of a Secret that an installer needs, and so cannot be the one to bring."""
    return (value for _, value in fields_of(installer.get("spec")) if isinstance(value, str))


def _may_install(
    workload: Workload, used_kind: GroupKind, used: sync.Step, crds: AppCrds, index: ResourceIndex, kinds: KindTable
) -> bool:
    """Whether a workload that may create any CRD could install a kind.

    A Job must come earlier already, or have a role that names CRDs. Beside the app's own CRDs it is there to upgrade
    those, and brings no kind that only observes. An operator must have a resource to act on, and the means to run
    another controller.
    """
    resource, rbac, group = workload.resource, index.rbac, used_kind[0]
    if resource.kind in ("Job", "Pod"):
        if crds.shipped_groups and kinds.of(used_kind).observes:
            return False
        # It may be there to wait for a Subscription, so it never moves ahead of one.
        may_wait = any(installer.key.group == group for installer in crds.installers)
        return sync.step(resource) < used or (bool(rbac.naming(workload, CRDS[0])) and not may_wait)
    has_rights = any(grant.has_verb(WRITE) and {group, _ANY} & {*grant.groups} for grant in rbac.grants(workload))
    triggers = (
        resource
        for kind in index.custom_kinds
        if kind[0] in crds.shipped_groups and (rbac.naming(workload, kind[0]) or rbac.naming(workload, _ANY))
        for resource in index.by_kind[kind]
    )
    return (
        not kinds.is_shared(group)
        and bool(has_rights or rbac.allowing(workload, ("escalate", "bind"), RBAC, "clusterroles"))
        and bool(rbac.allowing(workload, CREATE, "apps", "deployments"))
        and any(sync.step(trigger) <= used and not kinds.has_health_check(trigger) for trigger in triggers)
    )


def _api_services(index: ResourceIndex) -> dict[str, tuple[ResourceKey, ...]]:
    by_group: dict[str, tuple[ResourceKey, ...]] = {}
    for api_service in index.of_kind(*API_SERVICE):
        if string(api_service.data, "spec", "service", "name"):
            group = string(api_service.data, "spec", "group")
            by_group[group] = (*by_group.get(group, ()), api_service.key)
    return by_group
