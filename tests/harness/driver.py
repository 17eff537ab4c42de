"""Builds the Go program in tests/driver, once for each version of its source, and calls it.

`python -m tests.harness.driver` builds it ahead of the tests. With `vet`, it runs `go vet` on the same build cache.
"""

import fcntl
import functools
import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

from tests.harness.command import run
from tests.harness.tools import ROOT, TOOLS, require, unavailable

SOURCE = ROOT / "tests" / "driver"
# Argo CD is large, and compiles faster without debugging data.
COMPILE_FLAGS = "-gcflags=all=-dwarf=false"
# Argo CD may need a newer Go than the installed one, which then fetches it as a module.
TOOLCHAIN = {"GOTOOLCHAIN": "auto"}


class ArgoError(RuntimeError):
    """Argo CD refused, in its own words."""


@functools.cache
def program() -> Path:
    _skip_if_quick()
    digest = hashlib.sha256(COMPILE_FLAGS.encode())
    for path in sorted([*SOURCE.glob("*.go"), *SOURCE.glob("go.*")]):
        digest.update(path.read_bytes())
    binary = TOOLS / "driver" / f"driver-{digest.hexdigest()[:12]}"
    if not binary.exists():
        binary.parent.mkdir(parents=True, exist_ok=True)
        with (binary.parent / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not binary.exists():
                _build(binary)
    return binary


def call(command: str, request: dict, env: dict, timeout: float):
    result = run(program(), command, stdin=json.dumps(request), env=env, timeout=timeout)
    if result.status != 0:
        raise ArgoError(result.stderr)
    return result.json()


def argo_cd_source() -> Path:
    """The folder of the Argo CD module that the driver depends on."""
    return module_source("github.com/argoproj/argo-cd/v3")


def module_source(module: str) -> Path:
    _skip_if_quick()
    return Path(run(require("go"), "mod", "download", "-json", module, cwd=SOURCE, env=TOOLCHAIN).ok().json()["Dir"])


def _skip_if_quick() -> None:
    if os.environ.get("CMP_QUICK"):
        unavailable("it needs Argo CD's own code; run scripts/test --all")


def _build(binary: Path) -> None:
    partial = binary.with_name("partial")
    _go("build", "-ldflags=-s -w", "-o", partial)
    partial.replace(binary)


def _go(verb: str, *args) -> None:
    env = {**os.environ, **TOOLCHAIN}
    subprocess.run([require("go"), verb, COMPILE_FLAGS, "-buildvcs=false", *args, "."], cwd=SOURCE, env=env, check=True)


if __name__ == "__main__":
    if sys.argv[1:] == ["vet"]:
        _go("vet")
    else:
        print(program())
