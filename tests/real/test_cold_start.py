"""Whole repositories on a cold cluster. The only steps are: install, `cmp init`, apply the root."""

import json
import os
import shutil
import time

import pytest

from tests.harness import manifests, parts
from tests.harness.manifests import dig
from tests.harness.parts import ADMISSION, NAMESPACE, PLUGIN, WAVE, config_map, crd, resource, rule, with_metadata
from tests.harness.processes import wait_for
from tests.harness.proxy import EVERY_APP
from tests.harness.repository import write_files
from tests.harness.tools import ROOT
from tests.real import checks, git, install
from tests.real.app import APPLICATION, App
from tests.real.cold_start import HEALTH, HEALTH_KEY, application, repository, start
from tests.real.operators import CERT_MANAGER, CLOUDNATIVE_PG, METALLB
from tests.real.proxy import is_settled
from tests.real.reset import empty
from tests.real.timings import ColdStartTiming
from tests.real.widgets import IDLE, Widgets, certificate, running

EXAMPLE = ROOT / "examples/cold-start"
EXAMPLE_APPS = 13
ROUNDS = int(os.environ.get("CMP_REAL_ROUNDS", "5"))
HAND_WAVES = {"issuers": 1, "address-pools": 1, "injector": 2, "teams": 3}
WIDGETS = Widgets("widgets", crd_delay=4, webhook_delay=8)


def with_policy(files: dict[str, str], cmp, folder) -> dict[str, str]:
    """The files, and the policy that `cmp init` writes for them."""
    shutil.rmtree(folder, ignore_errors=True)
    cmp("init", write_files(folder, files), f"--repo-map={git.URL}={folder}").ok()
    return files | {".cmp.yaml": (folder / ".cmp.yaml").read_text()}


def injector() -> list[dict]:
    """It fails open, and needs a Widget, so it is the middle of a chain."""
    service, configuration = parts.webhook("injector", "", "pods", kind="Mutating")
    configuration["webhooks"][0] |= {"failurePolicy": "Ignore", "objectSelector": {"matchLabels": {"app": "web"}}}
    settings = {"webhook": "mutatingwebhookconfigurations/injector"}
    workload = running("injector", settings, rule(ADMISSION, "mutatingwebhookconfigurations", "patch"))
    return [certificate("injector"), *workload, service, configuration, WIDGETS.widget()]


def chain(**source) -> dict[str, str]:
    apps = [application("widgets", NAMESPACE, **source), application("injector", NAMESPACE, sync_options=(), **source)]
    return repository(
        [*apps, application("web", **source), application("gadgets", **source)],
        widgets=WIDGETS.operator(),
        injector=injector(),
        web=parts.deployment("web", container=IDLE),
        gadgets=[WIDGETS.gadget(), config_map("settings")],
    )


def is_injected(api, namespace: str) -> bool:
    [pod] = api.list("v1", "Pod", namespace, labelSelector=f"app={namespace}")
    return "injected" in pod["metadata"]["labels"]


def test_a_chain_of_apps_comes_up_with_no_failed_attempt(cold, cmp, tmp_path):
    install.plugin(cold)
    files = with_policy(chain(plugin=PLUGIN), cmp, tmp_path / "init")

    result = start(cold, files, tmp_path / "git", apps=5, timeout=300)

    print(result)
    assert (result.unsettled, result.failed_attempts) == ({}, {})
    assert is_injected(cold.api, "web")
    assert checks.our_pods(result.pods) == []
    checks.check_no_gate_is_left(cold.api)


