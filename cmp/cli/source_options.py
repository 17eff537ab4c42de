"""The options that say what to render, shared by every command that renders one app."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cmp.cli.options import Command
from cmp.errors import StewardError
from cmp.source.build import Build
from cmp.source.render import render_path
from cmp.source.rendered import Rendered
from cmp.source.settings import Settings, from_assignments, overlay

if TYPE_CHECKING:
    from cmp.argocd.application import Application
    from cmp.source.job import HelmFlags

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
    "--repo-map", multiple=True, metavar="URL=PATH", help="Use a local folder for a repoURL. Repeatable."
)

capability_options = _together(
    click.option("--kube-version", metavar="VERSION", help="The Kubernetes version that charts see."),
    click.option("--api-versions", multiple=True, metavar="GROUP/VERSION", help="An API that charts see. Repeatable."),
)

source_options = _together(
    click.option("--app", metavar="NAME", help="The Application's name, which is also the release's name."),
    click.option("--namespace", "-n", metavar="NAME", help="The destination namespace."),
    click.option("--application", metavar="FILE", help="Render the Application in this file, in place of a PATH."),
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
    """Under Argo CD the environment supplies whatever the options leave out."""
    settings = dict(from_assignments(options.get("params") or ()))
    settings |= {name: True for name in SWITCHES if options.get(name.replace("-", "_"))}
    if options.get("application"):
        if path is not None:
            raise StewardError("give a PATH or --application, not both")
        return _render_application(options, settings)
    if options.get("repo_map"):
        raise StewardError("--repo-map has no effect without --application")
    if "ARGOCD_APP_NAME" in os.environ:
        return _render_in_sidecar(path or ".", options, settings)
    build, offline = _build(Build(), options), bool(options.get("offline"))
    return render_path(path or ".", build, settings, flags=_flags(options), offline=offline)


def api_versions(options: Options) -> tuple[str, ...]:
    return tuple(word.strip() for given in options.get("api_versions") or () for word in given.split(",") if word)


def _build(base: Build, options: Options) -> Build:
    return base._replace(
        instance=(options.get("app") or base.instance).replace("/", "_"),
        namespace=options.get("namespace") or base.namespace,
        kube_version=options.get("kube_version") or base.kube_version,
        api_versions=api_versions(options) or base.api_versions,
    )


def _flags(options: Options) -> "HelmFlags | None":
    if not any(options.get(name) for name in HELM_FLAGS):
        return None
    from cmp.source.job import HelmFlags

    return HelmFlags(*(options.get(name) or () for name in HELM_FLAGS))


def _render_in_sidecar(path: str, options: Options, settings: Settings) -> Rendered:
    from cmp.source import sidecar

    build = _build(sidecar.build_from_environment(), options)
    return sidecar.render_stream(path, build, overlay(sidecar.settings_from_environment(), settings), _flags(options))


def _render_application(options: Options, settings: Settings) -> Rendered:
    from cmp.source.repositories import Repositories, parse_repo_map
    from cmp.source.sources import combine, render_application
    from cmp.source.workspace import find_root

    name = options["application"]
    app = _choose_application(name, options.get("app"))
    app = app._replace(destination_namespace=options.get("namespace") or app.destination_namespace)
    roots = [root for root in (find_root(Path(name)), find_root(Path())) if root]
    repo_map, offline = parse_repo_map(options.get("repo_map") or ()), bool(options.get("offline"))
    repositories = Repositories(roots[0] if roots else None, repo_map, offline)
    for root in roots[1:]:
        repositories.add_checkout(root)
    try:
        parts = render_application(
            app,
            repositories,
            kube_version=options.get("kube_version") or "",
            api_versions=api_versions(options),
            settings=settings,
            flags=_flags(options),
        )
        return combine(parts)
    except StewardError as error:
        raise StewardError(f"{app.origin}: Application {app.name}: {error}") from error


def _choose_application(name: str, wanted: str | None) -> "Application":
    from cmp.argocd.application import read_applications
    from cmp.clients.files import read_bytes, read_stdin

    origin = "stdin" if name == "-" else name
    found = read_applications(read_stdin() if name == "-" else read_bytes(Path(name)), origin)
    if not found:
        raise StewardError(f"{origin} holds no Application. For an ApplicationSet, `cmp audit` renders all its apps")
    chosen = [app for app in found if wanted in (None, app.name, app.instance, f"{app.namespace}/{app.name}")]
    if len(chosen) != 1:
        raise StewardError(f"{origin} holds {', '.join(app.instance for app in found)}. Choose one with --app NAME")
    return chosen[0]
