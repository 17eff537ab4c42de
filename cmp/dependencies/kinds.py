"""Answers "who provides this kind?" for one app. The render, the audit and the plan all ask here.

What is written down, in the render or the policy, beats the table of kinds. That beats what is inferred from RBAC, and
last come the installers that could bring any kind.
"""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from cmp.argocd.tracking import AppRef
from cmp.dependencies.installers import AppCrds, Operator
from cmp.dependencies.model import Evidence
from cmp.kube.crd import covers_kind, group_of, name_among
from cmp.kube.resource import GroupKind, ResourceKey
from cmp.policy.model import OwnerRule, Policy
from cmp.policy.patterns import is_literal

Source = Literal[
    "rendered",  # the app applies the CRD
    "operator",  # an object of the app, usually an operator, installs the CRD at run time
    "definition",  # a controller makes the CRD from a resource of the app, such as a ConstraintTemplate
    "aggregated",  # an APIService of the app serves the kind, with no CRD
    "wait",  # the policy has the app wait for another that provides it
    "owner",  # the app does not provide it, and the policy names its owner
    "unknown",
]


class KindProvider(NamedTuple):
    """Where a custom kind comes from, as one app sees it."""

    group: str
    kind: str
    source: Source
    # The CRD's name, if it is written down somewhere. A plural is never guessed.
    name: str = ""
    rule: OwnerRule | None = None
    # The app's objects that make the kind exist: the CRD itself, operators, a defining resource or APIServices.
    installers: tuple[ResourceKey, ...] = ()
    evidence: Evidence = Evidence.MANIFEST
    # The app that the policy's wait names, if it names one.
    awaited_app: str = ""

    @property
    def group_kind(self) -> GroupKind:
        return self.group, self.kind

    @property
    def label(self) -> str:
        """The CRD's name, or else `Kind.group`."""
        return self.name or f"{self.kind}.{self.group}"

    @property
    def is_known(self) -> bool:
        """Whether the render or an owner rule accounts for it. A wait alone says nothing of this app's operators."""
        return self.source != "unknown" and (self.source != "wait" or self.rule is not None)

    @property
    def is_assumed(self) -> bool:
        """Whether nothing names the kind's group, and the installers are only the ones that could bring it."""
        return self.evidence <= Evidence.POSSIBLE

    @property
    def is_this_app(self) -> bool:
        """Whether a sync of the app makes the kind exist."""
        return bool(self.installers)


def find_provider(
    group: str, kind: str, crds: AppCrds, policy: Policy, app: AppRef, awaited: Mapping[GroupKind, str] = {}
) -> KindProvider:
    """Who provides a kind, given what `app` ships and installs. The app need not render any object of the kind.

    `awaited` are the kinds that the app waits for, each with the app that provides it.
    """
    if crd := crds.applied.get((group, kind)):
        return KindProvider(group, kind, "rendered", crd.crd, policy.owner_of_crd(crd.crd), (crd.key,))
    stripped = crds.left_out.get((group, kind), "")
    rule = policy.owner_of_crd(stripped) if stripped else policy.owner_of_kind(group, kind)
    name = stripped or name_among(rule.crds if rule else (), group, kind)
    outside = KindProvider(group, kind, "owner" if rule else "unknown", name, rule)

    if declared := _declared(outside, crds):
        return declared
    if definition := crds.defined.get((group, kind)):
        return outside._replace(
            source="definition", name=definition.crd, installers=(definition.key,), evidence=Evidence.TABLE
        )
    is_promised = rule is not None and rule.kind == "operator" and rule.is_app(app)
    if not is_promised and (api_services := crds.api_services.get(group)):
        return outside._replace(source="aggregated", installers=api_services)
    if not is_promised and (group, kind) in awaited:
        return outside._replace(source="wait", awaited_app=awaited[group, kind])
    # `crds: ["*"]` says that no release applies CRDs, not that an operator stops installing its own.
    if not is_promised and (stripped or not (rule is None or rule.is_app(app) or rule.crds == ("*",))):
        return outside
    if known := tuple(installer.key for installer in crds.installers if installer.is_known_for(group, kind)):
        return outside._replace(source="operator", installers=known, evidence=Evidence.TABLE)
    if operators := [operator for operator in _crd_creators(crds) if _installs(operator, group, crds, is_promised)]:
        return _installed(outside, operators, crds)
    assumed = crds.assumed.get((group, kind), ())
    if is_promised and (operators := _likely_operators(group, crds, assumed)):
        provider = _installed(outside, operators, crds)
        return provider._replace(installers=tuple(dict.fromkeys((*provider.installers, *assumed))))
    if assumed:
        return outside._replace(source="operator", installers=assumed, evidence=Evidence.POSSIBLE)
    return outside