@pytest.mark.sweep
def test_an_emptied_cluster_converges_by_self_heal(cold, cmp, tmp_path):
    """A self-heal runs no hook, so it has our waves and no gate."""
    install.plugin(cold)
    files = with_policy(chain(plugin=PLUGIN), cmp, tmp_path / "init")
    assert start(cold, files, tmp_path / "git", apps=5, timeout=300).unsettled == {}
    argo_cd = ("scale", "-n", "argocd", "statefulset/argocd-application-controller")

    cold.kubectl(*argo_cd, "--replicas=0")
    try:
        wait_for(lambda: not cold.api.get("v1", "Pod", "argocd-application-controller-0", "argocd"), "Argo CD to stop")
        empty(cold.api)
    finally:
        cold.kubectl(*argo_cd, "--replicas=1")

    def has_converged() -> bool:
        statuses = [item["status"] for item in cold.api.list(*APPLICATION, "argocd")]
        return cold.api.list(f"{WIDGETS.run_time_group}/v1", "Gadget") and all(map(is_settled, statuses))

    wait_for(has_converged, "the apps to heal", 600, interval=3)
    assert cold.api.list(f"{WIDGETS.group}/v1", "Widget") and cold.api.list("v1", "Pod", "web")


@pytest.mark.sweep
def test_turning_waits_on_stops_no_tenant_of_a_warm_cluster(argo, tmp_path):
    """Both tenants may apply only namespaced objects, under restricted Pod Security. One has no room for a pod."""
    restricted = {"pod-security.kubernetes.io/enforce": "restricted"}
    tenants = {"roomy": {"pods": 2, "limits.memory": "1Gi"}, "full": {"pods": 0}}
    apps = [application(name) for name in tenants]
    for app in apps:
        app["spec"]["project"] = "tenants"
        app["spec"]["syncPolicy"] |= {"syncOptions": [], "retry": {"limit": 30, "backoff": {"maxDuration": "10s"}}}
    destinations = [{"server": "*", "namespace": name} for name in tenants]
    project = install.project("tenants", clusterResourceWhitelist=[], destinations=destinations)
    limits = [resource("v1", "Namespace", name, labels=restricted) for name in tenants]
    limits += (
        resource("v1", "ResourceQuota", "all", namespace=it, spec={"hard": hard}) for it, hard in tenants.items()
    )
    files = repository(
        [project, *apps, application("widgets", NAMESPACE), application("limits", "default")],
        widgets=WIDGETS.operator(),
        limits=limits,
        **{name: [WIDGETS.widget(), config_map("settings")] for name in tenants},
    )
    assert start(argo.cluster, files, tmp_path / "git", apps=5).unsettled == {}
    argo.switch_on(EVERY_APP)

    changed = {f"{name}/all.yaml": manifests.dump([WIDGETS.widget(2), config_map("settings")]) for name in tenants}
    revision = git.push(argo.cluster, tmp_path / "git", files | changed, branch="main")

    live = [App(argo.cluster, tmp_path, name, name) for name in ("widgets", *tenants)]
    argo.await_apps(live, lambda status: is_settled(status) and status["sync"]["revision"] == revision, "the waits")
    assert all("GateOpened" in app.events() for app in live[1:])
    assert argo.api.list("v1", "Pod", "roomy") == []


@pytest.mark.sweep
def test_a_provider_that_is_seven_minutes_late_and_one_that_is_broken_for_good(cold, cmp, tmp_path):
    """Each has a consumer that waits. The late one also has a native consumer, which has auto-sync's retries."""
    install.plugin(cold)
    broken = Widgets("broken")
    release = broken.operator()
    [operator] = (each for each in release if each["kind"] == "Deployment")
    operator["spec"]["template"]["spec"]["containers"][0]["command"] = ["python3", "-c", "raise SystemExit(1)"]
    apps = [application(name, plugin=PLUGIN) for name in ("patient", "stuck", "unrelated")]
    apps += [application("native"), application("broken", NAMESPACE, plugin=PLUGIN)]
    late = application("late")
    objects = {
        "late": [crd("late.example.com", "Toy", scope="Namespaced")],
        "broken": release,
        "stuck": [broken.gadget(), config_map("settings")],
        "unrelated": [config_map("settings")],
        **{name: [resource("late.example.com/v1", "Toy", "a")] for name in ("patient", "native")},
    }
    policy = with_policy(repository([*apps, late], **objects), cmp, tmp_path / "init")[".cmp.yaml"]

    before = start(cold, repository(apps, **objects) | {".cmp.yaml": policy}, tmp_path / "git", 6, timeout=7 * 60)
    cold.api.apply(late)
    patient = App(cold, tmp_path, "patient", "patient")
    wait_for(lambda: is_settled(patient.live()["status"]), "the consumer to finish", 120, interval=1)
    time.sleep(30)  # for the native one, which would have its kind by now

    print(before)
    statuses = {each["metadata"]["name"]: each["status"] for each in cold.api.list(*APPLICATION, "argocd")}
    assert before.failed_attempts == {"native": 6}
    assert statuses["native"]["operationState"]["phase"] == "Failed"
    assert statuses["patient"]["operationState"].get("retryCount", 0) == 0
    assert {name for name, status in statuses.items() if not is_settled(status)} == {"native", "broken", "stuck"}
    [gate] = checks.live_gates(cold.api)
    assert "kind Gadget (runtime.broken.example.com/v1)" in gate["metadata"]["annotations"]["crd-steward/message"]


