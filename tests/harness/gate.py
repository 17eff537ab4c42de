"""Runs a container of the plugin's gate as a process: its own command, as the Job's ServiceAccount."""

import re
import sys
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

from tests.harness.cluster import Cluster
from tests.harness.manifests import dig
from tests.harness.processes import Server
from tests.harness.tools import require


def is_gate(workload: dict) -> bool:
    manager = dig(workload, "metadata", "labels", "app.kubernetes.io/managed-by")
    return workload["kind"] == "Job" and manager == "crd-steward"


def start_container(cluster: Cluster, job: dict, container: dict, folder: Path) -> Server:
    home = Path(tempfile.mkdtemp(dir=folder))
    account = job["spec"]["template"]["spec"]["serviceAccountName"], job["metadata"]["namespace"]
    address = urlsplit(cluster.server)
    env = {"KUBERNETES_SERVICE_HOST": address.hostname, "KUBERNETES_SERVICE_PORT": str(address.port)}
    program, *args = (_expanded(part, env) for part in container["command"])
    if program == "kubectl":
        env = {"KUBECONFIG": str(cluster.kubeconfig_for(*account)), "HOME": str(home)}
        return Server([require("kubectl"), *args], home / "log", env)
    assert program == "python3", f"no gate's image has {program}"
    (home / "token").write_text(cluster.token_for(*account))
    (home / "ca.crt").write_bytes(cluster.ca_file.read_bytes())
    # With -S it finds only the standard library, as in its image.
    return Server([sys.executable, "-S", *args, home], home / "log", env)


def _expanded(text: str, env: dict[str, str]) -> str:
    """What the kubelet makes of a command's argument."""
    return re.sub(r"\$\$|\$\((\w+)\)", lambda match: env.get(match[1], match[0]) if match[1] else "$", text)
