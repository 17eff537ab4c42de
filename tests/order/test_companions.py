"""What goes along with an operator although nothing refers to it, and what stays."""

import pytest

from tests.harness.parts import (
    ADMISSION,
    HOOK,
    OPTIONS,
    WRITES_CRDS,
    config_map,
    crd,
    deployment,
    ingress,
    operator,
    resource,
    rule,
    service,
)
from tests.harness.rewriting import rewritten

WIDGET = resource("toys.test/v1", "Widget", "first")
APP = [*operator("operator", "toys.test", "widgets"), WIDGET]
FOREIGN = resource("other.test/v1", "Setting", "it")
SKIPPED = {OPTIONS: "SkipDryRunOnMissingResource=true"}


def lead(item: dict, *others: dict, policy="") -> int:
    return rewritten([*APP, *others, item], policy).lead(f"{item['kind']}/{item['metadata']['name']}")


@pytest.mark.parametrize(
    ("item", "goes_along"),
    [
        (FOREIGN, True),
        (resource("networking.k8s.io/v1", "IngressClass", "it"), True),
        (resource("flowcontrol.apiserver.k8s.io/v1", "FlowSchema", "it"), True),
        (resource("v1", "ConfigMap", "it", namespace="kube-system"), True),
        (resource("security.istio.io/v1", "AuthorizationPolicy", "it", SKIPPED), True),
        (resource("cilium.io/v2", "CiliumNetworkPolicy", "it", SKIPPED), True),
        (resource("other.test/v1", "Setting", "it", SKIPPED), False),
        (resource("postgresql.cnpg.io/v1", "Cluster", "it"), False),
        (resource("policy/v1", "PodDisruptionBudget", "it"), False),
        (resource(f"{ADMISSION}/v1", "ValidatingAdmissionPolicyBinding", "it"), False),
        (resource("v1", "ConfigMap", "it", namespace="made-later"), False),
        (resource("argoproj.io/v1alpha1", "Application", "it"), False),
        (resource("other.test/v1", "LoadTest", "it", {HOOK: "Sync"}), False),
        (ingress("it"), False),
    ],
    ids=lambda value: value["kind"] if isinstance(value, dict) else "",
)
def test_all_that_cannot_block_a_wave_goes_along(item, goes_along):
    assert lead(item) == goes_along


def test_a_kind_that_may_be_missing_stays_unless_a_gate_waits_for_it():
    theirs = "owners: [{crds: ['*.other.test'], app: other}]\n"
    assert lead(FOREIGN, policy=theirs) == 1
    assert lead(FOREIGN, policy=theirs + "apps: {shop: {gate: {enabled: false}}}") == 0


def test_the_policy_can_say_that_a_kind_has_a_health_check():
    assert lead(FOREIGN, policy="kinds: [{group: other.test, kinds: [Setting], health: true}]") == 0


def test_another_operators_own_resource_stays_with_it():
    assert lead(FOREIGN, crd("other.test", "Setting")) == 1
    assert lead(FOREIGN, crd("other.test", "Setting"), *deployment("other", rule("other.test", "settings"))) == 0


@pytest.mark.parametrize("reference", [{"profileRef": {"name": "small"}}, {"sizeRefs": [{"name": "small"}]}])
def test_a_reference_with_no_kind_is_followed_by_name(reference):
    packer = deployment("packer", WRITES_CRDS, rule("packs.test", "*"))
    packs = [resource("packs.test/v1", "PackProfile", "small"), resource("packs.test/v1", "Pack", "a", spec=reference)]
    policy = "apps: {shop: {order: {installs: [{by: Pack/a, crds: [widgets.toys.test]}]}}}"
    wave = rewritten([*packer, *packs, WIDGET], policy).wave
    assert wave("Deployment/packer") < wave("PackProfile/small") == wave("Pack/a") < wave("Widget/first")


def test_a_service_that_its_configuration_names_takes_its_workload_along():
    volumes = [{"name": "config", "configMap": {"name": "config"}}]
    installer = deployment("operator", WRITES_CRDS, rule("toys.test", "widgets"), volumes=volumes)
    others = [service("store"), *deployment("store"), service("web"), *deployment("web")]
    result = rewritten([*installer, config_map("config", url="redis://store/0 for the web"), *others, WIDGET])
    assert (result.lead("Deployment/store"), result.lead("Deployment/web")) == (1, 0)
