"""Webhooks on what controllers create: pods, and the Secrets that are issued at run time."""

import pytest

from tests.harness.parts import NAMESPACE, WRITES_WEBHOOKS, client_config, deployment, job, resource, service, webhook
from tests.harness.rewriting import rewritten
from tests.harness.standin.authority import Authority

CONFIGURATION = "MutatingWebhookConfiguration/injector"
ASKED = {"objectSelector": {"matchLabels": {"app": "web"}}}
FAILS_OPEN = {"failurePolicy": "Ignore"}


def injector(*rules, secret="", resources="pods", **entry) -> list[dict]:
    objects = [*deployment("injector", *rules, secret=secret), *webhook("injector", "", resources, kind="Mutating")]
    objects[-1]["webhooks"][0] |= entry
    return objects


def web(**annotations) -> list[dict]:
    objects = deployment("web")
    objects[-1]["spec"]["template"]["metadata"]["annotations"] = annotations
    return objects


@pytest.mark.parametrize(
    ("entry", "annotations", "lead", "gates"),
    [
        (ASKED, {}, 1, 0),
        (ASKED | FAILS_OPEN, {}, 1, 1),
        ({"objectSelector": {"matchLabels": {"app": "other"}}}, {}, 0, 0),
        ({"namespaceSelector": {"matchLabels": {"mesh": "on"}}}, {}, 0, 0),
        (FAILS_OPEN, {}, 0, 0),
        (FAILS_OPEN, {"injector.test/agent-inject": "true"}, 1, 1),
        (FAILS_OPEN, {"injector.test/agent-inject": "false"}, 0, 0),
        (FAILS_OPEN, {"another.example/inject": "true"}, 0, 0),
    ],
)
def test_a_workload_that_needs_injection_comes_after_its_injector(entry, annotations, lead, gates):
    result = rewritten([*injector(**entry), *web(**annotations)])
    assert (result.lead("Deployment/injector"), result.lead(CONFIGURATION), len(result.gates)) == (lead, lead, gates)
    assert (result.lead("Deployment/web"), result.rules) == (0, [])


def test_a_rendered_namespaces_labels_select_its_pods():
    meshed = resource("v1", "Namespace", "meshed", labels={"mesh": "on"})
    *account, workload = deployment("web")
    workload["metadata"]["namespace"] = "meshed"
    objects = [meshed, *injector(namespaceSelector={"matchLabels": {"mesh": "on"}}), *account, workload]
    assert rewritten(objects).lead(CONFIGURATION) == 1


def test_a_namespace_can_ask_for_injection_by_an_annotation():
    meshed = resource("v1", "Namespace", NAMESPACE, {"injector.test/inject": "enabled"})
    assert rewritten([meshed, *injector(**FAILS_OPEN), *web()]).lead(CONFIGURATION) == 1


def test_nothing_moves_if_the_injector_calls_a_server_that_a_job_sets_up():
    calls = {"env": [{"name": "VAULT_ADDR", "value": "http://vault:8200"}]}
    vault, objects = deployment("vault")[-1] | {"kind": "StatefulSet"}, injector(**ASKED)
    objects[1]["spec"]["template"]["spec"]["containers"][0] |= calls
    result = rewritten([*objects, service("vault"), vault, *job("unseal", container=calls), *web()])
    assert (result.lead("StatefulSet/vault"), result.rules) == (0, ["cannot-move"])


def test_a_webhook_on_its_own_pods_is_registered_after_its_server_and_before_other_pods():
    result = rewritten([*injector(), *web()])
    assert [result.lead(name) for name in ("Deployment/injector", CONFIGURATION, "Deployment/web")] == [2, 1, 0]
    assert [(each["rule"], each["severity"]) for each in result.report["findings"]] == [
        ("webhook-blocks-itself", "info")
    ]


def test_so_is_one_that_would_refuse_its_own_certificate():
    issued = resource("cert-manager.io/v1", "Certificate", "tls", spec={"secretName": "tls"})
    result = rewritten([issued, *injector(secret="tls", resources="secrets")])
    assert [result.lead(name) for name in ("Certificate/tls", "Deployment/injector", CONFIGURATION)] == [1, 1, 0]


def test_one_that_exempts_its_own_namespace_moves_nothing():
    others = {"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": [NAMESPACE]}
    result = rewritten(injector(namespaceSelector={"matchExpressions": [others]}))
    assert (result.lead("Deployment/injector"), result.rules) == (0, [])


def test_a_server_that_writes_its_own_ca_keeps_its_configuration_and_is_reported():
    result = rewritten(injector(WRITES_WEBHOOKS))
    assert (result.lead("Deployment/injector"), result.report["findings"][0]["severity"]) == (0, "warning")


@pytest.mark.parametrize(
    ("bundle", "is_kept"), [("Cg==", False), ("", False), (Authority().bundle, True)], ids=["newline", "empty", "real"]
)
def test_a_placeholder_ca_is_dropped(bundle, is_kept):
    client = client_config("injector") | {"caBundle": bundle}
    registration = resource("apiregistration.k8s.io/v1", "APIService", "v1.toys.test", spec=client)
    objects = rewritten([*injector(clientConfig=client, **ASKED), registration]).objects
    assert ("caBundle" in objects[CONFIGURATION]["webhooks"][0]["clientConfig"]) == is_kept
    assert ("caBundle" in objects["APIService/v1.toys.test"]["spec"]) == is_kept
