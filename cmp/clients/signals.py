"""Ends a command on a signal, without importing `subprocess` into a render that starts no program."""

import signal
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import threading


def interrupt(reason: BaseException) -> None:
    """Raise `reason`, through `process.stop` if a program may be running."""
    # The module is absent, or half imported, only while no program has been started.
    if stop := getattr(sys.modules.get("cmp.clients.process"), "stop", None):
        stop(reason)
    else:
        raise reason


def stop_requested() -> "threading.Event":
    """Return an event that SIGTERM and SIGINT set, for a server that ends its work by itself."""
    import threading

    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        # The handler interrupts the main thread, which may hold the event's lock.
        signal.signal(number, lambda *_: threading.Thread(target=stopping.set).start())
    return stopping
