"""A copy of what a kustomization reads, for the renders that write: `kustomize edit`, and charts that are pulled.

Every path keeps its place and every link stays a link, so that kustomize allows and refuses what it would in place.
"""

import os
import shutil
from pathlib import Path

from cmp.source.workspace import real_path


class Stage:
    def __init__(self, base: Path) -> None:
        self.base = base
        self._copied: set[Path] = set()

    def path(self, original: Path) -> Path:
        return self.base / original.relative_to("/")

    def reach(self, original: Path) -> Path:
        """Recreate the folders and links on the way to `original`, and return where it really is."""
        real = Path("/")
        for part in original.parts[1:]:
            self.path(real).mkdir(parents=True, exist_ok=True)
            real /= part
            if os.path.islink(real):  # noqa: PTH114
                link, real = self.path(real), real_path(real)
                if not link.is_symlink():
                    link.symlink_to(self.path(real))
        return real

    def copy(self, original: Path) -> None:
        """Copy a file, or a folder with all that is in it. One that is missing is for kustomize to report."""
        if not os.path.exists(original):  # noqa: PTH110
            return
        real = self.reach(original)
        if real in self._copied:
            return
        self._copied.add(real)
        if real.is_dir():
            self.path(real).mkdir(parents=True, exist_ok=True)
            for entry in real.iterdir():
                if entry.name != ".git":
                    self.copy(entry)
        elif real.is_file():
            self.path(real).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(real, self.path(real))
