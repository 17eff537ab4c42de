"""Expands an ApplicationSet for a survey, which remembers what it read and what Helm answered."""

import functools
from collections.abc import Mapping

from cmp.argocd.appset.expand import expand
from cmp.argocd.appset.git import Tree
from cmp.repository.application_sets import helm_template, open_tree
from cmp.repository.discover.found import Found, define
from cmp.repository.discover.graph import Outcome
from cmp.repository.render.context import RenderContext, RenderTask


def open_application_set(site: RenderContext, task: RenderTask) -> Outcome:
    reads: set[str] = set()

    @functools.cache
    def tree(url: str, revision: str) -> Tree:
        return open_tree(site.repositories, url, revision, lambda path: reads.add(site.relative(path)))

    expansion = expand(task.definition.manifest, functools.partial(_remembered, site), tree, task.clusters)
    definitions = tuple(define("Application", item.application, wave=item.step) for item in expansion.generated)
    return Outcome(Found(definitions), reads=frozenset(reads), failures=tuple(expansion.failures))


def _remembered(site: RenderContext, files: Mapping[str, str]) -> bytes:
    name = site.name("template", files)
    if (output := site.store.get(name)) is None:
        site.store.put(name, output := helm_template(files))
    return output
