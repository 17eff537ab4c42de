"""Argo CD's own objects, wherever they turn up: in a file of the repository or in the render of another app."""

import hashlib
import json
from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any, Literal, NamedTuple

from cmp.argocd import sync
from cmp.argocd.clusters import SECRET_TYPE, ArgoCluster, from_secret
from cmp.argocd.projects import AppProject
from cmp.kube.fields import dig, mapping, mappings, string
from cmp.kube.resource import Resource
from cmp.repository.model import ArgoSettings

GROUP = "argoproj.io"

# "Directory" is a chart or kustomization that no app renders; "Rendered" is a file of --rendered with no Application.
Kind = Literal["Application", "ApplicationSet", "Directory", "Release", "Rendered"]

_HEALTH_KEY = "resource.customizations.health.argoproj.io_Application"


class Definition(NamedTuple):
    """Something that can be opened to give objects, and perhaps further definitions."""

    kind: Kind
    manifest: dict[str, Any]  # an Application, for every kind but ApplicationSet
    key: str  # equal for definitions that open to the same thing
    file: str = ""
    line: int = 0
    wave: int = 0

    @property
    def name(self) -> str:
        return string(self.manifest, "metadata", "name")

    @property
    def identity(self) -> tuple[str, str, str]:
        """What one Argo CD can hold only one of."""
        if self.kind in ("Release", "Rendered"):  # no Argo CD holds these, and each cluster may have its own
            return self.kind, repr(dig(self.manifest, "spec", "destination")), self.name
        return self.kind, string(self.manifest, "metadata", "namespace") or "argocd", self.name


class Found(NamedTuple):
    definitions: tuple[Definition, ...] = ()
    projects: tuple[AppProject, ...] = ()
    registrations: tuple[ArgoCluster, ...] = ()
    settings: tuple[ArgoSettings, ...] = ()


def define(kind: Kind, manifest: dict[str, Any], file: str = "", line: int = 0, wave: int = 0) -> Definition:
    essence = [kind, dig(manifest, "metadata", "name"), dig(manifest, "metadata", "namespace"), manifest.get("spec")]
    key = hashlib.sha256(json.dumps(essence, sort_keys=True, default=str).encode()).hexdigest()
    return Definition(kind, manifest, key, file, line, wave)


def find(resources: Iterable[Resource], place: Callable[[Resource], tuple[str, int]]) -> Found:
    definitions, projects, settings = [], [], []
    registrations: list[ArgoCluster] = []
    for resource in resources:
        kind = resource.group_kind
        if kind in ((GROUP, "Application"), (GROUP, "ApplicationSet")) and sync.is_applied(resource):
            name: Kind = "Application" if resource.kind == "Application" else "ApplicationSet"
            definitions.append(define(name, resource.data, *place(resource), sync.wave(resource)))
        elif kind == (GROUP, "AppProject"):
            projects.append(AppProject(resource.name, mapping(resource.data, "spec"), *place(resource)))
        elif kind == ("", "Secret") and resource.labels.get(SECRET_TYPE) == "cluster":
            registrations += filter(None, [from_secret(resource.data)])
        elif kind == (GROUP, "ArgoCD") or (kind == ("", "ConfigMap") and resource.name == "argocd-cm"):
            settings.append(ArgoSettings(True, _has_application_health(resource.data), place(resource)[0]))
    return Found(tuple(definitions), tuple(projects), tuple(registrations), tuple(settings))


def merge(parts: Iterable[Found]) -> Found:
    return Found._make(tuple(chain(*items)) for items in zip(Found(), *parts, strict=True))


def _has_application_health(config: dict[str, Any]) -> bool:
    """`config` is argocd-cm, or the operator's ArgoCD object, from which it is generated."""
    entries = {**mapping(config, "data"), **mapping(config, "spec", "extraConfig")}
    legacy = string(entries, "resource.customizations") + string(config, "spec", "resourceCustomizations")
    checks = [(item.get("group"), item.get("kind")) for item in mappings(config, "spec", "resourceHealthChecks")]
    in_legacy = any(f"{GROUP}/{kind}" in legacy for kind in ("Application:", 'Application":', "*"))
    return bool(entries.get(_HEALTH_KEY)) or (GROUP, "Application") in checks or (in_legacy and "health.lua" in legacy)
