"""The gate within a sync by Argo CD's own engine. The stand-in opens it; tests/real has the controller."""

import threading
from concurrent.futures import ThreadPoolExecutor

from tests.cold import made_up
from tests.cold.made_up import NETWORK
from tests.cold.scenario import holding
from tests.harness.parts import NUMBER, crd, object_schema
from tests.harness.processes import wait_for
from tests.harness.standin.gate import GATES


def sync_held_until(awaited, scenario, workload, cluster, argo, folder):
    """Syncs with one workload idle until the gate has had to wait for a line that starts so."""
    released = threading.Event()
    scenario = holding(scenario, workload, released)
    with scenario.stand_in(cluster) as stand_in, ThreadPoolExecutor() as pool:

        def has_waited() -> bool:
            return any(line.startswith(awaited) for line in set(stand_in.awaited))

        sync = pool.submit(argo.sync, scenario.app(folder, plugin=True))
        wait_for(lambda: has_waited() or sync.done(), f"the gate to wait for {awaited}")
        released.set()
        sync.result().ok()
        assert has_waited()
    assert cluster.api.list("v1", "ConfigMap", labelSelector=GATES) == []


def test_a_ca_that_comes_after_the_webhook_is_ready_is_waited_for(cluster, argo, tmp_path):
    sync_held_until("webhook ", made_up.certificate_operator(), "injector", cluster, argo, tmp_path)


def test_an_upgrade_over_older_crds_keeps_the_new_fields(cluster, argo, tmp_path):
    old, new = (
        [crd(NETWORK, "Fabric", spec_schema=object_schema(**fields)), crd(NETWORK, "Policy", "policies")]
        for fields in ({"mtu": NUMBER}, {"mtu": NUMBER, "lanes": NUMBER})
    )
    cluster.api.apply(*old)
    scenario = made_up.network_operator(new, lanes=4)
    sync_held_until("field spec.lanes of Fabric", scenario, "network-operator", cluster, argo, tmp_path)
    assert cluster.api.get(f"{NETWORK}/v1", "Fabric", "default")["spec"]["lanes"] == 4
