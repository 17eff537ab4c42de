"""What the policy's waits do to one render."""

import json

import pytest

from cmp.kube.kinds import is_cluster_scoped
from tests.harness.parts import (
    HOOK,
    NAMESPACE,
    WAVE,
    config_map,
    deployment,
    in_wave,
    ingress,
    job,
    resource,
    with_metadata,
)
from tests.harness.rewriting import rewritten
from tests.waits.apps import AGENT, GROUP, GUARD, GUARDED_TOYS, INJECTOR, TOOL, TOOLS, TOY, TOYS, WEB

KIND = {"group": GROUP, "kind": "Toy"}
FOR_KIND = {"for": "toys", "apps": ["shop"], "kinds": [KIND]}
FOR_WEBHOOK = FOR_KIND | {"kinds": [KIND | {"plural": "toys", "scope": "Namespaced"}], "webhook": GUARD}
FOR_INJECTOR = {"for": "mesh", "apps": ["shop"], "injector": INJECTOR}
SERVED = ("toys.test/v1", "toys.test/v1/Toy")


def render(objects, *waits, more="", **options):
    return rewritten(objects, f"waits: {json.dumps(waits)}\n{more}", **options)


def own(objects, *waits, **gate):
    return rewritten(objects, f"apps: {json.dumps({'shop': {'waits': waits, 'gate': gate}})}")


def gates(result) -> dict[str, str]:
    """By provider, the Job that waits for it."""
    names = (name for name in result.objects if name.startswith("Job/wait-for-"))
    return {name.removeprefix("Job/wait-for-").rpartition("-")[0]: name for name in names}


def pod(result, provider="toys") -> dict:
    return result.objects[gates(result)[provider]]["spec"]["template"]["spec"]


def argument(result, provider="toys") -> dict:
    return json.loads(pod(result, provider)["containers"][0]["command"][-1])


def added(result) -> list[dict]:
    return [item for name, item in result.objects.items() if "crd-steward-shop-waits" in name or "wait-for-" in name]


@pytest.mark.parametrize("policy", ["", "waits: []", f"waits: [{json.dumps(FOR_KIND | {'apps': ['blog']})}]"])
def test_with_no_wait_of_its_own_an_app_gets_no_gate(policy):
    assert not added(rewritten([TOY, *WEB], policy))


def test_a_gate_goes_one_wave_ahead_and_nothing_else_moves():
    result = render([TOY, *WEB], FOR_KIND)

    assert result.waves("Toy", "Deployment", "Job") == {"Toy/first": 0, "Deployment/web": 0, gates(result)["toys"]: -1}
    assert result.options("Toy/first") == ["SkipDryRunOnMissingResource=true"]
    assert result.annotations(gates(result)["toys"])["crd-steward/waits-for"] == "toys: Toy"
    assert result.objects["ConfigMap/crd-steward-shop"]["data"]["waitsFor"] == "toys: Toy\n"
    assert [(each["kind"], HOOK in each["metadata"]["annotations"]) for each in added(result)] == [
        ("ServiceAccount", False),
        ("Job", False),
    ]
    assert result.rules == []


def test_it_joins_the_authors_last_wave_ahead_of_what_waits():
    result = render([in_wave(-3, config_map("a")), *WEB, in_wave(5, TOY)], FOR_KIND)
    assert result.wave(gates(result)["toys"]) == 0


@pytest.mark.parametrize("wait", [FOR_KIND, FOR_KIND | {"last": True}], ids=["first", "last"])
def test_once_the_kind_is_served_the_gate_is_gone_and_all_else_is_the_same(wait):
    cold, warm = (render([TOY, *AGENT, *WEB], wait, api_versions=served) for served in ((), SERVED))

    assert gates(cold) and not added(warm)
    assert warm.objects == {name: item for name, item in cold.objects.items() if item not in added(cold)}
    assert all("IgnoreExtraneous" in str(each["metadata"]) for each in added(cold))


@pytest.mark.parametrize("served", [("toys.test/v1",), ("toys.test/v2/Toy",), ("tools.test/v1/Toy",)])
def test_another_version_or_kind_is_not_enough(served):
    assert gates(render([TOY], FOR_KIND, api_versions=served))


