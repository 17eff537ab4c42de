"""The I/O that expanding an ApplicationSet needs: reading repositories, and running Helm."""

from collections.abc import Callable, Mapping
from pathlib import Path

from cmp.argocd.appset.generators import GitTree
from cmp.argocd.appset.templates import TemplateFailed
from cmp.clients.files import read_bytes
from cmp.clients.process import ProcessError
from cmp.repository.files import list_files
from cmp.source.helm.template import render_templates
from cmp.source.repositories import Repositories
from cmp.source.workspace import Workspace


def open_tree(
    repositories: Repositories, url: str, revision: str, on_read: Callable[[Path], None] | None = None
) -> GitTree:
    """A repository at one revision, for a git generator. `on_read` is told of each file that is read."""
    root = repositories.locate(url, revision).root
    workspace = Workspace(root, root)

    def read(name: str) -> bytes:
        if on_read:
            on_read(root / name)
        return read_bytes(workspace.confine(root / name, name))

    return GitTree(list_files(root), read)


def helm_template(files: Mapping[str, str]) -> bytes:
    """What `helm template` prints for a chart of these files. Pass this to `expand`."""
    try:
        return render_templates(files)
    except ProcessError as error:
        raise TemplateFailed(error.stderr or str(error)) from None
