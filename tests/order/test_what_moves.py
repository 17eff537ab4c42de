"""The rules of order, one at a time. tests/cold proves the outcomes on Argo CD's own engine."""

import pytest

from tests.cold import made_up
from tests.harness import manifests
from tests.harness.parts import (
    NAMESPACE,
    WAVE,
    WRITES_CRDS,
    WRITES_SECRETS,
    WRITES_WEBHOOKS,
    crd,
    deployment,
    in_wave,
    ingress,
    resource,
    rule,
    service,
    webhook,
)
from tests.harness.rewriting import rewritten

GROUP = "example.com"
WIDGET = resource(f"{GROUP}/v1", "Widget", "first")
INSTALLS = (WRITES_CRDS, rule(GROUP, "widgets"))
OPERATOR = deployment("operator", *INSTALLS)


def admitted(widget=WIDGET, server=None, **entry):
    objects = [
        crd(GROUP, "Widget", scope="Namespaced"),
        *(server or deployment("admission")),
        *webhook("admission", GROUP, "widgets"),
    ]
    objects[-1]["webhooks"][0] |= entry
    return [*objects, widget]


def test_only_what_is_needed_moves():
    others = [
        *deployment("web"),
        service("public", type="LoadBalancer"),
        ingress("web"),
        resource("v1", "ConfigMap", "flags"),
    ]
    result = rewritten([*OPERATOR, WIDGET, *others])
    moved = {name: result.wave(name) for name in result.objects if "crd-steward" not in name and result.wave(name)}
    early = ["ServiceAccount/operator", "ClusterRole/operator", "ClusterRoleBinding/operator", "Deployment/operator"]
    assert moved == dict.fromkeys([*early, "ServiceAccount/web", "ConfigMap/flags"], -1)


@pytest.mark.parametrize(
    "rules",
    [
        [rule(GROUP, "widgets")],
        [WRITES_CRDS],
        [rule("*", "*", "*")],
        [rule("apiextensions.k8s.io", "customresourcedefinitions", "get update"), rule(GROUP, "widgets")],
        [{**WRITES_CRDS, "resourceNames": ["gadgets.other.test"]}, rule(GROUP, "widgets")],
    ],
    ids=["names-the-group", "creates-crds", "may-do-anything", "updates-crds", "creates-other-crds"],
)
def test_an_installer_must_both_create_crds_and_name_the_group(rules):
    result = rewritten([*deployment("operator", *rules), WIDGET])
    assert (result.installed, result.rules) == ([], ["unknown-kind"])


def test_an_operator_that_ships_its_crds_does_not_install_another_projects():
    operator = deployment("operator", *INSTALLS, rule("storage.test", "disks"))
    assert rewritten([crd("storage.test", "Disk"), *operator, WIDGET]).rules == ["unknown-kind"]


@pytest.mark.parametrize(
    ("entry", "lead"),
    [
        ({}, 1),
        ({"failurePolicy": "Ignore"}, 0),
        ({"objectSelector": {"matchLabels": {"checked": "yes"}}}, 0),
        ({"objectSelector": {"matchExpressions": [{"key": "exempt", "operator": "DoesNotExist"}]}}, 1),
        ({"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": NAMESPACE}}}, 1),
        ({"namespaceSelector": {"matchLabels": {"injection": "enabled"}}}, 0),
        ({"rules": [{"apiGroups": ["*"], "operations": ["DELETE"], "resources": ["*"]}]}, 0),
        ({"rules": [{"apiGroups": [GROUP], "operations": ["*"], "resources": ["widgets/status"]}]}, 0),
        ({"rules": [{"apiGroups": [GROUP], "operations": ["*"], "resources": ["*"], "scope": "Cluster"}]}, 0),
        ({"clientConfig": {"url": "https://example.com"}}, 0),
    ],
)
def test_a_webhooks_rules_and_selectors_are_evaluated(entry, lead):
    result = rewritten(admitted(**entry))
    assert result.lead("Deployment/admission") == result.lead("ValidatingWebhookConfiguration/admission") == lead


