"""The commands that ask a cluster. Each test has a control plane of its own, as they read all that is in one."""

import pytest

from tests.harness.command import run
from tests.harness.manifests import dump_block
from tests.harness.parts import (
    NUMBER,
    OPTIONS,
    PLUGIN,
    chart,
    config_map,
    conversion_webhook,
    crd,
    deployment,
    object_schema,
    resource,
    text_fields,
    tracked_to,
    with_metadata,
)
from tests.harness.repository import write_files

NETWORK = "apps/network --app network --namespace network"
WIDGETS = crd("toys.test", "Widget", spec_schema=text_fields("size"))
WIDGET = resource("toys.test/v1", "Widget", "first", spec={"size": "large"})


@pytest.fixture
def api(cluster, transcript):
    transcript.env = cluster.env
    return cluster.api


@pytest.fixture
def release(api, cluster, helm4, tmp_path):
    """Installs or upgrades the Helm release `old`, with these objects."""

    def upgrade(*objects):
        folder = write_files(tmp_path / "chart", chart([config_map("old"), *objects]))
        run("helm", "upgrade", "--install", "old", folder, env=cluster.env | {"HOME": tmp_path}).ok()

    return upgrade


def test_example_verify(example, api, cluster):
    example.run(f"plan {NETWORK} -o plan.yaml", "verify plan.yaml --before-sync")
    api.namespace("network")
    api.apply(crd("monitoring.example.com", "Monitor", scope="Namespaced"), crd("network.example.com", "Fabric"))
    cluster.kubectl("apply", "--namespace=network", "--filename", example.repo.root / "apps/network/operator.yaml").ok()
    api.patch(resource("apps/v1", "Deployment", "network-operator", namespace="network"), {"spec": {"paused": True}})
    example.run("verify plan.yaml --before-sync", f"verify plan.yaml {NETWORK} --receipt receipt.json")
    example.show("receipt.json")
    example.run("verify plan.yaml --format json")


def test_live_audit(transcript, api, release):
    gadgets, puzzles = crd("tools.test", "Gadget"), crd("games.test", "Puzzle", versions=("v1beta1",))
    release(WIDGETS)
    api.wait_for_crd("widgets.toys.test")
    api.apply(WIDGET, tracked_to("shop", gadgets), puzzles, manager="argocd-controller")
    api.apply(crd("left.test", "Relic", conversion=conversion_webhook("absent")), manager="kubectl")
    repo = transcript.repo.write_policy("strip: skip\nowners: [{crds: ['*.toys.test'], app: platform}]")
    repo.add("platform", [WIDGETS, crd("games.test", "Puzzle"), crd("toys.test", "Ball")], plugin=PLUGIN)
    repo.add("shop", [config_map("settings")])
    transcript.run(*(f"audit --live --format {name}" for name in ("text", "markdown", "json")))
    repo.write("new.yaml", [crd("toys.test", "Widget", spec_schema=object_schema(size=NUMBER))])
    transcript.run("diff cluster new.yaml --live")


def test_handover(transcript, api, release):
    release(WIDGETS)
    api.wait_for_crd("widgets.toys.test")
    api.apply(WIDGET)
    command = "handover '*.toys.test' --to external:bundle"
    transcript.run(command, f"{command} --format json", f"{command} --apply")
    release()
    transcript.run(f"{command} --apply", f"{command} --format json", "handover absent.toys.test --to shop")


def test_adopt(transcript, api):
    namespace = resource("v1", "Namespace", "shop", {OPTIONS: "ServerSideApply=true"})
    account, web = deployment("web")
    login = resource("v1", "Secret", "login", stringData={"password": "never shown"})
    theirs = config_map("theirs")

    def placed(item):
        return with_metadata(item, namespace="shop")

    api.apply(namespace, WIDGETS, WIDGET, *map(placed, (account, web, login)), manager="kubectl")
    api.apply(tracked_to("other", placed(theirs)), tracked_to("shop", placed(config_map("forgotten"))))
    api.patch(WIDGET, {"spec": {"size": "small"}}, manager="operator")
    web["spec"]["template"]["spec"]["containers"][0]["image"] = "registry.example.com/web:2"
    login["stringData"]["password"] = "nor this"
    objects = [namespace, WIDGETS, WIDGET, account, web, login, theirs, config_map("new")]
    transcript.repo.write("apps/shop/all.yaml", dump_block(objects))
    command = "adopt apps/shop --app shop --namespace shop"
    transcript.run(command, f"{command} --format json", f"{command} --only namespaces --apply")
