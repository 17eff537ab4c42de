"""What a gate is made of, what goes into it, and when its name changes."""

import base64
import json

import pytest

from tests.harness import manifests
from tests.harness.parts import (
    HOOK,
    NAMESPACE,
    RBAC,
    WAVE,
    WRITES_CRDS,
    config_map,
    crd,
    deployment,
    in_wave,
    resource,
    rule,
    webhook,
    with_metadata,
)
from tests.harness.rewriting import rewritten

GROUP = "example.com"
NAME = "crd-steward-shop-gate"
KUBECTL = "apps: {shop: {gate: {image: kubectl.example.com}}}"
OPERATOR = deployment("operator", WRITES_CRDS, rule(GROUP, "widgets"))
ADMISSION = [crd(GROUP, "Widget", scope="Namespaced"), *deployment("admission"), *webhook("admission", GROUP, "*")]
ROLES = [resource(f"{RBAC}/v1", kind, "own") for kind in ("Role", "RoleBinding")]
POLICY = resource("networking.k8s.io/v1", "NetworkPolicy", "deny")


def widget(name="first", namespace="", **spec):
    return resource(f"{GROUP}/v1", "Widget", name, namespace=namespace, spec=spec)


def pod(result):
    [gate] = result.gates
    return gate["spec"]["template"]["spec"]


def checks(result):
    return json.loads(pod(result)["containers"][0]["command"][-1])


def added(result):
    return {name: item for name, item in result.objects.items() if NAME in name}


@pytest.mark.parametrize("provider", [OPERATOR, ADMISSION], ids=["installer", "webhook"])
def test_it_adds_only_kinds_that_the_kubectl_gate_adds(provider):
    kinds = {item["kind"] for item in added(rewritten([*provider, widget()])).values()}
    assert kinds == {item["kind"] for item in added(rewritten([*OPERATOR, widget()], KUBECTL)).values()}


def test_going_from_the_kubectl_gate_leaves_nothing_to_prune():
    other = [*deployment("other", WRITES_CRDS, rule("other.test", "gadgets")), resource("other.test/v1", "Gadget", "a")]
    unnamed = [*deployment("any", WRITES_CRDS, rule("any.test", "*")), resource("any.test/v1", "Thing", "a")]
    objects = [*ADMISSION, widget(), *unnamed, *other[:-2], with_metadata(other[-2], namespace=NAMESPACE), other[-1]]
    before, after = rewritten(objects, KUBECTL), rewritten(objects)
    assert {name for name in added(before) if HOOK not in before.annotations(name)} <= added(after).keys()
    assert "Gadget" in json.dumps(after.gates[0]) and len(after.gates) == 3


def test_write_rights_are_hooks_and_all_else_may_be_left_behind():
    result = rewritten([*ADMISSION, widget(), POLICY])
    for name, item in added(result).items():
        annotations = result.annotations(name)
        if name.endswith("-dry-run"):
            assert {"HookSucceeded", "HookFailed"} < {*annotations[f"{HOOK}-delete-policy"].split(",")}
        else:
            assert HOOK not in annotations and annotations["argocd.argoproj.io/compare-options"] == "IgnoreExtraneous"
            assert all(each["verbs"] == ["get"] and each["resourceNames"] for each in item.get("rules", []))


def test_argo_cd_validates_the_users_objects_and_none_of_ours():
    result = rewritten([*ADMISSION, widget(), POLICY])
    unvalidated = {name for name in result.objects if "Validate=false" in str(result.annotations(name))}
    assert unvalidated == {*added(result), "ConfigMap/crd-steward-shop"}


def test_built_in_kinds_and_generated_names_are_never_dry_run():
    everything = [crd(GROUP, "Widget"), *deployment("admission"), *webhook("admission", "*", "*"), *deployment("web")]
    generated = {**widget(), "metadata": {"generateName": "made-", "name": "", "annotations": {WAVE: "5"}}}
    result = rewritten([*everything, in_wave(5, widget("named")), generated])
    assert result.objects[f"ClusterRole/{NAME}-dry-run"]["rules"] == [
        {"apiGroups": [GROUP], "resources": ["widgets"], "resourceNames": ["named"], "verbs": ["create", "patch"]}
    ]
    assert rewritten(everything).gates == []


@pytest.mark.parametrize(("resources", "rights"), [("widgets", True), ("*", False)])
def test_a_plural_is_taken_from_a_webhooks_rule_and_never_guessed(resources, rights):
    result = rewritten([*deployment("admission"), *webhook("admission", GROUP, resources), widget()])
    assert (f"ClusterRole/{NAME}-dry-run" in result.objects, "needs-retries" in result.rules) == (rights, not rights)


@pytest.mark.parametrize(
    ("others", "gate", "namespace", "kind"),
    [
        ([], "{}", "", "ClusterRole"),
        (ROLES, "{}", "", "Role"),
        ([], "{roles: true}", "", "Role"),
        (ROLES, "{roles: false}", "", "ClusterRole"),
        (ROLES, "{}", "made-later", "ClusterRole"),
        ([*ROLES, resource("v1", "Namespace", "rendered")], "{}", "rendered", "Role"),
    ],
)
def test_a_role_is_used_where_it_is_allowed_and_its_namespace_exists(others, gate, namespace, kind):
    result = rewritten([*ADMISSION, *others, widget(namespace=namespace)], f"apps: {{shop: {{gate: {gate}}}}}")
    assert [name for name in result.objects if name.endswith("-dry-run")] == [
        f"{kind}/{NAME}-dry-run",
        f"{kind}Binding/{NAME}-dry-run",
    ]


