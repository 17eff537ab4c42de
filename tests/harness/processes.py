"""Servers that a test starts and stops, and waiting without a busy loop."""

import socket
import subprocess
import time
from pathlib import Path


def wait_for(condition, what: str, timeout: float = 120, interval: float = 0.1):
    """Poll until `condition()` is truthy, and return its value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout:g} s for {what}")
        time.sleep(interval)
    return value


def free_ports(count: int) -> list[int]:
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [item.getsockname()[1] for item in sockets]
    for item in sockets:
        item.close()
    return ports


class ServerExitedError(RuntimeError):
    pass


class Server:
    """A background process whose output goes to a log file. As a context manager, it ends with the block."""

    def __init__(self, command: list, log: Path, env: dict[str, str] | None = None):
        self.log = log
        with log.open("wb") as output:
            self.process = subprocess.Popen(
                [str(part) for part in command], stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=env
            )

    def check_running(self) -> None:
        if self.process.poll() is not None:
            raise ServerExitedError(f"{self.log.stem} exited:\n{self.log.read_text(errors='replace')[-3000:]}")

    def stop(self) -> None:
        # Its state is thrown away, so a graceful shutdown would only cost time.
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
