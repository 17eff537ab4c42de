"""Runs programs as a user would, in a process of their own, and keeps all that they print."""

import json
import os
import subprocess
from dataclasses import dataclass

from tests.harness import manifests
from tests.harness.tools import SCRIPTS

# Generous, because it only has to end a hung test on a loaded machine.
TIMEOUT = 300


@dataclass(frozen=True)
class Result:
    args: tuple[str, ...]
    status: int
    raw_stdout: bytes
    stderr: str

    @property
    def stdout(self) -> str:
        return self.raw_stdout.decode()

    def ok(self) -> "Result":
        assert self.status == 0, f"{' '.join(self.args)} exited with {self.status}:\n{self.stdout[-2000:]}{self.stderr}"
        return self

    def json(self):
        return json.loads(self.raw_stdout)

    def objects(self) -> list[dict]:
        return manifests.load(self.stdout)


def run(*args, stdin: str | bytes = b"", env=None, cwd=None, timeout: float = TIMEOUT) -> Result:
    """`env` is laid over the test's environment; a value of None removes the variable."""
    command = tuple(str(arg) for arg in args)
    wide = {"COLUMNS": 4000}  # so that a sentence can be looked for on one line
    merged = {name: str(value) for name, value in (os.environ | wide | (env or {})).items() if value is not None}
    data = stdin.encode() if isinstance(stdin, str) else stdin
    done = subprocess.run(command, input=data, env=merged, cwd=cwd, timeout=timeout, capture_output=True, check=False)
    return Result(command, done.returncode, done.stdout, done.stderr.decode(errors="replace"))


def run_cmp(*args, **options) -> Result:
    """Run the installed `cmp` command. Takes the options of `run`."""
    return run(SCRIPTS / "cmp", *args, **options)
