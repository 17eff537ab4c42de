"""Taking apps down: what finalizes an object outlives it. Natively the operator goes at once, and that hangs."""

import pytest

from tests.harness import manifests
from tests.harness.parts import NAMESPACE, PLUGIN, WAVE, config_map, crd, resource, rule, with_metadata
from tests.harness.processes import wait_for
from tests.real import git, install
from tests.real.app import APPLICATION, App
from tests.real.cold_start import application, repository, start
from tests.real.widgets import certificate, running

sweep = pytest.mark.sweep
GROUP = "removal.example.com"
CLEAN_UP_SECONDS, PATIENCE = 15, 75


def child(name: str, namespace: str, **source) -> dict:
    app = application(name, namespace, **source)
    app["spec"]["syncPolicy"]["retry"] = {"limit": 20, "backoff": {"duration": "2s", "factor": 1}}
    return with_metadata(app, finalizers=["resources-finalizer.argocd.argoproj.io"])


def come_up(cluster, folder, **source) -> dict[str, str]:
    slowly = [{"name": "CLEAN_UP_SECONDS", "value": str(CLEAN_UP_SECONDS)}]
    operator = running(
        "toys", {"finalizers": f"/apis/{GROUP}/v1/toys"}, rule(GROUP, "toys toys/finalizers"), env=slowly
    )
    files = repository(
        [child("toys", NAMESPACE, **source), child("shop", "shop", **source), child("docs", "docs", **source)],
        toys=[crd(GROUP, "Toy"), certificate("toys"), *operator],
        shop=[resource(f"{GROUP}/v1", "Toy", "first"), config_map("settings")],
        docs=[config_map("settings")],
    )
    install.plugin(cluster)
    assert start(cluster, files, folder, apps=4, timeout=240).unsettled == {}
    wait_for(lambda: cluster.api.get(f"{GROUP}/v1", "Toy", "first")["metadata"].get("finalizers"), "the finalizer")
    return files


def apps_left(api) -> set[str]:
    return {item["metadata"]["name"] for item in api.list(*APPLICATION, "argocd")}


@pytest.mark.parametrize(
    "way", ["root", *(pytest.param(way, marks=sweep) for way in (*["root"] * 4, "folders-gone", "controller-away"))]
)
def test_deleting_a_root_takes_the_consumer_down_first(way, cold, tmp_path):
    files = come_up(cold, tmp_path / "git", plugin=PLUGIN)
    root, toys = (App(cold, tmp_path, name, "") for name in ("root", "toys"))
    assert toys.live()["metadata"]["annotations"][WAVE] == "-1" and root.status().sync == "Synced"
    if way == "folders-gone":
        git.push(cold, tmp_path / "git", {"root.yaml": files["root.yaml"]}, branch="main")
        for name in ("root", "toys", "shop"):
            App(cold, tmp_path, name, "").wait(lambda status: status.sync == "Unknown", "its folder to be missed")

    if way == "controller-away":
        with install.controller_stopped(cold):
            root.delete(PATIENCE)
    else:
        root.delete(PATIENCE)

    assert (apps_left(cold.api), cold.api.list(f"{GROUP}/v1", "Toy")) == (set(), [])


@sweep
def test_pruning_both_in_one_commit_takes_the_consumer_down_first(cold, tmp_path):
    files = come_up(cold, tmp_path / "git", plugin=PLUGIN)
    git.push(
        cold,
        tmp_path / "git",
        files | {"root/all.yaml": manifests.dump([child("docs", "docs", plugin=PLUGIN)])},
        "main",
    )
    App(cold, tmp_path, "root", "").status()
    wait_for(lambda: apps_left(cold.api) == {"root", "docs"}, "both to be pruned", PATIENCE, interval=1)


@sweep
def test_natively_it_hangs(cold, tmp_path):
    come_up(cold, tmp_path / "git")
    with pytest.raises(TimeoutError):
        App(cold, tmp_path, "root", "").delete(PATIENCE)
    assert apps_left(cold.api) == {"root", "shop"}
