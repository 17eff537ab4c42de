"""Refuses an app that would stop working in plugin form for a reason that no comparison of two renders shows."""

import json
from collections.abc import Iterator
from pathlib import Path

from cmp.argocd.application import Application, ApplicationSource
from cmp.clients.urls import is_allowed, redact
from cmp.commands.migrate.convert import ConversionOptions
from cmp.commands.migrate.other_plugins import discovering_plugins
from cmp.errors import StewardError
from cmp.kube.fields import dig, mapping
from cmp.source.build import BuildEnvironment
from cmp.source.native import apply_overrides, from_native, native_blocks
from cmp.source.parameters import from_plugin_parameters
from cmp.source.renderers import find_override_files
from cmp.source.request import RenderRequest
from cmp.source.workspace import Workspace

NO_DISCOVERY = "If no other plugin renders it, give --no-discovery"

# Linux's limit for one variable, with its name and its last NUL.
_LONGEST_VARIABLE = 128 * 1024
_IMAGE_UPDATER = "argocd-image-updater.argoproj.io/image-list"


def refuse_obstacles(native: Application, migrated: Application, options: ConversionOptions, may_fetch: bool) -> None:
    """Unless `may_fetch`, only the files of local checkouts are looked at."""
    reasons = [reason for source in migrated.sources if source.uses_steward for reason in _in_plugin_form(source)]
    if _IMAGE_UPDATER in mapping(native.data, "metadata", "annotations"):
        reasons.append("Argo CD Image Updater writes its helm or kustomize settings, which a plugin source cannot have")
    for source in native.sources:
        if source.renders and not source.uses_steward:
            reasons += _in_native_form(native, source, _folder(source, options, may_fetch), options)
    if reasons:
        raise StewardError(reasons[0])


def _in_plugin_form(source: ApplicationSource) -> Iterator[str]:
    entries = dig(source.spec, "plugin", "parameters")
    text = json.dumps(entries, separators=(",", ":"), ensure_ascii=False)
    # Go writes each of <, > and & in six bytes.
    size = len(f"ARGOCD_APP_PARAMETERS={text}\0".encode(errors="replace")) + 5 * sum(map(text.count, "<>&"))
    if size > _LONGEST_VARIABLE:
        yield (
            f"its parameters take {size // 1024} KiB, and Argo CD passes them in one variable, whose limit is "
            f"{_LONGEST_VARIABLE // 1024} KiB. Put the values in a file beside the chart, or give --wrapper DIR"
        )
    parameters = from_plugin_parameters(entries)
    for name in (*parameters.get("helm.valueFiles", ()), *parameters.get("helm.fileParameters", {}).values()):
        if name.lower().startswith(("http://", "https://")) and not is_allowed(name):
            yield (
                f"{redact(name)} is not on the sidecar's allow-list. Commit the file, or have the administrator add it "
                "to CMP_ALLOWED_URLS and set that variable here too"
            )


def _in_native_form(
    app: Application, source: ApplicationSource, workspace: Workspace | None, options: ConversionOptions
) -> Iterator[str]:
    if from_native(source.spec).get("helm.passCredentials"):
        yield (
            "helm.passCredentials applies to Argo CD's own pull of the chart, which ignores a plugin's parameters"
            if source.chart
            else "helm.passCredentials applies to Argo CD's own logins, which the sidecar never gets. Mount the login "
            "there, with pass_credentials_all, and remove the field"
        )
    request = workspace and RenderRequest(workspace, BuildEnvironment(app.ref), {})
    for path in find_override_files(request) if request else ():
        if blocks := native_blocks(apply_overrides({}, [path])):
            yield (
                f"{path.name} in {source.path} has {blocks[0]} settings, which Argo CD refuses beside a plugin. Move "
                "them into the Application first, unless a tool keeps writing that file"
            )
    if not native_blocks(source.spec) and not options.no_discovery:
        roots = dict.fromkeys(filter(None, (options.repositories.checkout, workspace and workspace.root)))
        for plugin in (plugin for root in roots for plugin in discovering_plugins(root)):
            if plugin.may_discover_chart if source.chart else plugin.may_discover(workspace):
                yield (
                    f"the plugin {plugin.name} ({plugin.file}) may discover this app, and naming crd-steward ends "
                    f"that. {NO_DISCOVERY}"
                )


def _folder(source: ApplicationSource, options: ConversionOptions, may_fetch: bool) -> Workspace | None:
    """The folder of a Git source, if it is at hand."""
    repositories = options.repositories
    root: Path | None = repositories.local(source.repo_url)
    if source.chart or source.repo_url.startswith("oci://") or "{{" in source.path or not (root or may_fetch):
        return None
    root = root or repositories.locate(source.repo_url, source.revision, source.tag_prefix).root
    return Workspace(Workspace(root, root).resolve(source.path, "the source's path"), root)
