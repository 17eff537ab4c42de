"""What a sync applies, and when: waves, hooks, phases and sync options, as Argo CD reads them from an object."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from cmp.argocd.plugin import is_ours
from cmp.kube.fields import string, strings
from cmp.kube.index import ResourceIndex, key_in_cluster
from cmp.kube.kinds import is_builtin, is_cluster_scoped
from cmp.kube.resource import Resource, ResourceKey

SYNC_WAVE = "argocd.argoproj.io/sync-wave"
SYNC_OPTIONS = "argocd.argoproj.io/sync-options"
HOOK = "argocd.argoproj.io/hook"
HOOK_DELETE_POLICY = "argocd.argoproj.io/hook-delete-policy"
HELM_HOOK = "helm.sh/hook"
HELM_HOOK_WEIGHT = "helm.sh/hook-weight"
HELM_HOOK_DELETE_POLICY = "helm.sh/hook-delete-policy"
HELM_RESOURCE_POLICY = "helm.sh/resource-policy"
HOOK_ANNOTATIONS = (HOOK, HOOK_DELETE_POLICY, HELM_HOOK, HELM_HOOK_DELETE_POLICY, HELM_HOOK_WEIGHT)
SKIP_DRY_RUN = "SkipDryRunOnMissingResource=true"
SERVER_SIDE_APPLY = "ServerSideApply=true"
COMPARE_OPTIONS = "argocd.argoproj.io/compare-options"
NO_SERVER_SIDE_DIFF = "ServerSideDiff=false"
IGNORE_EXTRANEOUS = {COMPARE_OPTIONS: "IgnoreExtraneous"}
# For the objects that we add, which have no typos to find. To validate one, Argo CD parses the OpenAPI document of its
# whole API group, in the dry run and again in the apply.
NO_VALIDATION = {SYNC_OPTIONS: "Validate=false"}

# Argo CD cannot run without these, so they are always served. The first two make other apps.
CHILD_APPS = (("argoproj.io", "Application"), ("argoproj.io", "ApplicationSet"))
OWN_KINDS = (*CHILD_APPS, ("argoproj.io", "AppProject"))

SYNC_PHASES = ("PreSync", "Sync", "PostSync")
PRE_SYNC, SYNC, POST_SYNC = range(3)
_ORDINARY = frozenset({"Sync"})
_ARGO_HOOKS = (*SYNC_PHASES, "SyncFail", "Skip")
_HELM_PHASES = {
    "pre-install": "PreSync",
    "pre-upgrade": "PreSync",
    "post-install": "PostSync",
    "post-upgrade": "PostSync",
}
_INTEGER = re.compile(r"[-+]?[0-9]{1,18}")


def listed(resource: Resource, annotation: str) -> list[str]:
    """The items of a comma-separated annotation."""
    annotations = resource.annotations
    return _items(string(annotations, annotation)) if annotation in annotations else []


def written_wave(resource: Resource) -> int | None:
    """The wave that the author gave: `sync-wave`, or else Helm's hook weight."""
    if not resource.annotations:
        return None
    written = integer(resource, SYNC_WAVE)
    return integer(resource, HELM_HOOK_WEIGHT) if written is None else written


def integer(resource: Resource, annotation: str) -> int | None:
    value = string(resource.annotations, annotation)
    return int(value) if _INTEGER.fullmatch(value) else None


def wave(resource: Resource) -> int:
    return written_wave(resource) or 0


def is_skipped(resource: Resource) -> bool:
    """Whether it has `hook: Skip`, so that Argo CD neither applies nor prunes it."""
    return _hook_types(resource) == {"Skip"}


def is_hook(resource: Resource) -> bool:
    annotations = resource.annotations
    if HOOK in annotations:
        return not is_skipped(resource)
    return HELM_HOOK in annotations and annotations[HELM_HOOK] != "crd-install"


def is_pre_delete_hook(resource: Resource) -> bool:
    return "PreDelete" in listed(resource, HOOK) or "pre-delete" in listed(resource, HELM_HOOK)


def phases(resource: Resource) -> frozenset[str]:
    """The phases of a sync that apply the object. None do for a test, a delete hook or a Skip object."""
    annotations = resource.annotations
    if HOOK not in annotations and (HELM_HOOK not in annotations or not is_hook(resource)):
        return _ORDINARY
    return frozenset(_hook_types(resource) - {"Skip"})


def is_applied(resource: Resource) -> bool:
    """Whether a sync that succeeds applies the object."""
    return not phases(resource).isdisjoint(SYNC_PHASES)


def may_be_applied(resource: Resource) -> bool:
    """Whether Argo CD ever applies the object: in a sync, after one that fails, or as the app is deleted."""
    is_post_delete_hook = "PostDelete" in listed(resource, HOOK) or "post-delete" in listed(resource, HELM_HOOK)
    return bool(phases(resource)) or is_pre_delete_hook(resource) or is_post_delete_hook


def in_sync_phase(resource: Resource) -> bool:
    """Whether the Sync phase alone applies it. Only these are given waves, as a hook has one wave for all phases."""
    return phases(resource) == _ORDINARY


