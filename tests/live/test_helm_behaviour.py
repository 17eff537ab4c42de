"""Each claim about Helm that `cmp handover` prints, on Helm 3 and 4."""

import sys

from tests.harness.repository import write_files


def protected(estate):
    estate.release().ok()
    data = estate.fill()
    assert estate.handover("external:bundle", "--apply").status == 1
    return data


def moved(estate):
    data = protected(estate)
    estate.release(crds=False).ok()
    estate.handover("external:bundle", "--apply").ok()
    return data


def test_an_upgrade_that_drops_a_crd_deletes_it_with_its_objects(helm, estate):
    estate.release().ok()
    estate.fill()
    estate.release(crds=False).ok()
    estate.assert_lost()


def test_keep_on_the_live_object_does_not_stop_an_uninstall(helm, estate):
    protected(estate)
    estate.helm("uninstall", "old").ok()
    estate.assert_lost()


def test_a_forced_upgrade_wipes_the_protection(helm, estate):
    protected(estate)
    flags = ["--force"] if "helm3" in str(helm) else ["--force-replace", "--server-side=false"]
    estate.release("old", *flags).ok()
    assert "helm.sh/resource-policy" not in estate.metadata()["annotations"]


def test_a_post_renderer_that_strips_deletes_all_the_same(helm, estate):
    estate.release().ok()
    estate.fill()
    script = f"#!/bin/sh\nexec {sys.executable} -m cmp render - --app old --policy {estate.folder}/policy.yaml\n"
    manifest = "{apiVersion: v1, type: postrenderer/v1, name: steward, version: 1.0.0, runtime: subprocess, "
    manifest += "runtimeConfig: {platformCommand: [{command: '${HELM_PLUGIN_DIR}/run'}]}}"
    policy = "version: 1\nowners: [{crds: ['*'], external: bundle}]"
    write_files(
        estate.folder, {"plugins/steward/run": script, "plugins/steward/plugin.yaml": manifest, "policy.yaml": policy}
    )
    program = estate.folder / "plugins/steward/run"
    program.chmod(0o755)
    if "helm3" not in str(helm):  # Helm 4 takes a post-renderer only as a plugin
        estate.env["HELM_PLUGINS"], program = estate.folder / "plugins", "steward"
    estate.release("old", f"--post-renderer={program}").ok()
    estate.assert_lost()


def test_the_way_back_needs_take_ownership(helm, estate):
    data = moved(estate)
    assert "invalid ownership metadata" in estate.release().stderr
    estate.release("old", "--take-ownership").ok()
    assert estate.identities() == data


def test_a_rollback_across_the_move_lets_an_uninstall_delete(helm, estate):
    moved(estate)
    estate.helm("rollback", "old", "1")
    estate.helm("uninstall", "old").ok()
    estate.assert_lost()


def test_a_new_release_deletes_on_uninstall_unless_its_chart_says_keep(helm, estate):
    estate.kubectl_apply().ok()
    estate.fill()
    estate.handover(f"helm:{estate.name}/new", "--apply").ok()
    estate.release("new").ok()
    estate.helm("uninstall", "new").ok()
    estate.assert_lost()
