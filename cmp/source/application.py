"""Renders an Application's sources as Argo CD would, whether they are native or name this plugin."""

import re
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from cmp.argocd.application import Application, ApplicationSource
from cmp.argocd.proxied import policy_folder, source_suffix
from cmp.argocd.sync import merge_sources
from cmp.clients.files import read_bytes
from cmp.clients.urls import redact
from cmp.errors import StewardError
from cmp.kube.fields import dig
from cmp.source import native
from cmp.source.build import BuildEnvironment
from cmp.source.parameters import HelmFlags, ParameterValues, from_plugin_parameters, overlay
from cmp.source.rendered import Rendered
from cmp.source.renderers import find_override_files, run_renderer
from cmp.source.repositories import FULL_COMMIT, Checkout, Repositories
from cmp.source.request import RenderRequest
from cmp.source.workspace import NO_WORKSPACE, Workspace

# By the name or glob of another plugin, the renderer that it runs.
Renderers = Sequence[tuple[str, str]]


class ForeignPlugin(StewardError):
    """The source is rendered by another plugin, whose output cannot be known here."""

    def __init__(self, plugin: str) -> None:
        self.plugin, self.which = plugin, f"the plugin {plugin}" if plugin else "a plugin that Argo CD discovers"
        super().__init__(
            f"the source is rendered by {self.which}, which cannot run here. Name the renderer that it runs under "
            "`audit.renderers` in .cmp.yaml, or pipe its output to `cmp render -`"
        )


def render_application(
    app: Application,
    repositories: Repositories,
    *,
    kube_version: str = "",
    api_versions: Sequence[str] = (),
    parameters: ParameterValues | None = None,
    flags: HelmFlags | None = None,
    proxied: bool = False,
    renderers: Renderers = (),
) -> Rendered:
    """All the app's sources as one render. `parameters` and `flags` override each source's own.

    `proxied` says that the administrator's policy selects the app for the proxy.
    """
    render = partial(
        render_source,
        kube_version=kube_version,
        api_versions=api_versions,
        parameters=parameters,
        flags=flags,
        renderers=renderers,
    )
    sources = (source for source in app.sources if source.renders or len(app.sources) == 1)
    try:
        parts = ((source, render(app, source, repositories)) for source in sources)
        return combine([as_proxied(part, app, source, repositories) if proxied else part for source, part in parts])
    except StewardError as error:
        raise StewardError(f"{app.origin}: Application {app.name}: {error}") from error


def render_source(
    app: Application,
    source: ApplicationSource,
    repositories: Repositories,
    *,
    kube_version: str = "",
    api_versions: Sequence[str] = (),
    parameters: ParameterValues | None = None,
    flags: HelmFlags | None = None,
    as_sidecar: bool = False,
    renderers: Renderers = (),
) -> Rendered:
    """Render one source. `parameters` and `flags` override its own. `as_sidecar` refuses what the sidecar would."""
    build = BuildEnvironment(
        app=app.ref,
        namespace=app.destination_namespace,
        kube_version=kube_version,
        api_versions=tuple(api_versions),
        project=app.project,
        repo_url=source.repo_url,
        path=source.path,
        target_revision=source.revision,
    )
    request = RenderRequest(
        NO_WORKSPACE, build, {}, flags=flags, offline=repositories.offline, mapped=repositories.local
    )
    request.has_sidecar_rules = as_sidecar and source.uses_steward
    renderer = _check_plugin(source, renderers)
    render = _prepare(request, source, repositories)
    if files := find_override_files(request):
        source = source._replace(spec=native.apply_overrides(source.spec, files))
        renderer = _check_plugin(source, renderers)
    if source.uses_steward:
        request.parameters = overlay(from_plugin_parameters(dig(source.spec, "plugin", "parameters")), parameters or {})
    else:
        request.parameters = overlay({**native.from_native(source.spec), **renderer}, parameters or {})
        request.references = {
            f"${other.ref}": partial(_ref_root, request, other, repositories) for other in app.sources if other.ref
        }
    rendered = render(request)
    inputs = (
        path for path in rendered.inputs if not repositories.is_fetched(path) and path.parent != NO_WORKSPACE.root
    )
    return rendered._replace(plugin=source.uses_steward, inputs=tuple(inputs))


def combine(parts: Sequence[Rendered]) -> Rendered:
    """All the sources as one render. Where two hold the same object the last wins, as in Argo CD."""
    if not parts:
        raise StewardError("no source renders anything: each has only a ref. Give one a path or a chart")
    if len(parts) == 1:
        return parts[0]
    located = next((part for part in parts if part.directory), parts[0])
    return located._replace(
        resources=merge_sources((part.resources for part in parts), parts[0].namespace),
        parts=tuple(parts) if any(part.plugin or part.proxied for part in parts) else (),
        plugin=all(part.plugin for part in parts),
        inputs=tuple(sorted({path for part in parts for path in part.inputs})),
        pinned=all(part.pinned for part in parts),
    )


