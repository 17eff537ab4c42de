"""The options of the commands that read a whole repository: audit, init, update and bundle."""

import os
from pathlib import Path
from typing import Any

import click

from cmp.cli.options import Command, api_versions, policy_option
from cmp.cli.source_options import capability_options, clusters_option, repo_map_option
from cmp.errors import StewardError
from cmp.output.failures import failures_text
from cmp.output.progress import show_progress
from cmp.repository.model import Repository, RepositoryOptions

ACCEPTING = "To go on without them, give --allow-incomplete."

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
    """The checkout's root, and the options of the flags and the policy. A folder inside it becomes the entry point."""
    from cmp.repository.options import with_audit_settings
    from cmp.source.workspace import find_root

    folder = Path(os.path.realpath(repo))
    if not folder.is_dir():
        raise StewardError(f"{repo} is not a directory; give the checkout of a GitOps repository")
    root = find_root(folder) or folder
    return root, with_audit_settings(flag_options(folder, options), folder, root)


def flag_options(folder: Path, options: dict[str, Any]) -> RepositoryOptions:
    from cmp.source.repositories import parse_repo_map

    return RepositoryOptions(
        roots=tuple(_entry_point(folder, path) for path in options["roots"]),
        policy_file=options["policy_file"],
        clusters_file=options["clusters_file"],
        rendered=options["rendered"],
        repo_map=parse_repo_map(options["repo_map"]),
        offline=options["offline"],
        jobs=options["jobs"] or 0,
        use_cache=not options["no_cache"],
        kube_version=options["kube_version"] or "",
        api_versions=api_versions(options),
        allow_incomplete=("*",) if options["allow_incomplete"] else (),
    )


def _entry_point(folder: Path, path: Path) -> Path:
    for candidate in (folder / path, path):
        if candidate.exists():
            return candidate
    raise StewardError(f"--root {path} does not exist, in the repository or in the working directory")


def load(root: Path, options: RepositoryOptions) -> Repository:
    from cmp.repository.load import load_repository

    with show_progress() as progress:
        return load_repository(root, options, progress)


def require_coverage(repository: Repository, *, quietly: bool = False) -> None:
    """Stop if an app could not be rendered, unless the user accepts that. It may ship a CRD that the choice misses."""
    if missed := repository.unaccepted_failures:
        raise StewardError(f"these apps could not be rendered:\n{failures_text(missed)}\n{ACCEPTING}")
    if repository.failures and not quietly:
        click.echo(f"warning: going on without these apps:\n{failures_text(repository.failures)}", err=True)
    if not any(repository.apps):
        raise StewardError(f"no app was found in {repository.root}. Name the entry point with --root")
