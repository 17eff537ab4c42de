"""The gate's own kubectl commands, run under its own ServiceAccount."""

from dataclasses import replace

from tests.cold import made_up
from tests.cold.made_up import NETWORK
from tests.cold.scenario import CRD_LAG, Scenario
from tests.harness.parts import NAMESPACE, WRITES_CRDS, crd, deployment, resource, rule
from tests.harness.standin import Program, steps


def test_a_crd_that_never_appears_fails_the_sync_and_is_named(cluster, argo, tmp_path):
    policy = "version: 1\napps: {release: {gate: {timeout: 8}}}\n"
    scenario = replace(made_up.network_operator([crd(NETWORK, "Fabric")]), policy=policy)
    with scenario.stand_in(cluster) as stand_in:
        sync = argo.sync(scenario.app(tmp_path, plugin=True))

    assert sync.phase == "Failed"
    assert [item["kind"] for item in sync.resources if item["hookPhase"] == "Failed"] == ["Job"]
    last_answer = [line for line in stand_in.gate_log.splitlines() if "404 Not Found" in line][-1]
    assert f"policies.{NETWORK}" in last_answer
    assert "timed out" in stand_in.gate_log.splitlines()[-1]
    assert cluster.api.list(f"{NETWORK}/v1", "Fabric") == []


def test_the_gate_runs_where_pod_security_is_restricted(cluster, argo, tmp_path):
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
        argo.sync(scenario.app(tmp_path, plugin=True)).ok()

    assert "widgets.example.com condition met" in stand_in.gate_log
