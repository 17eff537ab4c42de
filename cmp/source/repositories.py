"""Finds the files behind a `repoURL`: the local checkout, a mapped folder, or a fetched commit.

A local checkout is used as it stands, whatever the revision, because the user wants to see its pending changes.
A fetched commit is cached as one verified archive, and unpacked for as long as the process lives.
"""

import atexit
import copy
import re
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from cmp.clients import git
from cmp.clients.cache import Cache, NotCached
from cmp.clients.deadline import Deadline
from cmp.clients.files import scratch_directory
from cmp.clients.urls import redact
from cmp.digest import sha256
from cmp.errors import NotFetched, StewardError
from cmp.source.workspace import find_root, real_path

FULL_COMMIT = r"[0-9a-f]{40}|[0-9a-f]{64}"
SHORT_COMMIT = r"[0-9a-f]{7,39}"


class Checkout(NamedTuple):
    root: Path
    revision: str  # The commit. Empty for a local checkout, whose commit is looked up only if something needs it.
    local: bool


def normalize_url(url: str) -> str:
    """One spelling for a repository, whether it is reached by https or by ssh."""
    text = url.strip().lower()
    if match := re.fullmatch(r"([a-z+]+)://(?:[^/]*@)?(\[[^]]*\]|[^/:]*)(:\d*)?[:/]?(.*)", text):
        # A port tells two web servers apart, but an ssh port says nothing of the https address.
        port = match[3] if match[1].startswith("http") and match[3] not in (None, ":", ":80", ":443") else ""
        text = f"{match[2]}{port}/{match[4]}"
    elif match := re.fullmatch(r"(?:[^/@]*@)?([^/:]+):/?(.*)", text):
        text = f"{match[1]}/{match[2]}"
    return text.rstrip("/").removesuffix(".git").rstrip("/")


def parse_repo_map(entries: Iterable[str]) -> dict[str, Path]:
    mapped = {}
    for entry in entries:
        url, _, path = entry.partition("=")
        if not url or not path:
            raise StewardError(f"--repo-map {redact(entry)} is not of the form URL=PATH")
        if not Path(path).expanduser().is_dir():
            raise StewardError(f"--repo-map names {path}, which is not a directory")
        mapped[url] = Path(path).expanduser()
    return mapped


