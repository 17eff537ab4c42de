"""Expands an ApplicationSet for a survey, which remembers what it read and what Helm answered."""

import functools
from collections.abc import Mapping

from cmp.commands.audit.appset.expand import expand
from cmp.commands.audit.appset.git import Tree
from cmp.commands.audit.appset.outside import helm_template, open_tree
from cmp.commands.audit.discover.found import Found, define
from cmp.commands.audit.discover.graph import Outcome
from cmp.commands.audit.render.worksite import Task, Worksite


def open_application_set(site: Worksite, task: Task) -> Outcome:
    reads: set[str] = set()

    @functools.cache
    def tree(url: str, revision: str) -> Tree:
        return open_tree(site.repositories, url, revision, lambda path: reads.add(site.relative(path)))

    expansion = expand(task.definition.manifest, functools.partial(_remembered, site), tree, task.clusters)
    definitions = tuple(define("Application", item.application, wave=item.step) for item in expansion.generated)
    return Outcome(Found(definitions), reads=frozenset(reads), failures=tuple(expansion.failures))


def _remembered(site: Worksite, files: Mapping[str, str]) -> bytes:
    name = site.name("template", files)
    if (output := site.store.get(name)) is None:
        site.store.put(name, output := helm_template(files))
    return output
