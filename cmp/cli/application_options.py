"""Renders the Application that --application or --app names, with the settings of its repository."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cmp.argocd.application import Application
from cmp.argocd.clusters import read_clusters
from cmp.cli.options import api_versions
from cmp.clients.files import read_bytes
from cmp.repository.model import RepositoryOptions
from cmp.repository.one_file import read_application
from cmp.repository.options import with_audit_settings
from cmp.source.application import render_application
from cmp.source.parameters import HelmFlags, ParameterValues
from cmp.source.rendered import Rendered
from cmp.source.repositories import Repositories, parse_repo_map
from cmp.source.workspace import discover_tool, find_root, real_path


def render_from_file(options: Mapping[str, Any], parameters: ParameterValues, flags: HelmFlags | None) -> Rendered:
    file = Path(options["application"])
    chosen = _chosen(options, find_root(file) or find_root(Path()) or real_path("."))
    repositories = Repositories.around(file, chosen.repo_map, chosen.offline)
    clusters = read_clusters(read_bytes(path), str(path)) if (path := chosen.clusters_file) else None
    app = read_application(options["application"], options.get("app"), repositories, clusters)
    return _render(app, repositories, chosen, options, parameters, flags, bool(chosen.proxy.mode_for(app.ref)))


def render_by_name(options: Mapping[str, Any], parameters: ParameterValues, flags: HelmFlags | None) -> Rendered | None:
    """Render an app as the proxy would. Return None if --app only names what the working directory holds.

    That is so below a checkout's root, and where the root is a chart or a kustomization with no such Application.
    """
    from cmp.repository.find import NoSuchApp, find_application

    root = real_path(".")
    if find_root(root) not in (None, root):
        return None
    chosen = _chosen(options, root)
    try:
        app = find_application(root, chosen, options["app"])
    except NoSuchApp:
        if discover_tool(root) == "directory":
            raise
        return None
    repositories = Repositories(root, chosen.repo_map, chosen.offline)
    return app and _render(app, repositories, chosen, options, parameters, flags, proxied=True)


def _chosen(options: Mapping[str, Any], root: Path) -> RepositoryOptions:
    given = RepositoryOptions(
        policy_file=options.get("policy_file"),
        clusters_file=options.get("clusters_file"),
        repo_map=parse_repo_map(options.get("repo_map") or ()),
        offline=bool(options.get("offline")),
        kube_version=options.get("kube_version") or "",
        api_versions=api_versions(options),
    )
    return with_audit_settings(given, root, root)


def _render(
    app: Application,
    repositories: Repositories,
    chosen: RepositoryOptions,
    options: Mapping[str, Any],
    parameters: ParameterValues,
    flags: HelmFlags | None,
    proxied: bool,
) -> Rendered:
    return render_application(
        app._replace(destination_namespace=options.get("namespace") or app.destination_namespace),
        repositories,
        kube_version=chosen.kube_version,
        api_versions=chosen.api_versions,
        parameters=parameters,
        flags=flags,
        proxied=proxied,
        renderers=chosen.renderers,
    )
