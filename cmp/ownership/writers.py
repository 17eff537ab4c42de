"""Workloads that write CRDs themselves, where no rewrite can strip them."""

from collections.abc import Iterator
from typing import NamedTuple

from cmp.documents import argo
from cmp.documents.document import Document
from cmp.documents.inventory import Inventory
from cmp.documents.kinds import is_builtin
from cmp.documents.rbac import CRDS, CREATE, WRITE, Access
from cmp.documents.workloads import Workload
from cmp.findings import Finding
from cmp.ownership import rules


class CrdWriter(NamedTuple):
    """`names` are the CRDs that its roles spell out, and `groups` the custom API groups that it may install."""

    workload: Document
    groups: frozenset[str]
    names: frozenset[str]

    @property
    def is_hook(self) -> bool:
        return argo.is_hook(self.workload)


def crd_writers(access: Access) -> list[CrdWriter]:
    """The right to update alone is no sign: CA injectors have it."""
    creators = dict.fromkeys(workload for workload, grant in access.holders(CREATE, *CRDS) if not grant.namespace)
    return [_describe(workload, access) for workload in creators]


def hook_writers(inventory: Inventory, access: Access) -> Iterator[Finding]:
    for document, workload in inventory.workloads.items():
        if argo.is_hook(document) and any(not grant.namespace for grant in access.allowing(workload, CREATE, *CRDS)):
            yield rules.HOOK_WRITES_CRDS.finding(
                str(document.key),
                "This hook may create and update CRDs on every sync, also those that the policy gives to another "
                "owner. If it applies CRDs, turn it off in the chart's values.",
            )


def _describe(workload: Workload, access: Access) -> CrdWriter:
    grants = [grant for grant in access.allowing(workload, WRITE, *CRDS) if not grant.namespace]
    names = frozenset(name for grant in grants for name in grant.names)
    groups = {name.partition(".")[2] for name in names}
    if any(not grant.names and grant.has_verb(CREATE) for grant in grants):
        groups |= {group for grant in access.grants(workload) for group in grant.groups}
    return CrdWriter(workload.document, frozenset(g for g in groups if g != "*" and not is_builtin(g)), names)
