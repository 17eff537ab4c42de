"""The gate within a sync by Argo CD's own engine. tests/gate has its program, and tests/real its pod."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from tests.cold import made_up
from tests.cold.made_up import NETWORK
from tests.cold.scenario import CRD_LAG, Scenario, holding
from tests.harness.parts import (
    NAMESPACE,
    NUMBER,
    RBAC,
    WRITES_CRDS,
    crd,
    deployment,
    object_schema,
    resource,
    rule,
)
from tests.harness.processes import wait_for
from tests.harness.standin import Program, steps


def with_gate(scenario, settings):
    return replace(scenario, policy=f"version: 1\napps: {{release: {{gate: {settings}}}}}\n")


def gate_roles(cluster):
    roles = cluster.api.list(f"{RBAC}/v1", "ClusterRole", labelSelector="app.kubernetes.io/managed-by=crd-steward")
    return [role["metadata"]["name"] for role in roles]


def sync_held_until(logged, scenario, workload, cluster, argo, folder):
    """Syncs with one workload idle until the gate has logged that it waits for it."""
    released = threading.Event()
    scenario = holding(scenario, workload, released)
    with scenario.stand_in(cluster) as stand_in, ThreadPoolExecutor() as pool:
        sync = pool.submit(argo.sync, scenario.app(folder, plugin=True))
        wait_for(lambda: logged in stand_in.gate_log or sync.done(), f"the gate to log {logged}")
        released.set()
        sync.result().ok()
        assert logged in stand_in.gate_log


def test_a_ca_that_comes_after_the_webhook_is_ready_is_waited_for(cluster, argo, tmp_path):
    sync_held_until("x509", made_up.certificate_operator(), "injector", cluster, argo, tmp_path)
    assert gate_roles(cluster) == ["crd-steward-release-gate"]


def test_an_upgrade_over_older_crds_keeps_the_new_fields(cluster, argo, tmp_path):
    old, new = (
        [crd(NETWORK, "Fabric", spec_schema=object_schema(**fields)), crd(NETWORK, "Policy", "policies")]
        for fields in ({"mtu": NUMBER}, {"mtu": NUMBER, "lanes": NUMBER})
    )
    cluster.api.apply(*old)
    scenario = made_up.network_operator(new, lanes=4)
    sync_held_until("lacks .spec.lanes", scenario, "network-operator", cluster, argo, tmp_path)
    assert cluster.api.get(f"{NETWORK}/v1", "Fabric", "default")["spec"]["lanes"] == 4


def test_a_crd_that_never_appears_is_named_and_fails_in_argo_cds_own_apply(cluster, argo, tmp_path):
    scenario = with_gate(made_up.network_operator([crd(NETWORK, "Fabric")]), "{timeout: 8}")
    app = scenario.app(tmp_path, plugin=True)
    with scenario.stand_in(cluster) as stand_in:
        assert [item["kind"] for item in argo.sync(app).failures] == ["Policy"]
        log = stand_in.gate_log
        assert "gave up on Policy" in log and gate_roles(cluster) == ["crd-steward-release-gate"]

        cluster.api.apply(crd(NETWORK, "Policy", "policies"))
        argo.sync(app).ok()
        assert stand_in.gate_log == log


def test_the_kubectl_gate_fails_for_a_crd_that_never_appears(cluster, argo, tmp_path):
    scenario = with_gate(made_up.network_operator([crd(NETWORK, "Fabric")]), "{timeout: 8, image: kubectl}")
    with scenario.stand_in(cluster) as stand_in:
        sync = argo.sync(scenario.app(tmp_path, plugin=True))
        log = stand_in.gate_log.splitlines()

    assert [item["kind"] for item in sync.failures] == ["Job"]
    assert f"policies.{NETWORK}" in [line for line in log if "404 Not Found" in line][-1]
    assert "timed out" in log[-1]
    assert cluster.api.list(f"{NETWORK}/v1", "Fabric") == []


@pytest.mark.parametrize("prune", [True, False])
def test_an_app_stays_synced_as_its_gate_is_replaced(prune, cluster, argo, tmp_path):
    """It goes from the kubectl gate to the default one, then to another Job, where Pod Security is restricted."""
    cluster.api.apply(
        resource("v1", "Namespace", NAMESPACE, labels={"pod-security.kubernetes.io/enforce": "restricted"})
    )
    confined = {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}
    operator = deployment("operator", WRITES_CRDS, rule("example.com", "widgets"), securityContext=confined)
    container = operator[-1]["spec"]["template"]["spec"]["containers"][0]
    container["securityContext"] = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
    program = Program(loop=(steps.installs_crds([crd("example.com", "Widget")]),), lag=CRD_LAG)
    scenario = Scenario.of(*operator, resource("example.com/v1", "Widget", "first"), programs={"operator": program})

    with scenario.stand_in(cluster) as stand_in:
        for settings in ("{image: kubectl}", "{}", "{timeout: 200}"):
            app = with_gate(scenario, settings).app(tmp_path, plugin=True)
            argo.sync(app, prune=prune).ok()
            assert argo.status(app).sync == "Synced"
        assert "widgets.example.com condition met" in stand_in.gate_log
        assert stand_in.gate_log.count("all is ready") == 2
