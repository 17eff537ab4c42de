"""Plays the Job controller for the plugin's gate, whose containers run for real."""

import time
from pathlib import Path

from tests.harness.cluster import Cluster
from tests.harness.gate import start_container
from tests.harness.standin import status
from tests.harness.standin.pod import Pod


class GateRun:
    def __init__(self, pod: Pod, cluster: Cluster, folder: Path):
        self._pod, self._cluster, self._folder = pod, cluster, folder
        self._containers = []
        self._deadline = pod.scheduled_at + pod.workload["spec"]["activeDeadlineSeconds"]
        self._start_next()

    @property
    def log(self) -> str:
        return "".join(container.log.read_text() for container in self._containers)

    def poll(self) -> dict | None:
        """The Job's final status, once it has one."""
        if time.monotonic() > self._deadline:
            self.stop()
            return status.job_failed("DeadlineExceeded")
        if exit_status := self._containers[-1].process.poll():
            return status.job_failed("BackoffLimitExceeded")
        if exit_status == 0:
            if len(self._containers) == len(self._pod.containers):
                return status.job_complete()
            self._start_next()
        return None

    def stop(self) -> None:
        self._containers[-1].stop()

    def _start_next(self) -> None:
        container = self._pod.containers[len(self._containers)]
        self._containers.append(start_container(self._cluster, self._pod.workload, container, self._folder))
