"""What all the renders of one repository share. It is sent once to each worker process."""

import functools
import json
import os
import pickle
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from cmp.clients.cache import Store
from cmp.clients.files import read_bytes
from cmp.clients.git import remotes
from cmp.digest import sha256
from cmp.kube.resource import Resource
from cmp.policy.layers import ADMINISTRATOR_VARIABLE
from cmp.policy.model import Policy
from cmp.policy.patterns import once_for_each
from cmp.repository.definitions import RenderTask
from cmp.repository.files import links, list_files
from cmp.repository.model import RepositoryOptions
from cmp.repository.render.cache import FileDigests, open_store, toolchain_digest, unpickle
from cmp.source.repositories import Repositories


class RenderContext(NamedTuple):
    root: Path
    repositories: Repositories
    options: RepositoryOptions
    store: Store
    files: FileDigests
    toolchain: str  # a digest of this program and those that it runs
    settings: str  # a digest of all else that a render depends on, apart from its task and the files that it reads
    policies: dict[str, Policy]  # by digest

    @classmethod
    def create(cls, root: Path, files: Sequence[str], options: RepositoryOptions) -> "RenderContext":
        repositories = Repositories(root, options.repo_map, options.offline)
        store, settings = open_store(options.use_cache), _settings_digest(root, files, options)
        return cls(root, repositories, options, store, FileDigests(root), toolchain_digest(), settings, {})

    def relative(self, path: Path | str) -> str:
        """A path from the repository's root, if it is inside. A checkout of another revision then shares the cache."""
        text = str(path)
        return "." if text == str(self.root) else text.removeprefix(f"{self.root}{os.sep}")

    def key(self, kind: str, *parts: str | list[str] | Mapping[str, str]) -> str:
        """The name in the store of a result that depends on `parts` and the toolchain alone."""
        return f"{kind}-{sha256(json.dumps([self.toolchain, *parts]).encode())}"

    def task_key(self, task: RenderTask) -> str:
        manifests = [self.relative(path) for path in task.manifests]
        return self.key("render", self.settings, task.definition.key, manifests)

    def keep_text(self, resource: Resource) -> str:
        """Store an object's text, and return the digest that loads it again."""
        digest = sha256(resource.text)
        if not self.store.holds(digest):
            self.store.put(digest, resource.text)
        return digest

    def keep_policy(self, policy: Policy) -> str:
        """Store the parts of a policy that the checks read, once for all its apps, and return their digest."""
        digest, data = _pickler(self.root)(policy)
        if digest not in self.policies:
            self.store.put(digest, data)
            self.policies[digest] = unpickle(data)
        return digest

    def policy(self, digest: str) -> Policy | None:
        """What `keep_policy` stored, in any process or run, or None if that is gone."""
        if digest not in self.policies and (data := self.store.get(digest)):
            self.policies[digest] = unpickle(data)
        return self.policies.get(digest)


@functools.cache
def _pickler(root: Path) -> Callable[[Policy], tuple[str, bytes]]:
    @once_for_each
    def pickled(policy: Policy) -> tuple[str, bytes]:
        owners = tuple(rule._replace(file=rule.file.removeprefix(f"{root}/")) for rule in policy.owners)
        files = tuple(file.removeprefix(f"{root}/") for file in policy.files)
        unread = {name: Policy._field_defaults[name] for name in ("apps", "waits", "releases", "given", "audit")}
        data = pickle.dumps(policy._replace(files=files, owners=owners, **unread))
        return sha256(data), data

    return pickled


def _settings_digest(root: Path, files: Sequence[str], options: RepositoryOptions) -> str:
    def portable(path: Path) -> str:
        return "." if Path(os.path.realpath(path)) == root else os.path.realpath(path)

    policies = [options.policy_file, os.environ.get(ADMINISTRATOR_VARIABLE)]
    mapped = {url: portable(path) for url, path in options.repo_map.items()}
    others = [Path(path) for path in sorted({*mapped.values()} - {"."})]
    settings = [
        options.kube_version,
        options.api_versions,
        options.renderers,
        options.proxy,
        [path and (os.path.realpath(path), read_bytes(Path(path))) for path in policies],
        # Which repositories are local, and so are read as they are on disk.
        sorted({**dict.fromkeys(remotes(root), "."), **mapped}.items()),
        # A render reports its inputs with links resolved, so it would not notice a link that points elsewhere now.
        [links(root, files), *(links(path, list_files(path)) for path in others)],
    ]
    return sha256(ascii(settings).encode())
