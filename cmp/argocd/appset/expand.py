"""Expands an ApplicationSet into its Applications."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from cmp.argocd.appset.generators import GeneratorContext, GitTree, generate, kind_of
from cmp.argocd.appset.templates import GoTemplates, Params, RunHelm, fasttemplate, fill, flatten, overlay
from cmp.argocd.clusters import ArgoCluster
from cmp.argocd.tracking import RESOURCES_FINALIZER
from cmp.errors import StewardError
from cmp.kube.fields import dig, mappings, strings
from cmp.kube.selectors import labels_match
from cmp.yamltext.loader import load_one
from cmp.yamltext.patches import merge_patch


class GeneratedApp(NamedTuple):
    application: dict[str, Any]
    step: int  # of a RollingSync; 0 without one
    is_in_no_step: bool = False


class Expansion(NamedTuple):
    generated: list[GeneratedApp]
    failures: list[str]


def expand(
    manifest: Mapping[str, Any],
    run_helm: RunHelm,
    tree: Callable[[str, str], GitTree],
    clusters: Sequence[ArgoCluster] | None,
) -> Expansion:
    """The Applications of every generator that works, and why each of the others does not.

    `tree` opens a repository by URL and revision. `clusters` is None when nothing says which clusters exist.
    """
    spec = manifest.get("spec")
    if not isinstance(spec, dict) or not isinstance(spec.get("generators"), list):
        return Expansion([], ["spec.generators must be a list"])
    nested = spec.get("goTemplate") is True
    dialect = GoTemplates(run_helm, spec.get("goTemplateOptions") or []) if nested else fasttemplate
    context = GeneratorContext(dialect, nested, tree, clusters)
    expansion = Expansion([], [])
    for number, generator in enumerate(spec["generators"], 1):
        try:
            applications = _applications(manifest, generator, context)
            expansion.generated.extend([GeneratedApp(item, *_rolling_step(spec, item)) for item in applications])
        except StewardError as error:
            expansion.failures.append(f"generator {number}: {error}")
    return expansion


def uses_clusters(value: Any) -> bool:
    """Whether an ApplicationSet's spec, or a generator's, has a clusters generator at any depth."""
    return any(
        "clusters" in generator or uses_clusters(generator.get("matrix")) or uses_clusters(generator.get("merge"))
        for generator in mappings(dig(value, "generators"))
    )


def _applications(manifest: Mapping[str, Any], generator: Any, context: GeneratorContext) -> list[dict[str, Any]]:
    spec = manifest["spec"]
    if not isinstance(generator, dict) or not isinstance(spec.get("template"), dict):
        raise StewardError("the generator and spec.template must be mappings")
    rows = generate(generator, context)
    template = overlay(spec["template"], _without_blanks(generator[kind_of(generator)].get("template") or {}))
    filled = fill([template, spec.get("templatePatch") or ""], rows, context.dialect)
    return [_finish(manifest, _patched(_with_finalizer(spec, application), patch)) for application, patch in filled]


def _without_blanks(template: Any) -> Params:
    """A generator's template without its blank fields, which the schema requires and which override nothing."""
    if not isinstance(template, dict):
        raise StewardError("a generator's template must be a mapping")
    return {
        key: _without_blanks(value) if isinstance(value, dict) else value for key, value in template.items() if value
    }


def _patched(application: Params, text: str) -> Params:
    patch = load_one(text.encode(), "templatePatch") if text.strip() else None
    if patch is None:
        return application
    if not isinstance(patch, dict):
        raise StewardError("templatePatch must render to a mapping")
    # It is a strategic merge patch, by which finalizers are the one list that adds up.
    if added := strings(patch, "metadata", "finalizers"):
        finalizers = dict.fromkeys([*added, *strings(application, "metadata", "finalizers")])
        patch = overlay(patch, {"metadata": {"finalizers": list(finalizers)}})
    return overlay(merge_patch(application, patch), {"spec": {"project": dig(application, "spec", "project")}})


def _with_finalizer(spec: Mapping[str, Any], application: Params) -> Params:
    if dig(application, "metadata", "finalizers") or dig(spec, "syncPolicy", "preserveResourcesOnDeletion"):
        return application
    return overlay(application, {"metadata": {"finalizers": [RESOURCES_FINALIZER]}})


def _finish(manifest: Mapping[str, Any], application: Params) -> dict[str, Any]:
    if not isinstance(application.get("metadata"), dict):
        raise StewardError("spec.template.metadata must be a mapping with a name")
    metadata = {**application["metadata"], "namespace": dig(manifest, "metadata", "namespace") or ""}
    spec = application.get("spec")
    return {"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": metadata, "spec": spec}


def _rolling_step(spec: Mapping[str, Any], application: Params) -> tuple[int, bool]:
    """The app's step, and whether no step selects it. With no steps at all, Argo CD syncs as usual."""
    if dig(spec, "strategy", "type") != "RollingSync":
        return 0, False
    labels = flatten(dig(application, "metadata", "labels") or {})
    steps = list(mappings(dig(spec, "strategy", "rollingSync", "steps")))
    found = next((number for number, step in enumerate(steps) if _step_selects(step, labels)), len(steps))
    return found, bool(steps) and found == len(steps)


def _step_selects(step: Mapping[str, Any], labels: Mapping[str, str]) -> bool:
    """Whether a RollingSync step takes an app with these labels.

    A step knows only `In` and `NotIn`. Argo CD merely logs another operator, and leaves out apps that have its key.
    """
    return all(
        labels_match({"matchExpressions": [each]}, labels)
        if each.get("operator") in ("In", "NotIn")
        else each.get("key") not in labels
        for each in mappings(step, "matchExpressions")
    )
