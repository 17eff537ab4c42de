"""`cmp proxy` as a process of its own, on loopback."""

import http.client
import json
import os
import re
from pathlib import Path

import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.harness.processes import Server, free_ports
from tests.harness.repo_server import Endpoint, await_port
from tests.harness.tools import ROOT, SCRIPTS

EVERY_APP = 'proxy: {apps: ["*"]}\n'
COMPONENT = ROOT / "deploy/proxy/kustomize"


def component_usage() -> dict:
    """What the component's first lines tell users to add to their kustomization."""
    return yaml.safe_load("".join(re.findall(r"(?m)^#   (.*\n)", (COMPONENT / "kustomization.yaml").read_text())))


class Proxy(Endpoint):
    """`policy` is the administrator's, less its version. `config` may hold the folders `tls` and `mtls`."""

    def __init__(self, upstream: Endpoint, folder: Path, policy=EVERY_APP, config: Path | None = None, env=None):
        folder.mkdir(parents=True, exist_ok=True)
        self.policy, self.plaintext, config = folder / "policy.yaml", upstream.plaintext, config or folder
        self.port, self.metrics_port = free_ports(2)
        self.write_policy(policy)
        command = [SCRIPTS / "cmp", "proxy", f"--listen=127.0.0.1:{self.port}", f"--upstream=127.0.0.1:{upstream.port}"]
        command += [f"--metrics=127.0.0.1:{self.metrics_port}", f"--tls-dir={config}/tls", f"--mtls-dir={config}/mtls"]
        command += ["--plaintext"] * self.plaintext
        self.server = Server(command, folder / "proxy.log", os.environ | {"CMP_POLICY": str(self.policy)} | (env or {}))

    def __enter__(self) -> "Proxy":
        try:
            await_port(self.server, self.metrics_port)
        except BaseException:
            self.server.stop()
            raise
        return self

    def __exit__(self, *_):
        self.server.stop()

    def write_policy(self, text: str) -> None:
        draft = self.policy.with_suffix(".draft")
        draft.write_text(f"version: 1\n{text}")
        draft.replace(self.policy)

    def logged(self, words: str = "") -> list[dict]:
        lines = map(json.loads, self.server.log.read_text().splitlines())
        return [line for line in lines if words in line["msg"]]

    def get(self, path: str) -> tuple[int, str]:
        connection = http.client.HTTPConnection("127.0.0.1", self.metrics_port, timeout=30)
        try:
            connection.request("GET", path)
            response = connection.getresponse()
            return response.status, response.read().decode()
        finally:
            connection.close()

    def metric(self, name: str, **labels: str) -> float:
        """The sum of the series that have these labels."""
        samples = (it for family in text_string_to_metric_families(self.get("/metrics")[1]) for it in family.samples)
        name = f"crd_steward_proxy_{name}"
        return sum(it.value for it in samples if it.name == name and labels.items() <= it.labels.items())

    def children(self) -> list[int]:
        lists = Path(f"/proc/{self.server.process.pid}/task").glob("*/children")
        return [int(pid) for path in lists for pid in path.read_text().split()]

    def workers(self) -> list[int]:
        return [pid for pid in self.children() if b"spawn_main" in Path(f"/proc/{pid}/cmdline").read_bytes()]
