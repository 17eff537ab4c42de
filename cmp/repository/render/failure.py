"""Says why an app could not be rendered, in words that the apps which fail alike can share, and what would cure it."""

import json
from contextlib import suppress

from cmp.argocd.application import Application, ApplicationSource
from cmp.clients.cache import NotCached
from cmp.clients.git import remotes
from cmp.clients.urls import redact
from cmp.errors import NotFetched, StewardError
from cmp.repository.definitions import RenderResult, RenderTask
from cmp.repository.model import Cure
from cmp.repository.render.application import local_directories
from cmp.repository.render.context import RenderContext
from cmp.source.application import ForeignPlugin
from cmp.source.repositories import normalize_url
from cmp.source.workspace import discover_tool

_LONGEST_REASON = 600
_MAP = "name a local copy with `--repo-map URL=PATH`"


def failure(context: RenderContext, task: RenderTask, error: Exception) -> RenderResult:
    text = error.fact if isinstance(error, NotFetched) else str(error)
    reason = " ".join(text.replace(f"{context.root}/", "").split())
    if len(reason) > _LONGEST_REASON:
        reason = f"{reason[:_LONGEST_REASON]}..."
    reads: set[str] = set()
    sources: list[ApplicationSource] = []
    # A chart that its app cannot render must not be taken for an entry point and rendered with other values.
    with suppress(StewardError):
        if task.definition.kind != "ApplicationSet":
            application = Application.from_object(task.definition.manifest)
            reads, sources = local_directories(context, application), list(application.sources)
    cause, cures = _cause(context, error, sources)
    # A cause that names its subject leaves nothing for the reason to add.
    return RenderResult(reads=frozenset(reads), failures=(cause if cures else reason,), cause=cause, cures=cures)


def _cause(context: RenderContext, error: Exception, sources: list[ApplicationSource]) -> tuple[str, tuple[Cure, ...]]:
    here = [each for each in sources if each.is_git and each.path.strip("./") and (context.root / each.path).is_dir()]
    if isinstance(error, ForeignPlugin):
        tools = [discover_tool(context.root / each.path) for each in here if each.plugin_name == error.plugin]
        tool = next((each for each in tools if each != "directory"), "")
        name = error.plugin or "*"
        setting = f"audit: {{renderers: {{{json.dumps(name)}: {tool or 'directory'}}}}}"
        return (
            f"The source is rendered by {error.which}, which cannot run here. "
            f"If it {f'runs {tool}' if tool else 'reads plain files'}, add `{setting}` to .cmp.yaml. "
            "Otherwise give its output with `--rendered`."
        ), (Cure("renderers", name, tool),)
    if not isinstance(error, NotFetched):
        return "", ()
    for url in (redact(each.repo_url) for each in here if not context.repositories.local(each.repo_url)):
        if url in str(error) and _may_be_this_repository(url, context):
            return (
                f"{url} is not a Git remote of this checkout, though the app's folder is here. "
                f"If it is this repository, add `audit: {{repoMap: {{{json.dumps(url)}: .}}}}` to .cmp.yaml."
            ), (Cure("repoMap", url, "."),)
    if isinstance(error, NotCached):
        return f"A download is needed, and --offline allows none. Run once without it, or {_MAP}.", ()
    return f"A download failed. Check the network and your credentials, or {_MAP}.", ()


def _may_be_this_repository(url: str, context: RenderContext) -> bool:
    """A mirror keeps the name. Other repositories of one company often have the same folders."""
    names = {normalize_url(remote).rpartition("/")[2] for remote in remotes(context.root)}
    return not names or normalize_url(url).rpartition("/")[2] in names
