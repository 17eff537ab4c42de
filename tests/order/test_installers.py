"""A kind that nothing else provides goes behind whatever installs it, and behind a gate."""

import pytest

from cmp.policy.kinds import KindTable
from tests.harness.parts import HOOK, WRITES_CRDS, crd, deployment, in_wave, job, resource, rule, with_metadata
from tests.harness.rewriting import rewritten

SKIP = "SkipDryRunOnMissingResource=true"
EVERYTHING = rule("*", "*", "*")
WIDGET = resource("toys.test/v1", "Widget", "first")
GROUP = resource("operators.coreos.com/v1", "OperatorGroup", "toys")
SUBSCRIPTION = resource("operators.coreos.com/v1alpha1", "Subscription", "toys", spec={"name": "toys"})
PROVIDER = resource("pkg.crossplane.io/v1", "Provider", "toys", spec={"runtimeConfigRef": {"name": "small"}})
SUITE = [crd("suite.test", "Suite"), *deployment("suite", EVERYTHING), resource("suite.test/v1", "Suite", "main")]

# For each entry of the table that installs: its resource, and a kind that it brings.
INSTALLED = {
    "operators.coreos.com/Subscription": "cert-manager.io/ClusterIssuer",
    "olm.operatorframework.io/ClusterExtension": "toys.test/Widget",
    "helm.cattle.io/HelmChart": "toys.test/Widget",
    "pkg.crossplane.io/Provider": "aws.upbound.io/ProviderConfig",
    "pkg.crossplane.io/Configuration": "platform.test/Database",
    "fluxcd.controlplane.io/FluxInstance": "source.toolkit.fluxcd.io/GitRepository",
    "operator.knative.dev/KnativeServing": "serving.knative.dev/DomainMapping",
    "operator.knative.dev/KnativeEventing": "eventing.knative.dev/Broker",
    "operator.tekton.dev/TektonConfig": "tekton.dev/Pipeline",
    "operator.tekton.dev/TektonPipeline": "tekton.dev/Task",
    "operator.tekton.dev/TektonTrigger": "triggers.tekton.dev/EventListener",
    "operator.cluster.x-k8s.io/CoreProvider": "cluster.x-k8s.io/Cluster",
    "operator.cluster.x-k8s.io/AddonProvider": "addons.cluster.x-k8s.io/HelmChartProxy",
    "operator.cluster.x-k8s.io/IPAMProvider": "ipam.cluster.x-k8s.io/InClusterIPPool",
    "operator.cluster.x-k8s.io/BootstrapProvider": "bootstrap.cluster.x-k8s.io/KubeadmConfigTemplate",
    "operator.cluster.x-k8s.io/ControlPlaneProvider": "controlplane.cluster.x-k8s.io/KubeadmControlPlane",
    "operator.cluster.x-k8s.io/InfrastructureProvider": "infrastructure.cluster.x-k8s.io/AWSCluster",
    "kubevirt.io/KubeVirt": "kubevirt.io/VirtualMachine",
    "cdi.kubevirt.io/CDI": "cdi.kubevirt.io/DataVolume",
    "hco.kubevirt.io/HyperConverged": "kubevirt.io/VirtualMachine",
    "maistra.io/ServiceMeshControlPlane": "networking.istio.io/VirtualService",
    "operator.open-cluster-management.io/MultiClusterHub": "cluster.open-cluster-management.io/ManagedClusterSet",
    "install.istio.io/IstioOperator": "networking.istio.io/VirtualService",
    "operator.tigera.io/APIServer": "projectcalico.org/GlobalNetworkPolicy",
    "operator.tigera.io/GatewayAPI": "gateway.networking.k8s.io/HTTPRoute",
}


def of_kind(name: str, called: str, **fields) -> dict:
    group, kind = name.split("/")
    return resource(f"{group}/v1", kind, called, **fields)


def assert_behind(result, name: str, *installers: str) -> None:
    assert max(map(result.wave, installers)) <= result.gated[name.partition("/")[0]] < result.wave(name)
    assert SKIP in result.options(name)


