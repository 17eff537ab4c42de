"""One sync of our own operator on a cold cluster, with no retries."""

import pytest

from tests.harness import manifests, parts
from tests.harness.parts import ADMISSION, NAMESPACE, crd, resource
from tests.harness.processes import wait_for
from tests.real import checks
from tests.real.install import PYTHON_IMAGE
from tests.real.widgets import IDLE, NEVER, Widgets


def refusal(group: str, plural: str, unless: str) -> list[dict]:
    """An admission policy for the operator's namespace."""
    rule = {"apiGroups": [group], "apiVersions": ["*"], "resources": [plural], "operations": ["CREATE"]}
    namespace = {"matchLabels": {"kubernetes.io/metadata.name": NAMESPACE}}
    policy = {
        "matchConstraints": {"resourceRules": [rule], "namespaceSelector": namespace},
        "validations": [{"expression": unless}],
    }
    binding = {"policyName": plural, "validationActions": ["Deny"]}
    return [
        resource(f"{ADMISSION}/v1", "ValidatingAdmissionPolicy", plural, spec=policy),
        resource(f"{ADMISSION}/v1", "ValidatingAdmissionPolicyBinding", plural, spec=binding),
    ]


def is_denied(cluster, item: dict) -> bool:
    attempt = cluster.run("kubectl", "create", "-n", NAMESPACE, "--dry-run=server", "-f-", stdin=manifests.dump([item]))
    return "ValidatingAdmissionPolicy" in attempt.stderr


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


def test_with_the_plugin_it_passes_where_policy_refuses_every_job_and_foreign_image(new_app, cold):
    cold.api.apply(resource("v1", "Namespace", NAMESPACE, labels={"pod-security.kubernetes.io/enforce": "restricted"}))
    cold.api.apply(*refusal("batch", "jobs", unless="false"))
    cold.api.apply(*refusal("", "pods", unless=f"object.spec.containers.all(c, c.image == '{PYTHON_IMAGE}')"))
    [*_, job] = parts.job("a", container=IDLE)
    foreign = resource("v1", "Pod", "a", spec={"containers": [IDLE | {"name": "a", "image": "foreign"}]})
    wait_for(lambda: is_denied(cold, job) and is_denied(cold, foreign), "the policies to refuse")
    shop = Widgets()
    app = new_app("shop", NAMESPACE).commit(shop.with_resources())

    sync = app.sync().ok()

    assert [pod["metadata"]["labels"]["app"] for pod in sync.pods] == ["shop"]
    assert "GateOpened" in app.events()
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
