"""A gate that gets no yes lets the sync go on, so that Argo CD's own apply shows the error."""

import json

import pytest

from tests.harness.parts import NAMESPACE
from tests.real import checks
from tests.real.install import KUBECTL_IMAGE
from tests.real.widgets import NEVER, Widgets

PROMPT = Widgets(crd_delay=0, webhook_delay=0)


def policy(**gate) -> str:
    return json.dumps({"version": 1, "apps": {"shop": {"gate": gate}}})


def log_of_the_passed_gate(cluster, sync) -> str:
    [name] = [pod["metadata"]["name"] for pod in checks.gate_pods(sync)]
    assert cluster.api.get("v1", "Pod", name, NAMESPACE)["status"]["phase"] == "Succeeded"
    return cluster.kubectl("logs", "-n", NAMESPACE, name)


@pytest.mark.parametrize(
    ("size", "error"),
    [
        pytest.param(11, "too large", id="denied"),
        pytest.param("big", "spec.size", id="invalid", marks=pytest.mark.sweep),
    ],
)
def test_a_refusal_fails_open_at_once_and_the_commit_that_fixes_it_syncs(size, error, new_app, cold):
    app = new_app("shop", NAMESPACE).commit([*PROMPT.operator(), PROMPT.widget(size)], policy(timeout=3600))

    sync = app.sync()

    assert sync.phase == "Failed", str(sync)
    assert error in sync.errors
    assert error in log_of_the_passed_gate(cold, sync)
    checks.check_the_gate_keeps_no_write_rights(cold.api)
    app.commit([*PROMPT.operator(), PROMPT.widget()]).sync().ok()
    app.settled()


@pytest.mark.sweep
def test_a_timeout_fails_open_and_names_what_is_missing(new_app, cold):
    shop = Widgets(crd_delay=NEVER, webhook_delay=0)
    app = new_app("shop", NAMESPACE).commit([*shop.operator(), shop.gadget()], policy(timeout=10))

    sync = app.sync()

    assert sync.phase == "Failed", str(sync)
    assert [item["kind"] for item in sync.failures] == ["Gadget"]
    assert "Gadget" in log_of_the_passed_gate(cold, sync)
    checks.check_the_gate_keeps_no_write_rights(cold.api)


@pytest.mark.sweep
def test_a_gate_that_cannot_start_ends_the_sync_and_another_image_clears_it(new_app, cold):
    app = new_app("shop", NAMESPACE).commit(PROMPT.with_resources(), policy(timeout=10, pythonImage="localhost/none:1"))

    sync = app.sync()

    assert sync.phase == "Failed", str(sync)
    assert [item["kind"] for item in sync.failures] == ["Job"]
    checks.check_the_gate_keeps_no_write_rights(cold.api)
    app.commit(PROMPT.with_resources()).sync().ok()
    app.settled()


@pytest.mark.sweep
def test_a_policy_that_names_a_kubectl_image_still_waits_for_the_crd(new_app):
    shop = Widgets(crd_delay=15, webhook_delay=0)
    app = new_app("shop", NAMESPACE).commit([*shop.operator(), shop.gadget()], policy(image=KUBECTL_IMAGE))

    [gate] = checks.gate_pods(app.sync().ok())

    assert {container["image"] for container in gate["spec"]["containers"]} == {KUBECTL_IMAGE}
    app.settled()
    checks.check_deleting_leaves_no_gate(app)
