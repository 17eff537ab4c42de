"""`cmp check` on a real Argo CD: it passes a right install, and finds each fault that is then caused."""

import contextlib
import json

import pytest

from tests.harness.manifests import dig
from tests.harness.parts import config_map, resource
from tests.harness.processes import wait_for
from tests.harness.proxy import EVERY_APP
from tests.harness.tools import SCRIPTS
from tests.real import install
from tests.real.install import NAMESPACE
from tests.real.toys import TOY_CRD


def not_ok(cluster, *flags: str) -> dict[str, str]:
    result = cluster.run(SCRIPTS / "cmp", "check", "--format=json", *flags)
    assert result.stdout, result.stderr
    return {check["name"]: check["state"] for check in result.json()["checks"] if check["state"] != "ok"}


@contextlib.contextmanager
def changed(api, name: str, data: dict):
    live = api.get("v1", "ConfigMap", name, NAMESPACE)
    api.patch(live, {"data": data})
    try:
        yield
    finally:
        api.patch(live, {"data": {key: dig(live, "data", key) for key in data}})


@contextlib.contextmanager
def patched(argo, workload: str, path: str, value):
    """Change a workload whose rollout is paused, so that no pod follows."""

    def patch(*steps: dict) -> None:
        argo.kubectl("patch", workload, "--type=json", "--patch", json.dumps(steps))

    before = json.loads(argo.kubectl("get", workload, "-ojson"))["spec"]
    hold = ("paused", True) if workload.startswith("deployment") else ("updateStrategy", {"type": "OnDelete"})
    patch(
        {"op": "add", "path": f"/spec/{hold[0]}", "value": hold[1]},
        {"op": "add", "path": f"/spec/template/spec/{path}", "value": value},
    )
    try:
        yield
    finally:
        patch({"op": "replace", "path": "/spec", "value": before})


def test_the_plugins_install_passes(new_app, cold):
    assert not_ok(cold) == {}


@pytest.mark.sweep
def test_it_finds_each_fault(argo, new_app):
    cluster, api, parameters = argo.cluster, argo.api, "argocd-cmd-params-cm"
    repo_server, controller = "deployment/argocd-repo-server", "statefulset/argocd-application-controller"
    assert not_ok(cluster, "--pre") == {}
    argo.switch_on(EVERY_APP)
    assert not_ok(cluster) == {}

    def finds(name: str, fault, state: str = "failed") -> None:
        with fault:
            wait_for(lambda: not_ok(cluster).get(name) == state, f"{name} to be {state}", 60, interval=1)
            print(cluster.run(SCRIPTS / "cmp", "check").stdout)

    [own, *_] = argo.deployment()["spec"]["template"]["spec"]["containers"]
    names = [container["name"] for container in argo.deployment()["spec"]["template"]["spec"]["containers"]]
    finds("version", patched(argo, repo_server, f"containers/{names.index(own['name'])}/image", "argocd:v2.9.3"))
    finds("sidecar", patched(argo, repo_server, "containers", [own]))
    finds(
        "NO_PROXY", patched(argo, controller, "containers/0/env/-", {"name": "HTTPS_PROXY", "value": "http://out:3128"})
    )
    finds("TLS", changed(api, parameters, {"controller.repo.server.strict.tls": "true"}))
    finds("TLS", changed(api, parameters, {"controller.repo.server.plaintext": "true"}))
    finds("repo.server", changed(api, parameters, {"repo.server": None}))
    finds("controller", install.controller_stopped(cluster))
    finds("health checks", changed(api, "argocd-cm", {"resource.customizations.health.ConfigMap": None}))
    finds("health checks", changed(api, "argocd-cm", {"resource.customizations.health.ConfigMap": "return {}"}))
    finds("policy", changed(api, "crd-steward-policy", {"policy.yaml": "version: 1\nproxi: {}\n"}))

    labels = {"argocd.argoproj.io/secret-type": "cluster"}
    away = {"name": "away", "server": "https://127.0.0.1:9", "config": "{}"}
    secret = resource("v1", "Secret", "away", labels=labels, namespace=NAMESPACE, stringData=away)
    with contextlib.ExitStack() as added:
        added.callback(api.delete, api.apply(secret))
        finds("clusters", added.pop_all())

    api.apply(install.project("narrow", namespaceResourceBlacklist=[{"group": "", "kind": "ConfigMap"}]))
    app = new_app("toys", "toys", plugin=False)
    app.spec["project"] = "narrow"
    app.commit([TOY_CRD, config_map("settings")])
    finds("projects", contextlib.nullcontext())