@pytest.mark.parametrize(("installer", "kind"), INSTALLED.items())
def test_each_installer_in_the_table(installer, kind):
    result = rewritten([of_kind(installer, "main"), of_kind(kind, "first"), resource("v1", "ServiceAccount", "any")])
    assert_behind(result, f"{kind.split('/')[1]}/first", f"{installer.split('/')[1]}/main")
    assert result.gated[installer.split("/")[1]] < result.wave(f"{installer.split('/')[1]}/main")


def test_every_installer_in_the_table_is_tried_above():
    entries = (entry for entry in KindTable.shipped() if "installs" in entry)
    assert {f"{entry['group']}/{kind}" for entry in entries for kind in entry["kinds"]} == INSTALLED.keys()


@pytest.mark.parametrize("policy", ["", "owners: [{crds: ['*.operators.coreos.com'], external: OLM}]"])
def test_a_subscription_takes_its_operator_group_and_catalog_along(policy):
    catalog = resource("operators.coreos.com/v1alpha1", "CatalogSource", "own", namespace="olm")
    result = rewritten([GROUP, catalog, SUBSCRIPTION, WIDGET, *deployment("web")], policy)
    assert_behind(result, "Widget/first", "Subscription/toys", "OperatorGroup/toys", "CatalogSource/own")
    assert result.lead("Deployment/web") == 0


def test_a_subscription_that_waits_for_approval_stays_last():
    manual = SUBSCRIPTION | {"spec": {"installPlanApproval": "Manual"}}
    result = rewritten([GROUP, manual, WIDGET, *deployment("web")])
    assert (result.lead("Subscription/toys"), "Widget" in result.gated, result.options("Widget/first")) == (
        0,
        False,
        [],
    )
    assert "cannot-move" in result.rules


def test_a_job_that_may_approve_it_goes_with_it():
    manual = SUBSCRIPTION | {"spec": {"installPlanApproval": "Manual"}}
    approver = job("approver", rule("operators.coreos.com", "installplans", "list patch"), annotations={HOOK: "Sync"})
    assert_behind(rewritten([GROUP, manual, *approver, WIDGET]), "Widget/first", "Subscription/toys", "Job/approver")


def test_the_name_of_a_group_moves_nothing():
    result = rewritten([GROUP, SUBSCRIPTION, of_kind("operator.toys.test/Setup", "main"), WIDGET, *deployment("web")])
    assert_behind(result, "Setup/main", "Subscription/toys")
    assert result.wave("Setup/main") == result.wave("Widget/first")


def test_installers_chain_to_any_depth():
    config = resource("pkg.crossplane.io/v1beta1", "DeploymentRuntimeConfig", "small")
    result = rewritten([GROUP, SUBSCRIPTION, config, PROVIDER, WIDGET, *deployment("web")])
    assert_behind(result, "DeploymentRuntimeConfig/small", "Subscription/toys")
    assert_behind(result, "Widget/first", "Provider/toys", "DeploymentRuntimeConfig/small")
    assert result.wave("DeploymentRuntimeConfig/small") <= result.wave("Provider/toys")


@pytest.mark.parametrize("kind", ["external-secrets.io/ExternalSecret", "apiextensions.crossplane.io/Composition"])
def test_a_provider_is_not_awaited_for_a_kind_that_it_is_unlikely_to_bring(kind):
    result = rewritten([PROVIDER, of_kind(kind, "first"), *deployment("web")])
    assert (result.lead("Provider/toys"), result.rules) == (0, ["unknown-kind"])


def test_only_an_installer_that_comes_in_time_counts():
    later = in_wave(2, with_metadata(SUBSCRIPTION, name="later"))
    result = rewritten([SUBSCRIPTION, in_wave(1, WIDGET), later, *deployment("web")])
    assert (result.gated["Widget"], "author-order-conflict" in result.rules) == (0, False)