def test_whoever_fills_a_secret_or_injects_a_ca_goes_along():
    lead = rewritten(made_up.secret_operator().text).lead
    assert [lead(f"Deployment/{name}") for name in ("admission", "rotator", "fetcher")] == [1, 1, 1]
    assert rewritten(made_up.address_operator().text).lead("Deployment/speaker") == 0


def test_an_issuer_comes_after_the_certificate_that_it_signs_with():
    wave = rewritten(made_up.certificate_chain().text).wave
    assert wave("Deployment/admission") < wave("ClusterIssuer/self-signed") <= wave("Certificate/scaler-ca")
    assert wave("Certificate/scaler-ca") < wave("Issuer/scaler-issuer") <= wave("Certificate/scaler-tls")
    assert wave("Certificate/scaler-tls") == wave("Deployment/scaler") < wave("Scaler/web")


@pytest.mark.parametrize(
    "producer",
    [
        resource("external-secrets.io/v1", "ExternalSecret", "any", spec={"target": {"name": "tls"}}),
        resource("bitnami.com/v1alpha1", "SealedSecret", "tls"),
        resource("vault.test/v1", "StaticSecret", "any", spec={"destination": {"name": "tls"}}),
        resource("batch/v1", "Job", "any", spec={"template": {"spec": {"serviceAccountName": "maker"}}}),
    ],
    ids=lambda producer: producer["kind"],
)
def test_what_produces_a_mounted_secret_shares_the_wave(producer):
    account = deployment("maker", WRITES_SECRETS)[:-1]
    result = rewritten([*admitted(server=deployment("admission", secret="tls")), *account, producer])
    name = f"{producer['kind']}/{producer['metadata']['name']}"
    assert result.lead(name) == result.lead("Deployment/admission") == 1


def test_a_conversion_crd_and_a_claim_share_their_workloads_wave():
    result = rewritten(made_up.conversion_and_claim().text)
    assert result.waves("CustomResourceDefinition", "Deployment", "PersistentVolumeClaim") == {
        "CustomResourceDefinition/volumes.storage.example.com": 0,
        "Deployment/converter": 0,
        "PersistentVolumeClaim/state": 0,
        "PersistentVolumeClaim/unused": 1,
    }


def test_an_aggregated_kind_waits_for_its_server_and_a_gate():
    spec = {"group": GROUP, "version": "v1", "service": {"name": "api", "namespace": NAMESPACE}}
    registration = resource("apiregistration.k8s.io/v1", "APIService", f"v1.{GROUP}", spec=spec)
    result = rewritten([*deployment("api"), service("api"), registration, WIDGET])
    assert (result.wave("Deployment/api"), result.wave(f"APIService/v1.{GROUP}"), result.wave(result.gate)) == (
        -1,
        -1,
        -1,
    )
    assert result.options("Widget/first") == ["SkipDryRunOnMissingResource=true"]


def test_an_operator_that_registers_its_own_webhooks_goes_first():
    registers = {**WRITES_WEBHOOKS, "verbs": ["create"]}
    operator = deployment("engine", registers, rule(GROUP, "widgets widgets/status"))
    result = rewritten([crd(GROUP, "Widget"), *operator, service("engine"), WIDGET])
    assert (result.lead("Deployment/engine"), result.rules) == (1, ["needs-retries"])


def test_an_operators_own_resource_comes_no_later_than_the_gate():
    operator = deployment("operator", WRITES_CRDS, rule(GROUP, "widgets engines"))
    result = rewritten([crd(GROUP, "Engine"), *operator, resource(f"{GROUP}/v1", "Engine", "main"), WIDGET])
    assert (
        result.wave("Deployment/operator")
        <= result.wave("Engine/main")
        <= result.wave(result.gate)
        < result.wave("Widget/first")
    )


