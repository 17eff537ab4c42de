"""Reads `metadata.managedFields`: which tools have written a live object, and which of them wrote each field.

The same data says which lists Kubernetes merges by key, and by which key, so no schema is needed to pair their items.
"""

import json
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from cmp.kube.fields import dig, mapping, mappings, string
from cmp.kube.paths import FieldPath, ListItem
from cmp.kube.resource import Resource

Tool = Literal["helm", "argo", "kubectl", "steward", "kubernetes", "other"]

ARGO_MANAGER = "argocd-controller"
CLIENT_SIDE_APPLY = "kubectl-client-side-apply"

# Each field manager's tool, and whether it writes whole manifests. Other `kubectl-*` names are a person's edit.
_MANAGERS: dict[str, tuple[Tool, bool]] = {
    "helm": ("helm", True),
    "helm-controller": ("helm", True),
    "terraform-provider-helm": ("helm", True),
    ARGO_MANAGER: ("argo", True),
    "argocd-application-controller": ("argo", True),
    "before-first-apply": ("kubectl", True),
    "kubectl": ("kubectl", True),
    CLIENT_SIDE_APPLY: ("kubectl", True),
    "kubectl-create": ("kubectl", True),
    "kubectl-last-applied": ("kubectl", True),
    "kubectl-replace": ("kubectl", True),
    "crd-steward": ("steward", False),
    "clusterrole-aggregation-controller": ("kubernetes", False),
    "k3s": ("kubernetes", False),  # One program is its API server, its controllers and its scheduler.
    "kube-apiserver": ("kubernetes", False),
    "kube-controller-manager": ("kubernetes", False),
    "kube-scheduler": ("kubernetes", False),
}


class FieldManager(NamedTuple):
    """One entry of `metadata.managedFields`."""

    entry: dict[str, Any]

    @property
    def name(self) -> str:
        return string(self.entry, "manager")

    @property
    def tool(self) -> Tool:
        return self._known[0]

    @property
    def installs(self) -> bool:
        """Whether it writes whole manifests, as Helm does, rather than single fields."""
        return self._known[1]

    @property
    def is_controller(self) -> bool:
        """Whether it is a program that keeps running, such as an operator or a part of Kubernetes."""
        return self.tool in ("kubernetes", "other")

    @property
    def applies(self) -> bool:
        """Whether it used server-side apply. It then owns just what it sent; otherwise the server's defaults too."""
        return self.entry.get("operation") == "Apply"

    @property
    def subresource(self) -> str:
        return string(self.entry, "subresource")

    @property
    def fields(self) -> dict[str, Any]:
        return mapping(self.entry, "fieldsV1")

    def owns(self, *path: str) -> bool:
        """Whether its entry lists the field at `path`."""
        return dig(self.fields, *(f"f:{step}" for step in path)) is not None

    def count_owned(self, data: Any) -> int:
        """How many of the values in an object it owns."""
        return _count_owned(self.fields, data)

    @property
    def _known(self) -> tuple[Tool, bool]:
        # A manager is named after its program's file, as in `helm.exe` and `terraform-provider-helm_v2.17.0`.
        program = self.name.partition("_")[0].removesuffix(".exe")
        return _MANAGERS.get(program) or ("kubectl" if program.startswith("kubectl") else "other", False)


def field_managers(live: Resource) -> list[FieldManager]:
    return [FieldManager(entry) for entry in mappings(live.metadata, "managedFields")]


class FieldOwner(NamedTuple):
    """A manager of one place in an object."""

    manager: FieldManager
    # What it owns below that place. None if it does not list the place, but owns a map or a list around it whole.
    below: dict[str, Any] | None


class FieldOwners(NamedTuple):
    """The managers of one place in a live object. Start with `of`, and step down with `field`, `item` or `at`."""

    owners: tuple[FieldOwner, ...] = ()

    @classmethod
    def of(cls, *live: Resource) -> "FieldOwners":
        managers = (manager for each in live for manager in field_managers(each))
        return cls(tuple(FieldOwner(manager, manager.fields) for manager in managers if manager.fields))

    @property
    def managers(self) -> list[FieldManager]:
        return [owner.manager for owner in self.owners]

    @property
    def list_keys(self) -> list[str]:
        """The fields that identify the items of the list at this place. None do if it is replaced as a whole."""
        names = (name for owner in self.owners for name in owner.below or () if name.startswith("k:"))
        return sorted(json.loads(next(names, "k:{}")[2:]))

    def field(self, name: str) -> "FieldOwners":
        key = f"f:{name}"
        listed = (FieldOwner(manager, below[key]) for manager, below in self.owners if below and key in below)
        return self._or_whole(tuple(listed))

    def item(self, item: Any) -> "FieldOwners":
        return self._items(lambda key: _names_item(key, item))

    def any_item(self) -> "FieldOwners":
        """The managers of all items of a keyed list together, to learn the keys of the lists inside those."""
        return self._items(lambda key: key.startswith("k:"))

    def at(self, path: FieldPath) -> "FieldOwners":
        found = self
        for step in path:
            found = found.item(dict(step.key)) if isinstance(step, ListItem) else found.field(str(step))
        return found

    def with_string_data(self) -> "FieldOwners":
        """At the top of a Secret: count whoever applied `stringData` as the manager of the `data` that it became."""

        def merged(below: dict[str, Any] | None) -> dict[str, Any] | None:
            if not below or "f:stringData" not in below:
                return below
            return {**below, "f:data": {**mapping(below, "f:data"), **mapping(below, "f:stringData")}}

        return FieldOwners(tuple(FieldOwner(manager, merged(below)) for manager, below in self.owners))

    def _items(self, is_wanted: Callable[[str], bool]) -> "FieldOwners":
        listed = (
            FieldOwner(manager, fields)
            for manager, below in self.owners
            for key, fields in (below or {}).items()
            if is_wanted(key)
        )
        return self._or_whole(tuple(listed))

    def _or_whole(self, listed: tuple[FieldOwner, ...]) -> "FieldOwners":
        """The managers that list a place, or else those that own its parent whole."""
        return FieldOwners(listed or tuple(FieldOwner(manager, None) for manager, below in self.owners if not below))


def _names_item(key: str, item: Any) -> bool:
    """Whether a key such as `k:{"name":"web"}` or `v:"text"` stands for this item of a list."""
    if key.startswith("k:") and isinstance(item, dict):
        return all(item.get(name) == value for name, value in json.loads(key[2:]).items())
    return key.startswith("v:") and json.loads(key[2:]) == item


def _count_owned(fields: dict[str, Any], data: Any) -> int:
    if not fields:
        return 1
    if isinstance(data, dict):
        return sum(_count_owned(fields[f"f:{name}"], value) for name, value in data.items() if f"f:{name}" in fields)
    items = data if isinstance(data, list) else []
    return sum(_count_owned(below, item) for key, below in fields.items() for item in items if _names_item(key, item))
