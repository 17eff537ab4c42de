import json

import pytest

from cmp.errors import StewardError
from tests.harness import manifests
from tests.harness.parts import HOOK, OPTIONS, WAVE, crd, hook, object_schema, resource, rule, with_metadata
from tests.harness.rewriting import rewritten

WIDGETS = "CustomResourceDefinition/widgets.example.com"
SETTINGS = resource("v1", "ConfigMap", "settings")
WIDGET = resource("example.com/v1", "Widget", "first")
OURS = "owners: [{crds: ['*.example.com'], app: shop}]\n"
THEIRS = "owners: [{crds: ['*.example.com'], app: platform}]\n"
DROPS = f"{THEIRS}strip: auto\n"
SKIP_DRY_RUN = "SkipDryRunOnMissingResource=true"


def widgets(spec=None, **metadata):
    return with_metadata(crd("example.com", "Widget", **(spec or {})), **metadata)


def test_a_kept_crd_is_protected_and_stamped_only_where_a_rule_names_it():
    source = [widgets(annotations={OPTIONS: "Validate=false,Prune=confirm"}), SETTINGS]
    assert rewritten(source, OURS).annotations(WIDGETS) == {
        OPTIONS: "Validate=false,Prune=false,Delete=false",
        "crd-steward/owner": "shop",
    }
    assert "crd-steward/owner" not in rewritten(source).annotations(WIDGETS)


def test_an_unowned_crd_comes_out_the_same_from_any_app():
    early = resource("v1", "ConfigMap", "early", {WAVE: "-7"})
    assert (
        rewritten([widgets(), early], app="one").objects[WIDGETS] == rewritten([widgets()], app="two").objects[WIDGETS]
    )


def test_what_causes_drift_or_tracking_is_removed():
    webhook = {"clientConfig": {"caBundle": "Cg==", "url": "https://example.com"}}
    spec = {"preserveUnknownFields": False, "conversion": {"strategy": "Webhook", "webhook": webhook}}
    result = rewritten([widgets(spec, labels={}, annotations=None, namespace="shop")]).objects[WIDGETS]
    assert set(result["metadata"]) == {"name", "annotations"}
    assert "preserveUnknownFields" not in result["spec"]
    assert result["spec"]["conversion"]["webhook"]["clientConfig"] == {"url": "https://example.com"}


def test_a_true_value_and_a_real_ca_stay():
    client = {"caBundle": "LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCg==", "url": "https://example.com"}
    source = widgets(
        {"preserveUnknownFields": True, "conversion": {"strategy": "Webhook", "webhook": {"clientConfig": client}}}
    )
    assert rewritten([source]).objects[WIDGETS]["spec"] == source["spec"]


def test_a_hook_crd_becomes_an_ordinary_object():
    marks = {"helm.sh/hook": "pre-install", "helm.sh/hook-weight": "5", "helm.sh/hook-delete-policy": "hook-failed"}
    assert set(rewritten([widgets(annotations=marks)]).annotations(WIDGETS)) == {OPTIONS}


def test_a_hook_crd_that_a_presync_job_may_need_is_left_and_reported():
    source = widgets(annotations={"helm.sh/hook": "pre-install"})
    result = rewritten([source, *hook("seed", "pre-install", rule("example.com", "widgets")), SETTINGS])
    assert result.objects[WIDGETS] == source
    assert [(each["rule"], each["severity"]) for each in result.report["findings"]] == [("hook-crd", "error")]


@pytest.mark.parametrize("policy", ["", THEIRS])
@pytest.mark.parametrize("marks", [{"helm.sh/hook": "test"}, {HOOK: "Skip"}])
def test_a_crd_that_no_sync_applies_is_not_touched(marks, policy):
    assert rewritten([widgets(annotations=marks), SETTINGS], policy).objects[WIDGETS] == widgets(annotations=marks)


def test_by_default_someone_elses_crd_stays_as_skip():
    """An older chart may have left the live CRD tracked, which no render shows."""
    assert rewritten([widgets(), WIDGET], THEIRS).annotations(WIDGETS) == {HOOK: "Skip"}


