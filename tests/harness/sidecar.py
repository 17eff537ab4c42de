"""Argo CD's real CMP server, serving the project's plugin.yaml as the sidecar container does."""

import contextlib
import os
import stat
import tempfile
from pathlib import Path

from tests.harness import driver
from tests.harness.processes import Server, wait_for
from tests.harness.tools import ROOT


class Sidecar:
    """`with Sidecar(env={"CMP_POLICY": path}) as sidecar:`. Beside `env` it has PATH, a TMPDIR and no usable HOME."""

    def __init__(self, env: dict | None = None, config: Path = ROOT):
        self._env = {name: str(value) for name, value in (env or {}).items()}
        self._config = config

    def __enter__(self) -> "Sidecar":
        program = driver.program()
        with contextlib.ExitStack() as cleanup:
            # Not pytest's folder, whose path is too long for a socket's.
            folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="sidecar-")))
            self.sockets, self.tmp = folder / "plugins", folder / "tmp"
            self.sockets.mkdir()
            self.tmp.mkdir()
            env = {
                "PATH": os.environ["PATH"],
                "HOME": os.devnull,
                "TMPDIR": str(self.tmp),
                "ARGOCD_PLUGINSOCKFILEPATH": str(self.sockets),
                **self._env,
            }
            command = [program, "serve-plugin", self._config]
            self.server = cleanup.enter_context(Server(command, folder / "cmp-server.log", env))
            wait_for(self._listening, "the CMP server")
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    @property
    def log(self) -> str:
        return self.server.log.read_text(errors="replace")

    def _listening(self) -> bool:
        self.server.check_running()
        return any(stat.S_ISSOCK(path.stat().st_mode) for path in self.sockets.iterdir())
