"""An app that synced natively turns on the plugin and gives up its CRDs, in one commit."""

import pytest

from tests.harness.api import CRD
from tests.harness.parts import TRACKING_ID, config_map, crd, resource, with_metadata

GROUP = "example.com"
POLICY = f'{{version: 1, strip: auto, owners: [{{crds: ["*.{GROUP}"], app: platform}}]}}'
INSTANCE = "app.kubernetes.io/instance"
# The second is tracked by its label, and the third because of its stray namespace.
CRDS = [
    crd(GROUP, "Plain"),
    crd(GROUP, "Labelled", labels={INSTANCE: "shop"}),
    with_metadata(crd(GROUP, "Misplaced"), namespace="data"),
]
KINDS = [item["spec"]["names"]["kind"] for item in CRDS]
CHART = [*CRDS, resource(f"{GROUP}/v1", "Plain", "rendered"), config_map("settings")]
SETTINGS = resource("v1", "ConfigMap", "argocd-cm", namespace="argocd")


@pytest.fixture(params=[pytest.param("annotation", marks=pytest.mark.sweep), "label"])
def tracking(request, cold):
    cold.api.patch(SETTINGS, {"data": {"application.resourceTrackingMethod": request.param}})
    yield request.param
    cold.api.patch(SETTINGS, {"data": {"application.resourceTrackingMethod": None}})


def test_the_crds_and_their_objects_survive_a_pruning_sync(tracking, new_app, cold):
    def survivors() -> set[str]:
        items = [cold.api.get(*CRD, item["metadata"]["name"]) for item in CRDS]
        items += [item for kind in KINDS for item in cold.api.list(f"{GROUP}/v1", kind)]
        return {item["metadata"]["uid"] for item in items if item and not item["metadata"].get("deletionTimestamp")}

    app = new_app("shop", "data", plugin=False)
    app.commit([*CHART, config_map("obsolete")]).sync().ok()
    marks = cold.api.get("v1", "ConfigMap", "obsolete", "data")["metadata"]
    assert (TRACKING_ID in marks["annotations"]) == (tracking == "annotation")
    cold.api.apply(*(resource(f"{GROUP}/v1", kind, "users") for kind in KINDS))
    before = survivors()
    assert len(before) == 7

    app.plugin = True
    assert app.commit(CHART, POLICY).sync().ok().pruned == ["ConfigMap/obsolete"]

    app.settled()
    assert survivors() == before
    assert "platform" in str(cold.api.get("v1", "ConfigMap", "crd-steward-shop", "data")["data"])
