"""The files of a repository as Argo CD would see them after a commit: what Git ignores is not there."""

import os
from collections.abc import Sequence
from pathlib import Path

from cmp.clients.git import GitError, run_git
from cmp.clients.process import ProcessError


def list_files(root: Path) -> list[str]:
    """Sorted paths relative to `root`. Links are listed and never followed."""
    if (root / ".git").exists():
        try:
            listed = run_git(["ls-files", "-z", "--cached", "--others", "--exclude-standard"], root).split("\0")
        except (GitError, ProcessError):
            return _walk(root, root)
        files = []
        for name in sorted(set(filter(None, listed))):
            path = f"{root}/{name}"
            if os.path.isfile(path) or os.path.islink(path):  # noqa: PTH113, PTH114
                files.append(name)
            elif os.path.isdir(path):  # noqa: PTH112
                files += _walk(root, Path(path))  # a submodule
        return files
    return _walk(root, root)


def links(root: Path, files: Sequence[str]) -> dict[str, str]:
    """The symbolic links among `files`, and where each points."""
    return {name: os.readlink(path) for name in files if os.path.islink(path := f"{root}/{name}")}  # noqa: PTH114, PTH115


def _walk(root: Path, top: Path) -> list[str]:
    found = []
    for folder, folders, names in os.walk(top):
        folders[:] = [name for name in folders if name != ".git"]
        linked = [name for name in folders if Path(folder, name).is_symlink()]
        prefix = "" if folder == str(root) else f"{os.path.relpath(folder, root)}/"
        found += [prefix + name for name in (*names, *linked) if name != ".git"]
    return sorted(found)
