"""The controller's process, from its start to its stop."""

import os
import sys
import time
from collections.abc import Sequence

from cmp import __version__
from cmp.clients.cluster import connect
from cmp.clients.probes import serve_probes
from cmp.clients.signals import stop_requested
from cmp.clients.urls import Address
from cmp.commands.controller.destinations import TIMEOUT
from cmp.commands.controller.reconciler import Reconciler
from cmp.errors import StewardError
from cmp.output.log import log

_REVIEW_SECONDS = 0.5
_PROBE_SECONDS = 300


def serve(
    context: str | None, namespace: str, app_namespaces: Sequence[str], metrics: Address | None, orders_deletions: bool
) -> None:
    """Run until a signal comes. Nothing needs finishing then: each write stands alone, and no state is kept."""
    home, stopping = connect(context, TIMEOUT), stop_requested()
    reconciler = Reconciler(home, namespace, app_namespaces)
    if metrics:
        serve_probes(metrics, lambda: reconciler.argo.is_current)
    watchers = reconciler.argo.follow(home, stopping)
    log("info", "watching Applications", server=home.server, namespace=namespace, version=__version__)

    reviewed = ordered = 0
    probed: object = None
    while not stopping.wait(_REVIEW_SECONDS):
        if not all(thread.is_alive() for thread in watchers) and not stopping.is_set():
            raise StewardError("a watch has ended for good; please report it")
        if reviewed != reconciler.argo.version:
            reviewed = reconciler.argo.version
            reconciler.review_waits()
        if reconciler.argo.is_listed and probed != (due := (reconciler.argo.secrets, time.time() // _PROBE_SECONDS)):
            probed = due
            reconciler.probe_clusters()
        if orders_deletions and reconciler.argo.is_current and ordered != reconciler.argo.layout_version:
            ordered = reconciler.argo.layout_version
            reconciler.order_deletions()
    log("info", "stopped")
    sys.stderr.flush()
    os._exit(0)  # a thread that waits for a slow cluster would hold up an ordinary exit
