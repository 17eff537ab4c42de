"""`cmp status` and `cmp check` against an API server that holds only what a test writes. tests/real has Argo CD."""

import json

import pytest

from tests.harness import controller
from tests.harness.cluster import Cluster
from tests.harness.controller import NAMESPACE, application, at_a_gate, gate_result
from tests.harness.parts import deployment, resource, rule, with_metadata


@pytest.fixture(scope="module")
def home():
    with Cluster() as cluster:
        controller.install(cluster)
        yield cluster


def waiting(name: str, line: str, *resources: dict) -> dict:
    _, app = at_a_gate(name)
    gate_result(app)["message"] = f"crd-steward has held the sync. Missing: {line}"
    app["status"]["resources"] += resources
    return app


def ships(group: str) -> dict:
    return {
        "group": "apiextensions.k8s.io",
        "kind": "CustomResourceDefinition",
        "name": f"toys.{group}",
        "status": "OutOfSync",
    }


def failed(name: str, **result: str) -> dict:
    app = application(name)
    results = [{"name": "a", "status": "SyncFailed", **result}]
    app["status"] |= {
        "sync": {"status": "OutOfSync"},
        "operationState": {"phase": "Failed", "syncResult": {"resources": results}},
    }
    return app


def test_each_chain_ends_at_its_cause(home, cmp):
    broken = application("broken", ships("c.test"))
    broken["status"] |= {
        "sync": {"status": "Unknown"},
        "conditions": [{"type": "ComparisonError", "message": "no path"}],
    }
    home.api.apply(
        application("fine"),
        broken,
        waiting("middle", "kind Toy (c.test/v1), required", ships("b.test")),
        waiting("shop", "kind Toy (b.test/v1), required"),
        waiting("typo", "kind Toy (nowhere.test/v1), required"),
        waiting("hen", "app egg"),
        waiting("egg", "app hen"),
        failed("secret", kind="Secret", message="invalid value hidden"),
    )

    result = cmp("status", env=home.env)

    assert (result.status, result.stdout.splitlines()) == (
        1,
        [
            "broken cannot be compared: no path",
            "egg waits for hen, which waits for egg, so they wait for each other",
            "hen waits for egg, which waits for hen, so they wait for each other",
            "middle waits for broken, which cannot be compared: no path",
            "secret failed to sync: Secret/a was refused",
            "shop waits for middle, which waits for broken, which cannot be compared: no path",
            "typo waits for the kind Toy (nowhere.test/v1), but no app ships it",
            "1 of 8 apps Synced and Healthy.",
        ],
    )
    [shop] = cmp("status", "shop", "--format=json", env=home.env).json()["unsettled"]
    assert shop["waitsFor"] == ["middle", "broken"]
    assert cmp("status", "fine", env=home.env).status == 0
    assert "did you mean" in cmp("status", "shopp", env=home.env).stderr
    watched = cmp("status", "shop", "--watch", "--timeout=5", "--format=json", env=home.env)
    assert (watched.status, len(list(map(json.loads, watched.stdout.splitlines())))) == (1, 1)


def test_what_check_may_not_read_is_unknown_and_never_fine(home, cmp):
    server = deployment("argocd-repo-server", container={"image": "argocd:v3.6.7"})[-1]
    home.api.apply(
        with_metadata(server, namespace=NAMESPACE), resource("v1", "ConfigMap", "argocd-cm", namespace=NAMESPACE)
    )
    env = {"KUBECONFIG": home.limited_user("viewer", [rule("apps", "deployments statefulsets", "list")])}

    whole, limited = (cmp("check", "--pre", "--format=json", env=each) for each in (home.env, env))

    assert (whole.status, whole.json()["verdict"]) == (0, "ok")
    states = {check["name"]: check["state"] for check in limited.json()["checks"]}
    assert (limited.status, states["version"], states["health checks"], states["projects"]) == (
        2,
        "ok",
        "unknown",
        "unknown",
    )
    assert "--namespace" in cmp("check", "-n", "default", env=home.env).stderr
