"""From an ApplicationSet to its Applications. A generator that fails does not hide the apps of the others."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from cmp.argocd.appset.generators import Inputs, generate, kind_of
from cmp.argocd.appset.git import Tree
from cmp.argocd.appset.go_templates import Engine, GoTemplates
from cmp.argocd.appset.parameters import Row, flatten, overlay, selects
from cmp.argocd.appset.templates import fasttemplate, fill
from cmp.argocd.clusters import ArgoCluster
from cmp.errors import StewardError
from cmp.kube.fields import dig, mappings
from cmp.yamltext.loader import load_one

RESOURCES_FINALIZER = "resources-finalizer.argocd.argoproj.io"


class Generated(NamedTuple):
    application: dict[str, Any]
    step: int  # of a RollingSync; 0 without one


class Expansion(NamedTuple):
    generated: list[Generated]
    failures: list[str]


def expand(
    manifest: Mapping[str, Any],
    engine: Engine,
    tree: Callable[[str, str], Tree],
    clusters: Sequence[ArgoCluster] | None,
) -> Expansion:
    spec = manifest.get("spec")
    if not isinstance(spec, dict) or not isinstance(spec.get("generators"), list):
        return Expansion([], ["spec.generators must be a list"])
    nested = spec.get("goTemplate") is True
    dialect = GoTemplates(engine, spec.get("goTemplateOptions") or []) if nested else fasttemplate
    inputs = Inputs(dialect, nested, tree, clusters)
    expansion = Expansion([], [])
    for number, generator in enumerate(spec["generators"], 1):
        try:
            applications = _applications(manifest, generator, inputs)
            expansion.generated.extend([Generated(item, _rolling_step(spec, item)) for item in applications])
        except StewardError as error:
            expansion.failures.append(f"generator {number}: {error}")
    return expansion


def uses_clusters(value: Any) -> bool:
    """Whether an ApplicationSet's spec, or a generator's, has a clusters generator at any depth."""
    return any(
        "clusters" in generator or uses_clusters(generator.get("matrix")) or uses_clusters(generator.get("merge"))
        for generator in mappings(dig(value, "generators"))
    )


def _applications(manifest: Mapping[str, Any], generator: Any, inputs: Inputs) -> list[dict[str, Any]]:
    spec = manifest["spec"]
    if not isinstance(generator, dict) or not isinstance(spec.get("template"), dict):
        raise StewardError("the generator and spec.template must be mappings")
    rows = generate(generator, inputs)
    template = overlay(spec["template"], _without_blanks(generator[kind_of(generator)].get("template") or {}))
    filled = fill([template, spec.get("templatePatch") or ""], rows, inputs.dialect)
    return [_finish(manifest, _patched(application, patch)) for application, patch in filled]


def _without_blanks(template: Any) -> Row:
    """A generator's template must spell out required fields, and leaves blank those that it does not override."""
    if not isinstance(template, dict):
        raise StewardError("a generator's template must be a mapping")
    return {
        key: _without_blanks(value) if isinstance(value, dict) else value for key, value in template.items() if value
    }


def _patched(application: Row, text: str) -> Row:
    patch = load_one(text.encode(), "templatePatch") if text.strip() else None
    if patch is None:
        return application
    if not isinstance(patch, dict):
        raise StewardError("templatePatch must render to a mapping")
    return overlay(_merge_patch(application, patch), {"spec": {"project": dig(application, "spec", "project")}})


def _merge_patch(target: Any, patch: Row) -> Row:
    merged = dict(target) if isinstance(target, dict) else {}
    for key, value in patch.items():
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = _merge_patch(merged.get(key), value) if isinstance(value, dict) else value
    return merged


def _finish(manifest: Mapping[str, Any], application: Row) -> dict[str, Any]:
    if not isinstance(application.get("metadata"), dict):
        raise StewardError("spec.template.metadata must be a mapping with a name")
    metadata = {**application["metadata"], "namespace": dig(manifest, "metadata", "namespace") or ""}
    if not metadata.get("finalizers") and not dig(manifest, "spec", "syncPolicy", "preserveResourcesOnDeletion"):
        metadata["finalizers"] = [RESOURCES_FINALIZER]
    spec = application.get("spec")
    return {"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": metadata, "spec": spec}


def _rolling_step(spec: Mapping[str, Any], application: Row) -> int:
    if dig(spec, "strategy", "type") != "RollingSync":
        return 0
    labels = flatten(dig(application, "metadata", "labels") or {})
    steps = list(mappings(dig(spec, "strategy", "rollingSync", "steps")))
    return next((number for number, step in enumerate(steps) if selects(step, labels)), len(steps))
