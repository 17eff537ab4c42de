"""Finds what a failed sync lacked, so that auto-sync can try again once that has appeared.

Auto-sync gives up on a revision after its retries, however late a provider comes.
"""

import re

from cmp.argocd.status import AppStatus, Result
from cmp.commands.controller.gates import SUPERSEDED
from cmp.dependencies.model import Requirement
from cmp.readiness.providers import lacks

_NOT_SERVED = re.compile(r"could not find \S+ for requested|no matches for kind|could not find the requested resource")
_WEBHOOK_DOWN = re.compile(r"failed calling webhook|conversion webhook for")
_NO_NAMESPACE = re.compile(r'namespaces "([a-z0-9-]+)" not found')


def is_given_up(app: AppStatus) -> bool:
    """Whether the last sync has failed, and auto-sync would make another if it had not."""
    has_failed = app.operation is not None and app.operation.has_failed
    return has_failed and app.is_automated and not app.has_request and not app.is_being_deleted


def was_superseded(app: AppStatus) -> bool:
    """Whether we terminated it. Auto-sync then stays away if the newer revision touches none of the app's paths."""
    return app.operation is not None and any(result.message == SUPERSEDED for result in app.operation.results)


def lacked(app: AppStatus) -> list[Requirement]:
    """List what the last sync of a rewritten app lacked, unless somebody terminated it."""
    operation = app.operation
    if operation is None or operation.message.startswith("Operation terminat") or app.sync != "OutOfSync":
        return []
    if not app.has_report and not lacks(app):
        return []
    failed = [result for result in operation.results if result.status == "SyncFailed" and not result.may_be_gate]
    # No sync fails for want of an injector, so one that never comes must not keep it from being tried again.
    gated = [needed for needed in lacks(app) if needed.type != "injector"]
    return list(dict.fromkeys([*gated, *(needed for result in failed for needed in _shown_by(result))]))


def _shown_by(result: Result) -> list[Requirement]:
    """Read what was missing from the error of an apply, as in a self-heal, which has no gate."""
    kind = Requirement("kind", result.key.group, result.version, result.key.kind)
    if namespace := _NO_NAMESPACE.search(result.message):
        return [Requirement("object", "", "v1", "Namespace", name=namespace[1])]
    if _NOT_SERVED.search(result.message) or _WEBHOOK_DOWN.search(result.message):
        return [kind, kind._replace(type="webhooks", namespace=result.key.namespace)]
    return []
