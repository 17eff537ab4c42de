"""Every real release on a cold cluster, without the plugin and with it."""

import pytest

from tests.cold import real
from tests.cold.scenario import assert_stays_as_it_is
from tests.harness import corpus, manifests
from tests.harness.argocd import ArgoCD
from tests.harness.cluster import Cluster

pytestmark = pytest.mark.sweep

# The releases whose CRDs a release expects to find in the cluster.
NEIGHBOURS = {
    "cloudnative-pg": "prometheus-operator-crds",
    "istiod": "istio-base",
    "keda": "cert-manager",
    "opentelemetry-operator": "cert-manager",
    "rook-ceph-cluster": "rook-ceph",
    "traefik": "gateway-api-v1.6.1",
}
# With the plugin too: its PreSync Job waits for an ordinary ServiceAccount, which the plugin reports.
HANGS = {"longhorn"}


def first_sync(name, plugin, sidecar, folder):
    scenario = real.release(name)
    app = scenario.app(folder, plugin)
    with Cluster() as cluster, scenario.stand_in(cluster) as stand_in:
        if neighbour := NEIGHBOURS.get(name):
            objects = manifests.load(corpus.release(neighbour).text)
            cluster.api.apply(*(item for item in objects if item["kind"] == "CustomResourceDefinition"))
        argo = ArgoCD(cluster, sidecar)
        sync = argo.sync(app, timeout=20 if name in HANGS else 90)
        if sync.succeeded and plugin:
            stand_in.settle()
            assert_stays_as_it_is(argo, cluster, app)
    print(f"{name} {'with' if plugin else 'without'} the plugin: {str(sync)[:300]}")
    return sync


@corpus.each_release()
def test_a_release_is_never_worse_off(release, sidecar, tmp_path):
    without = first_sync(release.name, False, sidecar, tmp_path)
    with_plugin = first_sync(release.name, True, sidecar, tmp_path)
    assert with_plugin.succeeded or (release.name in HANGS and not without.succeeded), with_plugin