def test_one_gate_can_vanish_beside_another_that_keeps_the_account():
    cold, warm = (render([TOY, *WEB], FOR_KIND, FOR_INJECTOR, api_versions=served) for served in ((), SERVED))
    assert [name for name in cold.objects if name not in warm.objects] == [gates(cold)["toys"]]


def test_a_webhook_is_dialled_and_one_object_dry_run_with_rights_that_last_as_long_as_the_sync():
    result = render([with_metadata(TOY, name="second", namespace="far"), TOY], FOR_WEBHOOK, api_versions=SERVED)

    hooks = {each["kind"]: each for each in added(result) if each["metadata"]["annotations"].get(HOOK) == "Sync"}
    assert hooks.keys() == {"ConfigMap", "Role", "RoleBinding"}
    assert hooks["Role"]["rules"] == [
        {"apiGroups": [GROUP], "resources": ["toys"], "resourceNames": ["first"], "verbs": ["create", "patch"]}
    ]
    assert json.loads(hooks["ConfigMap"]["data"]["DRY_RUNS"]) == [TOY]
    assert [(each["address"], each["isProof"]) for each in argument(result)["services"]] == [(GUARD, False)]
    assert not any(is_cluster_scoped(each["apiVersion"].rpartition("/")[0], each["kind"]) for each in added(result))


def test_a_change_to_the_object_starts_no_new_pod():
    before, after = (gates(render([TOY | {"spec": {"size": size}}], FOR_WEBHOOK)) for size in (1, 2))
    assert before == after


def test_no_secrets_value_goes_into_a_dry_run():
    secret = resource("v1", "Secret", "key", stringData={"key": "a-long-password"})
    result = render([secret, TOY | {"spec": {"password": "a-long-password"}}], FOR_WEBHOOK)
    assert "DRY_RUNS" in str(added(result)) and "a-long-password" not in str(added(result))


@pytest.mark.parametrize(
    ("wait", "more"), [(FOR_KIND | {"webhook": GUARD}, ""), (FOR_WEBHOOK, "apps: {shop: {gate: {roles: false}}}")]
)
def test_without_the_rights_the_connection_is_the_proof(wait, more):
    result = render([TOY], wait, more=more)
    assert [each["kind"] for each in added(result)] == ["ServiceAccount", "Job"]
    assert argument(result)["services"][0]["isProof"]


def test_an_entry_holds_an_app_back_only_for_the_kinds_that_it_has():
    assert not added(render([TOOL, *WEB], FOR_WEBHOOK))
    assert not added(render([TOYS, TOY], FOR_KIND))
    assert not added(render([config_map("a")], FOR_INJECTOR))


def test_an_operator_waits_for_a_crd_that_was_stripped_from_it_in_any_version():
    owners = f"owners: [{{crds: ['*.{GROUP}'], app: toys}}]"
    result = render([TOYS, *WEB], FOR_KIND, more=owners)

    assert argument(result)["kinds"][0]["apiVersion"] == GROUP
    assert result.wave(gates(result)["toys"]) < result.wave("Deployment/web")
    assert not added(render([TOYS, *WEB], FOR_KIND, more=owners, api_versions=["toys.test/v9/Toy"]))


def test_a_webhook_on_a_built_in_kind_is_only_dialled():
    wait = FOR_KIND | {"kinds": [{"group": "networking.k8s.io", "kind": "Ingress"}], "webhook": GUARD}
    result = render([ingress("web")], wait)
    assert (argument(result)["kinds"], result.wave(gates(result)["toys"])) == ([], -1)


@pytest.mark.parametrize("wait", [FOR_KIND, FOR_WEBHOOK], ids=["kind", "webhook"])
def test_the_network_plugin_never_waits_behind_a_gate(wait):
    result = render([*AGENT, *WEB, TOY, ingress("ui")], wait)

    assert result.wave("Deployment/agent") <= result.wave(gates(result)["toys"]) < result.wave("Toy/first")
    assert result.lead("Ingress/ui") == 0
    assert pod(result)["hostNetwork"]
    assert pod(result).get("dnsPolicy") == ("ClusterFirstWithHostNet" if "webhook" in wait else None)