def test_what_an_installer_needs_is_never_behind_it():
    token = resource("bitnami.com/v1alpha1", "SealedSecret", "token")
    provider = PROVIDER | {"spec": {"packagePullSecrets": [{"name": "token"}]}}
    result = rewritten([token, provider, WIDGET, *deployment("web")])
    assert result.wave("SealedSecret/token") <= result.wave("Provider/toys") < result.wave("Widget/first")


@pytest.mark.parametrize("policy", ["", "owners: [{crds: [widgets.toys.test], operator: shop}]"])
def test_an_operator_that_may_do_anything_installs_more_once_it_sees_its_resource(policy):
    assert_behind(rewritten([*SUITE, WIDGET], policy), "Widget/first", "Deployment/suite", "Suite/main")


def test_a_declared_trigger_takes_its_operator_along():
    policy = "apps: {shop: {order: {installs: [{by: Suite/main, crds: [widgets.toys.test]}]}}}"
    for objects in (SUITE, SUITE[1:]):
        assert_behind(rewritten([*objects, WIDGET], policy), "Widget/first", "Deployment/suite", "Suite/main")


def test_such_an_operator_is_not_taken_to_install_what_many_share():
    result = rewritten([*SUITE, resource("monitoring.coreos.com/v1", "ServiceMonitor", "suite")])
    assert (result.installed, result.rules) == ([], ["unknown-kind"])


def test_no_gate_goes_ahead_of_a_trigger_at_postsync_and_the_advice_cures_it():
    objects = [*SUITE[:-1], with_metadata(SUITE[-1], annotations={HOOK: "PostSync"}), WIDGET]
    policy = "owners: [{crds: [widgets.toys.test], operator: shop}]\n"
    result = rewritten(objects, policy)
    [finding] = (each for each in result.report["findings"] if each["rule"] == "author-order-conflict")
    assert (result.needs, "add Suite/main to 'order.intoSync'" in finding["message"]) == ({}, True)

    cured = rewritten(objects, policy + "apps: {shop: {order: {intoSync: [Suite/main]}}}")
    assert_behind(cured, "Widget/first", "Suite/main")
    assert (cured.rules, HOOK in cured.annotations("Suite/main")) == ([], False)


@pytest.mark.parametrize(
    ("installer", "is_behind"),
    [
        (job("install-toys", EVERYTHING), False),
        (job("setup", WRITES_CRDS, annotations={HOOK: "Sync"}), True),
        ([in_wave(-1, each) for each in job("setup", EVERYTHING)], True),
        (job("install-toys", WRITES_CRDS, annotations={HOOK: "PostSync"}), False),
        (job("install-others", WRITES_CRDS | {"resourceNames": ["others.other.test"]}), False),
    ],
    ids=["only-a-name", "by-role", "earlier", "too-late", "other-crds"],
)
def test_a_job_that_may_apply_crds(installer, is_behind):
    result = rewritten([*installer, WIDGET])
    if is_behind:
        assert_behind(result, "Widget/first", f"Job/{installer[-1]['metadata']['name']}")
        assert result.rules == ["installer-assumed"]
    else:
        assert (result.installed, "unknown-kind" in result.rules) == ([], True)


def test_a_job_never_moves_ahead_of_a_subscription_or_of_what_it_names():
    waits = job("crds", WRITES_CRDS, container={"command": ["kubectl", "wait", "deployment/web"]})
    wave = rewritten([GROUP, SUBSCRIPTION, *deployment("web"), *waits, WIDGET]).wave
    assert wave("Subscription/toys") == wave("Deployment/web") == wave("Job/crds") < wave("Widget/first")


def test_an_operator_rule_never_gates_behind_a_guessed_deployment():
    client = deployment("web", rule("toys.test", "widgets", "get list"))
    result = rewritten([*client, WIDGET], "owners: [{crds: [widgets.toys.test], operator: shop}]")
    assert (result.lead("Deployment/web"), result.installed, result.rules) == (0, [], ["no-installer"])


