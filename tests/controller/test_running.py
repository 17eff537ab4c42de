"""The controller's process against a real API server. tests/real has it beside Argo CD."""

import contextlib
import copy
import signal

import pytest

from tests.harness import controller
from tests.harness.api import Api, ApiError
from tests.harness.cluster import Cluster
from tests.harness.controller import ACCOUNT, NAMESPACE, Controller, at_a_gate, gate_result
from tests.harness.parts import ARGO, config_map, crd, resource, with_metadata
from tests.harness.processes import wait_for


@pytest.fixture(scope="module")
def home():
    with Cluster() as cluster:
        controller.install(cluster)
        yield cluster


def result_of(cluster, name: str) -> dict:
    return gate_result(cluster.api.get(ARGO, "Application", name, NAMESPACE))


def outcome(cluster, name: str) -> tuple[str, str]:
    wait_for(lambda: result_of(cluster, name)["hookPhase"] != "Running", f"the gate of {name}", 60)
    result = result_of(cluster, name)
    return result["hookPhase"], result["message"]


def held(cluster, name: str) -> str:
    """Wait until the controller holds an app's gate, and return what it says."""

    def message() -> str | None:
        gate = cluster.api.get("v1", "ConfigMap", f"crd-steward-{name}.gate", "default")
        return gate["metadata"]["annotations"].get("crd-steward/message")

    return wait_for(message, f"the gate of {name} to be held", 60)


def events(cluster, name: str) -> list[str]:
    found = cluster.api.list("v1", "Event", NAMESPACE, fieldSelector=f"involvedObject.name={name}")
    return sorted(event["reason"] for event in found)


def test_two_replicas_open_a_gate_once_its_kind_its_secret_and_its_condition_are_there(home, tmp_path):
    needs = (
        "kind Store (turn.test/v1), from vault, required",
        "object default/token of secrets (v1), from vault",
        "object main of stores (turn.test/v1) is Ready, from vault",
    )
    with Controller(home, tmp_path) as first, Controller(home, tmp_path) as second:
        home.api.apply(*at_a_gate("turn", *needs))
        assert all(line in held(home, "turn") for line in needs)
        assert first.metric("crd_steward_controller_waiting_gates") == 1

        home.api.apply(crd("turn.test", "Store"), resource("v1", "Secret", "token", stringData={"key": "hidden"}))
        store = home.api.apply(resource("turn.test/v1", "Store", "main"))
        wait_for(lambda: held(home, "turn").endswith(f"Missing: {needs[2]}"), "only the condition to be missing")
        home.api.patch(store, {"status": {"conditions": [{"type": "Ready", "status": "True"}]}}, "status")

        assert outcome(home, "turn")[0] == "Succeeded"
        wait_for(lambda: events(home, "turn") == ["GateOpened", "GateWaiting"], "one Event of each")
        assert "hidden" not in str([first.logged(), second.logged()])


def test_a_malformed_gate_gives_up_with_the_reason_and_harms_no_other(home, tmp_path):
    with Controller(home, tmp_path):
        home.api.apply(*at_a_gate("garbled", "kind Toy (a.test/v1)", "a-password"))
        home.api.apply(*at_a_gate("endless", timeout="soon"), *at_a_gate("sound", "kind Secret (v1)"))

        assert "line 2 of its needs cannot be read" in outcome(home, "garbled")[1]
        assert "its timeout is no number" in outcome(home, "endless")[1]
        assert outcome(home, "sound") == ("Succeeded", "crd-steward opened the gate.")


@pytest.mark.parametrize(("ending", "phase"), [(", required", "Failed"), ("", "Succeeded")])
def test_at_its_timeout_a_gate_fails_only_for_a_required_kind(ending, phase, home, tmp_path):
    name = f"late-{phase.lower()}"
    with Controller(home, tmp_path):
        home.api.apply(*at_a_gate(name, f"kind Toy (late.test/v1), from toys{ending}", timeout="1"))
        ended, message = outcome(home, name)
    assert (ended, "1 s have passed" in message, "kind Toy (late.test/v1)" in message) == (phase, True, True)


def test_it_survives_a_restart_an_api_server_that_is_away_and_an_expired_watch(cluster, tmp_path):
    controller.install(cluster)
    cluster.api.apply(*at_a_gate("patient", "kind Toy (away.test/v1), from toys"))
    with Controller(cluster, tmp_path) as first:
        held(cluster, "patient")
        first.server.process.send_signal(signal.SIGTERM)
        assert first.server.process.wait(30) == 0

    with Controller(cluster, tmp_path) as second:
        with cluster.api_server_stopped():
            wait_for(lambda: not second.is_ready(), "the controller to notice")
        cluster.api.apply(crd("away.test", "Toy"))
        assert outcome(cluster, "patient")[0] == "Succeeded"
        assert second.is_ready() and second.metric("crd_steward_controller_watch_failures_total")


def test_its_account_may_change_a_result_and_a_gate_and_nothing_else(home):
    gate, app = at_a_gate("guarded")
    home.api.apply(gate, app, with_metadata(config_map("settings"), namespace="default"))
    api = Api(home.server, home.token_for(ACCOUNT, NAMESPACE), home.ca_file)

    def is_allowed(item: dict, patch: dict) -> bool:
        with contextlib.suppress(ApiError):
            return bool(api.request("PATCH", api.path_of(item), patch, "application/merge-patch+json", dryRun="All"))
        return False

    def state(**fields) -> dict:
        return {"status": {"operationState": fields}}

    def result(**fields) -> dict:
        return state(syncResult={"resources": [copy.deepcopy(gate_result(app)) | fields]})

    annotation = {"metadata": {"annotations": {"crd-steward/state": "open"}}}
    wait_for(lambda: not is_allowed(config_map("settings"), annotation), "the admission policy")
    allowed = [(app, result(hookPhase="Failed", message="a")), (app, state(phase="Terminating")), (gate, annotation)]
    allowed.append((app, result(hookPhase="Failed", status="SyncFailed")))
    refused = [
        (app, {"spec": {"project": "other"}}),
        (app, {"operation": {"sync": {"prune": True}}}),
        (app, state(operation={"sync": {"manifests": ["{}"]}})),
        (app, state(phase="Succeeded")),
        (app, state(syncResult={"revision": "other"})),
        (app, result(name="other")),
        (app, result(status="Pruned")),
        (app, {"status": {"operationState": None}}),
        (app, {"metadata": {"finalizers": ["resources-finalizer.argocd.argoproj.io"]}}),
        (app, {"metadata": {"annotations": {"argocd.argoproj.io/skip-reconcile": "true"}}}),
        (gate, {"data": {"needs": "other"}}),
        (gate, {"metadata": {"labels": {"a": "b"}}}),
    ]
    assert [patch for item, patch in allowed if not is_allowed(item, patch)] == []
    assert [patch for item, patch in refused if is_allowed(item, patch)] == []
