"""Works out where the CRD of each rendered custom resource comes from. What is written down beats what is inferred."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from cmp.documents import argo
from cmp.documents.changes import Change
from cmp.documents.crds import defined_kind
from cmp.documents.document import CRD, Document
from cmp.documents.fields import string
from cmp.documents.inventory import Inventory
from cmp.documents.rbac import CREATE, Access
from cmp.documents.selection import selects
from cmp.findings import Finding
from cmp.ownership import rules
from cmp.ownership.definitions import DEFINITIONS
from cmp.ownership.model import App, Fate, Supply
from cmp.ownership.writers import CrdWriter, crd_writers
from cmp.policy import patterns
from cmp.policy.model import OwnerRule, Policy
from cmp.policy.settings import OrderSettings

INSTALLS_CRDS = "crd-steward/installs-crds"

Kind = tuple[str, str]


def find_supplies(
    inventory: Inventory, access: Access, fates: Sequence[Fate], policy: Policy, app: App
) -> dict[Kind, Supply]:
    search = _Search(inventory, access, fates, policy, app)
    return {kind: search.supply(*kind) for kind in inventory.custom_kinds}


def dry_run_skips(inventory: Inventory, supplies: Iterable[Supply]) -> Iterator[Change]:
    """Argo CD dry-runs every wave up front. An unknown kind is left to fail there, where a typo shows at once."""
    for supply in supplies:
        if supply.route not in ("rendered", "unknown"):
            for resource in inventory.of_kind(supply.group, supply.kind):
                yield Change(resource, "its CRD may not exist when the sync starts", sync_options=(argo.SKIP_DRY_RUN,))


def unknown_kinds(supplies: Iterable[Supply]) -> Iterator[Finding]:
    for supply in supplies:
        if supply.route == "unknown":
            yield rules.UNKNOWN_KIND.finding(
                supply.label,
                "Nothing in this render or the policy provides this kind, so the sync fails on a cluster that lacks "
                "it. Check the spelling, then name its owner in .cmp.yaml.",
            )


class _Search:
    def __init__(self, inventory: Inventory, access: Access, fates: Sequence[Fate], policy: Policy, app: App) -> None:
        self._inventory, self._access, self._fates, self._policy, self._app = inventory, access, fates, policy, app
        self._settings: OrderSettings = policy.settings_for(app.identity).order

    def supply(self, group: str, kind: str) -> Supply:
        if crd := self._rendered.get((group, kind)):
            return Supply(group, kind, "rendered", crd.name, self._policy.owner_of_crd(crd.name), (crd,))
        name = self._let_go.get((group, kind), "")
        rule = self._policy.owner_of_crd(name) if name else self._policy.owner_of_kind(group, kind)
        base = Supply(group, kind, "owner" if rule else "unknown", name or _spelled_out(rule, group, kind), rule)
        if declared := self._declared(base):
            return declared
        if rule and rule.kind == "operator" and rule.is_app(self._app.identity):
            return self._defined(base) or self._installed(base, self._likely_operators(group))
        if found := self._defined(base) or self._aggregated(base):
            return found
        # `crds: ["*"]` says that no release applies CRDs, not that an operator stops installing its own.
        may_install = not name and (rule is None or rule.is_app(self._app.identity) or rule.crds == ("*",))
        installers = [writer.workload for writer in self._writers if may_install and self._installs(writer, group)]
        return self._installed(base, installers)

    def _installs(self, writer: CrdWriter, group: str) -> bool:
        """An operator whose chart ships its CRDs is only a client of other projects' groups, such as snapshots."""
        shipped = {_domain(fate.crd.name) for fate in self._fates if fate.crd.name.partition(".")[2] in writer.groups}
        is_named = any(name.partition(".")[2] == group for name in writer.names)
        return group in writer.groups and (is_named or not shipped or _domain(group) in shipped)

    def _declared(self, base: Supply) -> Supply | None:
        matches = [
            (maker, crd) for maker, crd in self._declarations if patterns.covers_kind(crd, base.group, base.kind)
        ]
        if not matches:
            return None
        makers = tuple(dict.fromkeys(maker for maker, _ in matches))
        name = next((crd for _, crd in matches if patterns.is_literal(crd)), base.name)
        return base._replace(route="operator", name=name or self._name_in_roles(base, makers), makers=makers)

    def _defined(self, base: Supply) -> Supply | None:
        found = self._definitions.get((base.group, base.kind))
        return found._replace(rule=base.rule) if found else None

    def _aggregated(self, base: Supply) -> Supply | None:
        services = self._inventory.of_kind("apiregistration.k8s.io", "APIService")
        serving = (each for each in services if string(each.data, "spec", "service", "name"))
        makers = tuple(each for each in serving if string(each.data, "spec", "group") == base.group)
        return base._replace(route="aggregated", makers=makers) if makers else None

    def _installed(self, base: Supply, makers: Sequence[Document]) -> Supply:
        if not makers:
            return base
        is_surely_crd = bool(base.name) or not any(self._may_aggregate(maker, base.group) for maker in makers)
        name = base.name or self._name_in_roles(base, makers)
        return base._replace(route="operator", name=name, makers=tuple(makers), is_surely_crd=is_surely_crd)

    def _likely_operators(self, group: str) -> list[Document]:
        """The policy says that this app's operator installs the group, but not which workload that is."""
        workloads = self._inventory.workloads
        return (
            [writer.workload for writer in self._writers if group in writer.groups]
            or [writer.workload for writer in self._writers]
            or [each for each, workload in workloads.items() if self._access.naming(workload, group)]
            or [each for each in workloads if each.kind in ("Deployment", "StatefulSet")]
        )

    def _name_in_roles(self, supply: Supply, makers: Sequence[Document]) -> str:
        names = {name for writer in self._writers if writer.workload in makers for name in writer.names}
        for workload in filter(None, map(self._inventory.workloads.get, makers)):
            for grant in self._access.naming(workload, supply.group):
                names.update(f"{resource.partition('/')[0]}.{supply.group}" for resource in grant.resources)
        return _pick(names, supply.group, supply.kind)

    def _may_aggregate(self, maker: Document, group: str) -> bool:
        """An operator that can register APIServices may serve a group that way, unless it is the group's controller."""
        workload = self._inventory.workloads[maker]
        grants = self._access.allowing(workload, CREATE, "apiregistration.k8s.io", "apiservices")
        can_register = any("apiservices" in grant.resources for grant in grants)
        return can_register and not group.startswith("crd.") and not self._access.writes_status(workload, group)

    @cached_property
    def _rendered(self) -> dict[Kind, Document]:
        return {defined_kind(crd): crd for crd in self._inventory.of_kind(*CRD)}

    @cached_property
    def _let_go(self) -> dict[Kind, str]:
        return {defined_kind(fate.crd): fate.crd.name for fate in self._fates if fate.action != "kept"}

    @cached_property
    def _writers(self) -> list[CrdWriter]:
        writers = crd_writers(self._access) if self._settings.infer else []
        return [writer for writer in writers if argo.phases(writer.workload) != {"PostSync"}]

    @cached_property
    def _definitions(self) -> dict[Kind, Supply]:
        found = (
            supply
            for kind, read in DEFINITIONS.items()
            for document in self._inventory.of_kind(*kind)
            for supply in read(document)
        )
        return {(supply.group, supply.kind): supply for supply in found} if self._settings.infer else {}

    @cached_property
    def _declarations(self) -> list[tuple[Document, str]]:
        found = []
        for document in self._inventory.documents:
            found += [(document, crd) for crd in argo.listed(document, INSTALLS_CRDS)]
            for installer in self._settings.installs:
                if selects([installer.by], document, self._inventory.default_namespace):
                    found += [(document, crd) for crd in installer.crds]
        return found


def _domain(name: str) -> tuple[str, ...]:
    return tuple(name.split(".")[-2:])


def _spelled_out(rule: OwnerRule | None, group: str, kind: str) -> str:
    return _pick(rule.crds, group, kind) if rule else ""


def _pick(names: Iterable[str], group: str, kind: str) -> str:
    """Of names that somebody wrote down, the one that belongs to the kind."""
    written = set(names)
    return next((name for plural in patterns.plurals(kind) if (name := f"{plural}.{group}") in written), "")
