"""Finds the changes to an object that the API server refuses. The table of kinds names most such fields."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from cmp.digest import sha256
from cmp.kube.compare import Comparison, quantity
from cmp.kube.managed_fields import FieldOwners
from cmp.kube.paths import FieldPath
from cmp.kube.resource import GroupKind, Resource

# It can grow, but not shrink.
CLAIM_SIZE = "spec.resources.requests.storage"

# What charts write in a template or leave out, with no difference to the API server.
_IMPLIED = {
    "apiVersion": "v1",
    "dnsPolicy": "ClusterFirst",
    "imagePullPolicy": "IfNotPresent",
    "kind": "PersistentVolumeClaim",
    "protocol": "TCP",
    "schedulerName": "default-scheduler",
    "status": {"phase": "Pending"},
    "terminationGracePeriodSeconds": 30,
    "terminationMessagePath": "/dev/termination-log",
    "terminationMessagePolicy": "File",
    "volumeMode": "Filesystem",
}
# These may be long or hold a password, so only a digest is kept.
_DIGESTED = ("args", "binaryData", "command", "data", "value")


def immutable_values(resource: Resource, defaults: Mapping[str, Any]) -> dict[str, Any]:
    """Read the fields that cannot change, given each with its default. None stands for the cluster's choice."""
    fields = dict(defaults)
    match resource.group_kind:
        case ("", "ConfigMap") if resource.may_contain(b"immutable") and resource.get("immutable") is True:
            fields |= {"data": {}, "binaryData": {}}
        case ("", "PersistentVolumeClaim"):
            fields[CLAIM_SIZE] = None
        case ("", "Service") if resource.get("spec", "type") == "ExternalName":
            fields.pop("spec.clusterIP", None)
        case ("batch", "Job") if resource.get("spec", "completionMode") == "Indexed":
            fields.pop("spec.completions", None)
    written = {field: resource.get(*field.split(".")) for field in fields}
    return {field: _bare(fields[field] if value is None else value, field) for field, value in written.items()}


def refused_changes(kind: GroupKind, old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[tuple[str, FieldPath]]:
    """Compare two results of `immutable_values`. Yield each refused field with each path that differs in it."""
    for field in (field for field in new if field in old and old[field] != new[field]):
        path, before, after = tuple(field.split(".")), old[field], new[field]
        if field == CLAIM_SIZE:
            yield from [(field, path)] * _shrinks(before, after)
        elif before is None or after is None or (field, before) == ("spec.volumeName", ""):
            # The cluster may have chosen any address for a Service, but not to give it none.
            yield from [(field, path)] * (field == "spec.clusterIP" and after == "None")
        else:
            comparison = Comparison(kind)
            for at, one, other, *_ in comparison.differences(before, after, FieldOwners(), path):
                yield from [(field, at)] * (not (comparison.is_omitted(at, one) and comparison.is_omitted(at, other)))


def _shrinks(before: Any, after: Any) -> bool:
    try:
        return quantity(after) < quantity(before)
    except (ValueError, ArithmeticError):
        return False


def _bare(value: Any, key: str) -> Any:
    if key in _DIGESTED and value:
        return sha256(json.dumps(value, sort_keys=True, default=str).encode())[:16]
    if isinstance(value, list):
        return [_bare(item, "") for item in value]
    if not isinstance(value, dict):
        return value
    entries = ((name, _bare(item, name)) for name, item in value.items() if item != _IMPLIED.get(name))
    return {name: item for name, item in entries if item not in ("", [], {}, None)}