class Step(NamedTuple):
    """A wave of a phase. Steps sort in the order of the sync."""

    phase: int
    wave: int

    def __str__(self) -> str:
        return f"wave {self.wave}" if self.phase == SYNC else SYNC_PHASES[self.phase]


def step(resource: Resource) -> Step:
    """When a sync first applies the object, which must be one that it applies."""
    found = phases(resource)
    return Step(PRE_SYNC if "PreSync" in found else SYNC if "Sync" in found else POST_SYNC, wave(resource))


def is_recreated(resource: Resource) -> bool:
    """Whether syncs delete it: a hook, unless each sync makes one of a new name and leaves it."""
    policies = (*listed(resource, HOOK_DELETE_POLICY), *listed(resource, HELM_HOOK_DELETE_POLICY))
    is_removed = not {"HookSucceeded", "hook-succeeded"}.isdisjoint(policies)
    return is_hook(resource) and (is_removed or bool(resource.metadata.get("name")))


def sync_options(resource: Resource) -> list[str]:
    return listed(resource, SYNC_OPTIONS)


def option(key: str, own: Iterable[str], app_wide: Iterable[str] = ()) -> str:
    """The value of a sync option such as `Prune`, or "". Argo CD reads an object's first, and then its app's."""
    return next((item.partition("=")[2] for item in (*own, *app_wide) if item.startswith(f"{key}=")), "")


def prunes(own: Iterable[str], app_wide: Iterable[str]) -> bool:
    """Whether some sync options let a sync prune an object, with no one asked to confirm."""
    return option("Prune", own, app_wide) not in ("false", "confirm")


def deletes(own: Iterable[str], app_wide: Iterable[str]) -> bool:
    """Whether some sync options let an object be deleted with its app."""
    return option("Delete", own, app_wide) != "false"


def has_sync_option(resource: Resource, wanted: str) -> bool:
    """Whether an object's own option, such as `Prune=false`, is in force."""
    key, _, value = wanted.partition("=")
    return option(key, sync_options(resource)) == value


def merge_sync_options(value: str, *options: str) -> str:
    """The annotation `value` with each of `options` in force, in place of any other with the same key."""
    wanted = {item.partition("=")[0]: item for item in options}
    present = _items(value)
    merged = list(dict.fromkeys([*(wanted.get(item.partition("=")[0], item) for item in present), *options]))
    return value if merged == present else ",".join(merged)


def merge_sources(sources: Iterable[Sequence[Resource]], destination: str) -> list[Resource]:
    """The objects of an app's sources as one render. Where two sources hold the same object, the later one wins.

    `destination` is the namespace of an object that names none. Objects with a `generateName` are never the same.
    """
    merged: list[Resource] = []
    for resources in sources:
        replaced = {key_in_cluster(each, destination) for each in resources if merged and each.metadata.get("name")}
        kept = (
            old for old in merged if not old.metadata.get("name") or key_in_cluster(old, destination) not in replaced
        )
        merged = [*kept, *resources]
    return merged


def index_applied(resources: Iterable[Resource], destination: str = "") -> ResourceIndex:
    """Index the objects that a sync applies. A Job that an earlier release added does not count as a workload.

    Of duplicates Argo CD applies the last, but a hook may share its name with an ordinary object.
    """
    ordinary: dict[ResourceKey, Resource] = {}
    hooks = []
    for resource in filter(is_applied, resources):
        if is_hook(resource):
            hooks.append(resource)
        else:
            ordinary[key_in_cluster(resource, destination)] = resource
    return ResourceIndex([*ordinary.values(), *hooks], destination, is_ignored=is_ours)


def home_namespace(index: ResourceIndex) -> str | None:
    """A namespace that an added object can go in without asking anything new of the cluster or the AppProject.

    That is the destination ("" if it is not known) when the render puts objects there, or else its most used one.
    """
    used = Counter(
        index.namespace_of(resource)
        for resource in index.resources
        if not is_cluster_scoped(*resource.group_kind)
        and (resource.namespace or is_builtin(resource.group))  # a custom resource with none may be cluster-scoped
        and not is_hook(resource)
        and not is_ours(resource)
    )
    if index.default_namespace in used:
        return index.default_namespace
    return min(used, key=lambda name: (-used[name], name), default=None)


def _hook_types(resource: Resource) -> set[str]:
    """Its Argo CD hook types, or else the phases that its Helm hooks map to."""
    own = {name for name in listed(resource, HOOK) if name in _ARGO_HOOKS}
    return own or {_HELM_PHASES[name] for name in listed(resource, HELM_HOOK) if name in _HELM_PHASES}


def _items(value: str) -> list[str]:
    return [item for part in value.split(",") if (item := part.strip())]


def diffs_on_the_server(application: Mapping[str, Any]) -> bool:
    """Whether Argo CD compares an Application by a dry run. From 3.6 on, server-side apply implies that."""
    written = string(application, "metadata", "annotations", COMPARE_OPTIONS)
    options = {*map(str.strip, written.split(",")), *strings(application, "spec", "syncPolicy", "syncOptions")}
    return NO_SERVER_SIDE_DIFF not in options and not options.isdisjoint(("ServerSideDiff=true", SERVER_SIDE_APPLY))
