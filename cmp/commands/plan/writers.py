"""Tells who wrote a live field, from `metadata.managedFields`.

A live object always holds more than was rendered. Its writer is what separates a server default from a hand edit,
and needs no dry run, so `cmp verify` works with read-only rights.
"""

import enum
import json
from collections.abc import Callable
from typing import Any, NamedTuple

from cmp.kube.fields import dig, mapping, mappings

_DEPLOYERS = frozenset(
    {
        "argocd-application-controller",
        "argocd-controller",
        "before-first-apply",
        "helm",
        "kubectl",
        "kubectl-client-side-apply",
        "kubectl-create",
    }
)
_KUBERNETES = frozenset(
    {"clusterrole-aggregation-controller", "k3s", "kube-apiserver", "kube-controller-manager", "kube-scheduler"}
)


class Role(enum.Enum):
    APPLIER = "deployed the object with server-side apply, so owns just what it sent"
    UPDATER = "deployed the object another way, so owns the server's defaults too"
    KUBERNETES = "a part of Kubernetes, or an autoscaler"
    PERSON = "kubectl edit, patch, label and the like"
    PROGRAM = "anything else, such as an operator"


class Claim(NamedTuple):
    """A manager's hold on a value. `fields` is None below a value that it holds whole."""

    manager: str
    role: Role
    fields: dict[str, Any] | None


def claims_on(live: dict[str, Any], rendered: dict[str, Any]) -> list[Claim]:
    entries = mappings(dig(live, "metadata", "managedFields"))
    candidates = [entry for entry in entries if _role(entry, is_deployer=False) is Role.PROGRAM]
    overlaps = [_overlap(entry.get("fieldsV1") or {}, rendered) for entry in candidates]
    known = any(entry.get("manager") in _DEPLOYERS for entry in entries)
    # A deployer that we don't know by name is the manager that holds most of what was rendered.
    deployer = candidates[overlaps.index(max(overlaps))] if any(overlaps) and not known else None
    return [
        Claim(entry.get("manager", ""), _role(entry, entry is deployer), _held_fields(entry, live)) for entry in entries
    ]


def claims_on_field(claims: list[Claim], name: str) -> list[Claim]:
    return _descend(claims, lambda key: key == f"f:{name}")


def claims_on_item(claims: list[Claim], item: Any) -> list[Claim]:
    return _descend(claims, lambda key: _names_item(key, item))


def _held_fields(entry: dict[str, Any], live: dict[str, Any]) -> dict[str, Any]:
    fields = mapping(entry, "fieldsV1")
    if live.get("kind") == "Secret" and "f:stringData" in fields:
        return {**fields, "f:data": {**mapping(fields, "f:data"), **mapping(fields, "f:stringData")}}
    return fields


def _descend(claims: list[Claim], is_wanted: Callable[[str], bool]) -> list[Claim]:
    named = [
        claim._replace(fields=fields)
        for claim in claims
        for key, fields in (claim.fields or {}).items()
        if is_wanted(key)
    ]
    return named or [claim._replace(fields=None) for claim in claims if not claim.fields]


def _names_item(key: str, item: Any) -> bool:
    if key.startswith("k:") and isinstance(item, dict):
        return all(item.get(name) == value for name, value in json.loads(key[2:]).items())
    return key.startswith("v:") and json.loads(key[2:]) == item


def _role(entry: dict[str, Any], is_deployer: bool) -> Role:
    manager = entry.get("manager", "")
    if is_deployer or manager in _DEPLOYERS:
        role = Role.APPLIER if entry.get("operation") == "Apply" else Role.UPDATER
        return Role.KUBERNETES if entry.get("subresource") else role
    if manager in _KUBERNETES or entry.get("subresource"):
        return Role.KUBERNETES
    return Role.PERSON if manager.startswith("kubectl") else Role.PROGRAM


def _overlap(fields: dict[str, Any], rendered: Any) -> int:
    """How many of the rendered values a manager holds."""
    if not fields:
        return 1
    if isinstance(rendered, dict):
        return sum(_overlap(fields[f"f:{name}"], value) for name, value in rendered.items() if f"f:{name}" in fields)
    items = rendered if isinstance(rendered, list) else []
    return sum(_overlap(below, item) for key, below in fields.items() for item in items if _names_item(key, item))
