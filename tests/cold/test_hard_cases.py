"""Two races that no wave can close. Each test shows the race, and then its cure."""

import threading
from dataclasses import replace

import pytest

from tests.cold import made_up, real
from tests.cold.made_up import NETWORK
from tests.cold.scenario import holding
from tests.harness import corpus, manifests
from tests.harness.parts import crd
from tests.harness.processes import wait_for


def test_a_ca_that_comes_after_the_webhook_is_ready_needs_a_retry(cluster, argo, tmp_path):
    injecting = threading.Event()
    scenario = holding(made_up.certificate_operator(), "injector", injecting)
    app = scenario.app(tmp_path, plugin=True)
    with scenario.stand_in(cluster) as stand_in:
        first = argo.sync(app)
        assert not first.succeeded and "x509" in str(first)
        assert (
            "needs-retries"
            in cluster.api.get("v1", "ConfigMap", "crd-steward-release", scenario.namespace)["data"]["findings"]
        )
        injecting.set()
        stand_in.settle()
        argo.sync(app).ok()


def made_up_upgrade():
    def fabrics(*fields):
        return crd(
            NETWORK,
            "Fabric",
            spec_schema={"type": "object", "properties": {name: {"type": "integer"} for name in fields}},
        )

    old, new = ([fabrics(*fields), crd(NETWORK, "Policy", "policies")] for fields in (["mtu"], ["mtu", "lanes"]))
    return made_up.network_operator(new, lanes=4), "network-operator", old, new, "lanes"


def calico_upgrade():
    old, new = (manifests.load(corpus.shared_text(f"upgrades/calico/{side}.yaml.gz")) for side in ("old", "new"))
    scenario = real.calico()
    objects = manifests.load(scenario.text)
    next(item for item in objects if item["kind"] == "Installation")["spec"]["azure"] = {"policyMode": "Manual"}
    objects = [item for item in objects if item["kind"] not in ("Goldmane", "Whisker")]
    scenario = replace(scenario, text=manifests.dump(objects))
    return scenario, "tigera-operator", old, new, "azure"


@pytest.mark.parametrize("release", [made_up_upgrade, pytest.param(calico_upgrade, marks=pytest.mark.sweep)])
def test_older_crds_pass_the_gate_and_prune_new_fields_unless_a_crd_source_updates_them(
    release, cluster, argo, tmp_path
):
    scenario, operator, old, new, field = release()
    cluster.api.apply(*old)
    scenario = holding(scenario, operator, threading.Event())
    app = scenario.app(tmp_path, plugin=True)

    def spec():
        return wait_for(lambda: cluster.api.list(*scenario.network), "the resource")[0]["spec"]

    with scenario.stand_in(cluster):
        argo.sync(app).ok()
        assert field not in spec()
        (tmp_path / "crds.yaml").write_text(manifests.dump(new))
        (tmp_path / ".cmp.yaml").write_text("version: 1\napps: {release: {crdSources: [{path: crds.yaml}]}}")
        argo.sync(app).ok()
        assert field in spec()
