"""The waves that the controller gives live children, so that their parent deletes providers last."""

import pytest

from cmp.argocd.status import AppStatus
from cmp.commands.controller.deletions import Tree
from cmp.kube.resource import ResourceKey
from tests.harness import controller
from tests.harness.controller import NAMESPACE, Controller, application
from tests.harness.parts import ARGO, WAVE, deployment, in_wave, ingress, resource, rule, with_metadata
from tests.harness.processes import wait_for
from tests.harness.rewriting import rewritten

GROUPS = {
    "CustomResourceDefinition": "apiextensions.k8s.io",
    "ClusterRoleBinding": "rbac.authorization.k8s.io",
    **dict.fromkeys(("Deployment", "DaemonSet"), "apps"),
    **dict.fromkeys(("Application", "ApplicationSet", "AppProject"), "argoproj.io"),
    **dict.fromkeys(("Ingress", "IngressClass"), "networking.k8s.io"),
    **dict.fromkeys(("Kafka", "KafkaTopic"), "kafka.strimzi.io"),
    "Toy": "toys.test",
    "Bucket": "s3.aws.upbound.io",
    "Provider": "pkg.crossplane.io",
    "ServiceMonitor": "monitoring.coreos.com",
}
CRD, RUNS = "CustomResourceDefinition//toys.toys.test", ("Deployment/a/operator", "ClusterRoleBinding//operator")
OPERATOR, TOY, REPORT = (CRD, *RUNS), ("Toy/shop/a",), "ConfigMap/argocd/crd-steward-root"


def app(name: str, *objects: str, waves=None) -> dict:
    keys = (dict(zip(("kind", "namespace", "name"), text.split("/"), strict=True)) for text in objects)
    entries = (key | {"group": GROUPS.get(key["kind"], ""), "status": "Synced"} for key in keys)
    return application(name, *(entry | {"syncWave": (waves or {}).get(entry["name"], 0)} for entry in entries))


def root(*children: dict, own=(REPORT,), waves=None) -> list[dict]:
    names = (f"Application/{NAMESPACE}/{child['metadata']['name']}" for child in children)
    return [app("root", *names, *own, waves=waves), *children]


def new_waves(apps: list[dict]) -> dict[str, int]:
    projects = {ResourceKey("argoproj.io", "AppProject", NAMESPACE, "default"): 0}
    tree = Tree([AppStatus.from_object(item, NAMESPACE) for item in apps], projects, lambda _: "home")
    return {found.key.name: found.wave for found in tree.new_waves("home", lambda *_: True)}


@pytest.mark.parametrize(
    ("children", "waves"),
    [
        ({"toys": OPERATOR, "shop": TOY, "docs": ["ConfigMap/docs/a"]}, {"toys": -1}),
        ({"crds": [CRD], "toys": RUNS, "shop": TOY}, {"toys": -1}),
        ({"bus": ["Kafka/bus/a"], "topics": ["KafkaTopic/bus/a"]}, {"bus": -1}),
        ({"aws": ["Provider//aws"], "buckets": ["Bucket//a"]}, {"aws": -1}),
        ({"edge": ["IngressClass//alb"], "shop": ["Ingress/shop/a"]}, {"edge": -1}),
        ({"cni": ["DaemonSet/kube-system/a"], "toys": OPERATOR, "shop": TOY}, {"toys": -1, "cni": -2}),
        ({"places": ["Namespace//shop"], "shop": ["ConfigMap/shop/a"]}, {"places": -1}),
        ({"toys": RUNS, "shop": ["ServiceMonitor/shop/a"]}, {}),
        ({"toys": [*OPERATOR, "Ingress/a/a"], "edge": ["IngressClass//alb", *TOY]}, {}),
    ],
    ids=["operator", "crds-apart", "broker", "provider", "ingress", "chain", "namespace", "observer", "cycle"],
)
def test_what_finalizes_an_apps_objects_outlives_it(children, waves):
    assert new_waves(root(*(app(name, *objects) for name, objects in children.items()))) == waves


def test_a_project_outlives_its_apps():
    assert new_waves(root(app("shop"), own=(REPORT, f"AppProject/{NAMESPACE}/default"))) == {"default": -1}


def test_the_order_is_made_where_the_two_branches_meet():
    generated = with_metadata(app("shop", *TOY), ownerReferences=[{"kind": "ApplicationSet", "name": "teams"}])
    tree = root(app("platform", f"Application/{NAMESPACE}/toys"), own=(REPORT, f"ApplicationSet/{NAMESPACE}/teams"))
    assert new_waves([*tree, app("toys", *OPERATOR), generated]) == {"platform": -1}


def test_an_authors_wave_is_kept_and_gone_around():
    toys, shop = app("toys", *OPERATOR), app("shop", *TOY)
    assert new_waves(root(in_wave(0, toys), shop)) == {}
    assert new_waves(root(toys, in_wave(-3, shop), waves={"shop": -3})) == {"toys": -4}


def test_a_child_does_not_outlive_its_own_namespace_and_a_tree_with_no_rewritten_app_is_left_alone():
    children = app("toys", *OPERATOR), app("shop", *TOY)
    assert new_waves(root(*children, own=(REPORT, "Namespace//a"))) == new_waves(root(*children, own=())) == {}


def test_the_controller_may_write_them_and_keeps_them_once_the_consumer_is_gone(cluster, tmp_path):
    def annotations(kind: str, name: str) -> dict:
        return cluster.api.get(ARGO, kind, name, NAMESPACE)["metadata"].get("annotations", {})

    controller.install(cluster)
    shop = app("shop", *TOY)
    cluster.api.apply(*root(app("toys", *OPERATOR), shop, own=(REPORT, f"AppProject/{NAMESPACE}/default")))
    with Controller(cluster, tmp_path) as running:
        wait_for(lambda: annotations("AppProject", "default").get(WAVE) == "-2", "the project's wave")
        wait_for(lambda: annotations("Application", "toys"), "the operator's wave")
        cluster.api.delete(shop)
        cluster.api.apply(*root(app("toys", *OPERATOR), app("edge", "IngressClass//a"), app("web", "Ingress/a/a")))
        wait_for(lambda: annotations("Application", "edge"), "the next wave")
        assert running.metric("crd_steward_controller_errors_total") == 0
    assert annotations("Application", "toys") == {WAVE: "-1", "crd-steward/deletion-wave": "-1"}


def test_within_an_app_a_broker_and_an_ingress_controller_go_first_and_are_not_waited_for():
    kafka, topic = (resource("kafka.strimzi.io/v1", kind, "a") for kind in ("Kafka", "KafkaTopic"))
    edge = [
        *deployment("edge", rule("networking.k8s.io", "ingresses ingresses/status")),
        resource("networking.k8s.io/v1", "IngressClass", "a"),
    ]
    for objects, first, last in (
        ([kafka, topic], "Kafka/a", "KafkaTopic/a"),
        ([*edge, ingress("a")], "Deployment/edge", "Ingress/a"),
    ):
        result = rewritten(objects)
        assert result.wave(first) < result.wave(last)
        assert result.annotations(first)["crd-steward/wait-timeout"] == "0"
