"""The options that say what to render, shared by every command that renders one app."""

import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cmp.argocd.tracking import AppRef
from cmp.cli.options import Command, api_versions
from cmp.clients.files import read_bytes
from cmp.errors import StewardError
from cmp.source.build import BuildEnvironment
from cmp.source.parameters import HelmFlags, ParameterValues, from_assignments, overlay
from cmp.source.render import render_path
from cmp.source.rendered import Rendered

if TYPE_CHECKING:
    from cmp.argocd.clusters import ArgoCluster

Options = Mapping[str, Any]

HELM_FLAGS = ("values", "set_values", "set_strings", "set_files")
SWITCHES = ("require-policy", "allow-empty", "strict")


def _together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


repo_map_option = click.option(
    "--repo-map",
    multiple=True,
    metavar="URL=PATH",
    help="Use a local folder for a Git or chart repository. Repeatable.",
)

clusters_option = click.option(
    "--clusters",
    "clusters_file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The clusters that Argo CD knows, for clusters generators and to match names with servers.",
)

capability_options = _together(
    click.option("--kube-version", metavar="VERSION", help="The Kubernetes version that charts see."),
    click.option("--api-versions", multiple=True, metavar="GROUP/VERSION", help="An API that charts see. Repeatable."),
)

source_options = _together(
    click.option(
        "--app", metavar="NAME", help="The Application's name. With no PATH, it is looked for in the repository."
    ),
    click.option("--namespace", "-n", metavar="NAME", help="The destination namespace."),
    click.option("--application", metavar="FILE", help="In place of a PATH: an Application, or a set and --app."),
    clusters_option,
    repo_map_option,
    click.option("--offline", is_flag=True, help="Download nothing: use only what is cached."),
    click.option("--values", "-f", multiple=True, metavar="FILE", help="A chart's values file. Repeatable."),
    click.option("--set", "set_values", multiple=True, metavar="KEY=VALUE", help="As for helm. Repeatable."),
    click.option("--set-string", "set_strings", multiple=True, metavar="KEY=VALUE", help="As for helm. Repeatable."),
    click.option("--set-file", "set_files", multiple=True, metavar="KEY=FILE", help="As for helm. Repeatable."),
    capability_options,
    click.option(
        "--param",
        "params",
        multiple=True,
        metavar="NAME=VALUE",
        help="A plugin parameter (see `cmp parameters`). Repeat it for an array; write NAME=KEY=VALUE for a map.",
    ),
    click.option("--require-policy", is_flag=True, help="Fail when no policy is found."),
    click.option("--allow-empty", is_flag=True, help="Accept a render that holds no objects."),
    click.option("--strict", is_flag=True, help="Parse every byte of the render. Slower: meant for CI."),
)


def render_from_options(path: str | None, options: Options) -> Rendered:
    """Render what the options say. Under Argo CD, the environment supplies whatever they leave out."""
    parameters = dict(from_assignments(options.get("params") or ()))
    parameters |= {name: True for name in SWITCHES if options.get(name.replace("-", "_"))}
    if options.get("application"):
        if path is not None:
            raise StewardError("give a PATH or --application, not both")
        from cmp.cli.application_options import render_from_file

        return render_from_file(options, parameters, _flags(options))
    in_sidecar = "ARGOCD_APP_NAME" in os.environ
    if path is None and options.get("app") and not in_sidecar:
        from cmp.cli.application_options import render_by_name

        if rendered := render_by_name(options, parameters, _flags(options)):
            return rendered
    if options.get("clusters_file"):
        raise StewardError("--clusters has no effect without an Application")
    if in_sidecar:
        return _render_in_sidecar(path or ".", options, parameters)
    build, offline = _build(BuildEnvironment(), options), bool(options.get("offline"))
    render = partial(render_path, path or ".", build, parameters, flags=_flags(options), offline=offline)
    if not options.get("repo_map"):
        return render()
    from cmp.source.repositories import Repositories, parse_repo_map

    return render(mapped=Repositories(None, parse_repo_map(options["repo_map"])).local)


def listed_clusters(options: Options) -> "list[ArgoCluster] | None":
    from cmp.argocd.clusters import read_clusters

    path = options.get("clusters_file")
    return read_clusters(read_bytes(path), str(path)) if path else None


def _build(base: BuildEnvironment, options: Options) -> BuildEnvironment:
    return base._replace(
        app=AppRef.parse(options["app"]) if options.get("app") else base.app,
        namespace=options.get("namespace") or base.namespace,
        kube_version=options.get("kube_version") or base.kube_version,
        api_versions=api_versions(options) or base.api_versions,
    )


def _flags(options: Options) -> HelmFlags | None:
    flags = HelmFlags(*(options.get(name) or () for name in HELM_FLAGS))
    return flags if any(flags) else None


def _render_in_sidecar(path: str, options: Options, parameters: ParameterValues) -> Rendered:
    from cmp.source.sidecar import parameters_from_environment, render_in_sidecar

    build = _build(BuildEnvironment.from_environment(), options)
    return render_in_sidecar(path, build, overlay(parameters_from_environment(), parameters), _flags(options))
