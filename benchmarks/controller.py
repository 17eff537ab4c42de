"""The controller with many Applications on a real API server, and what a gate adds to a sync by a whole Argo CD."""

import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.measure import Cost, Row
from tests.harness import controller
from tests.harness.cluster import Cluster
from tests.harness.controller import Controller, at_a_gate, gate_result
from tests.harness.parts import ARGO, config_map, crd
from tests.harness.processes import wait_for
from tests.real import install
from tests.real.app import App
from tests.real.cluster import exclusive, named_cluster
from tests.real.reset import reset
from tests.real.toys import TOY, TOY_CRD, waits_for_toys

APPS, GATES, OBJECTS, KINDS = 1000, 200, 40, 50
IDLE_SECONDS = 150  # every hold is renewed twice in this time
ROUNDS = 7


def at_scale(folder: Path) -> Iterator[Row]:
    """Four gates wait for each kind. The small cluster, for comparison, has a tenth of the apps and the gates."""
    (idle, opening), (small_idle, small_opening) = (_measure(folder, share) for share in (1, 10))
    size = f"{APPS:,} Applications and {GATES} waiting gates"
    name = f"The controller's CPU in {IDLE_SECONDS} idle seconds, with {size}, beside a tenth"
    yield Row(name, idle.seconds / small_idle.seconds, idle, small_idle)
    name = "The longest time from a CRD to its open gates, for the same two"
    yield Row(name, opening.seconds / small_opening.seconds, opening, small_opening)


def on_a_warm_cluster(folder: Path) -> Iterator[Row]:
    with exclusive(), named_cluster() as cluster:
        install.argo_cd(cluster)
        reset(cluster.api)
        install.plugin(cluster)
        cluster.api.apply(TOY_CRD)
        gated, native = (
            App(cluster, folder, name, name, plugin).commit([TOY, config_map("a")], waits_for_toys())
            for name, plugin in (("gated", True), ("native", False))
        )
        rounds = [(gated.sync().ok().seconds, native.sync().ok().seconds) for _ in range(ROUNDS)]
    ours, theirs = (Cost(statistics.median(side), None) for side in zip(*rounds, strict=True))
    yield Row("A sync with a gate on a warm cluster, beside a native one", ours.seconds / theirs.seconds, ours, theirs)


def _measure(folder: Path, share: int) -> tuple[Cost, Cost]:
    gates, kinds = GATES // share, KINDS // share
    entries = [
        {"group": "apps", "version": "v1", "kind": "Deployment", "namespace": "default", "status": "Synced"}
    ] * OBJECTS
    objects = [
        controller.application(f"app{n}", *(entry | {"name": f"app{n}-{m}"} for m, entry in enumerate(entries)))
        for n in range(APPS // share - gates - 1)
    ]
    objects.append(controller.application("toys"))  # with no provider, the gates would give up
    for number in range(gates):
        kind = f"Toy (k{number % kinds}.test/v1)"
        objects += at_a_gate(f"gated{number}", f"kind {kind}, from toys, required", f"webhooks of {kind}, from toys")

    with Cluster() as cluster:
        controller.install(cluster)
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(cluster.api.apply, objects))
        with Controller(cluster, folder) as running:
            wait_for(lambda: running.metric("crd_steward_controller_waiting_gates") == gates, "the gates", interval=1)
            time.sleep(10)
            before = running.metric("process_cpu_seconds_total")
            time.sleep(IDLE_SECONDS)
            busy = running.metric("process_cpu_seconds_total") - before
            opening = max(_seconds_to_open(cluster, kind, range(kind, gates, kinds)) for kind in range(5))
            status = Path(f"/proc/{running.server.process.pid}/status").read_text()
    peak = int(status.partition("VmHWM:")[2].split()[0]) / 1024
    return Cost(busy, peak), Cost(opening, None)


def _seconds_to_open(cluster: Cluster, kind: int, numbers: range) -> float:
    def is_open(number: int) -> bool:
        app = cluster.api.get(ARGO, "Application", f"gated{number}", controller.NAMESPACE)
        return gate_result(app)["hookPhase"] == "Succeeded"

    started = time.monotonic()
    cluster.api.apply(crd(f"k{kind}.test", "Toy"))
    wait_for(lambda: all(map(is_open, numbers)), "the gates to open", interval=0.05)
    return time.monotonic() - started
