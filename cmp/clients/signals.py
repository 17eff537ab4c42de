"""Ends the command from a signal handler, without importing `subprocess` into a render that starts no program."""

import sys


def interrupt(reason: BaseException) -> None:
    """Raise `reason`, through `process.stop` if a program may be running."""
    # The module is absent, or half imported, only while no program has been started.
    if stop := getattr(sys.modules.get("cmp.clients.process"), "stop", None):
        stop(reason)
    else:
        raise reason
