"""Reads policy files and CRD sources from Git through the repo server, with the credentials of the request."""

import re
from collections.abc import Callable, Iterable
from pathlib import PurePosixPath

from cmp.commands.proxy.memo import Memo
from cmp.commands.proxy.messages import GitFilesRequest, GitFilesResponse, Message
from cmp.policy.layers import FILE_NAME
from cmp.source.repositories import FULL_COMMIT

# The second is read only to be refused, as it is on disk.
_NAMES = (FILE_NAME, ".cmp.yml")
_DEEPEST_FOLDER = 5


class GitFiles:
    """One revision of one repository. `ask` calls GetGitFiles.

    It asks by glob, which never returns a file from outside the repository. A Git pathspec follows any link, and a
    reply from Argo CD's cache can name a commit whose links it has not checked. `**` would walk through such a link.
    """

    def __init__(self, ask: Callable[[bytes], bytes], memo: Memo, query: Message) -> None:
        self._ask, self._memo, self._query = ask, memo, query

    def policies(self, folder: str) -> dict[str, bytes]:
        """The policy files from the root down to `folder`."""
        parents = (PurePosixPath(folder), *PurePosixPath(folder).parents)
        wanted = [str(parent / name) for parent in parents for name in _NAMES]
        found = self._get(_any_of(map(_escaped, wanted)))
        return {name: found[name] for name in wanted if name in found}

    def under(self, path: str) -> dict[str, bytes]:
        """The manifests in the folder at `path`, or else the file there."""
        levels = _any_of("*/" * depth + "*" for depth in range(_DEEPEST_FOLDER))
        return self._get(f"{_escaped(path)}/{levels}.{{yaml,yml,json}}") or self._get(_escaped(path))

    def _get(self, pattern: str) -> dict[str, bytes]:
        query = GitFilesRequest(path=pattern, NewGitFileGlobbingEnabled=True)
        query.MergeFrom(self._query)
        request = query.SerializeToString()

        def fetch() -> dict[str, bytes]:
            return {entry.key: entry.value for entry in GitFilesResponse.FromString(self._ask(request)).map}

        # The credentials are part of the key, so that no project is served what another was allowed to read.
        return self._memo.get([request], fetch) if re.fullmatch(FULL_COMMIT, query.revision) else fetch()


def _any_of(patterns: Iterable[str]) -> str:
    return f"{{{','.join(patterns)}}}"


def _escaped(path: str) -> str:
    return re.sub(r"[\\*?\[\]{},]", r"\\\g<0>", path)