def _declared(outside: KindProvider, crds: AppCrds) -> KindProvider | None:
    matches = [declared for declared in crds.declared if covers_kind(declared.crd, outside.group, outside.kind)]
    if not matches:
        return None
    keys = tuple(dict.fromkeys(declared.key for declared in matches))
    name = next((declared.crd for declared in matches if is_literal(declared.crd)), outside.name)
    operators = [operator for operator in crds.operators if operator.key in keys]
    return outside._replace(
        source="operator",
        name=name or _name_in_roles(outside, operators, crds),
        installers=keys,
        evidence=Evidence.DECLARED,
    )


def _installed(outside: KindProvider, operators: Sequence[Operator], crds: AppCrds) -> KindProvider:
    """A name in a role is no CRD's if the operator may serve that group through an APIService."""
    may_aggregate = any(_may_aggregate(operator, outside.group) for operator in operators)
    is_crd = not may_aggregate or outside.group in crds.shipped_groups
    name = outside.name or (_name_in_roles(outside, operators, crds) if is_crd else "")
    keys = tuple(dict.fromkeys(operator.key for operator in operators))
    return outside._replace(source="operator", name=name, installers=keys, evidence=Evidence.RBAC)


def _crd_creators(crds: AppCrds) -> list[Operator]:
    """The workloads that may create CRDs in time for the sync, which a PostSync hook does not."""
    operators = crds.operators if crds.infers else ()
    return [operator for operator in operators if operator.creates_crds and operator.phases != {"PostSync"}]


def _installs(operator: Operator, group: str, crds: AppCrds, is_promised: bool) -> bool:
    """Whether an operator that may create CRDs is taken to install this group.

    One whose chart ships its own CRDs is only a client of other projects' groups, such as volume snapshots.
    """
    if is_promised:
        return group in operator.writable_groups
    if group not in operator.installed_groups:
        return False
    shipped = crds.shipped_groups & operator.writable_groups
    return group in map(group_of, operator.writable_crds) or not shipped or _domain(group) in map(_domain, shipped)


def _likely_operators(group: str, crds: AppCrds, assumed: Sequence[ResourceKey]) -> list[Operator]:
    """The candidates, when the policy says that the app installs a group and no right to write CRDs names it.

    A workload that can neither create CRDs nor update the group's status is none: it may well need the group itself.
    """
    if assumed:
        return [operator for operator in crds.operators if operator.key in assumed]
    return _crd_creators(crds) or [operator for operator in crds.operators if group in operator.controlled_groups]


def _name_in_roles(provider: KindProvider, operators: Sequence[Operator], crds: AppCrds) -> str:
    names = {name for operator in operators for name in operator.named_resources}
    names.update(name for operator in _crd_creators(crds) if operator in operators for name in operator.writable_crds)
    return name_among(names, provider.group, provider.kind)


def _may_aggregate(operator: Operator, group: str) -> bool:
    """Whether the operator may serve the group through an APIService. A group that it is the controller of has CRDs."""
    return operator.registers_api_services and not group.startswith("crd.") and group not in operator.controlled_groups


def _domain(group: str) -> tuple[str, ...]:
    return tuple(group.split(".")[-2:])
