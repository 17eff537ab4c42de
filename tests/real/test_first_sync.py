"""One sync of our own operator on a cold cluster, with no retries."""

import pytest

from tests.harness.parts import NAMESPACE, crd, resource
from tests.real import checks
from tests.real.widgets import NEVER, Widgets


def test_without_the_plugin_the_kind_is_unknown_and_then_the_webhook_refuses(new_app):
    shop = Widgets(webhook_delay=NEVER)
    app = new_app("shop", NAMESPACE, plugin=False)

    unknown = app.commit(shop.with_resources()).sync()
    assert unknown.phase == "Failed"
    assert "could not find runtime.shop.example.com/Gadget" in unknown.errors

    app.commit(shop.operator()).sync().ok()
    app.settled()
    refused = app.commit([*shop.operator(), shop.widget()]).sync()
    assert refused.phase == "Failed"
    assert "failed calling webhook" in refused.errors


def test_with_the_plugin_it_passes_under_restricted_pod_security_and_leaves_nothing_behind(new_app, cold):
    cold.api.apply(resource("v1", "Namespace", NAMESPACE, labels={"pod-security.kubernetes.io/enforce": "restricted"}))
    shop = Widgets()
    app = new_app("shop", NAMESPACE).commit(shop.with_resources())

    pods = [pod["spec"] for pod in checks.gate_pods(app.sync().ok())]

    contexts = [part.get("securityContext", {}) for pod in pods for part in (pod, *pod["containers"])]
    assert contexts
    assert not any("runAsUser" in context for context in contexts)
    assert cold.api.get(f"{shop.run_time_group}/v1", "Gadget", "first")["spec"] == {"colour": "red"}
    assert cold.api.get(f"{shop.group}/v1", "Widget", "first", NAMESPACE)["spec"] == {"size": 1}
    checks.check_afterwards(app)


@pytest.mark.sweep
def test_an_app_with_no_workload_does_not_wait_for_its_crds(new_app):
    kinds = [f"Kind{letter}" for letter in "ABCDEFGHIJKL"]
    objects = [crd("example.com", kind) for kind in kinds] + [resource("example.com/v1", kind, "a") for kind in kinds]
    app = new_app("kinds", NAMESPACE).commit(objects)

    sync = app.sync().ok()

    assert sync.crd_wait < checks.LONGEST_CRD_WAIT, str(sync)
    assert sync.pods == []
    app.settled()


@pytest.mark.sweep
def test_a_new_field_waits_until_the_new_operator_has_updated_its_crd(new_app, cold):
    """The API server would prune it in silence, and the old CRD is Established all along."""
    old, new = Widgets(webhook_delay=0), Widgets(webhook_delay=0, crd_delay=15, gadget_fields=("colour", "shape"))
    app = new_app("shop", NAMESPACE)
    app.commit([*old.operator(), old.gadget()]).sync().ok()

    app.commit([*new.operator(), new.gadget(colour="red", shape="round")]).sync().ok()

    assert cold.api.get(f"{new.run_time_group}/v1", "Gadget", "first")["spec"] == {"colour": "red", "shape": "round"}
    app.settled()