@pytest.mark.parametrize(
    "rendered_crds", [[], [crd(made_up.NETWORK, "Fabric"), crd(made_up.NETWORK, "Policy", "policies")]]
)
def test_the_network_comes_no_later_than_a_pod_that_needs_it(rendered_crds):
    wave = rewritten(manifests.load(made_up.network_and_certificates().text) + rendered_crds).wave
    assert wave("Deployment/network-operator") <= wave("Fabric/default") <= wave("Deployment/admission")
    assert wave("Deployment/admission") < wave("ClusterIssuer/self-signed")


def test_the_network_comes_before_a_webhook_that_would_refuse_it():
    guard = [*deployment("guard"), *webhook("guard", "*", "*")]
    result = rewritten(manifests.load(made_up.network_operator().text) + guard)
    wave = result.wave
    assert wave(result.gate) < wave("Fabric/default") < wave("ValidatingWebhookConfiguration/guard")


def test_an_operators_own_resource_is_not_taken_for_the_maker_of_its_secret():
    widget = resource(f"{GROUP}/v1", "Widget", "first", spec={"secretName": "licence"})
    result = rewritten([*deployment("operator", *INSTALLS, secret="licence"), widget])
    assert (result.wave("Deployment/operator"), result.wave("Widget/first")) == (-1, 0)


def test_a_webhook_for_workloads_does_not_collapse_the_chain_that_it_needs():
    objects = manifests.load(made_up.certificate_chain().text)
    objects[-2]["webhooks"][0]["rules"].append({"apiGroups": ["apps"], "operations": ["*"], "resources": ["*"]})
    wave = rewritten(objects).wave
    assert (
        wave("Deployment/admission") < wave("Certificate/scaler-tls") == wave("Deployment/scaler") < wave("Scaler/web")
    )


def test_a_cycle_shares_one_wave():
    made = resource("cert-manager.io/v1", "Certificate", "tls", spec={"secretName": "tls"})
    server = deployment("admission", WRITES_WEBHOOKS, secret="tls")
    everything = {"rules": [{"apiGroups": ["*"], "operations": ["*"], "resources": ["*"]}]}
    result = rewritten([*admitted(server=server, **everything), made])
    assert list(map(result.lead, ("Certificate/tls", "Deployment/admission", "Widget/first"))) == [1, 1, 0]


def test_deployments_that_call_each_other_move_together():
    operator = deployment("operator", *INSTALLS, container={"args": ["--api=http://api:80"]})
    api = deployment("api", container={"args": ["--operator=http://operator:80"]})
    result = rewritten([*operator, *api, service("operator"), service("api"), WIDGET])
    assert list(map(result.lead, ("Deployment/operator", "Deployment/api", "Widget/first"))) == [1, 1, 0]


@pytest.mark.parametrize(("port", "lead"), [(8200, 1), (5432, 0)], ids=["may-need-unsealing", "a-database"])
def test_a_stateful_set_goes_with_the_operator_that_calls_it_and_takes_its_callers_along(port, lead):
    calls = {"args": [f"--store=store:{port}"]}
    store = deployment("store")[-1] | {"kind": "StatefulSet"}
    clients = [*deployment("operator", *INSTALLS, container=calls), *deployment("other", container=calls)]
    result = rewritten([*clients, store, service("store", ports=[{"port": port}]), WIDGET])
    assert list(map(result.lead, ("Deployment/operator", "StatefulSet/store", "Deployment/other"))) == [1, 1, lead]


def test_a_host_in_no_proxy_is_not_called():
    operator = deployment("operator", *INSTALLS, container={"env": [{"name": "no_proxy", "value": "web,localhost"}]})
    assert rewritten([*operator, *deployment("web"), service("web"), WIDGET]).lead("Deployment/web") == 0


