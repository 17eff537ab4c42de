"""Finds the programs that tests run, and decides what a missing one means: a skip at a desk, a failure in CI."""

import functools
import os
import shutil
import subprocess
import sysconfig
from pathlib import Path
from typing import NoReturn

import pytest

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ROOT / ".tools"
SCRIPTS = Path(sysconfig.get_path("scripts"))

# Other programs share these names: Debian's yq is a wrapper around jq.
IDENTITY = {"yq": "mikefarah"}


def isolate_environment() -> None:
    """Put the project's tools first on PATH, and keep the developer's cluster and settings out of reach."""
    preferred = [str(SCRIPTS), str(TOOLS / "main" / "bin")]
    others = [folder for folder in os.environ.get("PATH", "").split(os.pathsep) if folder not in preferred]
    os.environ["PATH"] = os.pathsep.join([*preferred, *others, *(str(TOOLS / name / "bin") for name in ("go", "node"))])
    for name in list(os.environ):
        if name == "CMP_POLICY" or name.startswith(("ARGOCD_", "KUBERNETES_SERVICE_", "KUBE_", "HELM_KUBE", "PARAM_")):
            del os.environ[name]
    os.environ["KUBECONFIG"] = str(TOOLS / "no-cluster.kubeconfig")


def unavailable(reason: str) -> NoReturn:
    """Skip the test, or fail it where CMP_REQUIRE_TOOLS=1 says that every lane must run."""
    if os.environ.get("CMP_REQUIRE_TOOLS") == "1":
        pytest.fail(f"{reason} (CMP_REQUIRE_TOOLS=1)", pytrace=False)
    pytest.skip(reason, allow_module_level=True)


def find(name: str) -> Path | None:
    found = shutil.which(name)
    if found is None or (name in IDENTITY and IDENTITY[name] not in _output(found, "--version")):
        return None
    return Path(found)


def require(name: str) -> Path:
    """The path of a program that the test cannot do without."""
    return find(name) or unavailable(f"{name} is not installed (see docs/testing.md)")


def require_helm(major: int) -> Path:
    for folder in [str(TOOLS / "helm3" / "bin"), *os.environ["PATH"].split(os.pathsep)]:
        found = shutil.which("helm", path=folder)
        if found and _output(found, "version", "--short").startswith(f"v{major}."):
            return Path(found)
    unavailable(f"Helm {major} is not installed (see docs/testing.md)")


def path_with(program: Path) -> str:
    """A PATH on which `program` wins."""
    return os.pathsep.join([str(program.parent), os.environ["PATH"]])


@functools.cache
def _output(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout
