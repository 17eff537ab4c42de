"""An app stops shipping its CRDs and Namespace, in each of the ways that make Argo CD track them."""

import pytest

from tests.harness.api import CRD
from tests.harness.argocd import App
from tests.harness.manifests import dig
from tests.harness.parts import crd, resource
from tests.harness.standin import StandIn

GROUP = "example.com"
POLICY = f"""\
version: 1
owners:
  - crds: ["*.{GROUP}"]
    app: platform
  - namespaces: [data]
    app: platform
"""
KINDS = ("Plain", "Labelled", "Misplaced", "Hooked")
NAMESPACE = resource("v1", "Namespace", "data")
CLEAN = [NAMESPACE, *(crd(GROUP, kind, f"{kind.lower()}s", "Namespaced") for kind in KINDS)]
KEPT = [resource("v1", "ConfigMap", "settings"), resource(f"{GROUP}/v1", "Plain", "rendered")]
QUIRKS = {
    "labelleds": {"labels": {"app.kubernetes.io/instance": "shop"}},
    "misplaceds": {"namespace": "data"},
    "hookeds": {"annotations": {"helm.sh/hook": "pre-install"}, "labels": {"app.kubernetes.io/instance": "shop"}},
}
CHART = [
    *({**item, "metadata": item["metadata"] | QUIRKS.get(dig(item, "spec", "names", "plural"), {})} for item in CLEAN),
    *KEPT,
]

each_tracking = pytest.mark.parametrize("tracking", ["annotation", "label"])


@pytest.fixture
def argo(tracking, argo_with, cluster):
    with StandIn(cluster):
        yield argo_with(tracking)


@pytest.fixture
def survivors(cluster, argo, tmp_path):
    """Installs the chart without the plugin and adds users' data. Returns a function that lists what is left of it."""
    argo.sync(App.of(tmp_path, "shop", CHART, "data")).ok()
    for kind in KINDS:
        cluster.api.apply(
            {"apiVersion": f"{GROUP}/v1", "kind": kind, "metadata": {"name": "users", "namespace": "data"}}
        )

    def identities():
        items = [cluster.api.get("v1", "Namespace", "data"), *cluster.api.list(*CRD)]
        items += [item for kind in KINDS for item in cluster.api.list(f"{GROUP}/v1", kind)]
        return {
            f"{item['kind']}/{item['metadata']['name']}": item["metadata"]["uid"]
            for item in items
            if not item["metadata"].get("deletionTimestamp")
        }

    assert len(identities()) == 1 + len(KINDS) + len(KINDS) + 1
    return identities


@each_tracking
def test_merely_dropping_them_deletes_the_tracked_ones(tracking, argo, survivors, tmp_path):
    pruned = argo.sync(App.of(tmp_path, "shop", KEPT, "data"), timeout=0).pruned
    expected = {"Namespace/data", f"CustomResourceDefinition/misplaceds.{GROUP}"}
    if tracking == "label":
        expected.add(f"CustomResourceDefinition/labelleds.{GROUP}")
    assert set(pruned) == expected
    assert expected.isdisjoint(survivors())


@each_tracking
@pytest.mark.parametrize("order", ["shop platform shop", "platform shop platform"], ids=["old-first", "new-first"])
def test_turning_on_the_plugin_and_stripping_in_one_commit(order, cluster, argo, survivors, tmp_path):
    before = survivors()
    (tmp_path / ".cmp.yaml").write_text(POLICY + "strip: auto\n")
    apps = {
        "shop": App.of(tmp_path, "shop", CHART, "data", plugin=True),
        "platform": App.of(tmp_path, "platform", CLEAN, plugin=True),
    }

    for name in order.split():
        assert argo.sync(apps[name]).ok().pruned == []
        assert survivors() == before

    owners = {item["metadata"]["annotations"]["crd-steward/owner"] for item in cluster.api.list(*CRD)}
    assert owners == {"platform"}
    assert {name: argo.status(app).out_of_sync for name, app in apps.items()} == {"shop": [], "platform": []}


@each_tracking
def test_the_default_covers_tracking_that_the_chart_no_longer_shows(argo, survivors, tmp_path):
    before = survivors()
    (tmp_path / ".cmp.yaml").write_text(POLICY)
    assert argo.sync(App.of(tmp_path, "shop", CLEAN + KEPT, "data", plugin=True)).ok().pruned == []
    assert survivors() == before


@each_tracking
def test_a_kept_crd_survives_later_syncs_and_leaving_the_chart(argo, survivors, tmp_path):
    """Without the plugin each sync deletes the hook CRD, and with it the users' objects."""
    before = survivors()
    argo.sync(App.of(tmp_path, "shop", CHART, "data", plugin=True)).ok()
    assert survivors() == before
    assert argo.sync(App.of(tmp_path, "shop", [NAMESPACE, *KEPT], "data", plugin=True)).ok().pruned == []
    assert survivors() == before
