"""Renders an Application's sources as Argo CD would, whether they are native or name this plugin."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from cmp.argocd.application import Application, Source
from cmp.argocd.sync import merge_sources
from cmp.clients.files import read_bytes
from cmp.clients.urls import redact
from cmp.errors import StewardError
from cmp.kube.fields import dig
from cmp.source import native
from cmp.source.build import Build
from cmp.source.job import HelmFlags, Job
from cmp.source.render import check_override_files, render_job
from cmp.source.rendered import Rendered
from cmp.source.repositories import FULL_COMMIT, Repositories
from cmp.source.settings import Settings, from_plugin_parameters, overlay
from cmp.source.workspace import Workspace

NOWHERE = Workspace(Path("/nonexistent"), Path("/nonexistent"))


class ForeignPlugin(StewardError):
    """The source is rendered by another plugin, whose output cannot be known here."""


def render_application(
    app: Application,
    repositories: Repositories,
    *,
    kube_version: str = "",
    api_versions: Sequence[str] = (),
    settings: Settings | None = None,
    flags: HelmFlags | None = None,
) -> list[Rendered]:
    """One result for each source that renders. `settings` and `flags` are laid over each source's own."""
    return [
        render_source(
            app,
            source,
            repositories,
            kube_version=kube_version,
            api_versions=api_versions,
            settings=settings,
            flags=flags,
        )
        for source in app.sources
        if source.renders or len(app.sources) == 1
    ]


def render_source(
    app: Application,
    source: Source,
    repositories: Repositories,
    *,
    kube_version: str = "",
    api_versions: Sequence[str] = (),
    settings: Settings | None = None,
    flags: HelmFlags | None = None,
) -> Rendered:
    build = Build(
        instance=app.instance,
        namespace=app.destination_namespace,
        kube_version=kube_version,
        api_versions=tuple(api_versions),
        project=app.project,
        repo_url=source.repo_url,
        path=source.path,
        target_revision=source.revision,
    )
    job = Job(NOWHERE, build, {}, flags=flags, offline=repositories.offline)
    _check_plugin(source)
    render = _prepare(job, source, repositories)
    if check_override_files(job):
        source = source._replace(spec=native.apply_overrides(source.spec, job.workspace.directory, app.instance))
        _check_plugin(source)
    if source.uses_steward:
        job.settings = overlay(from_plugin_parameters(dig(source.spec, "plugin", "parameters")), settings or {})
    else:
        job.settings = overlay(native.from_native(source.spec), settings or {})
        job.references = {
            f"${other.ref}": partial(_root, job, other, repositories) for other in app.sources if other.ref
        }
    rendered = render(job)
    inputs = (path for path in rendered.inputs if not repositories.is_fetched(path) and path.parent != NOWHERE.root)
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
        parts=tuple(parts) if any(part.plugin for part in parts) else (),
        plugin=all(part.plugin for part in parts),
        inputs=tuple(sorted({path for part in parts for path in part.inputs})),
        pinned=all(part.pinned for part in parts),
    )


def _prepare(job: Job, source: Source, repositories: Repositories) -> Callable[[Job], Rendered]:
    """Point the job at the source's files, and return what renders them."""
    mapped = repositories.local(source.repo_url)
    is_packaged = source.chart or (source.repo_url.startswith("oci://") and not mapped)
    if not is_packaged:
        job.workspace = _workspace(job, source, repositories)
        return render_job

    from cmp.source.helm.packaged import render_archive, render_remote_chart
    from cmp.source.helm.pull import ChartReference

    job.build = job.build._replace(revision=source.revision)
    if mapped:
        outer = Workspace(mapped, mapped)
        archive = outer.resolve(f"{source.chart}-{source.revision}.tgz", "the chart")
        job.inputs.add(archive)
        if archive.is_file():
            return partial(render_archive, data=read_bytes(archive), what=archive.name)
        for directory in (outer.resolve(name, "the chart") for name in (source.chart, f"charts/{source.chart}", ".")):
            if (directory / "Chart.yaml").is_file():
                job.workspace = Workspace(directory, mapped)
                return lambda job: render_job(job)._replace(directory=None, root=None)
        raise StewardError(f"{mapped} holds neither {archive.name} nor a chart called {source.chart}. Check --repo-map")
    # Argo CD takes a chart repository without a scheme for a registry.
    repository = source.repo_url if "://" in source.repo_url else f"oci://{source.repo_url}"
    name = source.chart
    if not name:
        if source.path.strip("./"):
            raise StewardError(
                f"{redact(repository)} is an OCI artifact with a path, and only charts are pulled from registries. "
                "Unpack it and name the folder with --repo-map URL=PATH"
            )
        repository, _, name = repository.rstrip("/").rpartition("/")
    return partial(render_remote_chart, chart=ChartReference(repository, name, source.revision))


def _workspace(job: Job, source: Source, repositories: Repositories) -> Workspace:
    checkout = repositories.locate(source.repo_url, source.revision)
    job.build = job.build._replace(revision=checkout.revision)
    root = _root(job, source, repositories)
    if source.path.startswith("/"):
        raise StewardError(f"the source's path {source.path} is absolute. Give it from the repository's root")
    directory = Workspace(root, root).resolve(source.path, "the source's path")
    if not directory.is_dir():
        where = root if checkout.local else f"{redact(source.repo_url)} at {source.revision or 'HEAD'}"
        raise StewardError(f"the source's path {source.path} is not a directory in {where}")
    return Workspace(directory, root)


def _root(job: Job, source: Source, repositories: Repositories) -> Path:
    if source.chart:
        raise StewardError(f"${source.ref} is a chart, and Argo CD takes values files only from Git sources")
    checkout = repositories.locate(source.repo_url, source.revision)
    if not checkout.local and not re.fullmatch(FULL_COMMIT, source.revision):
        job.pinned = False
    return checkout.root


def _check_plugin(source: Source) -> None:
    plugin = source.spec.get("plugin")
    if plugin and not source.uses_steward:
        which = f"the plugin {source.plugin_name}" if source.plugin_name else "a plugin that Argo CD discovers"
        raise ForeignPlugin(f"the source is rendered by {which}, which cannot run here. Render it with that plugin")
    if plugin and (blocks := native.native_blocks(source.spec)):
        raise StewardError(
            f"the source has both plugin and {blocks[0]}, which Argo CD refuses. Move the {blocks[0]} settings, "
            "those of any .argocd-source.yaml too, into the plugin's parameters: `cmp migrate` writes them"
        )
