"""Reads what a command line names: a file, a folder, a chart, a kustomization, or one of those at a Git revision."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from cmp.clients.files import read_bytes, scratch_directory
from cmp.errors import StewardError
from cmp.kube.manifests import read_manifests
from cmp.kube.resource import Resource
from cmp.limits import MAX_INPUT_BYTES
from cmp.policy.layers import FILE_NAME
from cmp.review.inputs.folders import search
from cmp.source.render import ARCHIVE_SUFFIXES, render_path
from cmp.source.workspace import KUSTOMIZATION_NAMES, discover_tool, find_root, real_path

if TYPE_CHECKING:
    from cmp.source.parameters import HelmFlags

CLUSTER = "cluster"

_GIT = "git:"
_MAY_HOLD_A_CRD = re.compile(rb"CustomResourceDefinition")
_CRD_KIND = re.compile(
    rb"""^[ -]{0,4}kind: *["']?CustomResourceDefinition\b|"kind": *"CustomResourceDefinition""", re.M
)


class Home(NamedTuple):
    """The repository that a review is about: its policy applies, and its custom resources are checked."""

    directory: Path
    root: Path | None


def read_crds(side: str, flags: "HelmFlags | None" = None) -> list[Resource]:
    """The CRDs on one side of a review. `flags` apply if it is a chart."""
    resources = _read_revision(side, flags) if side.startswith(_GIT) else _read_path(side, flags)
    return [resource for resource in resources if resource.is_crd]


def read_new_copies(path: str | None) -> dict[str, Resource]:
    """Read the CRDs that `--new-copy` names, by name."""
    copies = {crd.name: crd for crd in read_crds(path)} if path else {}
    if path and not copies:
        raise StewardError(f"--new-copy {path} holds no CRD; for a chart that needs values, give its render")
    return copies


def no_crds(sides: Sequence[str]) -> StewardError:
    return StewardError(
        f"found no CRD in {' or '.join(sides)}. If a chart renders its CRDs only when asked, pass --set or --values"
    )


def is_rendered(path: Path) -> bool:
    return discover_tool(path) != "directory" if path.is_dir() else path.name.endswith(ARCHIVE_SUFFIXES)


def render(path: Path, flags: "HelmFlags | None" = None, *, offline: bool = False) -> list[Resource]:
    """A chart's or kustomization's objects. They are on no line of any file, so each is placed at the file on top."""
    is_chart = path.is_file() or discover_tool(path) == "helm"
    resources = render_path(str(path), flags=flags if is_chart else None, offline=offline).resources
    top = next((path / name for name in (*KUSTOMIZATION_NAMES, "Chart.yaml") if (path / name).is_file()), path)
    for resource in resources:
        resource.origin, resource.line = str(top), 0
    return resources


def home_of(side: str) -> Home:
    """The checkout that holds the side, else the one that we stand in. Without Git, the working directory."""
    here = real_path(".")
    path = Path(side.split(":", 2)[-1] if side.startswith(_GIT) else side)
    is_local = side not in (CLUSTER, "-") and (path.is_dir() or path.is_file()) and not side.startswith("/dev/")
    directory = real_path(path if path.is_dir() else path.parent) if is_local else here
    if root := find_root(directory):
        return Home(directory, root)
    # A home directory is no repository, and searching it would take minutes.
    is_project = here not in (here.parent, real_path(os.path.expanduser("~")))  # noqa: PTH111 - Path.home() can raise
    if is_project and directory.is_relative_to(here):
        return Home(directory, here)
    if (directory / FILE_NAME).is_file():
        return Home(directory, directory)
    return Home(here, find_root(here) or (here if is_project and (here / FILE_NAME).is_file() else None))


def _read_path(name: str, flags: "HelmFlags | None") -> list[Resource]:
    path = Path(name)
    if name != "-" and path.exists() and is_rendered(path):
        return render(path, flags)
    if name != "-" and path.is_dir():
        found = search(path, _MAY_HOLD_A_CRD, lambda chart: render(chart, flags))
        for failed, error in found.failures.items():
            # Values files and the like mention the word without being manifests.
            if failed.is_dir() or _CRD_KIND.search(read_bytes(failed).replace(b"\0", b"")):
                raise error
        return found.resources
    if name.endswith(".gz"):
        return read_manifests(_decompress(path), name)
    return render_path(name).resources


def _decompress(path: Path) -> bytes:
    import gzip
    import zlib

    try:
        with gzip.open(path) as stream:
            return stream.read(MAX_INPUT_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise StewardError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None


def _read_revision(side: str, flags: "HelmFlags | None") -> list[Resource]:
    from cmp.clients import git

    revision, separator, name = side.removeprefix(_GIT).partition(":")
    if not revision or not separator:
        raise StewardError(f"{side} is not of the form git:REF:PATH, as in git:main:crds")
    wanted = real_path(name or ".")
    root = find_root(wanted)
    if root is None:
        raise StewardError(f"{side}: {wanted} is not in a Git repository; run the command inside one")
    try:
        git.run_git(["rev-parse", "--verify", "--end-of-options", f"{revision}^{{tree}}"], root)
    except git.GitError as error:
        raise StewardError(f"{side}: {revision} is no revision in {root}; fetch it first ({error})") from None
    with scratch_directory() as copy:
        git.export(root, revision, copy)
        (copy / ".git").mkdir()  # marks the boundary that a render may not read past
        # A path counts from the working directory, like the other side's, or else from the root, as in `git show`.
        candidates = (copy / wanted.relative_to(root), real_path(copy / name))
        path = next((path for path in candidates if path.is_relative_to(copy) and path.exists()), None)
        if path is None:
            raise StewardError(f"{side}: {name} does not exist at {revision}; name a file or folder that does")
        try:
            resources = _read_path(str(path), flags)
        except StewardError as error:
            raise StewardError(str(error).replace(f"{copy}/", f"{_GIT}{revision}:")) from None
    for resource in resources:
        resource.origin = resource.origin.replace(f"{copy}/", f"{_GIT}{revision}:")
    return resources
