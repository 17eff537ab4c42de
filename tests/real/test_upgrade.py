"""From the last release to this checkout, under running apps whose AppProjects allow just what that release needed."""

from dataclasses import dataclass

import pytest

from tests.harness import manifests
from tests.harness.parts import NAMESPACE
from tests.real import checks, install
from tests.real.app import DEFAULT_RETRY, App
from tests.real.operators import OPERATORS
from tests.real.widgets import Widgets

pytestmark = pytest.mark.sweep


@dataclass(frozen=True)
class Way:
    name: str
    prune: bool
    self_heal: bool


WAYS = (
    Way("sync-prune", prune=True, self_heal=False),
    Way("sync-keep", prune=False, self_heal=False),
    Way("heal-prune", prune=True, self_heal=True),
    Way("heal-keep", prune=False, self_heal=True),
)


def test_our_operator_in_each_way(cold, tmp_path):
    """All at once, since changing the sidecar takes the longest."""
    releases = [(way, NAMESPACE, manifests.dump(Widgets(way.name, 0, 0).with_resources())) for way in WAYS]
    check_upgrade(cold, tmp_path, releases)
    jobs = cold.api.list("batch/v1", "Job", labelSelector=f"{checks.MANAGED_BY}=crd-steward")
    assert not any(way.name in job["metadata"]["name"] for job in jobs for way in WAYS if way.prune)


def test_real_operators_by_self_heal(cold, tmp_path):
    ways = [Way(operator.name, prune=index % 2 == 0, self_heal=True) for index, operator in enumerate(OPERATORS)]
    releases = [(way, operator.namespace, operator.load(cold)) for way, operator in zip(ways, OPERATORS, strict=True)]
    check_upgrade(cold, tmp_path, releases)


def check_upgrade(cluster, scratch, releases) -> None:
    install.plugin(cluster, install.released())
    apps = {way: running_app(cluster, scratch, way, namespace, text) for way, namespace, text in releases}
    assert cluster.api.list("batch/v1", "Job", labelSelector=f"{checks.MANAGED_BY}=crd-steward")
    before = {way: users_state(app) for way, app in apps.items()}
    operations = {way: app.live()["status"]["operationState"]["startedAt"] for way, app in apps.items()}

    install.plugin(cluster)

    for way, app in apps.items():
        if not way.self_heal:
            app.wait(lambda status: status.sync == "OutOfSync", "the new render")
            app.sync(prune=way.prune).ok()
        state = app.next_operation(after=operations[way])
        assert (state["phase"], state.get("retryCount", 0)) == ("Succeeded", 0), f"{way}: {state['message']}"
        app.settled()
        assert users_state(app) == before[way], way


def running_app(cluster, scratch, way: Way, namespace: str, text: str) -> App:
    app = App(cluster, scratch, way.name, namespace).commit(text)
    needed = app.sync(retry=DEFAULT_RETRY).ok().resources
    app.settled()

    def kinds(namespaced: bool) -> list[dict]:
        found = {(item["group"], item["kind"]) for item in needed}
        scoped = {(item.get("group", ""), item["kind"]) for item in app.status().resources if "namespace" in item}
        return [{"group": group, "kind": kind} for group, kind in found if ((group, kind) in scoped) == namespaced]

    allowed = {
        "clusterResourceWhitelist": kinds(namespaced=False),
        "namespaceResourceWhitelist": kinds(namespaced=True),
        "destinations": [{"server": "*", "namespace": name} for name in {item["namespace"] for item in needed} if name],
    }
    cluster.api.apply(install.project(way.name, **allowed))
    app.spec["project"] = way.name
    if way.self_heal:
        app.spec["syncPolicy"]["automated"] = {"prune": way.prune, "selfHeal": True}
    cluster.api.apply(app.manifest)
    app.settled()
    return app


def users_state(app: App) -> dict:
    """The identity of each object that is not the plugin's, and of each container that the app's Deployments run."""
    objects = {key: item for key, item in checks.live_objects(app).items() if not checks.is_ours(item)}
    state = {key: item["metadata"]["uid"] for key, item in objects.items()}
    for (kind, namespace, _), item in objects.items():
        if kind == "Deployment":
            selector = ",".join(map("=".join, item["spec"]["selector"]["matchLabels"].items()))
            for pod in app.api.list("v1", "Pod", namespace, labelSelector=selector):
                state[pod["metadata"]["name"]] = [entry["containerID"] for entry in pod["status"]["containerStatuses"]]
    return state