def test_a_node_agent_takes_along_the_one_whose_socket_it_shares():
    def agent(name, folder, *rules):
        *rights, made = deployment(name, *rules, volumes=[{"name": "host", "hostPath": {"path": folder}}])
        return [*rights, made | {"kind": "DaemonSet"}]

    agents = [*agent("plugin", "/run/disks", *INSTALLS), *agent("daemon", "/var/run/disks/"), *agent("logs", "/run")]
    result = rewritten([*agents, WIDGET])
    assert list(map(result.lead, ("DaemonSet/plugin", "DaemonSet/daemon", "DaemonSet/logs"))) == [1, 1, 0]


def test_an_api_service_does_not_wait_behind_a_monitor():
    spec = {"group": "metrics.test", "service": {"name": "metrics", "namespace": NAMESPACE}}
    api = resource("apiregistration.k8s.io/v1", "APIService", "v1.metrics.test", spec=spec)
    monitor = resource("monitoring.coreos.com/v1", "ServiceMonitor", "metrics")
    result = rewritten([*deployment("metrics"), service("metrics"), api, monitor])
    assert result.wave("APIService/v1.metrics.test") == result.wave("Deployment/metrics") == result.wave(result.gate)


def test_nothing_moves_for_a_ca_that_comes_at_postsync():
    result = rewritten(made_up.ingress_controller().text)
    assert {result.wave(name) for name in result.objects} == {0}
    assert "webhook-ca-late" in result.rules


def test_nothing_moves_for_a_server_that_names_a_load_balancer():
    server = deployment("admission")
    server[-1]["spec"]["template"]["spec"]["containers"][0]["args"] = ["--publish-service=$(NAMESPACE)/edge"]
    result = rewritten([*admitted(server=server), service("edge", type="LoadBalancer")])
    assert (result.wave("Deployment/admission"), result.rules) == (0, ["cannot-move"])


def test_the_authors_waves_keep_their_numbers_where_there_is_room():
    flags = [in_wave(wave, resource("v1", "ConfigMap", f"at{wave}")) for wave in (-10, -1, 3)]
    result = rewritten([*OPERATOR, WIDGET, *flags])
    assert [result.wave(f"ConfigMap/at{wave}") for wave in (-10, -1, 3)] == [-10, -2, 3]


def test_a_hook_weight_counts_as_a_wave():
    weighted = resource("v1", "ConfigMap", "weighted", {"helm.sh/hook-weight": "-1"})
    result = rewritten([*OPERATOR, WIDGET, weighted])
    assert result.wave("ConfigMap/weighted") < result.wave("Deployment/operator")


def test_an_unowned_crd_keeps_its_written_wave():
    result = rewritten([in_wave(-1, crd("other.test", "Gadget")), *OPERATOR, WIDGET])
    assert [
        result.wave(name)
        for name in ("CustomResourceDefinition/gadgets.other.test", "Deployment/operator", "Widget/first")
    ] == [-1, 0, 1]


def test_an_order_that_is_right_already_only_gains_its_gate():
    result = rewritten([*OPERATOR, in_wave(5, WIDGET)])
    assert (result.wave("Deployment/operator"), result.wave(result.gate), result.wave("Widget/first")) == (0, 0, 5)


def test_a_postsync_resource_is_gated_without_a_new_wave():
    result = rewritten([*OPERATOR, resource(f"{GROUP}/v1", "Widget", "late", {"helm.sh/hook": "post-install"})])
    assert (len(result.gates), {result.wave(name) for name in result.objects}) == (1, {0})


def test_an_order_that_is_wrong_is_kept_and_reported():
    result = rewritten([*OPERATOR, in_wave(-1, WIDGET)])
    assert (result.wave("Deployment/operator"), result.gates, result.rules) == (0, [], ["author-order-conflict"])


