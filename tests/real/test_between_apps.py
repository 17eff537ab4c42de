"""Apps that need each other come up on a cold cluster at the first attempt, with no policy."""

import pytest

from tests.harness import manifests, parts
from tests.harness.parts import HOOK, NAMESPACE, PLUGIN, WAVE, config_map, crd, resource
from tests.harness.proxy import EVERY_APP
from tests.harness.repository import write_files
from tests.real import checks, git, install
from tests.real.cold_start import HEALTH, HEALTH_KEY, application, repository, start
from tests.real.operators import EXTERNAL_SECRETS, SKIP_DRY_RUN
from tests.real.widgets import IDLE, Widgets, python

sweep = pytest.mark.sweep
WIDGETS = Widgets("widgets", crd_delay=4, webhook_delay=8)
SECRETS = "external-secrets.io/v1"


def with_extras(app: dict) -> dict:
    """Give an Application the folder `extras` as its second source."""
    source = app["spec"].pop("source")
    app["spec"]["sources"] = [source, source | {"path": "extras"}]
    return app


def assert_comes_up(cluster, files: dict[str, str], folder, apps: int) -> None:
    result = start(cluster, files, folder, apps, timeout=300)
    print(result)
    assert (result.unsettled, result.failed_attempts) == ({}, {})
    checks.check_no_gate_is_left(cluster.api)


@sweep
def test_a_secrets_operator_its_store_and_a_consumer_with_a_migration(cold, tmp_path):
    install.plugin(cold)
    provider = {"fake": {"data": [{"key": "database", "value": "made-up"}]}}
    wanted = {
        "secretStoreRef": {"kind": "ClusterSecretStore", "name": "vault"},
        "data": [{"secretKey": "PASSWORD", "remoteRef": {"key": "database"}}],
    }
    reads_it = {"envFrom": [{"secretRef": {"name": "database"}}]}
    migration = python("-c", "import os; assert os.environ['PASSWORD']") | reads_it
    apps = [application("external-secrets", plugin=PLUGIN), application("shop", plugin=PLUGIN)]
    files = repository(
        [*apps, application("store", "default", plugin=PLUGIN)],
        store=[resource(SECRETS, "ClusterSecretStore", "vault", spec={"provider": provider})],
        shop=[
            resource(SECRETS, "ExternalSecret", "database", {HOOK: "PreSync", WAVE: "-1"}, spec=wanted),
            *parts.job("migrate", annotations={HOOK: "PreSync"}, is_all_hooks=True, container=migration),
            *parts.deployment("shop", container=IDLE | reads_it),
        ],
    )
    assert_comes_up(cold, files | {"external-secrets/all.yaml": EXTERNAL_SECRETS.release(cold)}, tmp_path, apps=4)


@sweep
def test_a_chart_with_its_extras_as_a_second_source(argo, tmp_path):
    argo.switch_on(EVERY_APP)
    app = with_extras(application("widgets", NAMESPACE))
    files = repository([app], widgets=WIDGETS.operator(), extras=[WIDGETS.widget(), WIDGETS.gadget()])
    assert_comes_up(argo.cluster, files, tmp_path / "git", apps=2)


def test_a_source_is_not_awaited_while_another_holds_back_what_its_pods_need(argo, tmp_path):
    argo.switch_on(EVERY_APP)
    app = with_extras(application("shop"))
    files = repository(
        [app, application("toys")],
        toys=[crd("toys.test", "Toy", scope="Namespaced"), config_map("notes")],
        shop=parts.deployment("shop", container=IDLE | {"envFrom": [{"configMapRef": {"name": "settings"}}]}),
        extras=[config_map("settings"), resource("toys.test/v1", "Toy", "first")],
    )
    result = start(argo.cluster, files, tmp_path / "git", apps=3, timeout=300)
    assert (result.unsettled, result.failed_attempts) == ({}, {})
    print(result)
    path = ("status", "operationState", "syncResult", "resources")
    results = (each for event in result.events for each in manifests.dig(event.object, *path, default=[]))
    assert "crd-steward does not wait for it" in {each.get("message") for each in results if each["name"] == "shop"}