def test_with_strip_auto_it_is_dropped_and_its_resources_skip_the_dry_run():
    result = rewritten([widgets(), WIDGET], DROPS)
    assert WIDGETS not in result.objects
    assert result.options("Widget/first") == [SKIP_DRY_RUN]
    assert result.report["crds"] == [{"name": "widgets.example.com", "owner": "platform", "action": "stripped"}]


@pytest.mark.parametrize(
    ("metadata", "policy", "action"),
    [
        ({"labels": {"app.kubernetes.io/instance": "shop"}}, "", "skipped"),
        ({"labels": {"argocd.argoproj.io/instance": "shop"}}, "tracking: label", "skipped"),
        ({"labels": {"app.kubernetes.io/instance": "shop"}}, "tracking: annotation", "stripped"),
        ({"labels": {"app.kubernetes.io/instance": "other"}}, "", "stripped"),
        ({"namespace": "shop"}, "tracking: annotation", "skipped"),
        ({"annotations": {"argocd.argoproj.io/tracking-id": "shop:x"}}, "", "skipped"),
        ({"annotations": {"helm.sh/hook": "pre-install,post-delete"}, "namespace": "shop"}, "", "skipped"),
    ],
)
def test_a_crd_that_could_be_pruned_stays_as_skip(metadata, policy, action):
    result = rewritten([widgets(**metadata), SETTINGS], DROPS + policy)
    assert result.report["crds"][0]["action"] == action
    if action == "skipped":
        assert result.annotations(WIDGETS)[HOOK] == "Skip"
        assert "helm.sh/hook" not in result.annotations(WIDGETS)


def test_someone_elses_namespace_is_never_dropped():
    result = rewritten(
        [resource("v1", "Namespace", "data"), SETTINGS], "owners: [{namespaces: [data], external: terraform}]"
    )
    assert result.annotations("Namespace/data") == {HOOK: "Skip"}
    assert result.rules == ["namespace-still-tracked"]


def test_with_no_gate_an_unknown_kind_keeps_its_dry_run():
    result = rewritten([WIDGET])
    assert (result.objects["Widget/first"], result.rules) == (WIDGET, ["no-gate", "unknown-kind"])
    assert rewritten([WIDGET, SETTINGS]).options("Widget/first") == [SKIP_DRY_RUN]
    assert rewritten([WIDGET], THEIRS).options("Widget/first") == [SKIP_DRY_RUN]


@pytest.mark.parametrize(
    ("value", "is_large"),
    [("x" * 250_000, False), ("x" * 262_144, True), ("<" * 50_000, True)],
    ids=["under", "over", "escaped"],
)
def test_a_large_object_is_applied_server_side(value, is_large):
    result = rewritten([resource("v1", "ConfigMap", "large", data={"value": value})])
    assert result.options("ConfigMap/large") == ["ServerSideApply=true"] * is_large


@pytest.mark.parametrize("style", [manifests.dump_block, manifests.dump], ids=["block", "json"])
@pytest.mark.parametrize(
    "description", ["", "Some words, and a few more. " * 3, "<a> & #b"], ids=["bare", "prose", "marks"]
)
@pytest.mark.parametrize("share", [0.3, 0.97, 1.01, 2])
def test_a_crd_is_applied_server_side_only_if_it_is_too_large(share, description, style):
    field = {"type": "string", "description": description}
    each = len(json.dumps({"f00000": field}, separators=(",", ":"))) - 1 + 5 * sum(map(description.count, "<>&"))
    schema = object_schema(**{f"f{number:05}": field for number in range(int(share * 262_144 / each))})
    result = rewritten(style([widgets({"spec_schema": schema})]))
    assert ("ServerSideApply=true" in result.options(WIDGETS)) == (share > 1)


def test_the_authors_choice_of_apply_stands():
    large = resource("v1", "ConfigMap", "large", {OPTIONS: "ServerSideApply=false"}, data={"value": "x" * 262_144})
    assert rewritten([large]).options("ConfigMap/large") == ["ServerSideApply=false"]


