"""Reads the `helm`, `kustomize` and `directory` blocks of a native source as plugin parameters.

Native sources are rendered through these parameters too, so what `cmp migrate` writes cannot drift from what was
rendered before.
"""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from cmp.argocd.application import SourceSpec
from cmp.clients.files import read_bytes
from cmp.errors import StewardError
from cmp.source.parameters import PARAMETERS, TOOLS, ParameterValues, checked
from cmp.yamltext.emitter import dump
from cmp.yamltext.loader import load_one
from cmp.yamltext.patches import merge_patch

# A file in the repository may say how to render the source, but not which source it is.
FIXED_FIELDS = ("repoURL", "path", "chart", "targetRevision")


def from_native(spec: SourceSpec) -> ParameterValues:
    """A native source's fields as parameters. An empty block chooses no renderer, as Argo CD removes it."""
    parameters = {}
    for parameter in PARAMETERS:
        if parameter.tool:
            value = READERS[parameter.name](spec) if parameter.name in READERS else _field(spec, parameter.name)
            if value not in (None, "", [], {}) and (value := checked(parameter, value)):
                parameters[parameter.name] = value
    return parameters


def native_blocks(spec: SourceSpec) -> list[str]:
    """Which of `helm`, `kustomize` and `directory` the source sets anything in."""
    names = from_native(spec)
    return [tool for tool in TOOLS if any(name.startswith(f"{tool}.") for name in names)]


def apply_overrides(spec: SourceSpec, files: Iterable[Path]) -> dict[str, Any]:
    """`spec` with these `.argocd-source.yaml` files merged in."""
    merged = dict(spec)
    for path in files:
        patch = load_one(read_bytes(path), str(path))
        if patch is None:
            continue
        if not isinstance(patch, dict):
            raise StewardError(f"{path} must hold a mapping, with the fields of an Application's source")
        # Argo CD decodes the result over the source that it had, so a block set to null survives.
        patch = {key: value for key, value in patch.items() if key not in FIXED_FIELDS and value is not None}
        merged = merge_patch(merged, patch)
    return merged


def _field(spec: SourceSpec, path: str) -> Any:
    value: Any = spec
    for key in path.split("."):
        if not isinstance(value, Mapping):
            raise StewardError(f"the source's {path.rpartition('.')[0]} must be a mapping")
        if (value := value.get(key)) is None:
            return None
    return value


def _entries(spec: SourceSpec, path: str) -> list[dict[str, Any]]:
    entries = _field(spec, path) or []
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise StewardError(f"the source's {path} must be a list of mappings")
    return entries


def _named(path: str, field: str, switch: str = "", wanted: bool = False) -> Callable[[SourceSpec], Any]:
    """A reader that turns a list of `{name, FIELD}` entries into a map, of those whose `switch` is `wanted`."""

    def read(spec: SourceSpec) -> dict[str, Any]:
        entries = _entries(spec, path)
        if not all(isinstance(entry.get("name"), str) for entry in entries):
            raise StewardError(f"every entry of the source's {path} needs a name")
        return {entry["name"]: entry.get(field) for entry in entries if bool(entry.get(switch)) == wanted}

    return read


def _inline_values(spec: SourceSpec) -> Any:
    values = _field(spec, "helm.valuesObject")
    return _field(spec, "helm.values") if values is None else dump(values).decode()


def _patches(spec: SourceSpec) -> str:
    patches = _entries(spec, "kustomize.patches")
    return dump(patches).decode() if patches else ""


# The parameters whose native field has another shape. Any other is read from the path that it is named by.
READERS: dict[str, Callable[[SourceSpec], Any]] = {
    "helm.values": _inline_values,
    "helm.parameters": _named("helm.parameters", "value", "forceString", False),
    "helm.stringParameters": _named("helm.parameters", "value", "forceString", True),
    "helm.fileParameters": _named("helm.fileParameters", "path"),
    "kustomize.replicas": _named("kustomize.replicas", "count"),
    "kustomize.patches": _patches,
    "kustomize.loadRestrictor": lambda _: None,
    "directory.jsonnet.extVars": _named("directory.jsonnet.extVars", "value", "code", False),
    "directory.jsonnet.extCode": _named("directory.jsonnet.extVars", "value", "code", True),
    "directory.jsonnet.tlas": _named("directory.jsonnet.tlas", "value", "code", False),
    "directory.jsonnet.tlaCode": _named("directory.jsonnet.tlas", "value", "code", True),
}
