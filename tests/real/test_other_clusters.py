"""The controller reaches other clusters as Argo CD does, and one that it cannot reach holds up no other."""

import json
import time

import pytest

from tests.harness.parts import with_metadata
from tests.real.second_cluster import SecondCluster
from tests.real.toys import TOY, TOY_CRD, waits_for_toys

pytestmark = pytest.mark.sweep
CREDENTIAL = "client.authentication.k8s.io/v1beta1"


def test_by_token_by_certificate_and_by_an_exec_plugin(new_app, cold):
    second = SecondCluster(cold)
    answer = json.dumps({"apiVersion": CREDENTIAL, "kind": "ExecCredential", "status": {"token": second.token}})

    def plugin(script: str) -> dict:
        return {"apiVersion": CREDENTIAL, "command": "sh", "args": ["-c", script], "env": {"ANSWER": answer}}

    second.register("token", bearerToken=second.token)
    second.register("certificate", tls=second.certificate())
    second.register("plugin", execProviderConfig=plugin('echo "$ANSWER"'))
    # It answers Argo CD at once, and hangs anywhere else.
    second.register("hung", execProviderConfig=plugin('[ -e /usr/local/bin/argocd ] || sleep 60; echo "$ANSWER"'))

    def app_on(cluster: str, name: str, objects: list[dict], policy: str = ""):
        app = new_app(name, "default")
        app.spec["destination"] = {"name": cluster, "namespace": "default"}
        return app.commit(objects, policy)

    names = ("hung", "token", "certificate", "plugin")
    hung, *apps = [app_on(name, name, [with_metadata(TOY, name=name)], waits_for_toys()) for name in names]
    provider = app_on("token", "toys", [TOY_CRD])
    started = time.monotonic()
    for app in (hung, *apps):
        app.start()
    assert all("kind Toy" in app.await_event("GateWaiting") for app in apps)
    print(f"Three gates were answered after {time.monotonic() - started:.1f} s")
    assert hung.events() == {}

    provider.sync().ok()

    assert [app.next_operation()["phase"] for app in apps] == ["Succeeded"] * 3
    assert all(app.await_event("GateOpened") for app in apps)
    hung.next_operation()
    assert "cannot reach this cluster" in str(hung.events())
