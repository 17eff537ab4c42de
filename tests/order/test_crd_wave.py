"""CRDs come first, and never in a wave that Argo CD waits for with nothing in it that wakes the sync."""

import pytest

from tests.cold import made_up
from tests.harness import manifests
from tests.harness.parts import (
    NAMESPACE,
    PLUGIN,
    WAVE,
    application,
    config_map,
    crd,
    deployment,
    in_wave,
    ingress,
    resource,
    webhook,
)
from tests.harness.repository import Repository
from tests.harness.rewriting import rewritten

GROUP = "example.com"
CRD, NAME = crd(GROUP, "Widget"), f"CustomResourceDefinition/widgets.{GROUP}"
WIDGET = resource(f"{GROUP}/v1", "Widget", "first")
ADMITTED = [*deployment("admission"), *webhook("admission", GROUP, "widgets"), WIDGET, ingress("web")]
APPS = {
    "alone": [],
    "no-workload": [WIDGET, resource("v1", "Namespace", "shop"), config_map("flags")],
    "workload": [*deployment("web"), ingress("web")],
    "operator": ADMITTED,
    "early-config": [in_wave(-3, config_map("flags")), *deployment("web")],
    "early-workload": [in_wave(-3, item) for item in deployment("web")] + [ingress("web")],
    "early-resource": [in_wave(-3, WIDGET), config_map("flags")],
    "chain": manifests.load(made_up.certificate_chain().text),
}
each_app = pytest.mark.parametrize("others", APPS.values(), ids=APPS)


@each_app
@pytest.mark.parametrize("shipped", [CRD, in_wave(-1, CRD), in_wave(2, CRD)], ids=["unwritten", "early", "late"])
def test_an_unowned_crd_comes_out_the_same_from_every_app(shipped, others):
    assert rewritten([shipped, *others]).objects[NAME] == rewritten([shipped], app="other").objects[NAME]


@each_app
@pytest.mark.parametrize("policy", ["", "owners: [{crds: ['*'], app: shop}]"], ids=["unowned", "owned"])
def test_a_crd_shares_the_wave_of_the_first_workload_or_resource(others, policy):
    result = rewritten([CRD, *others], policy)
    assert result.wave(NAME) == min(result.waves("Deployment", "Widget").values(), default=0)


def test_the_summary_goes_ahead_of_a_crd_and_its_resource_so_that_argo_cd_reads_discovery_again():
    """A guard is such an earlier step too."""
    result = rewritten([CRD, *APPS["no-workload"]], "apps: {shop: {gate: {enabled: false}}}")
    assert {name: result.wave(name) for name in result.objects if result.wave(name)} == {
        "ConfigMap/crd-steward-shop": -1
    }


@pytest.mark.parametrize("app", ["alone", "workload"])
def test_an_app_that_needs_no_operator_first_stays_one_wave(app):
    result = rewritten([CRD, *APPS[app]])
    assert not any(WAVE in result.annotations(name) for name in result.objects)


def test_an_operator_and_its_gate_join_an_unowned_crd_and_the_rest_follows():
    result = rewritten([CRD, *ADMITTED])
    assert {*result.waves("CustomResourceDefinition", "Deployment", "gate").values()} == {0}
    assert {*result.waves("Widget", "Ingress", "ConfigMap").values()} == {1}


@pytest.mark.parametrize("policy", ["owners: [{crds: ['*'], app: shop}]", "apps: {shop: {order: {crds: false}}}"])
def test_a_crd_that_may_move_joins_its_operator_and_the_rest_stays(policy):
    result = rewritten([CRD, *ADMITTED], policy)
    assert {*result.waves("CustomResourceDefinition", "Deployment", "gate").values()} == {-1}
    assert WAVE not in result.annotations("Ingress/web")


@pytest.mark.parametrize(("policy", "is_blocked"), [("", True), ("owners: [{crds: ['*'], app: shop}]", False)])
def test_an_ingress_of_another_source_that_is_now_awaited_is_reported(cmp, tmp_path, policy, is_blocked):
    app = application("shop", NAMESPACE, path="operator", plugin=PLUGIN)
    source = app["spec"].pop("source")
    app["spec"]["sources"] = [source, {"repoURL": source["repoURL"], "path": "web"}]
    repository = Repository(tmp_path).write("app.yaml", [app]).write_policy(policy)
    repository.write("operator/all.yaml", [CRD, *ADMITTED]).write("web/all.yaml", [ingress("other")])
    errors = cmp("render", "--application", "app.yaml", cwd=tmp_path).ok().stderr
    assert ("Ingress/other" in errors and "wave-blocked" in errors) == is_blocked
