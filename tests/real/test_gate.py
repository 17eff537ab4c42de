"""A gate holds a sync for as long as that can help, and then does what Argo CD would have done."""

import contextlib
import json
import time

import pytest

from tests.harness.parts import HOOK, NAMESPACE, WAVE, config_map, resource, with_metadata
from tests.harness.processes import wait_for
from tests.real import checks, install
from tests.real.toys import TOY, TOY_CRD, waits_for_toys
from tests.real.widgets import NEVER, Widgets

sweep = pytest.mark.sweep
PROMPT = Widgets(crd_delay=0, webhook_delay=0)
GOES_AHEAD = 30


@sweep
@pytest.mark.parametrize(("size", "error"), [(11, "too large"), ("big", "spec.size")], ids=["denied", "invalid"])
def test_an_object_that_is_refused_fails_in_argo_cds_own_apply(size, error, new_app):
    app = new_app("shop", NAMESPACE).commit([*PROMPT.operator(), PROMPT.widget(size)])

    sync = app.sync()

    assert (sync.phase, error in sync.errors) == ("Failed", True), str(sync)
    app.commit([*PROMPT.operator(), PROMPT.widget()]).sync().ok()
    app.settled()


@sweep
def test_a_timeout_names_what_is_missing(new_app, cold):
    shop = Widgets(crd_delay=NEVER, webhook_delay=0)
    policy = json.dumps({"version": 1, "apps": {"shop": {"gate": {"timeout": 10}}}})
    app = new_app("shop", NAMESPACE).commit([*shop.operator(), shop.gadget()], policy)

    sync = app.sync()

    assert (sync.phase, "kind Gadget" in sync.errors) == ("Failed", True), str(sync)
    assert "10 s have passed" in app.await_event("GateFailed")
    checks.check_no_gate_is_left(cold.api)


@pytest.mark.parametrize("has_controller", [True, pytest.param(False, marks=sweep)], ids=["with", "without"])
def test_a_misspelt_group_fails_the_sync_and_prunes_nothing(has_controller, new_app, cold):
    cold.api.apply(TOY_CRD)
    app = new_app("shop", "shop").commit([TOY, config_map("settings")], waits_for_toys())
    app.sync().ok()

    with contextlib.nullcontext() if has_controller else install.controller_stopped(cold):
        misspelt = TOY | {"apiVersion": "toy.example.com/v1"}
        sync = app.commit([misspelt, config_map("settings")], waits_for_toys()).sync()

    print(sync)
    assert (sync.phase, sync.pruned) == ("Failed", [])
    assert "Toy" in sync.errors and "toy.example.com" in sync.errors
    assert cold.api.get(TOY["apiVersion"], "Toy", "a", "shop")


@pytest.mark.parametrize("change", ["commit", pytest.param("deletion", marks=sweep)])
def test_a_change_goes_ahead_while_a_gate_waits_and_nothing_held_is_applied(change, new_app, cold):
    with cold.api.watch("v1", "ConfigMap", fieldSelector="metadata.name=settings") as applied:
        app = new_app("shop", "shop").automated().commit([TOY, config_map("settings", of="held")], waits_for_toys())
        assert "kind Toy" in app.await_event("GateWaiting")

        started = time.monotonic()
        if change == "commit":
            app.commit([config_map("settings", of="newer")], waits_for_toys())
            wait_for(lambda: applied, "the newer commit", GOES_AHEAD)
        else:
            app.delete(GOES_AHEAD)
        print(f"It went ahead after {time.monotonic() - started:.1f} s")

    assert {event.object["data"]["of"] for event in applied} == ({"newer"} if change == "commit" else set())
    checks.check_no_gate_is_left(cold.api)


@sweep
def test_a_provider_that_comes_after_its_consumer_gave_up(new_app):
    shop = new_app("shop", "shop").automated(retries=1).commit([TOY], waits_for_toys(waitTimeout=5))
    failed = shop.next_operation()
    assert (failed["phase"], failed["retryCount"]) == ("Failed", 1)

    new_app("toys", "toys").automated().commit([TOY_CRD])

    wait_for(lambda: shop.operation().get("phase") == "Succeeded", "the consumer to sync", 60, interval=1)
    assert "kind Toy" in shop.await_event("SyncRetried")


@sweep
def test_a_forged_gate_learns_nothing_and_ends_no_other_wait(new_app, cold):
    """One tenant asks after a Secret that exists, one after one that does not, and one claims to be the victim."""
    victim = new_app("victim", "victim").commit([TOY], waits_for_toys()).start()
    victim.await_event("GateWaiting")
    cold.api.apply(with_metadata(resource("v1", "Secret", "there"), namespace="victim"))
    cold.api.apply(install.project("tenants", destinations=[{"server": "*", "namespace": "tenant-*"}]))
    [real] = checks.live_gates(cold.api)

    def outcome(name: str, **data: str) -> tuple[str, list[str]]:
        hook = {HOOK: "Sync", WAVE: "-1"}
        labels = real["metadata"]["labels"]
        gate = resource("v1", "ConfigMap", real["metadata"]["name"], hook, labels, data={"timeout": "600", **data})
        app = new_app(f"tenant-{name}", f"tenant-{name}", plugin=False)
        app.spec["project"] = "tenants"
        sync = app.commit([gate, config_map("after")]).sync(timeout=60)
        said = [message for messages in app.events().values() for message in messages]
        return sync.phase, said

    present, absent = (outcome(name, needs=f"object victim/{name} of secrets (v1)") for name in ("there", "absent"))
    assert str(present).replace("there", "absent") == str(absent)
    assert "may not check" in str(present)
    assert outcome("forger", needs="", app="victim")[0] == "Failed"
    assert (victim.operation()["phase"], list(victim.events())) == ("Running", ["GateWaiting"])
