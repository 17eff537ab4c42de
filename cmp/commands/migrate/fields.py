"""Finds the fields of a native source that no parameter stands for, which a conversion would drop."""

from collections.abc import Iterator
from typing import Any

from cmp.argocd.application import SourceSpec
from cmp.source.parameters import PARAMETERS

_ADDRESS = ("repoURL", "path", "chart", "targetRevision", "tagPrefix", "ref", "name", "plugin")
# These parameters are the plugin's own way to say something, and no field has their name.
_NO_FIELDS = {
    "helm.stringParameters",
    "kustomize.loadRestrictor",
    "directory.jsonnet.extCode",
    "directory.jsonnet.tlaCode",
}
_ENTRIES = {
    "helm.parameters": ("name", "value", "forceString"),
    "helm.fileParameters": ("name", "path"),
    "kustomize.replicas": ("name", "count"),
    "directory.jsonnet.extVars": ("name", "value", "code"),
    "directory.jsonnet.tlas": ("name", "value", "code"),
}
_FIELDS = (
    {*_ADDRESS, "helm.valuesObject", *(each.name for each in PARAMETERS if each.tool)}
    | {f"{name}.{key}" for name, keys in _ENTRIES.items() for key in keys}
) - _NO_FIELDS
_PARENTS = {name.rpartition(".")[0] for name in _FIELDS}


def unknown_fields(spec: SourceSpec) -> list[str]:
    return list(dict.fromkeys(_unknown(spec, "")))


def _unknown(value: Any, path: str) -> Iterator[str]:
    for entry in value if isinstance(value, list) else [value]:
        for key, child in entry.items() if isinstance(entry, dict) else ():
            name = f"{path}.{key}".lstrip(".")
            if name in _PARENTS:
                yield from _unknown(child, name)
            elif name not in _FIELDS and child is not None:
                yield name
