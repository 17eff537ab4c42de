"""The cluster client under pressure."""

import json

import pytest

from cmp.clients.cluster import NAMESPACES, ClusterError, ForbiddenError, connect
from tests.harness.parts import resource


@pytest.fixture
def client(web, tmp_path, monkeypatch):
    config = {
        "current-context": "test",
        "contexts": [{"name": "test", "context": {"cluster": "test"}}],
        "clusters": [{"name": "test", "cluster": {"server": web.url}}],
    }
    (tmp_path / "kubeconfig").write_text(json.dumps(config))
    (web.root / "version").write_text('{"gitVersion": "v1.34.0"}')
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "kubeconfig"))
    return connect(None)


@pytest.mark.parametrize("faults", [[429], [429, 429, 429], [503, 502]])
def test_a_busy_server_or_a_broken_gateway_is_retried(client, web, faults):
    web.faults = list(faults)
    assert (client.version(), len(web.requests)) == ("v1.34.0", len(faults) + 1)


@pytest.mark.parametrize(("status", "requests"), [(503, 3), (500, 1), (403, 1)])
def test_a_lasting_failure_is_given_up_soon(client, web, status, requests):
    web.faults = [status] * 5
    with pytest.raises(ClusterError) as failure:
        client.version()
    assert (failure.value.status, len(web.requests)) == (status, requests)


def test_a_write_that_meets_another_decides_again(live_crds, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(live_crds.cluster.kubeconfig))
    seen = []

    def decide(live):
        seen.append(live.labels.get("rival"))
        live_crds.cluster.api.patch(
            resource("v1", "Namespace", live_crds.name), {"metadata": {"labels": {"rival": "yes"}}}
        )
        return {"metadata": {"labels": {"ours": "yes"}}}

    labels = connect(None).update(NAMESPACES, live_crds.name, "", decide).labels
    assert (seen, labels["ours"], labels["rival"]) == ([None, "yes"], "yes", "yes")


def test_the_kubeconfigs_impersonation_is_sent(shared_cluster, tmp_path, monkeypatch):
    config = json.loads(shared_cluster.kubeconfig.read_text())
    extra = {"example.com/reason": ["one", "two"]}
    config["users"][0]["user"] |= {"as": "zoë", "as-uid": "7", "as-groups": ["red", "blue"], "as-user-extra": extra}
    (tmp_path / "kubeconfig").write_text(json.dumps(config))
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "kubeconfig"))
    cluster = connect(None)
    review = cluster.client.send("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", body={})
    groups = ["red", "blue", "system:authenticated"]
    assert review["status"]["userInfo"] == {"username": "zoë", "uid": "7", "groups": groups, "extra": extra}
    with pytest.raises(ForbiddenError):
        cluster.patch(NAMESPACES, "default", "", {"metadata": {"labels": {"ours": "yes"}}})
