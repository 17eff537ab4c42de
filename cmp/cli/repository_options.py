"""The options of the commands that read a whole repository: audit, init and bundle."""

import os
from pathlib import Path
from typing import Any

import click

from cmp.cli.options import Command, policy_option
from cmp.cli.source_options import api_versions, capability_options, clusters_option, repo_map_option
from cmp.errors import StewardError
from cmp.output.escape import one_line
from cmp.output.progress import show_progress
from cmp.repository.model import Repository, RepositoryOptions

_OPTIONS = (
    click.option(
        "--root",
        "roots",
        metavar="PATH",
        multiple=True,
        type=click.Path(path_type=Path),
        help="Start from this file, chart, kustomization or folder, and search no further. Repeatable.",
    ),
    policy_option,
    clusters_option,
    click.option(
        "--rendered",
        type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
        help="Take manifests from APP.yaml, APP/ or CLUSTER/APP.yaml here instead of rendering.",
    ),
    repo_map_option,
    capability_options,
    click.option("--offline", is_flag=True, help="Use caches only. An app that needs a download is not rendered."),
    click.option("--allow-incomplete", is_flag=True, help="Do not exit 2 when an app could not be rendered."),
    click.option("--jobs", "-j", type=click.IntRange(1, 256), metavar="N", help="Default: one for each core."),
    click.option("--no-cache", is_flag=True, help="Render every app, and remember no result."),
)


def repository_options(command: Command) -> Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def repository_and_options(repo: str | Path, options: dict[str, Any]) -> tuple[Path, RepositoryOptions]:
    """The checkout's root, and the options. A folder inside a checkout becomes the entry point."""
    from cmp.source.repositories import parse_repo_map
    from cmp.source.workspace import find_root

    folder = Path(os.path.realpath(repo))
    if not folder.is_dir():
        raise StewardError(f"{repo} is not a directory; give the checkout of a GitOps repository")
    root = find_root(folder) or folder
    roots = tuple(_entry_point(folder, path) for path in options["roots"])
    return root, RepositoryOptions(
        roots=roots or (() if folder == root else (folder,)),
        policy_file=options["policy_file"],
        clusters_file=options["clusters_file"],
        rendered=options["rendered"],
        repo_map=parse_repo_map(options["repo_map"]),
        offline=options["offline"],
        jobs=options["jobs"] or 0,
        use_cache=not options["no_cache"],
        kube_version=options["kube_version"] or "",
        api_versions=api_versions(options),
    )


def _entry_point(folder: Path, path: Path) -> Path:
    for candidate in (folder / path, path):
        if candidate.exists():
            return candidate
    raise StewardError(f"--root {path} does not exist, in the repository or in the working directory")


def repository_from_options(repo: str | Path, options: dict[str, Any]) -> Repository:
    from cmp.repository.load import load_repository

    root, chosen = repository_and_options(repo, options)
    with show_progress() as progress:
        return load_repository(root, chosen, progress)


def require_coverage(repository: Repository, allow_incomplete: bool) -> None:
    """Stop if an app could not be rendered, unless the user accepts that. It may ship a CRD that the choice misses."""
    missed = "".join(f"\n  {one_line(failure.app)}: {one_line(failure.reason)}" for failure in repository.failures)
    if missed and not allow_incomplete:
        raise StewardError(f"these apps could not be rendered. Fix them, or give --allow-incomplete:{missed}")
    if missed:
        click.echo(f"warning: going on without these apps:{missed}", err=True)
    if not any(repository.apps):
        raise StewardError(f"no app was found in {repository.root}. Name the entry point with --root")
