"""What the policy's waits do to one render."""

import json

import pytest

from tests.harness import manifests
from tests.harness.parts import (
    HOOK,
    NAMESPACE,
    OPTIONS,
    config_map,
    in_wave,
    ingress,
    is_gate,
    job,
    resource,
    with_metadata,
)
from tests.harness.rewriting import rewritten
from tests.waits.apps import (
    AGENT,
    GROUP,
    GUARD,
    GUARDED_TOYS,
    INJECT_JAVA,
    INJECTOR,
    TOOL,
    TOOLS,
    TOY,
    TOYS,
    WEB,
    instrumented,
)

KIND = {"group": GROUP, "kind": "Toy"}
FOR_KIND = {"for": "toys", "apps": ["shop"], "kinds": [KIND]}
FOR_WEBHOOK = FOR_KIND | {"webhook": GUARD}
FOR_INJECTOR = {"for": "mesh", "apps": ["shop"], "injector": INJECTOR}
SERVED = ("toys.test/v1", "toys.test/v1/Toy")


def render(objects, *waits, more="", **options):
    return rewritten(objects, f"waits: {json.dumps(waits)}\n{more}", **options)


def own(objects, *waits, **gate):
    return rewritten(objects, f"apps: {json.dumps({'shop': {'waits': waits, 'gate': gate}})}")


@pytest.mark.parametrize("policy", ["", "waits: []", f"waits: [{json.dumps(FOR_KIND | {'apps': ['blog']})}]"])
def test_an_app_waits_for_a_kind_with_no_wait_of_its_own(policy):
    assert rewritten([TOY, *WEB], policy).needs["kind Toy (toys.test/v1), required"] == -1


def test_a_gate_goes_one_wave_ahead_and_nothing_else_moves():
    result = render([TOY, *WEB], FOR_KIND)

    assert result.waves("Toy", "Deployment", "gate") == {"Toy/first": 0, "Deployment/web": 0, result.gate: -1}
    assert result.options("Toy/first") == ["SkipDryRunOnMissingResource=true"]
    assert list(result.needs) == [
        "kind Toy (toys.test/v1), from toys, required",
        f"webhooks of Toy (toys.test/v1) in {NAMESPACE}, from toys",
    ]
    assert result.objects["ConfigMap/crd-steward-shop"]["data"]["waitsFor"].splitlines() == list(result.needs)
    assert (result.annotations(result.gate)[HOOK], result.rules) == ("Sync", [])


@pytest.mark.parametrize(
    ("maker", "is_ahead"),
    [
        (resource("secrets.test/v1", "MirrorSecret", "copy", spec={"into": {"secretName": "db-ca"}}), True),
        (resource("search.test/v1", "Index", "logs", spec={"settings": {"secretName": "db-ca"}}), False),
        (resource("sops.test/v1", "SopsSecret", "all", spec={"secretTemplates": [{"name": "db-ca"}]}), True),
        (resource("postgresql.cnpg.io/v1", "Cluster", "db", spec={}), True),
        (resource("postgresql.cnpg.io/v1", "Cluster", "db", spec={"serverCA": "db-ca"}), False),
    ],
    ids=["by-a-field", "reads-it-by-a-field", "by-a-template", "by-its-name", "reads-it"],
)
def test_a_wait_for_a_secret_does_not_hold_back_what_may_make_it(maker, is_ahead):
    result = own([maker, *WEB], {"for": "vault", "secret": "db-ca"})
    [gate] = (wave for line, wave in result.needs.items() if "db-ca" in line)
    assert (result.wave(f"{maker['kind']}/{maker['metadata']['name']}") <= gate) == is_ahead


@pytest.mark.parametrize(("wave", "gates"), [(-1, 1), (0, 0)], ids=["awaited", "last"])
def test_a_stateful_set_waits_for_its_class_only_where_a_wave_would_hang(wave, gates):
    database = resource(
        "apps/v1", "StatefulSet", "db", spec={"volumeClaimTemplates": [{"spec": {"storageClassName": "fast"}}]}
    )
    result = rewritten([in_wave(wave, database), *WEB])
    assert ["fast of StorageClass" in line for line in result.needs] == [True] * gates


def test_an_app_does_not_wait_for_itself():
    assert [bool(rewritten(WEB, "apps: {'*': {waits: [{for: db}]}}", app=app).gates) for app in ("db", "shop")] == [
        False,
        True,
    ]


def test_a_pod_that_says_true_waits_for_the_settings_that_its_namespace_names():
    namespace = resource("v1", "Namespace", NAMESPACE, {INJECT_JAVA: "tracing/default"})
    assert any("tracing/default of Instrumentation" in line for line in rewritten([namespace, *instrumented()]).needs)


def test_it_joins_the_authors_last_wave_ahead_of_what_waits():
    assert render([in_wave(-3, config_map("a")), *WEB, in_wave(5, TOY)], FOR_KIND).gated == {"Toy": 0}


@pytest.mark.parametrize("wait", [FOR_KIND, FOR_KIND | {"last": True}], ids=["first", "last"])
def test_what_the_cluster_serves_changes_only_what_an_unanswered_gate_does(wait):
    cold, warm = (render([TOY, *AGENT, *WEB], wait, api_versions=served) for served in ((), SERVED))

    assert "kind Toy" in cold.gates[0]["data"].pop("unanswered")
    assert warm.objects == cold.objects


@pytest.mark.parametrize("served", [("toys.test/v1",), ("toys.test/v2/Toy",), ("tools.test/v1/Toy",)])
def test_another_version_or_kind_is_not_enough(served):
    assert "unanswered" in render([TOY], FOR_KIND, api_versions=served).gates[0]["data"]


