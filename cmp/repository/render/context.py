"""What every render of one survey shares. It is sent once to each worker process."""

import json
import os
import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from cmp.argocd.clusters import ArgoCluster
from cmp.kube.resource import Resource
from cmp.policy.model import Policy
from cmp.repository.discover.found import Definition
from cmp.repository.options import RepositoryOptions
from cmp.repository.render.fingerprint import Inputs
from cmp.repository.render.store import Store, digest_of
from cmp.source.repositories import Repositories


class RenderTask(NamedTuple):
    definition: Definition
    manifests: tuple[Path, ...] = ()  # from --rendered, in place of a render
    clusters: tuple[ArgoCluster, ...] | None = None  # for a clusters generator


class RenderContext(NamedTuple):
    root: Path
    repositories: Repositories
    options: RepositoryOptions
    store: Store
    inputs: Inputs
    toolchain: str
    circumstances: str  # all else that a render depends on, apart from its task and its inputs

    def relative(self, path: Path | str) -> str:
        """Paths in the repository are kept relative, so that a checkout of another revision shares the cache."""
        text = str(path)
        return "." if text == str(self.root) else text.removeprefix(f"{self.root}{os.sep}")

    def key(self, task: RenderTask) -> str:
        manifests = [self.relative(path) for path in task.manifests]
        return self.name("render", self.circumstances, task.definition.key, manifests)

    def name(self, kind: str, *parts: str | list[str] | Mapping[str, str]) -> str:
        return f"{kind}-{digest_of(json.dumps([self.toolchain, *parts]).encode())}"

    def keep(self, resource: Resource) -> str:
        digest = digest_of(resource.text)
        if not self.store.keep(digest):
            self.store.put(digest, resource.text)
        return digest

    def portable(self, policy: Policy) -> bytes:
        """The parts of a policy that checks read, in a form that is equal for equal policies."""
        owners = tuple(rule._replace(file=self.relative(rule.file)) for rule in policy.owners)
        files = tuple(map(self.relative, policy.files))
        return pickle.dumps(policy._replace(files=files, owners=owners, apps=(), releases=(), given=frozenset()))
