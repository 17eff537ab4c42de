"""Surveys the repository as it was at another revision, without touching the user's checkout."""

import os
from pathlib import Path

from cmp.clients.files import scratch_directory
from cmp.clients.git import GitError, export, remotes, run_git
from cmp.errors import StewardError
from cmp.repository.load import Progress, load_repository
from cmp.repository.model import Repository
from cmp.repository.options import RepositoryOptions


def resolve_base(root: Path, ref: str) -> str:
    """Where the current branch left `ref`, so that later commits to it don't look like our changes."""
    try:
        commit = run_git(["rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}"], root).strip()
    except GitError:
        raise StewardError(
            f"--base {ref} is no commit of {root}. Check the name; in CI, fetch it first (`fetch-depth: 0`)"
        ) from None
    try:
        return run_git(["merge-base", commit, "HEAD"], root).strip()
    except GitError:
        return commit  # a shallow clone has no common history to find


def load_base(root: Path, commit: str, options: RepositoryOptions, progress: Progress | None = None) -> Repository:
    with scratch_directory() as scratch:
        old = scratch / "base"
        export(root, commit, old)

        def moved(path: Path) -> Path:
            real = Path(os.path.realpath(path))
            return old / real.relative_to(root) if real.is_relative_to(root) else real

        def moved_if_committed(path: Path | None) -> Path | None:
            return moved(path) if path and moved(path).exists() else path

        then = options._replace(
            roots=tuple(map(moved, options.roots)),
            policy_file=moved_if_committed(options.policy_file),
            clusters_file=moved_if_committed(options.clusters_file),
            # Manifests rendered from today's commit say nothing of the base.
            rendered=path if (path := moved_if_committed(options.rendered)) != options.rendered else None,
            repo_map={**dict.fromkeys(remotes(root), old), **{u: moved(p) for u, p in options.repo_map.items()}},
        )
        try:
            return load_repository(old, then, progress)
        except StewardError as error:
            raise StewardError(f"at the base revision, {str(error).replace(f'{old}/', '')}") from None
