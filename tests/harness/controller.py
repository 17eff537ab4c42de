"""`cmp controller` as a process, with the rights that the chart gives it, and a stand-in for what Argo CD writes.

Nothing syncs here. A test writes an Application's status as Argo CD would, and reads what the controller makes of it.
"""

import datetime
import http.client
import json
import os
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from tests.harness import parts
from tests.harness.cluster import Cluster
from tests.harness.command import run
from tests.harness.parts import ARGO, HOOK, WAVE, crd, resource
from tests.harness.processes import Server, free_ports, wait_for
from tests.harness.tools import ROOT, SCRIPTS, require

NAMESPACE = "argocd"
ACCOUNT = "crd-steward-controller"
EVERY_KIND = {"group": "*", "kind": "*"}
GATE_LABELS = {"app.kubernetes.io/managed-by": "crd-steward", "app.kubernetes.io/component": "gate"}


def install(cluster: Cluster, *flags: str) -> None:
    """Apply Argo CD's kinds and its default project, and the controller's RBAC and admission policy."""
    for kind in ("Application", "AppProject"):
        definition = crd("argoproj.io", kind, scope="Namespaced", versions=("v1alpha1",))
        [version] = definition["spec"]["versions"]
        version |= {"subresources": {}, "schema": {"openAPIV3Schema": parts.ANYTHING}}
        cluster.api.apply(definition)
    cluster.api.namespace(NAMESPACE)
    anywhere = {"destinations": [{"server": "*", "namespace": "*"}], "clusterResourceWhitelist": [EVERY_KIND]}
    cluster.api.apply(resource(ARGO, "AppProject", "default", namespace=NAMESPACE, spec=anywhere))
    shown = [f"--show-only=templates/controller-{name}.yaml" for name in ("rbac", "admission")]
    chart = ("crd-steward", ROOT / "charts/crd-steward", "--namespace", NAMESPACE, "--kube-version=1.34.0")
    cluster.api.apply(*run(require("helm"), "template", *chart, *shown, *flags).ok().objects())


class Controller:
    def __init__(self, cluster: Cluster, folder: Path):
        [self.port] = free_ports(1)
        env = os.environ | {"KUBECONFIG": str(cluster.kubeconfig_for(ACCOUNT, NAMESPACE))}
        command = [SCRIPTS / "cmp", "controller", f"--metrics=127.0.0.1:{self.port}"]
        self.server = Server(command, folder / f"controller-{self.port}.log", env)

    def __enter__(self) -> "Controller":
        try:
            wait_for(lambda: self.server.check_running() or self.is_ready(), "the controller")
        except BaseException:
            self.server.stop()
            raise
        return self

    def __exit__(self, _, failure, __):
        self.server.stop()
        if failure:
            failure.add_note(self.server.log.read_text()[-3000:])

    def is_ready(self) -> bool:
        return self._get("/readyz")[0] == 200

    def metric(self, name: str) -> float:
        families = text_string_to_metric_families(self._get("/metrics")[1])
        return sum(sample.value for family in families for sample in family.samples if sample.name == name)

    def logged(self) -> list[dict]:
        return [json.loads(line) for line in self.server.log.read_text().splitlines()]

    def _get(self, path: str) -> tuple[int, str]:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)
        try:
            connection.request("GET", path)
            response = connection.getresponse()
            return response.status, response.read().decode()
        except OSError:
            return 0, ""
        finally:
            connection.close()


def application(name: str, *resources: dict, namespace: str = "default") -> dict:
    """An Application that is Synced and Healthy. `resources` are entries of its status."""
    status = {"sync": {"status": "Synced"}, "health": {"status": "Healthy"}, "resources": list(resources)}
    return parts.application(name, namespace) | {"status": status}


def at_a_gate(name: str, *needs: str, namespace: str = "default", **data: str) -> tuple[dict, dict]:
    """A gate with these lines, and the Application whose sync waits for it."""
    data = {"app": name, "timeout": "900", "needs": "".join(f"{line}\n" for line in needs), **data}
    key = {"kind": "ConfigMap", "name": f"crd-steward-{name}.gate", "namespace": namespace, "version": "v1"}
    gate = resource("v1", "ConfigMap", key["name"], {HOOK: "Sync", WAVE: "-1"}, GATE_LABELS, namespace, data=data)
    result = key | {"group": "", "hookType": "Sync", "hookPhase": "Running", "syncPhase": "Sync"}
    now = datetime.datetime.now(datetime.UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    state = {"phase": "Running", "startedAt": now, "operation": {"sync": {}}, "syncResult": {"resources": [result]}}
    app = application(name, key | {"hook": True}, namespace=namespace) | {"operation": {"sync": {}}}
    app["status"] |= {"sync": {"status": "OutOfSync"}, "operationState": state}
    return gate, app


def gate_result(app: dict) -> dict:
    return app["status"]["operationState"]["syncResult"]["resources"][0]
