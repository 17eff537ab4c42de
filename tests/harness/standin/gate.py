"""Runs the plugin's gate for real: each container's own kubectl command, in order, as the Job's ServiceAccount."""

import time
from pathlib import Path

from tests.harness.cluster import Cluster
from tests.harness.manifests import dig
from tests.harness.processes import Server
from tests.harness.standin import status
from tests.harness.standin.pod import Pod
from tests.harness.tools import require


def is_gate(workload: dict) -> bool:
    manager = dig(workload, "metadata", "labels", "app.kubernetes.io/managed-by")
    return workload["kind"] == "Job" and manager == "crd-steward"


class GateRun:
    def __init__(self, pod: Pod, cluster: Cluster, folder: Path):
        self.log = ""
        self._pod = pod
        self._log_file = folder / f"{pod.workload['metadata']['uid']}.log"
        kubeconfig = cluster.kubeconfig_for(pod.service_account, pod.namespace)
        self._env = {"KUBECONFIG": str(kubeconfig), "HOME": str(folder)}
        job = pod.workload["spec"]
        self._deadline = pod.scheduled_at + job.get("activeDeadlineSeconds", float("inf"))
        self._retries = job["backoffLimit"]
        self._start(0)

    def poll(self) -> dict | None:
        """The Job's final status, once it has one."""
        if time.monotonic() > self._deadline:
            self.stop()
            return status.job_failed("DeadlineExceeded")
        exit_status = self._container.process.poll()
        if exit_status is None:
            return None
        self.log += self._log_file.read_text()
        if exit_status == 0 and self._index + 1 == len(self._pod.containers):
            return status.job_complete()
        if exit_status == 0:
            self._start(self._index + 1)
        elif self._retries:
            self._retries -= 1
            self._start(0)
        else:
            return status.job_failed("BackoffLimitExceeded")
        return None

    def stop(self) -> None:
        self._container.stop()

    def _start(self, index: int) -> None:
        container = self._pod.containers[index]
        program, *args = container["command"] + container.get("args", [])
        assert program == "kubectl", f"the gate's image has kubectl and no {program}"
        self._index = index
        self._container = Server([require("kubectl"), *args], self._log_file, self._env)
