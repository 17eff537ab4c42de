"""Where a source lies, and the boundary that nothing in it may read past.

The boundary is the repository. Every path that a repository or an Application names goes through `Workspace`, which
resolves symbolic links before it decides.
"""

import os
from pathlib import Path
from typing import NamedTuple

from cmp.errors import StewardError

KUSTOMIZATION_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")


class Workspace(NamedTuple):
    """A source's folder, inside the repository that limits what it may read."""

    directory: Path  # With its links resolved, like `root`.
    root: Path | None  # None for a folder of the user's own that lies in no repository: it has no boundary.
    above: str = ""  # The path from the repository's root to `root`, when Argo CD streamed only a part of it.

    def resolve(self, name: str, what: str) -> Path:
        """The real path for a name in an Application: relative to the app, or to the root if it starts with `/`."""
        if not name.startswith("/"):
            return self.confine(self.directory / name, f"{what} {name}")
        root = self.root or self.directory
        return self.confine(root / os.path.relpath(os.path.normpath(f"./{name}"), self.above or "."), f"{what} {name}")

    def confine(self, path: Path, what: str) -> Path:
        """The real path, which need not exist; an error if it is outside. `..` is taken before links, as in Go."""
        real = real_path(os.path.normpath(path))
        if self.root and not real.is_relative_to(self.root):
            if self.above:
                raise StewardError(
                    f"{what} is outside {self.above}, the only part of the repository that Argo CD sent. "
                    "Add it to the Application's argocd.argoproj.io/manifest-generate-paths annotation"
                )
            raise StewardError(f"{what} is outside the repository. A source may read only files inside it")
        return real

    def files_under(self, directory: Path) -> list[tuple[str, Path]]:
        """The name and real path of every file that following links would find. A link to the outside is refused."""
        found, pending, seen = [], [directory], {directory}
        while pending:
            with os.scandir(pending.pop()) as entries:
                for entry in entries:
                    path = Path(entry.path)
                    real = self.confine(path, f"the link {self.show(path)}") if entry.is_symlink() else path
                    if not entry.is_dir():
                        found.append((entry.name, real))
                    elif real not in seen:
                        seen.add(real)
                        pending.append(real)
        return found

    def show(self, path: Path) -> str:
        """A path as messages show it: from the repository's root, and so without any temporary folder."""
        base = self.root or self.directory
        return os.path.normpath(Path(self.above, os.path.relpath(path, base)))


# The workspace of a source whose files have not been found yet. Nothing can be read from it.
NO_WORKSPACE = Workspace(Path("/nonexistent"), Path("/nonexistent"))


def real_path(path: str | Path) -> Path:
    if "\0" in str(path):
        raise StewardError(f"{str(path)!r} is not a path: it holds a NUL character")
    return Path(os.path.realpath(path))


def find_root(path: Path) -> Path | None:
    """The Git checkout that holds `path`."""
    real = real_path(path)
    return next((folder for folder in (real, *real.parents) if os.path.lexists(folder / ".git")), None)


def discover_tool(directory: Path) -> str:
    """The renderer that a folder's files call for. As in Argo CD, a kustomization wins over a chart."""
    if any((directory / name).is_file() for name in KUSTOMIZATION_NAMES):
        return "kustomize"
    return "helm" if (directory / "Chart.yaml").is_file() else "directory"
