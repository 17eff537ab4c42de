"""Installers, injectors, hooks and deletion: each goes wrong without the plugin, and right with it."""

import base64
import re

import pytest
import yaml

from tests.harness import corpus, manifests, parts
from tests.harness.parts import ADMISSION, HOOK, NAMESPACE, WEBHOOK_PORT, crd, resource, rule
from tests.harness.processes import wait_for
from tests.harness.tools import ROOT
from tests.real import checks
from tests.real.app import DEFAULT_RETRY
from tests.real.operators import CERT_MANAGER, CROSSPLANE
from tests.real.reset import reset
from tests.real.widgets import IDLE, Widgets, certificate, python, running

sweep = pytest.mark.sweep
LISTENING = {"tcpSocket": {"port": WEBHOOK_PORT}, "periodSeconds": 1}
# How long a sync or a deletion is watched before it counts as hanging.
HANG = 30


def into_sync(app: str, *hooks: str) -> str:
    return f"{{version: 1, apps: {{{app}: {{order: {{intoSync: [{', '.join(hooks)}]}}}}}}}}"


def issued(name: str) -> dict:
    issuer = {"kind": "ClusterIssuer", "name": "self-signed"}
    spec = {"secretName": name, "dnsNames": [f"{name}.{NAMESPACE}.svc"], "issuerRef": issuer}
    return resource("cert-manager.io/v1", "Certificate", name, spec=spec)


@pytest.fixture
def cert_manager(new_app, cold):
    new_app("cert-manager", CERT_MANAGER.namespace).commit(CERT_MANAGER.load(cold)).sync().ok()


@pytest.fixture(params=[False, True], ids=["with-retries", "with-the-manuals-health-check"])
def has_health_check(request, cold):
    """Argo CD's own calls a Provider Degraded while it starts."""
    [block] = re.findall(r"```text\n(.*?)```", (ROOT / "docs/reference/kinds.md").read_text(), re.DOTALL)
    settings, check = resource("v1", "ConfigMap", "argocd-cm", namespace="argocd"), yaml.safe_load(block)
    cold.api.patch(settings, {"data": check if request.param else {}})
    yield request.param
    cold.api.patch(settings, {"data": dict.fromkeys(check)})


@sweep
def test_crossplane_then_its_provider_then_the_providers_resource(has_health_check, new_app, cold):
    """Crossplane's init container installs the CRD of Provider, and its package manager that of ProviderConfig."""
    group, trust = "toys.example.com", certificate("registry", ".cluster.local")
    package = [resource("meta.pkg.crossplane.io/v1", "Provider", "toys", spec={}), crd(group, "ProviderConfig")]
    serving = running(
        "registry", {"package": manifests.dump(package)}, program="package_registry.py", readinessProbe=LISTENING
    )
    pod = {"spec": {"containers": [{"name": "package-runtime", **IDLE}]}}
    runtime = {"deploymentTemplate": {"spec": {"selector": {}, "template": pod}}}
    source = {"package": f"registry.{NAMESPACE}.svc.cluster.local:{WEBHOOK_PORT}/toys/provider:v1.0.0"}
    objects = [
        *manifests.load(CROSSPLANE.load(cold)),
        resource("v1", "ConfigMap", "registry-ca", data={"ca.crt": base64.b64decode(trust["data"]["ca.crt"]).decode()}),
        resource("pkg.crossplane.io/v1beta1", "DeploymentRuntimeConfig", "idle", spec=runtime),
        resource("pkg.crossplane.io/v1", "Provider", "toys", spec=source | {"runtimeConfigRef": {"name": "idle"}}),
        resource(f"{group}/v1", "ProviderConfig", "default", spec={}),
    ]
    [core] = (
        it["spec"]["template"]["spec"]
        for it in objects
        if it["kind"] == "Deployment" and "rbac" not in it["metadata"]["name"]
    )
    core["volumes"].append({"name": "registry-ca", "configMap": {"name": "registry-ca"}})
    core["containers"][0]["volumeMounts"].append({"name": "registry-ca", "mountPath": "/registry-ca"})
    core["containers"][0]["env"].append({"name": "CA_BUNDLE_PATH", "value": "/registry-ca/ca.crt"})

    native = new_app("crossplane", CROSSPLANE.namespace, plugin=False).commit(objects).sync()
    assert (native.phase, "could not find" in native.errors) == ("Failed", True)

    registry = new_app("registry", NAMESPACE, plugin=False).commit([trust, parts.service("registry"), *serving])
    registry.sync().ok()
    registry.settled()
    app = new_app("crossplane", CROSSPLANE.namespace).commit(objects)
    print(app.sync(retry=None if has_health_check else DEFAULT_RETRY).ok())
    app.settled()
    assert cold.api.get(f"{group}/v1", "ProviderConfig", "default")


@pytest.mark.parametrize("plugin", [pytest.param(False, marks=sweep), True], ids=["without", "with"])
def test_a_pod_that_asks_for_injection_gets_it(plugin, new_app, cold):
    """The injector fails open, so that a pod which comes too early looks fine."""
    service, configuration = parts.webhook("injector", "", "pods", kind="Mutating")
    configuration["webhooks"][0] |= {"failurePolicy": "Ignore", "objectSelector": {"matchLabels": {"app": "web"}}}
    settings = {"webhook": "mutatingwebhookconfigurations/injector", "webhookDelay": 3}
    injector = running(
        "injector", settings, rule(ADMISSION, "mutatingwebhookconfigurations", "patch"), readinessProbe=LISTENING
    )
    objects = [certificate("injector"), *injector, service, configuration, *parts.deployment("web", container=IDLE)]
    app = new_app("mesh", NAMESPACE, plugin).commit(objects)

    app.sync().ok()

    app.settled()
    [pod] = cold.api.list("v1", "Pod", NAMESPACE, labelSelector="app=web")
    assert ("injected" in pod["metadata"]["labels"]) == plugin


