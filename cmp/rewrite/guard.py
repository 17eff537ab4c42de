"""Builds the guard: a PreSync ConfigMap from which the controller learns what a sync is about to do to its CRDs.

It has one entry for each CRD. That is JSON, in which `fields` is compressed, since a schema can have ten thousand.
"""

import binascii
import json
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from cmp.argocd.plugin import GUARD
from cmp.dependencies.gate import MalformedGate
from cmp.dependencies.requirements import fields_in_use
from cmp.kube.crd import defined_kind
from cmp.kube.fields import mapping, mappings, string, strings
from cmp.kube.resource import CRD, Resource
from cmp.rewrite.app import RenderedApp
from cmp.rewrite.gate import hook_config_map
from cmp.rewrite.order.arrange import Placement
from cmp.rewrite.order.gates import Guard
from cmp.yamltext.skeleton import parse_skeleton

# Client-side apply keeps a copy of the ConfigMap in an annotation, and those end at 256 KiB.
_MOST_BYTES = 190_000
_MOST_UNPACKED = 16 * 2**20
_CRD_NAME = re.compile(r"[a-z0-9-]+(\.[a-z0-9-]+)+")
_FLAGS = ("x-kubernetes-preserve-unknown-fields", "x-kubernetes-embedded-resource")
_READ = ("versions", "name", "served", "storage", "scope", "strategy", "additionalProperties", *_FLAGS)


class GuardedCrd(NamedTuple):
    """A CRD as a sync will apply it, with no more of its schemas than the names of the fields."""

    crd: Resource
    # The fields that the app's own objects of that kind set, such as `spec.ports.name`.
    in_use: Sequence[str]


def build_guards(guard: Guard, app: RenderedApp, suffix: str) -> Iterator[Placement]:
    """Build as many ConfigMaps as the entries need. One CRD that is too large for any is left out."""
    parts: list[dict[str, str]] = []
    room = 0
    in_use = {
        kind: sorted({path for resource in app.index.by_kind.get(kind, ()) for path in fields_in_use(resource)})
        for kind in set(map(defined_kind, guard.crds))
    }
    for crd in sorted(guard.crds, key=lambda crd: crd.name):
        entry = _entry(crd, in_use[defined_kind(crd)])
        size = len(json.dumps({crd.name: entry}))
        if size <= _MOST_BYTES and _CRD_NAME.fullmatch(crd.name):
            if size > room:
                parts.append({"app": app.ref.instance})
                room = _MOST_BYTES
            parts[-1][crd.name], room = entry, room - size
    for number, data in enumerate(parts, 1):
        config_map = hook_config_map(GUARD, number, guard.step, guard.namespace, data, app, suffix)
        yield Placement(config_map, "gate", guard.step.wave, "refuses a change to a CRD that would fail or lose data")


def guarded_names(data: Mapping[str, Any]) -> list[str]:
    return [name for name in data if _CRD_NAME.fullmatch(name)]


def read_entry(name: str, text: str) -> GuardedCrd:
    """Read a guard's entry. An error quotes none of it, since a guard is a tenant's input."""
    try:
        entry = json.loads(text)
        packed = binascii.a2b_base64(string(entry, "fields"))
        fields = json.loads(zlib.decompressobj().decompress(packed, _MOST_UNPACKED))
    except (ValueError, RecursionError, zlib.error):
        raise MalformedGate(f"its entry for {name} cannot be read") from None
    versions = [
        version | {"schema": {"openAPIV3Schema": mapping(fields, "schemas", string(version, "name"))}}
        for version in mappings(entry, "versions")
    ]
    spec = {"scope": string(entry, "scope"), "conversion": {"strategy": string(entry, "conversion")}}
    crd = {"apiVersion": f"{CRD[0]}/v1", "kind": CRD[1], "metadata": {"name": name}}
    return GuardedCrd(Resource.from_object(crd | {"spec": spec | {"versions": versions}}), strings(fields, "inUse"))


def _entry(crd: Resource, in_use: Sequence[str]) -> str:
    spec = mapping(parse_skeleton(crd.text, _READ) if crd.is_text else crd.data, "spec")
    versions = {string(version, "name"): version for version in mappings(spec, "versions")}
    fields = {
        "schemas": {name: _names(mapping(version, "schema", "openAPIV3Schema")) for name, version in versions.items()},
        "inUse": in_use,
    }
    packed = zlib.compress(json.dumps(fields, separators=(",", ":"), sort_keys=True, check_circular=False).encode())
    entry = {
        "scope": string(spec, "scope"),
        "versions": [
            {"name": name, "served": version.get("served") is True, "storage": version.get("storage") is True}
            for name, version in versions.items()
        ],
        "conversion": string(spec, "conversion", "strategy") or "None",
        "fields": binascii.b2a_base64(packed, newline=False).decode(),
    }
    return json.dumps(entry)


def _names(schema: Any) -> dict[str, Any]:
    """Reduce a schema to what decides whether the API server keeps a field."""
    reduced: dict[str, Any] = {}
    for key, value in schema.items() if isinstance(schema, dict) else ():
        if key == "properties" and isinstance(value, dict) and value:
            reduced[key] = {name: _names(child) for name, child in value.items()}
        elif key in ("items", "additionalProperties") and value is not False:
            reduced[key] = value is True or _names(value)
        elif key in _FLAGS and value is True:
            reduced[key] = True
    return reduced
