"""Waves of our own that would hang the sync are never printed."""

from tests.harness.parts import HOOK, WRITES_CRDS, deployment, ingress, job, operator, resource, rule, service
from tests.harness.rewriting import rewritten

WIDGET = resource("toys.test/v1", "Widget", "first")
GATEWAY = resource("gateway.networking.k8s.io/v1", "Gateway", "edge")
DECLARED = "apps: {shop: {order: {installs: [{by: Pack/a, crds: [widgets.toys.test]}]}}}"


def assert_written_order(result, subject: str) -> None:
    assert ({result.wave(name) for name in result.objects if ".gate" not in name}, result.installed) == ({0}, [])
    assert result.options("Widget/first") == ["SkipDryRunOnMissingResource=true"]
    assert [each["subject"] for each in result.report["findings"] if each["rule"] == "cannot-move"] == [subject]


def test_an_installer_that_refers_to_what_waits_for_an_address():
    pack = resource("packs.test/v1", "Pack", "a", spec={"parentRefs": [{"kind": "Gateway", "name": "edge"}]})
    assert_written_order(rewritten([GATEWAY, pack, WIDGET, *deployment("web")], DECLARED), "Gateway/edge")


def test_an_installer_in_a_namespace_that_a_later_workload_may_create():
    pack = resource("packs.test/v1", "Pack", "a", namespace="made")
    assert_written_order(
        rewritten([pack, WIDGET, *deployment("maker", rule("", "namespaces"))], DECLARED), "Pack/made/a"
    )


def test_an_installer_that_only_names_a_load_balancer_still_moves():
    installer = deployment(
        "operator", WRITES_CRDS, rule("toys.test", "widgets"), container={"args": ["--publish=edge"]}
    )
    result = rewritten([*installer, service("edge", type="LoadBalancer"), WIDGET])
    assert (result.lead("Deployment/operator"), result.lead("Service/edge")) == (1, 0)


def test_an_installers_volume_takes_the_provisioner_along():
    claim = [{"name": "state", "persistentVolumeClaim": {"claimName": "state"}}]
    *account, installer = operator("operator", "toys.test", "widgets")
    installer["spec"]["template"]["spec"]["volumes"] = claim
    storage = [
        resource("storage.k8s.io/v1", "StorageClass", "local", provisioner="local.test"),
        *deployment("provisioner", rule("", "persistentvolumes")),
        resource("v1", "PersistentVolumeClaim", "state"),
    ]
    result = rewritten([*account, installer, *storage, WIDGET])
    assert {result.lead(name) for name in ("Deployment/provisioner", "StorageClass/local", "Deployment/operator")} == {
        1
    }


def test_a_sole_wave_with_a_hook_and_an_ingress_gets_no_second():
    objects = [*operator("operator", "toys.test", "widgets"), WIDGET, *job("notify", annotations={HOOK: "Sync"})]
    assert rewritten(objects).lead("Deployment/operator") == 1
    assert_written_order(rewritten([*objects, ingress("web")]), "Ingress/web")