@sweep
@pytest.mark.parametrize("plugin", [False, True], ids=["without", "with"])
def test_a_webhook_on_secrets_lets_its_own_certificate_be_issued(plugin, cert_manager, new_app, cold):
    annotations = {"cert-manager.io/inject-ca-from": f"{NAMESPACE}/guard"}
    service, configuration = parts.webhook("guard", "", "secrets", annotations)
    configuration["metadata"]["name"] = "a-guard"  # within a wave, Argo CD applies these and custom resources by name
    configuration["webhooks"][0]["namespaceSelector"] = {"matchLabels": {"kubernetes.io/metadata.name": NAMESPACE}}
    objects = [issued("guard"), *running("guard", {"webhook": ""}, readinessProbe=LISTENING), service, configuration]
    app = new_app("guard", NAMESPACE, plugin).commit(objects)

    app.sync().ok()

    if plugin:
        app.settled()
        wait_for(
            lambda: not cold.run("kubectl", "create", "secret", "generic", "a", "-n", NAMESPACE).status, "a Secret"
        )
    else:
        with pytest.raises(TimeoutError):
            wait_for(lambda: cold.api.get("v1", "Secret", "guard", NAMESPACE), "the certificate", HANG)
        assert "failed calling webhook" in cold.kubectl("logs", "-n", CERT_MANAGER.namespace, "deployment/cert-manager")


@sweep
def test_a_presync_migration_runs_after_its_secret_is_made_and_before_the_app(cert_manager, new_app, cold):
    reads = python("-c", "open('/tls/tls.key')") | {"volumeMounts": [{"name": "tls", "mountPath": "/tls"}]}

    def release(name: str) -> list[dict]:
        volumes = [{"name": "tls", "secret": {"secretName": name}}]
        migration = parts.job(f"{name}-migrate", annotations={HOOK: "PreSync"}, container=reads, volumes=volumes)
        return [issued(name), *migration, *parts.deployment(name, container=IDLE)]

    assert new_app("old", NAMESPACE, plugin=False).commit(release("old")).sync(timeout=HANG).phase == "Running"

    app = new_app("shop", NAMESPACE).commit(release("shop"), into_sync("shop", "Job/shop-migrate"))
    first = app.sync().ok()

    assert [pod["metadata"]["labels"]["app"] for pod in first.pods] == ["shop-migrate", "shop"]
    app.settled()
    secret = cold.api.get("v1", "Secret", "shop", NAMESPACE)
    assert [pod["metadata"]["labels"]["app"] for pod in app.sync().ok().pods] == ["shop-migrate"]
    assert cold.api.get("v1", "Secret", "shop", NAMESPACE) == secret


@sweep
def test_longhorns_manifests_sync_once_its_hook_is_moved(new_app, cold):
    """Its programs need iSCSI, so each pod is idle or ends at once. Its accounts, volumes and hooks are its own."""
    release = corpus.release("longhorn")
    objects = manifests.load(release.text)
    for item in (each for each in objects if each["kind"] in ("Deployment", "DaemonSet", "Job")):
        pod = item["spec"]["template"]["spec"]
        pod["containers"] = [{"name": "main", **(python("-c", "") if item["kind"] == "Job" else IDLE)}]
        pod["volumes"] = [volume for volume in pod.get("volumes", ()) if "hostPath" not in volume]
        pod |= {"initContainers": [], "securityContext": {}}

    assert new_app("longhorn", release.namespace, plugin=False).commit(objects).sync(timeout=HANG).phase == "Running"
    reset(cold.api)

    app = new_app("longhorn", release.namespace).commit(objects, into_sync("longhorn", "Job/longhorn-pre-upgrade"))
    assert app.sync().ok().pods[0]["metadata"]["name"].startswith("longhorn-pre-upgrade")
    app.settled()
    checks.check_a_second_sync_changes_nothing(app)


@pytest.mark.parametrize("plugin", [pytest.param(False, marks=sweep), True], ids=["without", "with"])
def test_deleting_the_app_lets_the_operator_remove_its_finalizers(plugin, new_app, cold):
    shop = Widgets()
    settings = {"finalizers": f"/apis/{shop.group}/v1/namespaces/{NAMESPACE}/widgets"}
    operator = running("shop", settings, rule(shop.group, "widgets widgets/finalizers"))
    app = new_app("shop", NAMESPACE, plugin).commit([shop.widget_crd(), certificate("shop"), *operator, shop.widget()])
    app.sync().ok()

    def widget() -> dict | None:
        return cold.api.get(f"{shop.group}/v1", "Widget", "first", NAMESPACE)

    wait_for(lambda: widget()["metadata"].get("finalizers"), "the finalizer")
    if plugin:
        app.delete()
    else:
        with pytest.raises(TimeoutError):
            app.delete(timeout=HANG)
    assert (widget() is None, cold.api.get("apps/v1", "Deployment", "shop", NAMESPACE)) == (plugin, None)
