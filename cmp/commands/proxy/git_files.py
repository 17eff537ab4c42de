"""Reads policy files and CRD sources from Git through the repo server, with the credentials of the request."""

import re
from collections.abc import Callable
from pathlib import PurePosixPath

from cmp.commands.proxy.memo import Memo
from cmp.commands.proxy.messages import GitFilesRequest, GitFilesResponse, Message
from cmp.policy.layers import FILE_NAME
from cmp.source.repositories import FULL_COMMIT

# The second is read only to be refused, as it is on disk.
_NAMES = (FILE_NAME, ".cmp.yml")


class GitFiles:
    """One revision of one repository. `ask` calls GetGitFiles.

    The repo server has two ways to find files. A Git pathspec finds every app's policy in one checkout, but follows
    a link wherever it leads, so it is only for a commit that `was_rendered`: the repo server has checked its links.
    A glob never leaves the repository, but `**` would walk all of it, so each folder takes a call of its own.
    """

    def __init__(self, ask: Callable[[bytes], bytes], memo: Memo, query: Message, *, was_rendered: bool) -> None:
        self._ask, self._memo, self._query, self._was_rendered = ask, memo, query, was_rendered

    def policies(self, folder: str) -> dict[str, bytes]:
        """The policy files from the root down to `folder`."""
        parents = (PurePosixPath(folder), *PurePosixPath(folder).parents)
        wanted = [str(parent / name) for parent in parents for name in _NAMES]
        found = self._get("*.cmp.y*ml" if self._was_rendered else f"{{{','.join(map(_escaped, wanted))}}}")
        return {name: found[name] for name in wanted if name in found}

    def under(self, path: str) -> dict[str, bytes]:
        """The file at `path`. In a rendered commit it may also be a folder."""
        return self._get(f":(literal){path}" if self._was_rendered else _escaped(path))

    def _get(self, pattern: str) -> dict[str, bytes]:
        query = GitFilesRequest(path=pattern, NewGitFileGlobbingEnabled=not self._was_rendered)
        query.MergeFrom(self._query)
        request = query.SerializeToString()

        def fetch() -> dict[str, bytes]:
            return {entry.key: entry.value for entry in GitFilesResponse.FromString(self._ask(request)).map}

        # The credentials are part of the key, so that no project is served what another was allowed to read.
        return self._memo.get([request], fetch) if re.fullmatch(FULL_COMMIT, query.revision) else fetch()


def _escaped(path: str) -> str:
    return re.sub(r"[\\*?\[\]{},]", r"\\\g<0>", path)
