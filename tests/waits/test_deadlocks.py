"""Apps that the tree of apps creates ahead of what they need, so that each waits for the other."""

import pytest

from tests.harness.parts import (
    HOOK,
    PLUGIN,
    application,
    application_set,
    config_map,
    deployment,
    in_wave,
    job,
    resource,
)
from tests.waits.apps import TOY, TOYS, WEB
from tests.waits.repository import HEALTH

[HEALTH_KEY] = HEALTH["data"]
UNTIL_SYNCED = config_map("argocd-cm", **{HEALTH_KEY: "-- reads obj.status.sync too"})
SHOP = [TOY, config_map("settings")]
SKIP_DRY_RUN = {"argocd.argoproj.io/sync-options": "SkipDryRunOnMissingResource=true"}
LATE_TOY = resource(TOY["apiVersion"], "Toy", "late", SKIP_DRY_RUN)


def only_finding(repo) -> tuple[str, str, str]:
    repo.findings()
    [finding] = (each for each in repo.report["findings"] if each["rule"] not in ("deletion-can-hang", "no-guard"))
    return finding["rule"], finding["severity"], finding["message"]


@pytest.mark.parametrize("plugin", [PLUGIN, None], ids=["gated", "native"])
def test_a_provider_in_a_later_wave_is_an_error_that_its_advice_cures(plugin, repo):
    repo.put("toys", [TOYS], wave=1).put("shop", SHOP, plugin=plugin).with_root(HEALTH)
    rule, severity, message = only_finding(repo)
    assert (rule, severity) == ("consumer-not-after-owner", "error")
    assert "`argocd.argoproj.io/sync-wave` above 1" in message and "proxy" not in message

    assert repo.put("shop", SHOP, plugin=plugin, wave=2).findings() == []


def test_waves_that_do_not_wait_cannot_deadlock(repo):
    repo.put("toys", [TOYS], wave=1).put("shop", SHOP).with_root()
    assert repo.findings() == [("app-waves-do-not-wait", "root")]


@pytest.mark.parametrize(("check", "outcome"), [(HEALTH, "retries"), (UNTIL_SYNCED, "never")], ids=["health", "sync"])
def test_a_half_applied_app_holds_a_wave_only_if_the_check_reads_its_sync_status(check, outcome, repo):
    repo.put("toys", [TOYS], wave=1).put("shop", [config_map("settings"), LATE_TOY], plugin=None).with_root(check)
    assert repo.verdicts()["shop"] == outcome


def test_an_app_that_can_apply_nothing_holds_a_wave(repo):
    repo.put("toys", [TOYS], wave=1).put("shop", [LATE_TOY], plugin=None).with_root(HEALTH)
    assert only_finding(repo)[:2] == ("consumer-not-after-owner", "error")


def test_a_check_that_may_exempt_some_apps_makes_it_a_warning(repo):
    lenient = config_map("argocd-cm", **{HEALTH_KEY: "if obj.spec.syncPolicy == nil then return healthy end"})
    repo.put("toys", [TOYS], wave=1).put("shop", SHOP).with_root(lenient)
    assert only_finding(repo)[:2] == ("consumer-not-after-owner", "warning")


def claim(annotations=None, **spec) -> list[dict]:
    return [resource("v1", "PersistentVolumeClaim", "data", annotations, spec={"storageClassName": "gold", **spec})]


def pods(kind="Deployment", **spec) -> list[dict]:
    template = deployment("shop", priorityClassName="gold")[-1]["spec"]
    if kind == "CronJob":
        return [resource("batch/v1", kind, "shop", spec={"jobTemplate": {"spec": template}})]
    return [resource("apps/v1", kind, "shop", spec=template | spec)]


@pytest.mark.parametrize(
    ("objects", "hangs"),
    [
        (claim(), True),
        (claim(volumeName="disk"), False),
        (claim({"argocd.argoproj.io/ignore-healthcheck": "true"}), False),
        (pods(), True),
        (pods(replicas=0), False),
        (pods("CronJob"), False),
        ([config_map("settings"), *job("check", annotations={HOOK: "PostSync"}, priorityClassName="gold")], False),
    ],
)
@pytest.mark.parametrize("check", [HEALTH, UNTIL_SYNCED], ids=["health", "sync"])
def test_an_app_that_stays_unhealthy_without_a_class_holds_a_wave_too(check, objects, hangs, repo):
    classes = [
        resource("storage.k8s.io/v1", "StorageClass", "gold", provisioner="disks.test"),
        resource("scheduling.k8s.io/v1", "PriorityClass", "gold", value=1),
    ]
    repo.put("classes", classes, wave=1).put("shop", objects).with_root(check)
    assert (repo.verdicts()["classes"] == "never") == hangs
    assert [each["severity"] for each in repo.report["findings"]] == ["warning"] * hangs


def test_a_parent_is_not_healthy_before_its_children(repo):
    repo.put("toys", [TOYS], wave=1).write("apps/shop/all.yaml", SHOP)
    repo.put("tier", [application("shop", path="apps/shop", plugin=PLUGIN)], "argocd").with_root(UNTIL_SYNCED)
    _, severity, message = only_finding(repo)
    assert severity == "error" and "give tier an `argocd.argoproj.io/sync-wave` above 1" in message


@pytest.mark.parametrize(("first", "second"), [("shop", "toys"), ("toys", "shop")])
def test_the_steps_of_a_rolling_sync(first, second, repo):
    steps = [{"matchExpressions": [{"key": "app", "operator": "In", "values": [name]}]} for name in (first, second)]
    template = application("{{app}}", path="apps/{{app}}", plugin=PLUGIN)
    template["metadata"]["labels"] = {"app": "{{app}}"}
    generators = [{"list": {"elements": [{"app": first}, {"app": second}]}}]
    strategy = {"type": "RollingSync", "rollingSync": {"steps": steps}}
    repo.write("apps/toys/all.yaml", [TOYS]).write("apps/shop/all.yaml", SHOP)
    repo.write("set.yaml", [application_set("all", generators, template, strategy=strategy)])
    assert repo.run("audit").status == (first == "shop")
    if first == "shop":
        assert "put toys in an earlier RollingSync step than shop" in only_finding(repo)[2]


def test_a_wait_for_an_app_of_a_later_wave_only_stalls(repo):
    repo.put("database", WEB, "database", wave=1).put("shop", [config_map("settings")]).with_root(HEALTH)
    rule, severity, message = only_finding(repo.write_policy("apps: {shop: {waits: [{for: database}]}}"))
    assert (rule, severity) == ("consumer-not-after-owner", "warning") and "until it gives up" in message
    assert set(repo.verdicts().values()) == {"syncs"}

    assert repo.put("database", WEB, "database", wave=0).findings() == []


def test_apps_that_wait_for_each_other(repo):
    repo.put("blog", WEB, "blog").put("shop", WEB, "shop")
    repo.write_policy("apps: {shop: {waits: [{for: blog}]}, blog: {waits: [{for: shop}]}}")
    rule, severity, message = only_finding(repo)
    assert (rule, severity) == ("dependency-cycle", "warning") and "wait for each other" in message


def test_a_parents_resources_ahead_of_the_child_that_serves_them(repo):
    repo.put("toys", [TOYS], wave=1).with_root(in_wave(0, LATE_TOY))
    rule, severity, message = only_finding(repo)
    assert (rule, severity) == ("consumer-not-after-owner", "error") and "later sync wave than that app" in message
