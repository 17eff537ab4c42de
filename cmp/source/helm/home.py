"""Runs helm, in a home of its own for each render. Parallel renders that share one corrupt its index files."""

import os
from collections.abc import Sequence
from pathlib import Path

from cmp.source.programs import run_program
from cmp.source.request import RenderRequest


class HelmHome:
    def __init__(self, request: RenderRequest, scratch: Path) -> None:
        self.request = request
        self.scratch = scratch

    def variables(self) -> dict[str, str]:
        """The variables that keep helm away from anybody's repositories, plugins and cluster."""
        home = self.scratch / "helm"
        return {
            "HELM_CACHE_HOME": str(home / "cache"),
            "HELM_CONFIG_HOME": str(home / "config"),
            "HELM_DATA_HOME": str(home / "data"),
            "HELM_PLUGINS": str(home / "plugins"),
            "KUBECONFIG": str(home / "no-kubeconfig"),
        }

    def environment(self, *, network: bool = False) -> dict[str, str]:
        inherited = self.request.environment(self.scratch, network=network)
        return {name: value for name, value in inherited.items() if not name.startswith("HELM_")} | self.variables()

    def run(self, args: Sequence[str], cwd: Path, doing: str) -> bytes:
        return run_program(self.request, ["helm", *args], cwd, self.environment(), doing)

    def download(self, args: Sequence[str], doing: str, stdin: bytes = b"") -> None:
        """Run a command that needs the network and the registry logins. What it prints is dropped."""
        env = self.environment(network=True)
        env["HELM_REGISTRY_CONFIG"] = str(configured_file("HELM_REGISTRY_CONFIG", "registry/config.json"))
        env |= {name: os.environ[name] for name in ("HELM_PLUGINS", "DOCKER_CONFIG") if name in os.environ}
        run_program(self.request, ["helm", *args], self.scratch, env, doing, stdin)


def configured_file(variable: str, name: str) -> Path:
    """Where the user's or the administrator's own helm would find one of its files."""
    if named := os.environ.get(variable):
        return Path(named).absolute()
    if named := os.environ.get("HELM_CONFIG_HOME"):
        return Path(named, name).absolute()
    default = "Library/Preferences" if os.uname().sysname == "Darwin" else ".config"
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path(os.environ.get("HOME") or "/", default), "helm", name)