def as_proxied(rendered: Rendered, app: Application, source: ApplicationSource, repositories: Repositories) -> Rendered:
    """The render with the suffix that the proxy gives it, and the place where the proxy looks for its policy."""
    if rendered.plugin:
        return rendered
    if dig(app.data, "spec", "sources"):
        suffix = source_suffix(source, rendered.resources)
        rendered = rendered._replace(steward=rendered.steward._replace(suffix=suffix))
    if source.is_git:
        return rendered._replace(proxied=True)
    refs = {f"${other.ref}": other for other in app.sources if other.ref and other.is_git}
    ref, folder = policy_folder(source, refs)
    if not ref:
        return rendered._replace(proxied=True, directory=None, root=None)
    checkout = repositories.locate(refs[ref].repo_url, refs[ref].revision)
    pinned = rendered.pinned and bool(checkout.local or re.fullmatch(FULL_COMMIT, refs[ref].revision))
    return rendered._replace(proxied=True, directory=checkout.root / folder, root=checkout.root, pinned=pinned)


def _prepare(
    request: RenderRequest, source: ApplicationSource, repositories: Repositories
) -> Callable[[RenderRequest], Rendered]:
    """Point the request at the source's files, and return the function that renders them."""
    mapped = repositories.local(source.repo_url)
    is_packaged = source.chart or (source.repo_url.startswith("oci://") and not mapped)
    if not is_packaged:
        request.workspace = _workspace(request, source, repositories)
        return run_renderer

    from cmp.source.helm.mapped import find_mapped_chart
    from cmp.source.helm.pull import ChartReference
    from cmp.source.packaged import render_archive, render_remote_chart

    request.build = request.build._replace(revision=source.revision)
    if mapped:
        found = find_mapped_chart(request, mapped, ChartReference(source.repo_url, source.chart, source.revision))
        if found.is_file():
            return partial(render_archive, data=read_bytes(found), what=found.name)
        request.workspace = Workspace(found, mapped)
        return lambda request: run_renderer(request)._replace(directory=None, root=None)
    repository = source.chart_repository
    name = source.chart
    if not name:
        if source.path.strip("./"):
            raise StewardError(
                f"{redact(repository)} is an OCI artifact with a path, and only charts are pulled from registries. "
                "Unpack it and name the folder with --repo-map URL=PATH"
            )
        repository, _, name = repository.rstrip("/").rpartition("/")
    return partial(render_remote_chart, chart=ChartReference(repository, name, source.revision))


def _workspace(request: RenderRequest, source: ApplicationSource, repositories: Repositories) -> Workspace:
    checkout = _locate(request, source, repositories, source.tag_prefix)
    request.build = request.build._replace(revision=checkout.revision)
    root = checkout.root
    if source.path.startswith("/"):
        raise StewardError(f"the source's path {source.path} is absolute. Give it from the repository's root")
    directory = Workspace(root, root).resolve(source.path, "the source's path")
    if not directory.is_dir():
        where = root.name if checkout.local else f"{redact(source.repo_url)} at {source.revision or 'HEAD'}"
        raise StewardError(f"the source's path {source.path} is not a directory in {where}")
    return Workspace(directory, root)


def _ref_root(request: RenderRequest, source: ApplicationSource, repositories: Repositories) -> Path:
    """The files that `$ref` stands for. For these Argo CD does not read the source's `tagPrefix`."""
    if source.chart:
        raise StewardError(f"${source.ref} is a chart, and Argo CD takes values files only from Git sources")
    return _locate(request, source, repositories, "").root


def _locate(request: RenderRequest, source: ApplicationSource, repositories: Repositories, tag_prefix: str) -> Checkout:
    """A Git source's checkout. A remote branch, tag or range makes the render unpinned."""
    checkout = repositories.locate(source.repo_url, source.revision, tag_prefix)
    if not checkout.local and not re.fullmatch(FULL_COMMIT, source.revision):
        request.pinned = False
    return checkout


def _check_plugin(source: ApplicationSource, renderers: Renderers) -> ParameterValues:
    """Return the parameter that stands in for another plugin. Refuse an unknown one, or one beside a native block."""
    plugin = source.spec.get("plugin")
    if plugin and not source.uses_steward:
        matching = [each for each in renderers if fnmatchcase(source.plugin_name, each[0])]
        if not matching:
            raise ForeignPlugin(source.plugin_name)
        return {"type": max(matching, key=lambda each: each[0] == source.plugin_name)[1]}
    if plugin and (blocks := native.native_blocks(source.spec)):
        raise StewardError(
            f"the source has both plugin and {blocks[0]}, which Argo CD refuses. Move the {blocks[0]} settings, "
            "those of any .argocd-source.yaml too, into the plugin's parameters"
        )
    return {}
