"""Starts programs, as no other module may: never through a shell, with a timeout, and leaving no child behind."""

import contextlib
import os
import signal
import subprocess
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from cmp.clients.deadline import Deadline
from cmp.errors import StewardError

DEFAULT_TIMEOUT = 300.0
_WAKE_SECONDS = 1.0

# Children of every thread, so that the main thread can end them all when it is told to stop.
_running: set[subprocess.Popen[bytes]] = set()
# The threads that are starting a child. It exists before anything would clean up, so they must not be interrupted.
_starting: set[int] = set()
_stops: list[BaseException] = []


class Completed(NamedTuple):
    status: int
    stdout: bytes
    stderr: str


class ProcessError(StewardError):
    def __init__(self, message: str, status: int | None = None, stderr: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.stderr = stderr


def run(
    args: Sequence[str | Path],
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    timeout: float = DEFAULT_TIMEOUT,
    check: bool = True,
) -> Completed:
    """Run a program to its end. `env`, when given, is the child's whole environment."""
    command = [str(arg) for arg in args]
    label = _label(command)
    _starting.add(threading.get_ident())
    try:
        child = _start(command, cwd, env)
    except BaseException:
        _finish_starting()
        raise
    # Leaving this block waits for the child. In the sidecar no init would, so it would stay as a zombie.
    with child:
        try:
            _running.add(child)
            _finish_starting()
            stdout, raw_stderr = _communicate(child, stdin, timeout)
        except subprocess.TimeoutExpired:
            raise ProcessError(f"{label} did not finish in {timeout:.0f} s and was stopped") from None
        finally:
            if child.returncode != 0:
                _kill_group(child)
            _running.discard(child)
    stderr = raw_stderr.decode(errors="replace").strip()
    if child.returncode < 0:
        raise ProcessError(f"{label} was killed by signal {-child.returncode}; check its memory limit", None, stderr)
    if check and child.returncode:
        raise ProcessError(f"{label} failed with status {child.returncode}: {stderr}", child.returncode, stderr)
    return Completed(child.returncode, stdout, stderr)


def stop(reason: BaseException) -> None:
    """For a signal handler: kill the programs that any thread is running, and raise `reason`.

    A thread that is starting a child raises it instead, as soon as it can kill that child and wait for it.
    """
    _stops.append(reason)
    for child in list(_running):
        _kill_group(child)
    if threading.get_ident() not in _starting:
        raise reason


def _finish_starting() -> None:
    """Let this thread be interrupted again, and raise the reason of a `stop` that came in the meantime."""
    _starting.discard(threading.get_ident())
    if _stops:
        raise _stops[0]


def _start(command: list[str], cwd: Path | None, env: Mapping[str, str] | None) -> subprocess.Popen[bytes]:
    pipe = subprocess.PIPE
    try:
        # A session of its own lets one signal reach the programs that the child starts.
        return subprocess.Popen(command, cwd=cwd, env=env, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True)
    except FileNotFoundError as error:
        if error.filename != command[0]:
            raise ProcessError(f"cannot run {command[0]} in {error.filename}: no such directory") from None
        raise ProcessError(f"{command[0]} is not installed; install it and put it on PATH") from None
    except (OSError, ValueError) as error:
        raise ProcessError(f"cannot run {command[0]}: {getattr(error, 'strerror', None) or error}") from None


def _communicate(child: subprocess.Popen[bytes], stdin: bytes, timeout: float) -> tuple[bytes, bytes]:
    """Wait for the child's output, waking now and then: a signal that comes just before a wait is handled after it.

    A child with input gets one wait, because a second `communicate` would not send the rest of that input.
    """
    deadline = Deadline(timeout)
    while not stdin and deadline.left > _WAKE_SECONDS:
        with contextlib.suppress(subprocess.TimeoutExpired):
            return child.communicate(timeout=_WAKE_SECONDS)
    return child.communicate(stdin, timeout=max(deadline.left, 0.001))


def _kill_group(child: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)


def _label(command: list[str]) -> str:
    """The program and its subcommand. Later arguments can hold secrets, so no message repeats them."""
    subcommand = command[1:2] if command[1:] and command[1].isalpha() else []
    return " ".join([Path(command[0]).name, *subcommand])