def test_a_patch_sees_what_those_before_it_did():
    patches = [
        {"target": {"labels": {"late": "yes"}}, "patch": [{"op": "add", "path": "/early", "value": 1}]},
        {"target": {"name": "set*"}, "patch": [{"op": "add", "path": "/metadata/labels", "value": {"late": "yes"}}]},
        {"target": {"labels": {"late": "yes"}}, "patch": [{"op": "add", "path": "/late", "value": 1}]},
    ]
    result = rewritten([SETTINGS], f"apps: {{shop: {{patches: {json.dumps(patches)}}}}}")
    assert (result.objects["ConfigMap/settings"].keys() & {"early", "late"}, result.rules) == (
        {"late"},
        ["patch-unmatched"],
    )


def test_unowned_fail_names_the_crd():
    with pytest.raises(StewardError, match=r"no rule names widgets\.example\.com"):
        rewritten([widgets()], "unowned: fail")


def test_nothing_left_after_stripping_is_a_failure_unless_allowed():
    with pytest.raises(StewardError, match="nothing is left"):
        rewritten([widgets()], DROPS)
    assert rewritten([widgets()], DROPS + "apps: {shop: {allowEmpty: true}}").text == ""


def test_only_skips_the_rest_and_drops_nothing():
    result = rewritten([resource("v1", "Namespace", "data"), SETTINGS], only=["Namespace"])
    assert (result.annotations("Namespace/data"), result.annotations("ConfigMap/settings")) == ({}, {HOOK: "Skip"})


def test_the_summary_lies_where_the_render_does_and_in_its_last_wave():
    late = resource("v1", "Secret", "late", {WAVE: "4"})
    late["metadata"]["namespace"] = "elsewhere"
    summary = rewritten([widgets(), late], DROPS).objects["ConfigMap/crd-steward-shop"]
    assert summary["metadata"]["namespace"] == "elsewhere"
    assert summary["metadata"]["annotations"] == {
        WAVE: "4",
        OPTIONS: "Validate=false",
        "argocd.argoproj.io/compare-options": "IgnoreExtraneous",
    }
    assert summary["metadata"]["labels"] == {"app.kubernetes.io/managed-by": "crd-steward"}
    assert summary["data"]["stripped"] == "widgets.example.com (owner: platform)\n"


def test_the_summary_needs_a_namespace_and_can_be_switched_off():
    assert list(rewritten([widgets()]).objects) == [WIDGETS]
    assert "ConfigMap/crd-steward-shop" in rewritten([widgets()], "apps: {shop: {report: {namespace: argocd}}}").objects
    assert len(rewritten([widgets(), SETTINGS], "apps: {'*': {report: {enabled: false}}}").objects) == 2


def test_where_no_object_shows_a_namespace_the_summary_goes_beside_the_guard():
    result = rewritten([widgets()], "apps: {shop: {gate: {namespace: tools}}}")
    added = (*result.guards, result.objects["ConfigMap/crd-steward-shop"])
    assert [item["metadata"]["namespace"] for item in added] == ["tools", "tools"]


def test_the_summary_stays_small():
    crds = [crd("example.com", f"Kind{number}") for number in range(300)]
    kept = rewritten([*crds, SETTINGS]).objects["ConfigMap/crd-steward-shop"]["data"]["kept"].splitlines()
    assert (len(kept), kept[-1]) == (201, "and 100 more")


def test_a_patch_applies_first_and_one_that_matches_nothing_is_a_finding():
    policy = """\
apps:
  shop:
    patches:
      - target: {kind: ConfigMap, name: "set*"}
        patch: [{op: add, path: /data, value: {mode: "on"}}]
      - target: {kind: Service}
        patch: [{op: remove, path: /spec}]
"""
    result = rewritten([SETTINGS], policy)
    assert result.objects["ConfigMap/settings"]["data"] == {"mode": "on"}
    assert result.rules == ["patch-unmatched"]


def test_no_two_apps_or_sources_share_a_summary():
    long = "a" * 70
    apps = [("team-shop", ""), ("team_shop", ""), ("team.shop", ""), ("team", "shop"), (long, ""), (f"{long}b", "")]
    names = [set(rewritten([widgets(), SETTINGS], app=app, suffix=suffix).objects) for app, suffix in apps]
    assert len(set.union(*names) - {WIDGETS, "ConfigMap/settings"}) == len(apps)
