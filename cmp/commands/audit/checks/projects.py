"""Whether each app's AppProject lets through the objects that the plugin adds. One refusal fails the whole sync."""

from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Any

from cmp.commands.audit import rules
from cmp.commands.audit.model import App, Survey
from cmp.findings import Finding
from cmp.kube.fields import mappings, string
from cmp.kube.kinds import is_cluster_scoped
from cmp.kube.resource import ResourceKey
from cmp.output.wording import listing


def forbidden_objects(survey: Survey) -> Iterator[Finding]:
    for app in survey.apps:
        project = survey.projects.get(string(app.manifest, "spec", "project") or "default")
        if project is None:
            continue
        refusals = {key: fix for key in app.contents.added if (fix := _refusal(project.spec, key, app))}
        if refusals:
            message = (
                f"AppProject {project.name} does not permit {listing(map(str, refusals))}, which the plugin adds to "
                f"{app.name}. In the project, {listing(refusals.values(), 10)}; or switch off the gate or the report "
                "for this app."
            )
            yield rules.PROJECT_FORBIDS_OBJECT.finding(app.name, message, [app.name], project.file, project.line)


def _refusal(spec: Mapping[str, Any], key: ResourceKey, app: App) -> str:
    """What to change so that the project permits `key`; empty when it does."""
    is_global = is_cluster_scoped(key.group, key.kind)
    scope = "cluster" if is_global else "namespace"
    allowed, denied = f"{scope}ResourceWhitelist", f"{scope}ResourceBlacklist"
    kind = f"{key.group}/{key.kind}".lstrip("/")
    if _lists(spec, denied, key):
        return f"take {kind} out of {denied}"
    # With no list, every namespaced kind is permitted and no cluster-scoped one is.
    if (is_global or spec.get(allowed)) and not _lists(spec, allowed, key):
        return f"add {kind} to {allowed}"
    if not is_global and key.namespace not in ("", app.namespace) and not _permits_namespace(spec, key.namespace):
        return f"add the namespace {key.namespace} to destinations"
    return ""


def _lists(spec: Mapping[str, Any], field: str, key: ResourceKey) -> bool:
    return any(
        fnmatchcase(key.group, string(item, "group"))
        and fnmatchcase(key.kind, string(item, "kind"))
        and fnmatchcase(key.name, string(item, "name") or "*")
        for item in mappings(spec, field)
    )


def _permits_namespace(spec: Mapping[str, Any], namespace: str) -> bool:
    patterns = [string(item, "namespace") for item in mappings(spec, "destinations")]
    if any(pattern.startswith("!") and fnmatchcase(namespace, pattern[1:]) for pattern in patterns):
        return False
    return any(pattern.startswith("!") or fnmatchcase(namespace, pattern) for pattern in patterns)