@sweep
def test_an_operator_behind_one_sources_gate_comes_up_by_a_retry(argo, tmp_path):
    argo.switch_on(EVERY_APP)
    app = with_extras(application("widgets", NAMESPACE))
    # The operator needs another app's class, so its own source holds it back.
    *rest, operator, service, configuration = WIDGETS.operator()
    operator["spec"]["template"]["spec"]["priorityClassName"] = "operators"
    files = repository(
        [app, application("classes", "default")],
        classes=[resource("scheduling.k8s.io/v1", "PriorityClass", "operators", value=1)],
        widgets=[*rest, operator, service, configuration],
        extras=[WIDGETS.gadget()],
    )
    result = start(argo.cluster, files, tmp_path / "git", apps=3, timeout=300)
    assert (result.unsettled, list(result.failed_attempts)) == ({}, ["widgets"]), result


def test_a_parent_with_a_child_application_beside_that_childs_resources(cold, tmp_path):
    install.plugin(cold)
    own = [parts.with_metadata(WIDGETS.widget(), namespace="default"), WIDGETS.gadget()]
    files = repository([application("widgets", NAMESPACE, plugin=PLUGIN), *own], widgets=WIDGETS.operator())
    files["root.yaml"] = manifests.dump([application("root", "argocd", plugin=PLUGIN)])
    assert_comes_up(cold, files, tmp_path, apps=2)


@sweep
def test_a_cycle_through_a_service_monitor(cold, tmp_path):
    install.plugin(cold)
    monitor = resource("monitoring.coreos.com/v1", "ServiceMonitor", "widgets")
    files = repository(
        [application("widgets", NAMESPACE, plugin=PLUGIN), application("monitoring", plugin=PLUGIN)],
        widgets=[*WIDGETS.operator(), monitor],
        monitoring=[
            crd("monitoring.coreos.com", "ServiceMonitor", scope="Namespaced"),
            config_map("settings"),
            WIDGETS.widget(),
            WIDGETS.gadget(),
        ],
    )
    assert_comes_up(cold, files, tmp_path, apps=3)


@sweep
@pytest.mark.parametrize("outcome", ["never", "retries"])
def test_the_audits_verdict_on_an_app_in_a_wave_ahead_of_its_provider(outcome, cold, cmp, tmp_path):
    """With its dry run skipped, the app applies its ConfigMap. That makes it Healthy, so the next wave starts."""
    options = {parts.OPTIONS: SKIP_DRY_RUN} if outcome == "retries" else {}
    files = repository(
        [application("shop"), parts.in_wave(1, application("toys"))],
        toys=[crd("toys.test", "Toy", scope="Namespaced")],
        shop=[config_map("settings"), resource("toys.test/v1", "Toy", "first", options)],
    )
    settings = manifests.dump([config_map("argocd-cm", **{HEALTH_KEY: HEALTH})])
    folder = write_files(tmp_path / "audit", files | {"root/argocd-cm.yaml": settings})
    report = cmp("audit", folder, f"--repo-map={git.URL}={folder}", "--format=json").json()
    assert {app["name"]: app["verdict"]["outcome"] for app in report["clusters"][0]["apps"]}["shop"] == outcome

    with install.settings(cold.api, {HEALTH_KEY: HEALTH}):
        result = start(cold, files, tmp_path / "git", apps=3, timeout=90)
    if outcome == "never":
        assert set(result.statuses) == set(result.unsettled) == {"root", "shop"}
    else:
        # Argo CD may not look at the root again before its next refresh.
        assert (len(result.statuses), result.unsettled.keys() - {"root"}) == (3, set())
        assert list(result.failed_attempts) == ["shop"]