@pytest.mark.parametrize(
    ("settings", "wave", "gates"),
    [
        ("{order: {infer: false}}", 0, 0),
        ("{order: {main: [Deployment/operator]}}", 0, 0),
        ("{order: {infer: false, bootstrap: [Deployment/operator]}}", -1, 0),
        ("{order: {infer: false, installs: [{by: Deployment/operator, crds: [widgets.example.com]}]}}", -1, 1),
        ("{order: {infer: false, bootstrap: [Deployment/operator], main: [ServiceAccount]}}", 0, 0),
        ("{gate: {enabled: false}}", -1, 0),
    ],
)
def test_the_policy_overrides_inference(settings, wave, gates):
    result = rewritten([*OPERATOR, WIDGET], f"apps: {{shop: {settings}}}")
    assert (result.wave("Deployment/operator"), result.wave("ClusterRole/operator"), len(result.gates)) == (
        wave,
        wave,
        gates,
    )


@pytest.mark.parametrize(
    ("annotations", "wave"),
    [({"crd-steward/installs-crds": "widgets.example.com"}, -1), ({"crd-steward/stage": "bootstrap"}, -1)],
)
def test_an_annotation_overrides_inference(annotations, wave):
    assert rewritten([*deployment("operator", annotations=annotations), WIDGET]).wave("Deployment/operator") == wave


def test_crd_waves_can_be_switched_off():
    result = rewritten([crd(GROUP, "Widget"), WIDGET], "apps: {shop: {order: {crds: false}}}")
    assert WAVE not in result.annotations("CustomResourceDefinition/widgets.example.com")


def test_hazards_in_the_authors_own_waves_are_reported():
    claim = in_wave(-1, resource("v1", "PersistentVolumeClaim", "state"))
    user = deployment("web", volumes=[{"name": "state", "persistentVolumeClaim": {"claimName": "state"}}])
    assert rewritten([claim, *user, in_wave(-1, ingress("web"))]).rules == ["claim-before-consumer", "wave-blocked"]


def test_a_postsync_resource_waits_for_its_webhook_without_a_new_wave():
    result = rewritten(admitted(resource(f"{GROUP}/v1", "Widget", "late", {"helm.sh/hook": "post-install"})))
    assert (len(result.gates), {result.wave(name) for name in result.objects}) == (1, {0})


def test_a_gate_with_no_operator_here_comes_no_earlier_than_the_network():
    network = [crd(made_up.NETWORK, "Fabric"), crd(made_up.NETWORK, "Policy", "policies")]
    network += manifests.load(made_up.network_operator().text)
    result = rewritten([*network, *made_up.template_and_constraint()])
    assert result.wave("Fabric/default") <= result.wave(result.gate) < result.wave("RequiredOwner/owners")


def test_a_gate_asks_only_about_what_can_be_ready_by_its_wave():
    result = rewritten(made_up.certificate_chain().text)
    asked = {result.wave(f"ConfigMap/{gate['metadata']['name']}"): gate["data"]["needs"] for gate in result.gates}
    first, second = (asked.pop(result.wave(f"Deployment/{name}")) for name in ("admission", "scaler"))
    assert "Issuer" in first and "Scaler" not in first and "Scaler" in second and not any(asked.values())


def test_a_network_plugins_other_parts_on_the_hosts_network_go_ahead_of_a_gate():
    agent = deployment("agent", hostNetwork=True, volumes=[{"name": "cni", "hostPath": {"path": "/etc/cni/net.d"}}])
    monitor = resource("monitoring.coreos.com/v1", "ServiceMonitor", "network")
    result = rewritten([*agent, *deployment("central", hostNetwork=True), *deployment("dashboard"), monitor])
    assert list(map(result.lead, ("Deployment/agent", "Deployment/central", "Deployment/dashboard"))) == [1, 1, 0]


def test_a_wait_for_the_sake_of_other_apps_is_skipped_until_the_authors_own_is_due():
    monitor = resource("monitoring.coreos.com/v1", "ServiceMonitor", "operator")
    marks = rewritten([*OPERATOR, monitor, in_wave(1, ingress("web"))]).annotations("Deployment/operator")
    assert (marks["crd-steward/wait-timeout"], marks["crd-steward/awaited-with-wave"]) == ("0", "0")
