"""What every render of one survey shares. It is sent once to each worker process."""

import json
import os
import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from cmp.commands.audit.clusters import Registration
from cmp.commands.audit.discover.found import Definition
from cmp.commands.audit.options import SurveyOptions
from cmp.commands.audit.render.fingerprint import Inputs
from cmp.commands.audit.render.store import Store, digest_of
from cmp.kube.resource import Resource
from cmp.policy.model import Policy
from cmp.source.repositories import Repositories


class Task(NamedTuple):
    definition: Definition
    manifests: tuple[Path, ...] = ()  # from --rendered, in place of a render
    clusters: tuple[Registration, ...] | None = None  # for a clusters generator


class Worksite(NamedTuple):
    root: Path
    repositories: Repositories
    options: SurveyOptions
    store: Store
    inputs: Inputs
    toolchain: str
    circumstances: str  # all else that a render depends on, apart from its task and its inputs

    def relative(self, path: Path | str) -> str:
        """Paths in the repository are kept relative, so that a checkout of another revision shares the cache."""
        text = str(path)
        return "." if text == str(self.root) else text.removeprefix(f"{self.root}{os.sep}")

    def key(self, task: Task) -> str:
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
