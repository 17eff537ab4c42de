"""Each claim about Helm that `cmp handover` prints, on Helm 3 and 4."""

import sys

from tests.harness.repository import write_files


def protected(live_crds):
    live_crds.release().ok()
    data = live_crds.fill()
    assert live_crds.handover("external:bundle", "--apply").status == 1
    return data


def moved(live_crds):
    data = protected(live_crds)
    live_crds.release(crds=False).ok()
    live_crds.handover("external:bundle", "--apply").ok()
    return data


def test_an_upgrade_that_drops_a_crd_deletes_it_with_its_objects(helm, live_crds):
    live_crds.release().ok()
    live_crds.fill()
    live_crds.release(crds=False).ok()
    live_crds.assert_lost()


def test_keep_on_the_live_object_does_not_stop_an_uninstall(helm, live_crds):
    protected(live_crds)
    live_crds.helm("uninstall", "old").ok()
    live_crds.assert_lost()


def test_a_forced_upgrade_wipes_the_protection(helm, live_crds):
    protected(live_crds)
    flags = ["--force"] if "helm3" in str(helm) else ["--force-replace", "--server-side=false"]
    live_crds.release("old", *flags).ok()
    assert "helm.sh/resource-policy" not in live_crds.metadata()["annotations"]


def test_a_post_renderer_that_strips_deletes_all_the_same(helm, live_crds):
    live_crds.release().ok()
    live_crds.fill()
    script = f"#!/bin/sh\nexec {sys.executable} -m cmp render - --app old --policy {live_crds.folder}/policy.yaml\n"
    manifest = "{apiVersion: v1, type: postrenderer/v1, name: steward, version: 1.0.0, runtime: subprocess, "
    manifest += "runtimeConfig: {platformCommand: [{command: '${HELM_PLUGIN_DIR}/run'}]}}"
    policy = "version: 1\nstrip: auto\nowners: [{crds: ['*'], external: bundle}]"
    write_files(
        live_crds.folder,
        {"plugins/steward/run": script, "plugins/steward/plugin.yaml": manifest, "policy.yaml": policy},
    )
    program = live_crds.folder / "plugins/steward/run"
    program.chmod(0o755)
    if "helm3" not in str(helm):  # Helm 4 takes a post-renderer only as a plugin
        live_crds.env["HELM_PLUGINS"], program = live_crds.folder / "plugins", "steward"
    live_crds.release("old", f"--post-renderer={program}").ok()
    live_crds.assert_lost()


def test_the_way_back_needs_take_ownership(helm, live_crds):
    data = moved(live_crds)
    assert "invalid ownership metadata" in live_crds.release().stderr
    live_crds.release("old", "--take-ownership").ok()
    assert live_crds.identities() == data


def test_a_rollback_across_the_move_lets_an_uninstall_delete(helm, live_crds):
    moved(live_crds)
    live_crds.helm("rollback", "old", "1")
    live_crds.helm("uninstall", "old").ok()
    live_crds.assert_lost()


def test_a_new_release_deletes_on_uninstall_unless_its_chart_says_keep(helm, live_crds):
    live_crds.kubectl_apply().ok()
    live_crds.fill()
    live_crds.handover(f"helm:{live_crds.name}/new", "--apply").ok()
    live_crds.release("new").ok()
    live_crds.helm("uninstall", "new").ok()
    live_crds.assert_lost()
