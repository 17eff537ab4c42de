"""A change to a CRD that would fail or lose data is stopped before the first apply. Natively it is not."""

import statistics

import pytest

from tests.harness import manifests, parts
from tests.harness.parts import NAMESPACE, crd, resource, text_fields, with_metadata
from tests.harness.processes import wait_for
from tests.harness.tools import SCRIPTS
from tests.real import checks
from tests.real.operators import CERT_MANAGER, CLOUDNATIVE_PG
from tests.real.widgets import IDLE

sweep = pytest.mark.sweep
WAYS = pytest.mark.parametrize("plugin", [True, pytest.param(False, marks=sweep)], ids=["guarded", "native"])
GROUP = "toys.example.com"


def release(number: int, *fields: str, versions=("v1",), annotations=None) -> list[dict]:
    definition = crd(GROUP, "Toy", scope="Namespaced", spec_schema=text_fields(*fields), versions=versions)
    operator = parts.deployment("operator", container=IDLE | {"env": [{"name": "RELEASE", "value": str(number)}]})
    return [with_metadata(definition, annotations=annotations or {}), *operator]


def running_release(api) -> int:
    [container] = api.get("apps/v1", "Deployment", "operator", NAMESPACE)["spec"]["template"]["spec"]["containers"]
    return int(container["env"][0]["value"])


def toy(version="v1", **spec: str) -> dict:
    return resource(f"{GROUP}/{version}", "Toy", "first", namespace="default", spec=spec)


@WAYS
def test_a_dropped_version(plugin, new_app, cold, tmp_path):
    app = new_app("toys", NAMESPACE, plugin).automated(retries=0).commit(release(1, "size", versions=("v0",)))
    first = app.next_operation()
    cold.api.apply(toy("v0", size="3"))

    state = app.commit(release(2, "size")).next_operation(first["startedAt"])

    assert (state["phase"], running_release(cold.api)) == ("Failed", 1 if plugin else 2)
    if plugin:
        message = app.await_event("GuardRefused")
        print(state["message"])
        assert "would drop v0" in state["message"]
        command = message.split("`")[1].removeprefix("argocd app manifests toys | cmp ").split()
        cold.run(SCRIPTS / "cmp", *command, "--no-backup", stdin=manifests.dump(release(2, "size"))).ok()
        wait_for(lambda: running_release(cold.api) == 2, "auto-sync to try again", 90, interval=1)
        app.settled()
        assert cold.api.get(f"{GROUP}/v1", "Toy", "first", "default")["spec"] == {"size": "3"}
        checks.check_no_gate_is_left(cold.api)


@sweep
@pytest.mark.parametrize("way", ["native", "unused", "override"])
def test_a_rollback(way, new_app, cold):
    def spec() -> dict:
        return cold.api.get(f"{GROUP}/v1", "Toy", "first", "default")["spec"]

    app = new_app("toys", NAMESPACE, plugin=way != "native")
    app.commit(release(2, "size", "colour")).sync().ok()
    cold.api.apply(toy(size="3", colour="red"))

    sync = app.commit(release(1, "size")).sync()

    if way != "native":
        assert (sync.phase, "spec.colour, in use by 1 object" in sync.errors) == ("Failed", True), str(sync)
        assert (running_release(cold.api), spec()["colour"]) == (2, "red")
        if way == "unused":
            cold.api.apply(toy(size="3"))
        else:
            app.commit(release(1, "size", annotations={"crd-steward/allow-loss": "true"}))
        sync = app.sync()
    sync.ok()
    wait_for(lambda: spec() == {"size": "3"}, "the field to go")


@sweep
@pytest.mark.parametrize("operator", [CERT_MANAGER, CLOUDNATIVE_PG], ids=lambda operator: operator.name)
def test_an_ordinary_upgrade_is_not_refused(operator, new_app, cold):
    """Each upgrade adds a field to every CRD and restarts the pods. It prints the time with and without the plugin."""

    def upgraded(number: int) -> list[dict]:
        objects = manifests.load(operator.release(cold))
        for item in objects:
            for version in item["spec"]["versions"] if item["kind"] == "CustomResourceDefinition" else ():
                added = text_fields(*(f"added{count}" for count in range(number)))["properties"]
                version["schema"]["openAPIV3Schema"]["properties"] |= added
            if item["kind"] == "Deployment":
                item["spec"]["template"]["metadata"]["labels"]["upgrade"] = str(number)
        return objects

    app = new_app("app", operator.namespace, sync_options=operator.native_options)
    app.commit([*upgraded(0), *operator.resources]).sync().ok()
    seconds = {True: [], False: []}
    for number in range(1, 9):
        app.plugin = number % 2 == 0
        app.commit(upgraded(number))
        seconds[app.plugin].append(app.sync(prune=False).ok().seconds)
        app.wait(lambda status: status.health == "Healthy", "the new pods")
    print({plugin: f"{statistics.median(taken):.1f} s" for plugin, taken in seconds.items()}, seconds)
    assert "GuardRefused" not in app.events() and "GuardPassed" in app.events()


def with_sizes(*sizes: str) -> list[dict]:
    schema = parts.object_schema(size=parts.TEXT | {"enum": list(sizes)})
    return [crd(GROUP, "Toy", scope="Namespaced", spec_schema=schema), parts.config_map("notes")]


@sweep
@pytest.mark.parametrize(
    ("old", "new", "spec"),
    [
        pytest.param(release(1, "size"), release(2, "size", "colour"), {"size": "3", "colour": "red"}, id="field"),
        pytest.param(with_sizes("3"), with_sizes("3", "4"), {"size": "4"}, id="enum-value"),
    ],
)
def test_the_cure_for_a_new_field_under_server_side_diff(old, new, spec, new_app):
    def is_unknown(objects: list[dict]) -> bool:
        try:
            app.commit(objects, patience=20)
        except TimeoutError:
            return True
        return False

    app = new_app("toys", NAMESPACE, plugin=False, sync_options=["ServerSideApply=true"])
    app.commit([*old, toy(size="3")]).sync(retry={"limit": 3}).ok()
    app.settled()
    together = [*new, toy(**spec)]
    assert is_unknown(together)

    app.commit([*new, toy(size="3")]).sync().ok()
    app.commit(together).sync().ok()
    app.settled()
