"""Opens a definition, from the cache where it can. Whatever goes wrong is that app's gap, and never the audit's end."""

import os
import pickle
import time
from contextlib import suppress

from cmp.argocd.application import Application
from cmp.errors import StewardError
from cmp.repository.discover.graph import Outcome
from cmp.repository.render.application import local_directories, open_application
from cmp.repository.render.application_set import open_application_set
from cmp.repository.render.context import RenderContext, RenderTask
from cmp.repository.render.store import unpickle

_MAX_REASON = 600


def recall(site: RenderContext, task: RenderTask) -> Outcome | None:
    record = site.store.get(site.key(task))
    if record is None:
        return None
    try:
        digests, outcome = unpickle(record)
    except (pickle.UnpicklingError, AttributeError, ImportError, EOFError, TypeError, ValueError):
        return None
    if not isinstance(outcome, Outcome) or not site.inputs.are_unchanged(digests):
        return None
    return outcome if all(site.store.keep(item.digest) for item in outcome.contents.shipped if item.digest) else None


def open_task(site: RenderContext, task: RenderTask) -> Outcome:
    try:
        if task.definition.kind == "ApplicationSet":
            return open_application_set(site, task)
        started = time.time_ns()
        opened = open_application(site, task)
        if opened.is_repeatable and (digests := site.inputs.record(opened.inputs, started)) is not None:
            site.store.put(site.key(task), pickle.dumps((digests, opened.outcome)))
        return opened.outcome
    except (StewardError, OSError) as error:
        return _failure(site, task, str(error))
    except Exception as error:
        if os.environ.get("CMP_DEBUG"):
            raise
        # The exception's own text could quote a Secret.
        reason = f"internal error ({type(error).__name__}); check the fields of this {task.definition.kind}"
        return _failure(site, task, f"{reason}, and run with CMP_DEBUG=1 for a traceback to report")


def _failure(site: RenderContext, task: RenderTask, message: str) -> Outcome:
    reason = " ".join(message.replace(f"{site.root}/", "").split())
    reads: set[str] = set()
    # A chart that its app cannot render must not be taken for an entry point and rendered with other values.
    with suppress(StewardError):
        if task.definition.kind != "ApplicationSet":
            reads = local_directories(site, Application.from_object(task.definition.manifest))
    return Outcome(reads=frozenset(reads), failures=(reason[:_MAX_REASON] + "..." * (len(reason) > _MAX_REASON),))
