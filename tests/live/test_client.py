"""The cluster client under pressure."""

import json

from cmp.clients.cluster import NAMESPACES, connect
from tests.harness.parts import resource


def test_a_429_is_retried(web, tmp_path, monkeypatch):
    config = {
        "current-context": "test",
        "contexts": [{"name": "test", "context": {"cluster": "test"}}],
        "clusters": [{"name": "test", "cluster": {"server": web.url}}],
    }
    (tmp_path / "kubeconfig").write_text(json.dumps(config))
    (web.root / "version").write_text('{"gitVersion": "v1.34.0"}')
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "kubeconfig"))
    web.faults = [429]
    assert (connect(None).version(), len(web.requests)) == ("v1.34.0", 2)


def test_a_write_that_meets_another_decides_again(live_crds, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(live_crds.cluster.kubeconfig))
    seen = []

    def decide(live):
        seen.append(live["metadata"]["labels"].get("rival"))
        live_crds.cluster.api.patch(
            resource("v1", "Namespace", live_crds.name), {"metadata": {"labels": {"rival": "yes"}}}
        )
        return {"metadata": {"labels": {"ours": "yes"}}}

    labels = connect(None).update(NAMESPACES, live_crds.name, "", decide)["metadata"]["labels"]
    assert (seen, labels["ours"], labels["rival"]) == ([None, "yes"], "yes", "yes")
