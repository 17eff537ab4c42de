"""Argo CD's own objects, wherever they turn up: in a file of the repository or in the render of another app.

`discover` decides which of them to render and `render` does so. They talk in `RenderTask` and `RenderResult`.
"""

import json
from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path
from typing import Any, Literal, NamedTuple

from cmp.argocd import sync
from cmp.argocd.clusters import SECRET_TYPE, ArgoCluster, from_secret
from cmp.argocd.projects import AppProject, global_projects
from cmp.argocd.tracking import DEFAULT_CONTROL_NAMESPACE
from cmp.digest import sha256
from cmp.kube.fields import dig, mapping, mappings, string
from cmp.kube.resource import Resource
from cmp.repository.model import AppSource, ArgoSettings, Cure, RenderSummary

GROUP = "argoproj.io"

# "Directory" is a chart or kustomization that no app renders; "Rendered" is a file of --rendered with no Application.
DefinitionKind = Literal["Application", "ApplicationSet", "Directory", "Release", "Rendered"]

_HEALTH_KEY = "resource.customizations.health.argoproj.io_Application"


class AppDefinition(NamedTuple):
    """An Application, an ApplicationSet or another entry point. Its render may hold further definitions."""

    kind: DefinitionKind
    manifest: dict[str, Any]  # an Application, for every kind but ApplicationSet
    key: str  # equal for definitions that render the same
    file: str = ""
    line: int = 0
    wave: int = 0
    is_in_no_step: bool = False  # of the RollingSync that generates it

    @property
    def name(self) -> str:
        return string(self.manifest, "metadata", "name")

    @property
    def identity(self) -> tuple[str, str, str]:
        """Its kind, namespace and name, of which one Argo CD can hold only one."""
        if self.kind in ("Release", "Rendered"):  # no Argo CD holds these, and each cluster may have its own
            return self.kind, repr(dig(self.manifest, "spec", "destination")), self.name
        return self.kind, string(self.manifest, "metadata", "namespace") or DEFAULT_CONTROL_NAMESPACE, self.name


class ArgoObjects(NamedTuple):
    """The objects that configure Argo CD: apps, projects, cluster Secrets and its own settings."""

    definitions: tuple[AppDefinition, ...] = ()
    projects: tuple[AppProject, ...] = ()
    clusters: tuple[ArgoCluster, ...] = ()
    settings: tuple[ArgoSettings, ...] = ()


def define(
    kind: DefinitionKind, manifest: dict[str, Any], file: str = "", line: int = 0, wave: int = 0
) -> AppDefinition:
    essence = [kind, dig(manifest, "metadata", "name"), dig(manifest, "metadata", "namespace"), manifest.get("spec")]
    key = sha256(json.dumps(essence, sort_keys=True, default=str).encode())
    return AppDefinition(kind, manifest, key, file, line, wave)


def find_argo_objects(resources: Iterable[Resource], place: Callable[[Resource], tuple[str, int]]) -> ArgoObjects:
    """Pick Argo CD's objects out of `resources`. `place` gives the file and line of each."""
    definitions, projects, settings = [], [], []
    clusters: list[ArgoCluster] = []
    for resource in resources:
        kind = resource.group_kind
        if kind in ((GROUP, "Application"), (GROUP, "ApplicationSet")) and sync.is_applied(resource):
            name: DefinitionKind = "Application" if resource.kind == "Application" else "ApplicationSet"
            definitions.append(define(name, resource.data, *place(resource), sync.wave(resource)))
        elif kind == (GROUP, "AppProject"):
            projects.append(
                AppProject(resource.name, mapping(resource.data, "spec"), *place(resource), resource.labels)
            )
        elif kind == ("", "Secret") and resource.labels.get(SECRET_TYPE) == "cluster":
            clusters += filter(None, [from_secret(resource.data)])
        elif kind == (GROUP, "ArgoCD") or (kind == ("", "ConfigMap") and resource.name == "argocd-cm"):
            health, file = _application_health(resource.data), place(resource)[0]
            inherited = global_projects(_entries(resource.data))
            may_exempt = ".metadata" in health or ".spec" in health
            settings.append(ArgoSettings(True, bool(health), file, inherited, "status.sync" in health, may_exempt))
    return ArgoObjects(tuple(definitions), tuple(projects), tuple(clusters), tuple(settings))


def merge_argo_objects(parts: Iterable[ArgoObjects]) -> ArgoObjects:
    return ArgoObjects._make(tuple(chain(*items)) for items in zip(ArgoObjects(), *parts, strict=True))


def _entries(config: dict[str, Any]) -> dict[str, Any]:
    """The keys of argocd-cm, or those that the operator's ArgoCD object puts there."""
    return {**mapping(config, "data"), **mapping(config, "spec", "extraConfig")}


def _application_health(config: dict[str, Any]) -> str:
    """The text that holds the health check for Applications in argocd-cm or the operator's ArgoCD object, or ""."""
    entries = _entries(config)
    legacy = string(entries, "resource.customizations") + string(config, "spec", "resourceCustomizations")
    checks = {(string(it, "group"), string(it, "kind")): it for it in mappings(config, "spec", "resourceHealthChecks")}
    in_legacy = any(f"{GROUP}/{kind}" in legacy for kind in ("Application:", 'Application":', "*"))
    found = entries.get(_HEALTH_KEY) or checks.get((GROUP, "Application"))
    return str(found or (legacy if in_legacy and "health.lua" in legacy else ""))


class RenderTask(NamedTuple):
    """A definition to render."""

    definition: AppDefinition
    manifests: tuple[Path, ...] = ()  # from --rendered, in place of a render
    clusters: tuple[ArgoCluster, ...] | None = None  # for a clusters generator


class RenderResult(NamedTuple):
    """What rendering a definition gave."""

    found: ArgoObjects = ArgoObjects()
    contents: RenderSummary = RenderSummary()
    origins: tuple[AppSource, ...] = ()
    policy: str = ""  # its digest in the store, as many apps share one
    reads: frozenset[str] = frozenset()  # files and directories of this repository
    failures: tuple[str, ...] = ()
    cause: str = ""  # as for a RenderFailure
    cures: tuple[Cure, ...] = ()