def test_with_last_what_others_need_comes_first_and_the_gate_no_earlier_than_wave_0():
    wait = {"for": "tools", "apps": ["shop"], "kinds": [{"group": "tools.test", "kind": "Tool"}], "last": True}
    result, alone = render([*GUARDED_TOYS, TOOL], wait), render([TOOL], wait)

    first = ("CustomResourceDefinition/toys.toys.test", "Deployment/guard", "ValidatingWebhookConfiguration/guard")
    assert {
        result.wave(name)
        for name in (
            *first,
            gates(
                result,
            )["tools"],
        )
    } == {0}
    assert result.wave("Tool/first") == 1
    assert (alone.wave(gates(alone)["tools"]), alone.wave("Tool/first")) == (0, 1)


def test_an_unowned_crd_is_the_same_with_and_without_waits():
    name = "CustomResourceDefinition/tools.tools.test"
    copies = [
        render([TOOLS, TOY, *AGENT], *waits).objects[name] for waits in ([], [FOR_KIND], [FOR_KIND | {"last": True}])
    ]
    assert copies[0] == copies[1] == copies[2]


def test_a_provider_registers_its_webhook_before_its_crds():
    configuration = "ValidatingWebhookConfiguration/guard"
    assert render(GUARDED_TOYS, FOR_WEBHOOK, app="toys").wave(configuration) == -1
    assert WAVE not in render(GUARDED_TOYS, FOR_KIND, app="toys").annotations(configuration)

    with_its_own = render([*GUARDED_TOYS, TOY], FOR_WEBHOOK, app="toys")
    order = [configuration, "CustomResourceDefinition/toys.toys.test", "Toy/first"]
    assert list(map(with_its_own.lead, order)) == [2, 1, 0]


def test_but_not_one_that_could_refuse_its_own_objects():
    *rest, configuration = json.loads(json.dumps(GUARDED_TOYS))
    configuration["webhooks"][0]["rules"].append({"apiGroups": [""], "resources": ["configmaps"], "operations": ["*"]})
    result = render([*rest, configuration], FOR_WEBHOOK, app="toys")
    assert result.wave("ValidatingWebhookConfiguration/guard") == 0


@pytest.mark.parametrize(
    ("objects", "more"),
    [
        ([with_metadata(TOY, annotations={HOOK: "PreSync"})], ""),
        ([TOY], "apps: {shop: {gate: {image: kubectl}}}"),
        ([TOY, ingress("web"), *job("check", annotations={HOOK: "Sync"})], ""),
    ],
    ids=["a PreSync hook", "the kubectl gate", "a second wave would hang"],
)
def test_where_no_gate_can_wait_it_says_so(objects, more):
    result = render(objects, FOR_KIND, more=more)
    assert not added(result) and "wait-not-rendered" in result.rules


def test_an_app_can_opt_out():
    result = render([TOY], FOR_KIND, more="apps: {shop: {gate: {enabled: false}}}")
    assert not added(result) and not result.options("Toy/first")


def test_a_secret_is_awaited_by_a_role_for_that_secret_alone():
    result = own(WEB, {"for": "vault", "secret": "token"})

    [role] = (each for each in added(result) if each["kind"] == "Role")
    assert role["rules"] == [
        {"apiGroups": [""], "resources": ["secrets"], "resourceNames": ["token"], "verbs": ["get"]}
    ]
    assert argument(result, "vault")["objects"][0]["path"] == f"/api/v1/namespaces/{NAMESPACE}/secrets/token"
    assert result.wave(gates(result)["vault"]) < result.wave("Deployment/web")


def test_a_storage_class_takes_a_cluster_role_only_where_that_is_allowed():
    wait, bound = {"for": "disks", "storageClass": "fast"}, deployment("web", {"verbs": ["get"]})
    results = [own(WEB, wait), own(WEB, wait, clusterRoles=True), own(bound, wait)]

    assert ["ClusterRole" in [each["kind"] for each in added(result)] for result in results] == [False, True, True]
    assert [result.rules for result in results] == [["wait-not-rendered"], [], []]
