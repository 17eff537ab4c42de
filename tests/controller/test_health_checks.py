"""The chart's Lua, run by Argo CD's own interpreter."""

import datetime

import pytest

from tests.harness import driver
from tests.harness.controller import GATE_LABELS
from tests.harness.parts import config_map, crd, resource
from tests.harness.tools import ROOT

FILES = ROOT / "charts/crd-steward/files"
KEY = "resource.customizations.health"
SETTINGS = {
    f"{KEY}.ConfigMap": (FILES / "gate-health.lua").read_text(),
    f"{KEY}.apiextensions.k8s.io_CustomResourceDefinition": (FILES / "crd-health.lua").read_text(),
}


def health(*objects: dict, zone: str = "UTC") -> list[dict]:
    request = {"cluster": {"server": "https://127.0.0.1:1"}, "settings": SETTINGS, "objects": objects}
    return driver.call("health", request, {"TZ": zone}, timeout=60)


def ago(seconds: int) -> str:
    return (datetime.datetime.now(datetime.UTC) - datetime.timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%SZ")


def gate(age: int, unanswered: str = "", **annotations: str) -> dict:
    annotations = {f"crd-steward/{key.replace('_', '-')}": value for key, value in annotations.items()}
    item = resource("v1", "ConfigMap", "gate", annotations, GATE_LABELS)
    item["metadata"]["creationTimestamp"] = ago(age)
    return item | ({"data": {"unanswered": unanswered}} if unanswered else {})


@pytest.mark.parametrize("zone", ["UTC", "Asia/Tokyo", "America/Los_Angeles"])
def test_a_gate_holds_while_the_controller_renews_it_and_gives_up_when_none_does(zone):
    cases = [
        (gate(0), "Progressing"),
        (gate(0, state="open"), "Healthy"),
        (gate(0, state="failed"), "Degraded"),
        (gate(9000, state="waiting", held_until=ago(-100)), "Progressing"),
        (gate(9000, state="waiting", held_until=ago(10)), "Healthy"),
        (gate(9000, "Missing: Toy", state="waiting", held_until=ago(10)), "Degraded"),
        (gate(30, "Missing: Toy"), "Progressing"),
        (gate(130), "Healthy"),
        (gate(130, "Missing: Toy"), "Degraded"),
        (config_map("settings", unanswered="a"), "Healthy"),
    ]
    statuses = health(*(item for item, _ in cases), zone=zone)
    assert [each["status"] for each in statuses] == [status for _, status in cases]
    assert "Missing: Toy" in statuses[-2]["message"]


def test_a_new_crd_is_progressing_and_only_a_faulty_one_is_degraded():
    def with_conditions(**conditions: str) -> dict:
        listed = [{"type": name, "status": status, "message": name} for name, status in conditions.items()]
        return crd("a.test", "Toy") | {"status": {"conditions": listed}}

    cases = [
        (crd("a.test", "Toy"), "Progressing"),
        (with_conditions(NamesAccepted="True", Established="False"), "Progressing"),
        (with_conditions(NamesAccepted="True", Established="True"), "Healthy"),
        (with_conditions(NamesAccepted="False", Established="False"), "Degraded"),
        (with_conditions(Established="True", NonStructuralSchema="True"), "Degraded"),
        (with_conditions(Established="True", Terminating="True"), "Progressing"),
    ]
    assert [each["status"] for each in health(*(item for item, _ in cases))] == [status for _, status in cases]