OWN = rule("own.test", "things things/status")
CREATES = WRITES_CRDS | {"verbs": ["create"]}
UPDATES_OWN = WRITES_CRDS | {"verbs": ["update"], "resourceNames": ["things.own.test"]}


@pytest.mark.parametrize(
    ("group", "rules"),
    [
        ("toys.test", [WRITES_CRDS, rule("toys.test", "widgets", "get list watch")]),
        ("toys.test", [WRITES_CRDS, OWN, rule("toys.test", "widgets/status")]),
        ("toys.test", [CREATES, UPDATES_OWN, OWN, rule("toys.test", "widgets widgets/status")]),
        ("gateway.networking.k8s.io", [WRITES_CRDS, OWN, rule("gateway.networking.k8s.io", "widgets widgets/status")]),
        ("monitoring.coreos.com", [WRITES_CRDS, rule("monitoring.coreos.com", "widgets", "get create")]),
    ],
    ids=["reads", "updates-status", "names-its-crds", "shared-group", "shared-group-alone"],
)
def test_a_client_is_no_installer(group, rules):
    result = rewritten([*deployment("agent", *rules), resource(f"{group}/v1", "Widget", "first")])
    assert (result.installed, result.rules) == ([], ["unknown-kind"])


def test_a_group_that_an_operator_only_writes_comes_after_the_one_that_it_controls():
    operator = deployment("operator", WRITES_CRDS, OWN, rule("toys.test", "widgets"))
    result = rewritten([*operator, resource("own.test/v1", "Thing", "main"), WIDGET])
    assert_behind(result, "Thing/main", "Deployment/operator")
    assert_behind(result, "Widget/first", "Thing/main")


def test_a_finding_that_repeats_for_each_kind_is_one_and_a_waiver_may_name_one_kind_or_all():
    objects = [of_kind(f"toys.test/{kind}", "a") for kind in ("Ball", "Kite", "Top")]

    def subjects(waived: str) -> list[tuple[str, str]]:
        waiver = f"waivers: [{{rule: unknown-kind, subject: '{waived}', reason: known}}]"
        result = rewritten(objects, f"apps: {{shop: {{gate: {{enabled: false}}}}}}\n{waiver}")
        return [(each["severity"], each["subject"]) for each in result.report["findings"]]

    everything = "Ball.toys.test, Kite.toys.test, Top.toys.test"
    assert subjects("none") == [("warning", everything)]
    assert subjects("Kite.*") == [("warning", "Ball.toys.test, Top.toys.test"), ("info", "Kite.toys.test")]
    assert subjects(everything) == [("info", everything)]


@pytest.mark.parametrize(
    ("used", "is_assumed"), [(WIDGET, True), (resource("monitoring.coreos.com/v1", "ServiceMonitor", "web"), False)]
)
def test_a_pre_sync_job_that_may_install_any_crd_takes_no_gate_away(used, is_assumed):
    upgrade = job("upgrade-crds", EVERYTHING, annotations={HOOK: "PreSync"}, is_all_hooks=True)
    result = rewritten([crd("suite.test", "Suite"), *upgrade, *deployment("web"), used])
    name = f"{used['kind']}/{used['metadata']['name']}"
    assert result.gated[used["kind"]] < result.wave(name) and result.options(name) == [SKIP]
    assert ("installer-assumed" in result.rules) == is_assumed


@pytest.mark.parametrize(("owner", "severity"), [("", "info"), ("shop", "info"), ("platform", "warning")])
def test_a_hook_that_upgrades_crds_is_a_warning_only_beside_another_owner(owner, severity):
    upgrade = job("upgrade-crds", WRITES_CRDS, annotations={HOOK: "PreSync"}, is_all_hooks=True)
    policy = owner and f"owners: [{{crds: ['*.suite.test'], app: {owner}}}]"
    findings = rewritten([crd("suite.test", "Suite"), *upgrade, *deployment("web")], policy).report["findings"]
    assert [(each["rule"], each["severity"]) for each in findings] == [("hook-writes-crds", severity)]
