"""The controller's metrics, and the Events and log lines in which it says what it did."""

import time

from prometheus_client import Counter, Gauge, Histogram

from cmp.argocd.status import AppStatus, timestamp
from cmp.clients.cluster import EVENTS, Cluster, ClusterError, ConflictError
from cmp.commands.controller.actions import WARNINGS, Action
from cmp.digest import sha256
from cmp.output.log import log

_PREFIX = "crd_steward_controller"
_LONGEST_MESSAGE = 1024

ACTIONS = Counter(f"{_PREFIX}_actions", "What the controller has done, by the reason of its Event.", ["reason"])
ERRORS = Counter(f"{_PREFIX}_errors", "Reconciliations that failed, and are tried again.", ["error"])
WATCH_FAILURES = Counter(f"{_PREFIX}_watch_failures", "Watches of Argo CD's objects that failed.", ["kind"])
APPLICATION_COUNT = Gauge(f"{_PREFIX}_applications", "The Applications that it watches.")
WAITING_GATES = Gauge(f"{_PREFIX}_waiting_gates", "The gates that hold a sync.")
REACHABLE = Gauge(f"{_PREFIX}_cluster_reachable", "0 for a cluster of Argo CD's that it cannot reach.", ["server"])
HEALTH_CHECK = Gauge(f"{_PREFIX}_health_check_installed", "0 while argocd-cm lacks the health check for gates.")
GATE_SECONDS = Histogram(
    f"{_PREFIX}_gate_seconds", "How long gates held a sync.", buckets=(1, 2.5, 5, 10, 30, 60, 120, 300, 900)
)


def record(home: Cluster, app: AppStatus, action: Action, **details: object) -> None:
    """Say what was done, once for each attempt, however many replicas do it. Only the log gets `details`."""
    attempt = app.operation and (app.operation.started_at, app.operation.retry_count)
    subjects = [change.result.key for change in action.changes]
    digest = sha256(repr((app.uid, attempt, action.reason, action.message, subjects)).encode())[:16]
    now, is_warning = timestamp(time.time()), action.reason in WARNINGS
    application = {"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "uid": app.uid}
    event = {
        "metadata": {"name": f"{app.ref.name[:200].rstrip('.-')}.{digest}", "namespace": app.namespace},
        "involvedObject": {**application, "name": app.ref.name, "namespace": app.namespace},
        "type": "Warning" if is_warning else "Normal",
        "reason": action.reason,
        "message": action.message[:_LONGEST_MESSAGE],
        "source": {"component": "crd-steward-controller"},
        "firstTimestamp": now,
        "lastTimestamp": now,
        "count": 1,
    }
    try:
        home.create(EVENTS, event)
    except ConflictError:
        return
    except ClusterError as error:
        log("warning", "cannot write an Event", app=app.ref.instance, error=str(error))
    ACTIONS.labels(action.reason).inc()
    log("warning" if is_warning else "info", action.message, app=app.ref.instance, reason=action.reason, **details)
