"""A valid app still syncs when the controller dies, when it is away, and when the health check is missing."""

import pytest

from tests.harness.parts import NAMESPACE
from tests.real import checks, install
from tests.real.app import DEFAULT_RETRY
from tests.real.toys import TOY, TOY_CRD, waits_for_toys
from tests.real.widgets import Widgets

pytestmark = pytest.mark.sweep


def test_killed_in_mid_wait(new_app, cold):
    shop = new_app("shop", "shop").commit([TOY], waits_for_toys()).start()
    shop.await_event("GateWaiting")

    [pod] = install.controller_pods(cold)
    cold.api.request("DELETE", cold.api.path_of(pod), gracePeriodSeconds=0)
    cold.api.apply(TOY_CRD)

    assert shop.next_operation()["phase"] == "Succeeded"
    assert shop.await_event("GateOpened")


def test_away(new_app, cold):
    """Nothing is retried here. One gate was being held when the controller went, and two are never answered."""
    held = new_app("held", "held").commit([TOY], waits_for_toys()).start()
    held.await_event("GateWaiting")

    with install.controller_stopped(cold):
        cold.api.apply(TOY_CRD)
        warm = new_app("warm", "warm").commit([TOY], waits_for_toys()).start()
        operator = new_app("shop", NAMESPACE).commit(Widgets().with_resources()).start()
        states = {app.name: app.next_operation() for app in (warm, operator, held)}

    print({name: (state["startedAt"], state["finishedAt"], state["message"]) for name, state in states.items()})
    assert [states[name]["phase"] for name in ("warm", "shop")] == ["Succeeded"] * 2
    # Its render was made for a cluster without the kind, so it takes the retry that auto-sync would make.
    held.settled() if states["held"]["phase"] == "Succeeded" else held.sync().ok()
    checks.check_no_gate_is_left(cold.api)


def test_the_health_check_is_missing(new_app, cold):
    with install.settings(cold.api, {"resource.customizations.health.ConfigMap": None}):
        app = new_app("shop", NAMESPACE).commit(Widgets().with_resources())
        print(app.sync(retry=DEFAULT_RETRY).ok())
        app.settled()
    checks.check_no_gate_is_left(cold.api)