@pytest.mark.parametrize(
    ("others", "gate", "has_one"),
    [
        ([], "{}", False),
        ([POLICY], "{}", True),
        ([], "{networkPolicy: true}", True),
        ([POLICY], "{networkPolicy: false}", False),
    ],
)
def test_it_brings_a_network_policy_by_a_switch_or_where_the_render_has_one(others, gate, has_one):
    result = rewritten([*OPERATOR, widget(), *others], f"apps: {{shop: {{gate: {gate}}}}}")
    policy = result.objects.get(f"NetworkPolicy/{NAME}")
    assert bool(policy) == has_one
    labels = result.gates[0]["spec"]["template"]["metadata"]["labels"]
    assert not policy or policy["spec"]["podSelector"]["matchLabels"].items() <= labels.items()


def test_it_fixes_no_uid_and_takes_a_mirror():
    spec = pod(rewritten([*OPERATOR, widget()], "apps: {shop: {gate: {pythonImage: mirror.example.com/python}}}"))
    assert "runAsUser" not in json.dumps(spec) and spec["containers"][0]["image"] == "mirror.example.com/python"


def test_gate_image_still_means_a_kubectl_hook_in_a_wave_of_its_own():
    result = rewritten([*OPERATOR, widget()], KUBECTL)
    [container] = pod(result)["containers"]
    assert (container["image"], container["command"][:2]) == ("kubectl.example.com", ["kubectl", "wait"])
    assert result.annotations(f"Job/{NAME}")[HOOK] == "Sync"
    assert [result.wave(name) for name in ("Deployment/operator", f"Job/{NAME}", "Widget/first")] == [-2, -1, 0]
    assert rewritten([*ADMISSION, widget()], KUBECTL).rules == ["needs-retries"]


def test_its_name_changes_with_what_it_waits_for_and_with_nothing_else():
    def name(*objects):
        return rewritten(list(objects)).gates[0]["metadata"]["name"]

    first, second = widget(size=1), widget("second")
    scaled = {**OPERATOR[-1], "spec": {**OPERATOR[-1]["spec"], "replicas": 3}}
    upgraded = deployment("operator", WRITES_CRDS, rule(GROUP, "widgets"), image_tag="2")
    usual = name(*OPERATOR, first, second)
    assert usual == name(second, first, config_map("flags"), *deployment("web"), *OPERATOR[:-1], scaled)
    assert usual == name(*OPERATOR, in_wave(3, first), in_wave(3, second))
    assert len({usual, name(*OPERATOR, widget(size=2), second), name(*upgraded, first, second)}) == 3


def test_no_secrets_value_goes_into_it():
    encoded = base64.b64encode(b"hunter2-hunter2\n").decode()
    secret = resource("v1", "Secret", "login", data={"password": encoded}, stringData={"pin": "4711"})
    leaky = widget(url="postgres://shop:hunter2-hunter2@db", pin="4711", raw=[encoded], size="47110")
    result = rewritten([*OPERATOR, secret, with_metadata(leaky, annotations={"note": "hunter2-hunter2"})])
    assert "hunter2" not in json.dumps(result.gates)
    assert checks(result)["kinds"][0]["objects"][0]["spec"] == {
        "url": "postgres://shop:redacted@db",
        "pin": "redacted",
        "raw": ["redacted"],
        "size": "47110",
    }


def test_objects_are_data_and_never_part_of_its_program():
    plain, hostile = (pod(rewritten([*OPERATOR, widget(note=note)])) for note in ("", "$(HOME)'''; import os"))
    *program, argument = hostile["containers"][0]["command"]
    assert program == plain["containers"][0]["command"][:-1] and "$" not in argument


def test_large_objects_fit_in_one_argument_and_in_client_side_apply():
    widgets = [widget(f"w{number}", text='"<ü' * 2000) for number in range(60)]
    result = rewritten([*OPERATOR, widget("a-giant", text="x" * 200_000), *widgets])
    assert max(len(part.encode()) for part in pod(result)["containers"][0]["command"]) < 128 * 1024
    assert len(json.dumps(result.gates[0])) < 256 * 1024
    dry_run = [item["metadata"]["name"] for item in checks(result)["kinds"][0]["objects"]]
    assert dry_run and result.objects[f"ClusterRole/{NAME}-dry-run"]["rules"][0]["resourceNames"] == dry_run


def test_an_installer_that_also_admits_has_one_gate():
    result = rewritten([*OPERATOR, *webhook("operator", GROUP, "widgets"), widget()])
    assert [each["name"] for each in checks(result)["awaited"]] == [
        "ValidatingWebhookConfiguration/operator",
        "Deployment/operator",
    ]


def test_a_render_that_was_rewritten_by_the_kubectl_gates_release_stays_as_it_is():
    for provider in (OPERATOR, ADMISSION):
        earlier = rewritten([*provider, widget()], KUBECTL).text
        assert rewritten(earlier).text == earlier
        assert all(item["kind"] != "Job" or HOOK in item["metadata"]["annotations"] for item in manifests.load(earlier))
