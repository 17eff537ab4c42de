"""What synced without the plugin syncs with it."""

import pytest

from tests.cold import made_up, real
from tests.cold.scenario import assert_stays_as_it_is
from tests.harness.argocd import App, ArgoCD
from tests.harness.parts import crd, deployment, ingress, resource, service


@pytest.mark.parametrize("plugin", [False, True], ids=["without", "with"])
@pytest.mark.parametrize(
    "release", [made_up.ingress_controller, pytest.param(real.ingress_nginx, marks=pytest.mark.sweep)]
)
def test_an_ingress_beside_a_webhook_whose_ca_comes_last(release, plugin, cluster, argo, tmp_path):
    scenario = release()
    app = scenario.app(tmp_path, plugin)
    with scenario.stand_in(cluster) as stand_in:
        argo.sync(app).ok()
        assert "Ingress/web" not in stand_in.reviewed
        if plugin:
            assert_stays_as_it_is(argo, cluster, app)


def test_objects_that_never_turn_healthy_block_nothing(cluster, argo, tmp_path):
    """No stand-in runs, so any of these in an earlier wave would hold the sync for ever."""
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    objects = [
        crd("example.com", "Widget"),
        resource("example.com/v1", "Widget", "first"),
        *deployment("web"),
        service("web", type="LoadBalancer"),
        ingress("web"),
        resource("v1", "PersistentVolumeClaim", "data", spec=claim),
        resource("autoscaling/v2", "HorizontalPodAutoscaler", "web", spec={"maxReplicas": 2, "scaleTargetRef": target}),
    ]
    app = App.of(tmp_path, "web", objects, plugin=True)
    argo.sync(app).ok()
    status = argo.status(app)
    assert (status.sync, status.health) == ("Synced", "Progressing")


@pytest.mark.parametrize("tracking", ["annotation", "label"])
def test_two_apps_that_ship_one_unowned_crd_both_stay_in_sync(tracking, cluster, argo_with, tmp_path):
    argo = argo_with(tracking)
    shared = crd("example.com", "Widget")
    # The second app has waves of its own, which must not show on the CRD.
    early = resource("v1", "ConfigMap", "early", {"argocd.argoproj.io/sync-wave": "-3"})
    first = App.of(tmp_path, "first", [shared, *deployment("first")], "first", plugin=True)
    second = App.of(tmp_path, "second", [shared, early, *deployment("second")], "second", plugin=True)

    argo.sync(first).ok()
    written = cluster.api.crd("widgets.example.com")["metadata"]["annotations"]
    argo.sync(second).ok()

    assert cluster.api.crd("widgets.example.com")["metadata"]["annotations"] == written
    for app in (first, second):
        status = argo.status(app)
        assert (status.sync, status.conditions) == ("Synced", [])


def test_a_crd_with_a_stray_field_still_syncs(cluster, sidecar, tmp_path):
    """Client-side apply lets `readOnly` by, and server-side apply does not."""
    definition = crd("stray.test", "Widget", spec_schema={"type": "string", "readOnly": True})
    ArgoCD(cluster, sidecar).sync(App.of(tmp_path, "stray", [definition], plugin=True)).ok()
    assert "Prune=false" in str(cluster.api.crd("widgets.stray.test")["metadata"]["annotations"])
