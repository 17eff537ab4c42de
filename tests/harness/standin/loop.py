"""The loop that takes each workload from created to ready, runs its program, and opens gates."""

import contextlib
import json
import threading
import time
from collections.abc import Callable

from tests.harness.api import Api, ApiError
from tests.harness.cluster import Cluster
from tests.harness.manifests import dig
from tests.harness.processes import wait_for
from tests.harness.standin import gate, status
from tests.harness.standin.authority import Authority
from tests.harness.standin.network import Network
from tests.harness.standin.pod import NotYetError, Pod, Program

WORKLOADS = [("apps/v1", "Deployment"), ("apps/v1", "StatefulSet"), ("apps/v1", "DaemonSet"), ("batch/v1", "Job")]
PAUSE = 0.3
# Enough for one program to act on what another has just done.
QUIET_TICKS = 4


class StandIn:
    """`with StandIn(cluster, programs):` runs until the block ends.

    `programs` says what workloads do, by name; any other only turns ready. A pod starts `delay` seconds after it has
    all that it needs. Until `pod_network(api)` holds, only host-network pods do.
    """

    def __init__(
        self,
        cluster: Cluster,
        programs: dict[str, Program] | None = None,
        delay: float = 1,
        pod_network: Callable[[Api], object] = lambda _: True,
    ):
        self.programs = dict(programs or {})
        self.delay = delay
        # Why each workload is not ready, or its program is stuck.
        self.waiting: dict[str, str] = {}
        # Each line that a gate has had to wait for.
        self.awaited: set[str] = set()
        self._cluster = cluster
        self._pod_network = pod_network
        self._api = Api(cluster.server, cluster.token, cluster.ca_file)
        self._authority = Authority()
        self._network = Network(self._api)
        self._pods: dict[tuple[str, str], Pod] = {}
        self._quiet_ticks = 0
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._crash: BaseException | None = None

    def __enter__(self) -> "StandIn":
        self._thread.start()
        return self

    def __exit__(self, _, failure, __):
        self._stopping.set()
        self._thread.join()
        self._network.close()
        if failure:
            failure.add_note(f"waiting: {self.waiting}")
        if self._crash:
            raise self._crash

    @property
    def reviewed(self) -> list[str]:
        """Each object that has passed through a webhook, as Kind/name."""
        return self._network.reviewed

    def settle(self) -> None:
        """Wait until each pod that can start has started, and its program has had time to act."""
        self._quiet_ticks = 0
        wait_for(lambda: self._quiet_ticks >= QUIET_TICKS or self._crash, "the pods to start")

    def _run(self) -> None:
        try:
            while not self._stopping.wait(PAUSE):
                with self._attempt("the stand-in"):
                    self._tick()
        except BaseException as error:
            self._crash = error

    def _tick(self) -> None:
        pods = self._current_pods()
        for pod in pods:
            if pod.ready_at is None:
                with self._attempt(pod.name):
                    self._start(pod)
        # Programs and listeners come before statuses, so that only a declared lag puts them behind readiness.
        for pod in pods:
            for step in pod.program.loop if pod.looping else ():
                with self._attempt(f"{pod.name}: {step.__qualname__.partition('.')[0]}"):
                    step(pod)
        ready = [pod for pod in pods if pod.ready_at is not None]
        self._network.route([pod for pod in ready if pod.workload["kind"] != "Job"])
        for pod in ready:
            with self._attempt(pod.name):
                self._report(pod)
        self._report_autoscalers()
        for held in self._api.list("v1", "ConfigMap", labelSelector=gate.GATES):
            with self._attempt(held["metadata"]["name"]):
                self._open(held)
        starting = any(pod.scheduled_at is not None and not pod.looping for pod in pods)
        self._quiet_ticks = 0 if starting else self._quiet_ticks + 1

    @contextlib.contextmanager
    def _attempt(self, subject: str):
        try:
            yield
            self.waiting.pop(subject, None)
        except (NotYetError, ApiError) as reason:
            self.waiting[subject] = str(reason)

    def _current_pods(self) -> list[Pod]:
        current = {}
        for workload in (item for kind in WORKLOADS for item in self._api.list(*kind)):
            metadata = workload["metadata"]
            if metadata.get("deletionTimestamp") or (workload["kind"] == "Job" and workload["status"]):
                continue
            revision = (metadata["uid"], json.dumps(workload["spec"]["template"]))
            program = self.programs.get(metadata["name"], Program())
            current[revision] = self._pods.get(revision) or Pod(workload, program, self._authority, self._api)
            current[revision].workload = workload
        self._pods = current
        return list(current.values())

    def _start(self, pod: Pod) -> None:
        if pod.scheduled_at is None:
            if not (pod.spec.get("hostNetwork") or self._pod_network(self._api)):
                raise NotYetError("no pod network")
            pod.check_admitted()
            for name in pod.needs("PersistentVolumeClaim"):
                claim = self._api.get("v1", "PersistentVolumeClaim", name, pod.namespace)
                self._set_status(claim, {"phase": "Bound"})
            pod.scheduled_at = time.monotonic()
        if time.monotonic() < pod.scheduled_at + self.delay:
            raise NotYetError("starting")
        if pod.api is None and pod.program != Program():
            token = self._cluster.token_for(pod.service_account, pod.namespace)
            pod.api = Api(self._cluster.server, token, self._cluster.ca_file)
        for step in pod.program.startup:
            step(pod)
        pod.ready_at = time.monotonic()

    def _report(self, pod: Pod) -> None:
        workload = pod.workload
        if workload["kind"] == "Job":
            self._set_status(workload, status.job_complete())
        elif dig(workload, "status", "observedGeneration") != workload["metadata"]["generation"]:
            self._set_status(workload, status.rolled_out(workload))

    def _open(self, held: dict) -> None:
        """Open a gate whose lines are met. It stays open, whatever later waves add before Argo CD deletes it."""
        if "crd-steward/state" in held["metadata"]["annotations"]:
            return
        if lines := gate.missing(held, self._api, self._network.answers):
            self.awaited.update(lines)
            raise NotYetError("; ".join(lines))
        self._api.patch(held, {"metadata": {"annotations": {"crd-steward/state": "open"}}})

    def _report_autoscalers(self) -> None:
        for scaler in self._api.list("autoscaling/v2", "HorizontalPodAutoscaler"):
            target, namespace = scaler["spec"]["scaleTargetRef"], scaler["metadata"]["namespace"]
            wanted = status.autoscaler(bool(self._api.get("apps/v1", target["kind"], target["name"], namespace)))
            reasons = [entry["reason"] for entry in dig(scaler, "status", "conditions", default=[])]
            if reasons != [wanted["conditions"][0]["reason"]]:
                self._set_status(scaler, wanted)

    def _set_status(self, item: dict, new: dict) -> None:
        self._api.patch(item, {"status": new}, "status", manager="kube-controller-manager")
