"""The gate's program, for what only a wait between apps asks of it."""

import contextlib
import json
import socket
from types import SimpleNamespace

import pytest

from cmp.rewrite.gate import program
from tests.harness.gate import start_container
from tests.harness.parts import NAMESPACE, crd, resource
from tests.harness.processes import free_ports, wait_for
from tests.harness.rewriting import rewritten
from tests.harness.standin.authority import Authority
from tests.harness.standin.listener import Listener
from tests.waits.apps import TOY, WEB

SERVED = program.Reply(200, {"resources": [{"kind": "Toy", "name": "toys", "namespaced": True}]})


def cause_of_failure(port: int, is_proof: bool) -> str:
    with pytest.raises(program.Missing) as caught:
        program.check_service({"name": "it", "address": f"127.0.0.1:{port}", "isProof": is_proof})
    return caught.value.cause


def test_a_service_counts_once_it_speaks_tls():
    [port] = free_ports(1)
    assert cause_of_failure(port, is_proof=True) not in program.PATIENCE
    assert cause_of_failure(port, is_proof=False) in program.PATIENCE

    with contextlib.closing(Listener(("127.0.0.1", port), Authority().issue("localhost"), [])):
        program.check_service({"name": "it", "address": f"127.0.0.1:{port}", "isProof": True})


def test_silence_is_taken_for_a_network_policy_and_not_waited_out():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert cause_of_failure(silent.getsockname()[1], is_proof=True) in program.PATIENCE


def between_apps(**checks) -> dict:
    return {"timeout": 60, "namespace": NAMESPACE, "untilReady": False, "awaited": [], "provider": "toys", **checks}


def toys(*objects) -> list[dict]:
    return [{"apiVersion": TOY["apiVersion"], "kind": "Toy", "provider": "toys", "fields": {}, "objects": [*objects]}]


@pytest.mark.parametrize("starts", [True, False], ids=["slow", "out of reach"])
def test_a_webhook_is_reported_only_if_it_is_still_missing_after_the_dry_run(starts, monkeypatch, capsys):
    [port] = free_ports(1)
    monkeypatch.setitem(program.PATIENCE, "no connection", 0)
    webhook = {"name": "the webhook", "address": f"127.0.0.1:{port}", "isProof": False}
    listeners = []

    def dry_run(*_):
        if starts and not listeners:
            listeners.append(Listener(("127.0.0.1", port), Authority().issue("localhost"), []))
        return program.Reply(200, {})

    api = SimpleNamespace(get=lambda _: SERVED, dry_run=dry_run)
    program.run(between_apps(kinds=toys(TOY), services=[webhook]), api)
    for each in listeners:
        each.close()

    log = capsys.readouterr().out
    assert ("gave up on the webhook" in log, log.endswith("all is ready\n")) == (not starts, starts)


def test_it_asks_once_a_second_while_the_provider_is_missing(monkeypatch):
    pauses = []
    monkeypatch.setattr(program, "time", SimpleNamespace(monotonic=lambda: sum(pauses), sleep=pauses.append))
    api = SimpleNamespace(get=lambda _: SERVED if sum(pauses) >= 10 else program.Reply(404, {}))

    program.run(between_apps(kinds=toys()), api)

    assert [each for each in pauses if each] == [1.0] * 10 + [program.PAUSE]


def test_it_waits_for_a_kind_a_secret_and_a_condition_in_turn(shared_cluster, tmp_path):
    api, group = shared_cluster.api, "awaited.example.com"
    definition = crd(group, "Store", scope="Namespaced")
    store = {"apiVersion": f"{group}/v1", "plural": "stores", "namespace": NAMESPACE, "name": "main"}
    wait = {"for": "vault", "kinds": [{"group": group, "kind": "Store"}], "secret": "awaited"}
    apps = {"patient": {"waits": [wait | {"resource": store | {"condition": "Ready"}}]}}
    policy = f"owners: [{{crds: ['*.{group}'], app: vault}}]\napps: {json.dumps(apps)}"
    objects = rewritten([definition, *WEB], policy, "patient").objects
    [job] = (item for name, item in objects.items() if name.startswith("Job/"))
    api.namespace(NAMESPACE)
    api.apply(*(item for name, item in objects.items() if "patient-waits" in name))

    with start_container(shared_cluster, job, job["spec"]["template"]["spec"]["containers"][0], tmp_path) as gate:

        def says(text: str) -> None:
            wait_for(lambda: text in gate.log.read_text() or gate.check_running(), f"the gate to say {text}")

        says(f"Store ({group}, from vault): the kind is not served")
        api.apply(definition)
        says('(from vault): secrets "awaited" not found')
        api.apply(resource("v1", "Secret", "awaited", namespace=NAMESPACE, stringData={"key": "value"}))
        live = api.apply(resource(f"{group}/v1", "Store", "main", namespace=NAMESPACE))
        says("it is not Ready")
        api.patch(live, {"status": {"conditions": [{"type": "Ready", "status": "True"}]}}, "status")

        assert gate.process.wait(timeout=60) == 0
        assert gate.log.read_text().endswith("all is ready\n")