def example(cluster) -> dict[str, str]:
    """examples/cold-start without its policy, and with each chart's render in place of the chart."""
    paths = (path for path in EXAMPLE.rglob("*.yaml") if not (path.parent / "Chart.yaml").exists())
    files = {str(path.relative_to(EXAMPLE)): path.read_text() for path in paths if path.name != ".cmp.yaml"}
    files = {name: text.replace("https://git.example.com/cold-start.git", git.URL) for name, text in files.items()}
    for operator in (CERT_MANAGER, METALLB, CLOUDNATIVE_PG):
        files[f"platform/{operator.name}/all.yaml"] = operator.release(cluster)
    return files


def edited_apps(files: dict[str, str], edit) -> dict[str, str]:
    apps = {name: manifests.load(text)[0] for name, text in files.items() if name.startswith("argocd/")}
    return files | {name: manifests.dump([edit(app)]) for name, app in apps.items()}


def with_endless_retries(app: dict) -> dict:
    (dig(app, "spec", "template") or app)["spec"]["syncPolicy"]["retry"] = {"limit": -1}
    return app


def with_hand_waves(app: dict) -> dict:
    return with_metadata(app, annotations={WAVE: str(HAND_WAVES.get(app["metadata"]["name"], 0))})


@pytest.mark.sweep
@pytest.mark.parametrize("way", ["waits", "retries", "waves"])
@pytest.mark.parametrize("number", range(1, ROUNDS + 1), ids="round{}".format)
def test_the_example(number, way, argo, cmp, tmp_path, record_property):
    """With the proxy and its waits, and natively with endless retries or with hand-written waves of apps.

    The ways take turns, since the API server grows with every start.
    """
    files = example(argo.cluster)
    if way == "waits":
        [policy] = manifests.load(with_policy(files, cmp, tmp_path / "init")[".cmp.yaml"])
        [shipped] = manifests.load((EXAMPLE / ".cmp.yaml").read_text())
        assert policy | {"audit": None} == shipped | {"audit": None}
        # Where the install names the gates' namespaces, the repository names only its own injector.
        argo.switch_on(f"{EVERY_APP}apps: {json.dumps(policy['apps'])}")
        files[".cmp.yaml"] = manifests.dump([{"version": 1, "waits": policy["waits"]}])
    else:
        files = edited_apps(files, with_endless_retries if way == "retries" else with_hand_waves)

    with install.settings(argo.api, {HEALTH_KEY: HEALTH if way == "waves" else None}), argo.application_sets():
        result = start(argo.cluster, files, tmp_path / "git", EXAMPLE_APPS)
        # The teams' apps go with the ApplicationSet's CRD.
        injected = is_injected(argo.api, "shop")

    print(result, f"{way}: {result.seconds:.0f} s, failed: {result.failed_attempts}", sep="\n")
    assert result.unsettled == {}
    timing = ColdStartTiming(way, result.seconds, sum(result.failed_attempts.values()), injected)
    record_property("cold start", list(timing))
    if way == "waits":
        assert (timing.failed_attempts, timing.injected, checks.our_pods(result.pods)) == (0, True, [])
        checks.check_no_gate_is_left(argo.api)
