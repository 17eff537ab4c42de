"""Where an added object can go without asking anything new of the cluster or the AppProject."""

from collections import Counter

from cmp.documents import argo
from cmp.documents.inventory import Inventory
from cmp.documents.kinds import is_builtin, is_cluster_scoped


def home_namespace(inventory: Inventory) -> str | None:
    """The destination if the render puts objects there, else its most used namespace. "" is an unknown destination."""
    used = Counter(
        inventory.namespace_of(document)
        for document in inventory.documents
        if not is_cluster_scoped(*document.group_kind)
        and (document.namespace or is_builtin(document.group))  # a custom resource with none may be cluster-scoped
        and not argo.is_hook(document)
    )
    if inventory.default_namespace in used:
        return inventory.default_namespace
    return min(used, key=lambda name: (-used[name], name), default=None)
