"""Finds the changes to an object that the API server refuses. The table of kinds names most such fields."""

from base64 import b64encode
from collections.abc import Iterator, Mapping
from typing import Any

from cmp.digest import value_digest
from cmp.kube.compare import Comparison, quantity
from cmp.kube.fields import mapping, string
from cmp.kube.managed_fields import FieldOwners
from cmp.kube.paths import FieldPath
from cmp.kube.resource import GroupKind, Resource
from cmp.kube.secrets import SECRET

# It can grow, but not shrink.
CLAIM_SIZE = "spec.resources.requests.storage"
# Once a ConfigMap or a Secret has it, neither it nor the data can change.
_FROZEN = "immutable"

# What charts write in a template or leave out, with no difference to the API server.
_IMPLIED = {
    "apiVersion": "v1",
    "dnsPolicy": "ClusterFirst",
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
_DIGESTED, _DIGESTED_BY_KEY = ("args", "command", "value"), ("binaryData", "data")


def immutable_values(resource: Resource, defaults: Mapping[str, Any]) -> dict[str, Any]:
    """Read the fields that cannot change, given each with its default. None stands for the cluster's choice."""
    fields = dict(defaults)
    match resource.group_kind:
        case ("", "ConfigMap" | "Secret") if resource.may_contain(b"immutable") and resource.get("immutable") is True:
            fields |= {_FROZEN: True, "data": {}, "binaryData": {}}
        case ("", "PersistentVolumeClaim"):
            fields[CLAIM_SIZE] = None
        case ("", "Service") if resource.get("spec", "type") == "ExternalName":
            fields.pop("spec.clusterIP", None)
        case ("batch", "Job") if resource.get("spec", "completionMode") == "Indexed":
            fields.pop("spec.completions", None)
    written = {field: resource.get(*field.split(".")) for field in fields}
    if resource.group_kind == SECRET and _FROZEN in fields:
        written["data"] = _as_stored(resource)
    return {field: _bare(fields[field] if value is None else value, field) for field, value in written.items()}


def refused_changes(kind: GroupKind, old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[tuple[str, FieldPath]]:
    """Compare two results of `immutable_values`. Yield each refused field with each path that differs in it."""
    if _FROZEN in old and _FROZEN not in new:
        yield f"{_FROZEN} flag", (_FROZEN,)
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


def _as_stored(secret: Resource) -> dict[str, str]:
    """Merge `stringData` into `data`, as the API server does."""
    data, plain = (mapping(secret.data, field) for field in ("data", "stringData"))
    encoded = {key: b64encode(string(plain, key).encode()).decode() for key in plain}
    return {key: "".join(string(data, key).split()) for key in data} | encoded


def _shrinks(before: Any, after: Any) -> bool:
    try:
        return quantity(after) < quantity(before)
    except (ValueError, ArithmeticError):
        return False


def _bare(value: Any, key: str) -> Any:
    if key in _DIGESTED and value:
        return value_digest(value)
    if key in _DIGESTED_BY_KEY and isinstance(value, dict):
        return {name: value_digest(item or "") for name, item in value.items()}
    if isinstance(value, list):
        return [_bare(item, "") for item in value]
    if not isinstance(value, dict):
        return value
    implied = _IMPLIED | {"imagePullPolicy": _pull_policy(string(value, "image"))}
    entries = ((name, _bare(item, name)) for name, item in value.items() if item != implied.get(name))
    return {name: item for name, item in entries if item not in ("", [], {}, None)}


def _pull_policy(image: str) -> str:
    """Return the policy that a container gets by default.

    >>> [_pull_policy(image) for image in ("registry:5000/seed", "seed:latest", "seed:1", "seed@sha256:0a")]
    ['Always', 'Always', 'IfNotPresent', 'IfNotPresent']
    """
    name, _, digest = image.partition("@")
    tag = name.rpartition("/")[2].partition(":")[2]
    return "Always" if tag == "latest" or not (tag or digest) else "IfNotPresent"
