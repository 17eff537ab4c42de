"""The two things that the expansion of an ApplicationSet needs from outside: repositories and Helm."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from cmp.argocd.appset.git import Tree
from cmp.argocd.appset.go_templates import TemplateFailed
from cmp.clients.files import read_bytes, scratch_directory
from cmp.clients.process import ProcessError, run
from cmp.repository.discover.listing import list_files
from cmp.source.repositories import Repositories
from cmp.source.workspace import Workspace


def open_tree(
    repositories: Repositories, url: str, revision: str, on_read: Callable[[Path], None] | None = None
) -> Tree:
    root = repositories.locate(url, revision).root
    workspace = Workspace(root, root)

    def read(name: str) -> bytes:
        if on_read:
            on_read(root / name)
        return read_bytes(workspace.confine(root / name, name))

    return Tree(list_files(root), read)


def helm_template(files: Mapping[str, str]) -> bytes:
    with scratch_directory() as chart:
        (chart / "templates").mkdir()
        for path, text in files.items():
            (chart / path).write_bytes(text.encode(errors="replace"))
        try:
            return run(["helm", "template", "."], cwd=chart, env={**os.environ, "KUBECONFIG": os.devnull}).stdout
        except ProcessError as error:
            raise TemplateFailed(error.stderr or str(error)) from None
