"""The controller ends a wait that the rewrite added, and never one that the author wrote."""

import json

import pytest

from tests.harness import parts
from tests.harness.manifests import dig
from tests.harness.parts import NAMESPACE, WEBHOOK_PORT, config_map, in_wave, resource
from tests.real.app import DEFAULT_RETRY
from tests.real.toys import TOY, TOY_CRD, waits_for_toys
from tests.real.widgets import IDLE, Widgets, python

sweep = pytest.mark.sweep
PROMPT = Widgets(crd_delay=0, webhook_delay=0)
TIMEOUT = 10
POLICY = json.dumps({"version": 1, "apps": {"shop": {"order": {"timeout": TIMEOUT}}}})
NEVER_READY = {"readinessProbe": {"tcpSocket": {"port": 1}}}
DATABASE = [
    *parts.deployment("database", container=python("-m", "http.server", str(WEBHOOK_PORT))),
    parts.service("database"),
]


def operator_with(change) -> list[dict]:
    """The operator and a Widget, with `change` made to the spec of its pods."""
    objects = [*PROMPT.operator(), PROMPT.widget()]
    [operator] = (item for item in objects if item["kind"] == "Deployment")
    change(operator["spec"]["template"]["spec"])
    return objects


def awaiting_the_database(and_seconds: int = 0) -> list[dict]:
    """Init containers that name it in a way that only their program can read."""
    address = f"(bytes.fromhex('{b'database'.hex()}').decode(), {WEBHOOK_PORT})"
    waits = f"import socket, time\nwhile socket.socket().connect_ex({address}): time.sleep(1)"
    return [{"name": "wait", **python("-c", f"{waits}\ntime.sleep({and_seconds})")}]


@sweep
def test_a_moved_workload_that_needs_what_was_left_behind_syncs_after_the_timeout(new_app):
    objects = operator_with(lambda pod: pod.update(initContainers=awaiting_the_database()))
    app = new_app("shop", NAMESPACE).commit([*objects, *DATABASE], POLICY)

    print(app.sync(retry=DEFAULT_RETRY).ok())

    assert f"Deployment/shop after {TIMEOUT} s with no progress" in app.await_event("WaitEnded")
    app.settled()


def test_a_failed_apply_behind_a_gate_fails_the_attempt(new_app, cold):
    """The Deployment reads the Secret that is refused, so Argo CD alone would wait for it for ever."""
    cold.api.apply(TOY_CRD)
    invalid = resource("v1", "Secret", "tls", type="kubernetes.io/tls")
    app = new_app("shop", "shop")
    app.commit([TOY, invalid, *parts.deployment("web", secret="tls", container=IDLE)], waits_for_toys())

    sync = app.sync(retry={"limit": 1, "backoff": {"duration": "1s"}}, timeout=90)

    assert (sync.phase, "tls.crt" in sync.errors) == ("Failed", True), str(sync)
    refused = sync.first(lambda state: "SyncFailed" in str(dig(state, "syncResult", "resources")))
    print(f"It retried {sync.first(lambda state: state.get('retryCount')) - refused:.1f} s after the refusal")
    assert "since an object of this sync has failed" in app.await_event("WaitEnded")


@sweep
@pytest.mark.parametrize("is_moved", [False, True], ids=["a-wave-of-its-own", "a-workload-that-we-moved"])
def test_a_wait_that_the_author_wrote_is_never_ended(is_moved, new_app, cold):
    if is_moved:
        objects = operator_with(lambda pod: pod["containers"][0].update(NEVER_READY))
        [service] = (item for item in objects if item["kind"] == "Service")
        service["spec"]["publishNotReadyAddresses"] = True
    else:
        stuck = parts.deployment("stuck", container=IDLE | NEVER_READY)
        objects = [*operator_with(lambda pod: None), *stuck]
    app = new_app("shop", NAMESPACE).commit([*objects, in_wave(1, config_map("later"))], POLICY)

    sync = app.sync(timeout=6 * TIMEOUT)

    print(sync, app.events())
    assert sync.phase == "Running"
    assert cold.api.get(f"{PROMPT.group}/v1", "Widget", "first", NAMESPACE)
    assert cold.api.get("v1", "ConfigMap", "later", NAMESPACE) is None


@sweep
def test_a_skipped_wait_is_taken_up_again_for_a_post_sync_hook(new_app, cold):
    """The server goes ahead of the gate for other apps. It is ready only well after the database that stays behind."""
    cold.api.apply(TOY_CRD)
    server = parts.deployment("server", parts.WRITES_CRDS, container=IDLE, initContainers=awaiting_the_database(15))
    check = parts.job("check", annotations={parts.HOOK: "PostSync"}, container=python("-c", "pass"))
    app = new_app("shop", NAMESPACE).commit([*server, *DATABASE, *check, TOY])

    sync = app.sync(timeout=100)

    conditions = cold.api.get("apps/v1", "Deployment", "server", NAMESPACE)["status"]["conditions"]
    print(sync, conditions, app.events(), sep="\n")
    sync.ok()
    assert {"WaitSkipped", "WaitResumed"} <= app.events().keys() and "WaitEnded" not in app.events()
    [available] = (each for each in conditions if (each["type"], each["status"]) == ("Available", "True"))
    [hook] = (pod["metadata"] for pod in sync.pods if pod["metadata"]["name"].startswith("check"))
    assert available["lastTransitionTime"] <= hook["creationTimestamp"]


@sweep
def test_one_commit_changes_the_operator_and_removes_a_claim_that_was_mounted(new_app, cold):
    size = {"accessModes": ["ReadWriteOnce"], "storageClassName": ""}
    volume = {"capacity": {"storage": "1Mi"}, "hostPath": {"path": "/tmp"}, **size}
    claim = resource(
        "v1", "PersistentVolumeClaim", "data", spec={"resources": {"requests": {"storage": "1Mi"}}, **size}
    )
    mounted = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    cold.api.apply(resource("v1", "PersistentVolume", "data", spec=volume))
    app = new_app("shop", NAMESPACE)
    app.commit([*operator_with(lambda pod: None), claim, *parts.deployment("web", container=IDLE, volumes=mounted)])
    app.sync().ok()
    app.settled()

    changed = operator_with(lambda pod: pod.update(terminationGracePeriodSeconds=5))
    sync = app.commit([*changed, *parts.deployment("web", container=IDLE)]).sync(timeout=60).ok()

    assert sync.pruned == ["PersistentVolumeClaim/data"]
    app.settled()