class Repositories:
    """Finds and fetches the repositories of one run. It can be shared by threads, and pickled for a worker."""

    def __init__(
        self, checkout: Path | None, repo_map: Mapping[str, Path] | None = None, offline: bool = False
    ) -> None:
        self.checkout = real_path(checkout) if checkout else None
        self.offline = offline
        self._local = {normalize_url(url): real_path(path) for url, path in (repo_map or {}).items()}
        if self.checkout:
            self.add_checkout(self.checkout)
        self._commits: dict[tuple[str, str, str], str] = {}
        try:
            self._trees = real_path(tempfile.mkdtemp(prefix="crd-steward-"))
        except OSError as error:
            raise StewardError(f"cannot make a temporary directory: {error.strerror}; check TMPDIR") from None
        atexit.register(shutil.rmtree, self._trees, ignore_errors=True)

    @classmethod
    def around(cls, file: Path, repo_map: Mapping[str, Path], offline: bool) -> "Repositories":
        """The repositories for an Application in `file`: its own checkout first, then the working directory's."""
        roots = [root for root in (find_root(file), find_root(Path())) if root]
        repositories = cls(roots[0] if roots else None, repo_map, offline)
        for root in roots[1:]:
            repositories.add_checkout(root)
        return repositories

    def add_checkout(self, root: Path) -> None:
        """Use a checkout for the URLs of its remotes, except those that already have a folder."""
        if root != self._local.get(normalize_url(str(root))):
            for url in ("", str(root), *(git.remotes(root) if (root / ".git").exists() else ())):
                self._local.setdefault(normalize_url(url), root)

    def with_folder(self, url: str, folder: Path) -> "Repositories":
        """The same repositories, but with `folder` for `url`."""
        changed = copy.copy(self)
        changed._local = {**self._local, normalize_url(url): folder}
        return changed

    def local(self, url: str) -> Path | None:
        """The folder on this machine that stands for `url`, if any."""
        return self._local.get(normalize_url(url))

    def is_fetched(self, path: Path) -> bool:
        return path.is_relative_to(self._trees)

    def locate(self, url: str, revision: str, tag_prefix: str = "") -> Checkout:
        """The files of `url` at `revision`, fetched unless they are local."""
        if root := self.local(url):
            return Checkout(root, "", True)
        if not url:
            raise StewardError("a source has no repoURL")
        try:
            if (url, revision, tag_prefix) not in self._commits:
                self._commits[url, revision, tag_prefix] = self._resolve(url, revision or "HEAD", tag_prefix)
            commit = self._commits[url, revision, tag_prefix]
            return Checkout(self._tree(url, commit), commit, False)
        except git.GitError as error:
            raise NotFetched(
                f"cannot fetch {redact(url)} at {revision or 'HEAD'}: {error}",
                "If you have a checkout of it, name that with --repo-map URL=PATH",
            ) from error

    def _resolve(self, url: str, revision: str, tag_prefix: str) -> str:
        """The commit that a branch, tag, range or short commit stands for."""
        if re.fullmatch(FULL_COMMIT, revision):
            return revision
        cache, key = Cache.default(), f"revision {normalize_url(url)} {revision} {tag_prefix}".rstrip()
        if self.offline:
            return (cache.get(key) or self._not_cached(url, revision)).decode()
        from cmp.source.versions import prefixed_tag

        refs = git.remote_refs(url)
        tags = [name.removeprefix("refs/tags/") for name in refs if name.startswith("refs/tags/")]
        # Argo CD tries a range first, so the tag v1.2.0 wins over a branch called 1.x.
        tag = prefixed_tag(tags, revision, tag_prefix)
        wanted = tag or revision
        names = (f"refs/tags/{tag}",) if tag in tags else (wanted, f"refs/heads/{wanted}", f"refs/tags/{wanted}")
        commit = next((refs[name] for name in names if name in refs), None)
        if commit is None and revision.startswith("refs/"):
            commit = git.remote_ref(url, revision)
        if commit is None and re.fullmatch(SHORT_COMMIT, revision):
            commit = (cache.get(key) or b"").decode() or self._fetch(url, revision)[0]
        if commit is None:
            raise StewardError(f"{redact(url)} has no branch, tag or commit {wanted}. Correct the targetRevision")
        cache.put(key, commit.encode())
        return commit

    def _tree(self, url: str, commit: str) -> Path:
        """The folder with a commit's files, unpacked from the cache or fetched."""
        from cmp.clients.archive import unpack

        cache, key = Cache.default(), _tree_key(url, commit)
        tree = self._trees / sha256(key.encode())[:16]
        if tree.is_dir():
            return tree
        with cache.lock(key, Deadline.from_environment(), f"fetching {redact(url)}"):
            if tree.is_dir():
                return tree
            data = cache.get(key) or (self._not_cached(url, commit) if self.offline else self._fetch(url, commit)[1])
            draft = Path(tempfile.mkdtemp(dir=self._trees))
            unpack(data, draft, redact(url), links=True)
            with suppress(OSError):  # Without a usable cache there is no lock, and another render may be first.
                draft.rename(tree)
        return tree

    def _fetch(self, url: str, revision: str) -> tuple[str, bytes]:
        from cmp.clients.archive import pack

        with scratch_directory() as scratch:
            commit = git.clone(url, revision, scratch)
            data = pack(scratch)
        Cache.default().put(_tree_key(url, commit), data)
        return commit, data

    def _not_cached(self, url: str, revision: str) -> bytes:
        raise NotCached(
            f"{redact(url)} at {revision} is not in the cache", "Run once without --offline, or use --repo-map URL=PATH"
        )


def _tree_key(url: str, commit: str) -> str:
    return f"tree {normalize_url(url)} {commit}"
