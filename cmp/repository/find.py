"""Finds one Application of a repository by its name, however it is generated."""

from collections.abc import Sequence
from pathlib import Path

from cmp.argocd.application import Application
from cmp.errors import StewardError, suggestion
from cmp.output.failures import failures_text
from cmp.output.progress import no_progress
from cmp.output.wording import listing
from cmp.policy.model import Policy
from cmp.repository.definitions import AppDefinition, RenderResult, RenderTask
from cmp.repository.discover.search import AppSearch
from cmp.repository.files import list_files
from cmp.repository.model import RepositoryOptions
from cmp.repository.one_file import is_called
from cmp.repository.render.context import RenderContext
from cmp.repository.render.pool import Pool
from cmp.repository.render.run import TaskRunner

_NAMES_TO_CHOOSE_FROM = 12


class NoSuchApp(StewardError):
    """The repository has Applications, and none of that name."""


class _Found(Exception):
    """Ends the search, which would go on to render every other app."""


def find_application(root: Path, options: RepositoryOptions, name: str) -> Application | None:
    """The Application, or None if the repository has none at all."""
    files, seen = list_files(root), list[AppDefinition]()
    context = RenderContext.create(root, files, options)
    with Pool(context, options.jobs) as pool:
        run = TaskRunner(context, pool, no_progress, "")

        def render_unless_found(tasks: Sequence[RenderTask]) -> Sequence[RenderResult]:
            level = [task.definition for task in tasks if task.definition.kind == "Application"]
            seen.extend(level)
            if any(is_called(_application(each), name) for each in level):
                raise _Found
            return run(tasks)

        try:
            failures = AppSearch(root, options, render_unless_found).run(files, Policy()).tree.failures
        except _Found:
            return _only([each for each in seen if is_called(_application(each), name)], name)
    if not seen and not failures:
        return None
    names = sorted({each.name for each in seen})
    hint = suggestion(name, names)
    if not hint.startswith("did you mean"):
        hint = f"it has {listing(names, _NAMES_TO_CHOOSE_FROM) or 'none that could be read'}."
    hidden = f"\nThese could not be rendered, and may hold it:\n{failures_text(failures)}" if failures else ""
    raise NoSuchApp(f"this repository has no Application {name}; {hint}{hidden}")


def _only(found: Sequence[AppDefinition], name: str) -> Application:
    if found[1:]:
        places = listing(each.file or "an ApplicationSet" for each in found)
        raise StewardError(f"{name} is defined more than once, in {places}. Choose one with --application FILE")
    return _application(found[0])


def _application(definition: AppDefinition) -> Application:
    return Application.from_object(definition.manifest, definition.file or definition.name, definition.line)