def test_a_kind_whose_dry_run_the_author_skips_is_not_required():
    result = render([with_metadata(TOY, annotations={OPTIONS: "SkipDryRunOnMissingResource=true"})], FOR_KIND)
    assert "kind Toy (toys.test/v1), from toys" in result.needs
    assert "unanswered" not in result.gates[0]["data"]


def test_waits_in_one_wave_share_a_gate():
    result = render([TOY, *WEB], FOR_WEBHOOK, FOR_INJECTOR)
    assert len(result.gates) == 1
    assert {f"webhook {GUARD}, from toys", f"injector {INJECTOR}, from mesh"} < result.needs.keys()


def test_no_value_of_an_object_goes_into_a_gate():
    before, after = (render([TOY | {"spec": {"password": text}}], FOR_WEBHOOK).gates for text in ("old", "new"))
    assert before == after != []


def test_an_entry_holds_an_app_back_only_for_the_kinds_that_it_has():
    assert "toys" not in str(render([TOOL, *WEB], FOR_WEBHOOK).needs)
    assert not render([TOYS, TOY], FOR_KIND).gated
    assert not render([config_map("a")], FOR_INJECTOR).gates


def test_an_operator_waits_for_a_crd_that_was_stripped_from_it_in_any_version():
    result = render([TOYS, *WEB], FOR_KIND, more=f"owners: [{{crds: ['*.{GROUP}'], app: toys}}]")
    assert result.needs["kind Toy (toys.test), from toys"] < result.wave("Deployment/web")


def test_a_webhook_on_a_built_in_kind_goes_through_the_same_gate():
    wait = FOR_KIND | {"kinds": [{"group": "networking.k8s.io", "kind": "Ingress"}], "webhook": GUARD}
    result = render([ingress("web")], wait)
    assert (result.gated, result.needs[f"webhook {GUARD}, from toys"]) == ({}, -1)


@pytest.mark.parametrize("wait", [FOR_KIND, FOR_WEBHOOK], ids=["kind", "webhook"])
def test_the_network_plugin_never_waits_behind_a_gate(wait):
    result = render([*AGENT, *WEB, TOY, ingress("ui")], wait)

    assert result.wave("Deployment/agent") <= result.gated["Toy"] < result.wave("Toy/first")
    assert result.lead("Ingress/ui") == 0


def test_with_last_what_others_need_comes_first():
    wait = {"for": "tools", "apps": ["shop"], "kinds": [{"group": "tools.test", "kind": "Tool"}], "last": True}
    result = render([*GUARDED_TOYS, TOOL], wait)

    first = ("CustomResourceDefinition/toys.toys.test", "Deployment/guard", "ValidatingWebhookConfiguration/guard")
    assert ({result.wave(name) for name in (*first, result.gate)}, result.wave("Tool/first")) == ({0}, 1)


def test_an_unowned_crd_is_the_same_with_and_without_waits():
    name = "CustomResourceDefinition/tools.tools.test"
    copies = [
        render([TOOLS, TOY, *AGENT], *waits).objects[name] for waits in ([], [FOR_KIND], [FOR_KIND | {"last": True}])
    ]
    assert copies[0] == copies[1] == copies[2]


def test_a_provider_gets_no_wave_for_its_consumers_sake():
    assert render(GUARDED_TOYS, FOR_WEBHOOK, app="toys").text == render(GUARDED_TOYS, app="toys").text


def test_a_presync_hook_waits_behind_a_presync_gate():
    result = render([with_metadata(TOY, annotations={HOOK: "PreSync"})], FOR_KIND)
    assert (result.annotations(result.gate)[HOOK], result.gated) == ("PreSync", {"Toy": -1})


def test_where_a_second_wave_would_hang_it_says_so():
    result = render([TOY, ingress("web"), *job("check", annotations={HOOK: "Sync"})], FOR_KIND)
    assert not result.gates and "no-gate" in result.rules


def test_an_app_can_opt_out():
    result = render([TOY], FOR_KIND, more="apps: {shop: {gate: {enabled: false}}}")
    assert not result.gates and not result.options("Toy/first")


def test_an_install_with_no_controller_renders_no_gate(cmp, tmp_path):
    (tmp_path / "policy.yaml").write_text(json.dumps({"version": 1, "waits": [FOR_KIND]}))

    def objects(**env: str) -> list[dict]:
        arguments = ("render", "-", "--app=shop", f"--namespace={NAMESPACE}", "--policy=policy.yaml")
        return cmp(*arguments, stdin=manifests.dump([TOY]), env=env, cwd=tmp_path).ok().objects()

    assert any(map(is_gate, objects()))
    assert [item for item in objects(CMP_CONTROLLER="false") if item["kind"] == "Toy" or is_gate(item)] == [TOY]


@pytest.mark.parametrize(
    ("wait", "line"),
    [
        ({"for": "vault", "secret": "token"}, f"object {NAMESPACE}/token of secrets (v1), from vault"),
        ({"storageClass": "fast"}, "object fast of storageclasses (storage.k8s.io/v1), from outside Argo CD"),
        (
            {
                "resource": {
                    "apiVersion": "db.test/v1",
                    "plural": "dbs",
                    "namespace": "a",
                    "name": "b",
                    "condition": "Up",
                }
            },
            "object a/b of dbs (db.test/v1) is Up, from outside Argo CD",
        ),
    ],
)
def test_an_object_is_awaited_by_the_same_gate(wait, line):
    assert own(WEB, wait).needs == {line: -1}
