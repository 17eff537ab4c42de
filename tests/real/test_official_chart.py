"""Both installs, by the manual's commands, on an Argo CD from the official Helm chart.

It takes a node of its own, the chart that CMP_ARGO_CD_CHART names, and a whole `argocd` program in CMP_REAL_ARGOCD.
"""

import os
import re
import shutil
from pathlib import Path

import pytest
import yaml

from tests.harness import images, manifests, parts
from tests.harness.command import run
from tests.harness.tools import ROOT, SCRIPTS, unavailable
from tests.real import git, install
from tests.real.app import App
from tests.real.cluster import Node
from tests.real.install import NAMESPACE, READY, REPOSITORY
from tests.real.widgets import Widgets

pytestmark = pytest.mark.sweep

# Dex has an image of its own, and the image has this machine's cp, which may be too old for the chart's flag.
SETTINGS = ("--namespace", NAMESPACE, "--set=dex.enabled=false,notifications.enabled=false")
SETTINGS += ("--set=repoServer.copyutil.extraArgs=--no-clobber",)


@pytest.fixture
def official(tmp_path):
    """A new cluster with the official chart, which is also at argo/argo-cd, where the manual's command finds it."""
    chart, folder = os.environ.get("CMP_ARGO_CD_CHART"), os.environ.get("CMP_REAL_ARGOCD")
    if not (chart and folder):
        unavailable("set CMP_ARGO_CD_CHART and CMP_REAL_ARGOCD (see docs/testing.md)")
    chart = shutil.copytree(chart, tmp_path / "argo/argo-cd")
    rendered = run("helm", "template", "argocd", chart, *SETTINGS).ok().stdout
    [argocd], [redis] = ({*re.findall(rf"image: (\S+/{name}:\S+)", rendered)} for name in ("argocd", "redis"))
    node = Node(tmp_path / "node")
    try:
        node.up()
        with node.connected(tmp_path):
            node.provide(argocd, lambda: images.argocd(Path(folder, "argocd")))
            node.provide(redis, lambda: images.program("redis-server"))
            node.provide(install.PYTHON_IMAGE, install.python_image)
            node.run("helm", "install", "argocd", chart, *SETTINGS, "--create-namespace", "--wait").ok()
            node.kubectl("apply", "-n", NAMESPACE, "-f-", stdin=manifests.dump(git.server(argocd)))
            node.kubectl("rollout", "status", "-n", NAMESPACE, READY, "deployment/git")
            yield node, argocd
    finally:
        node.down()


@pytest.mark.parametrize("sidecar", ["proxy", "plugin"])
def test_the_install_passes_its_check_and_a_first_sync(sidecar, official, tmp_path):
    cluster, argocd = official
    shutil.copytree(ROOT / "charts", tmp_path / "charts")
    [shown] = re.findall(r"```text\n(.*?)```", (ROOT / "docs/install.md").read_text(), re.DOTALL)
    values = yaml.safe_load(shown) | {"sidecars": [sidecar], "argoCdVersion": argocd.rpartition(":")[2]}
    values["policy"]["proxy"]["mode"] = "rewrite"
    (tmp_path / "crd-steward.yaml").write_text(yaml.safe_dump(values))
    [image] = re.findall(rf"--tag ({REPOSITORY}:\S+)", install.guide("docker build"))
    cluster.build(ROOT, image, argocd if sidecar == "plugin" else "")

    def follow(words: str) -> str:
        env = {"your_chart_version": "*"}
        return cluster.run("bash", "-euc", install.guide(words), env=env, cwd=tmp_path, timeout=600).ok().stdout

    assert "ready for the install" in follow("cmp check --pre")
    follow("helm upgrade --install crd-steward")
    follow("helm upgrade argocd")
    print(cluster.run(SCRIPTS / "cmp", "check").ok().stdout)

    app = App(cluster, tmp_path, "widgets", parts.NAMESPACE, plugin=sidecar == "plugin")
    app.commit(Widgets("widgets").with_resources()).sync().ok()

    assert "GateOpened" in app.events()
    service = f"/api/v1/namespaces/{NAMESPACE}/services/https:argocd-server:443/proxy"
    assert "CRD owners" in cluster.kubectl("get", "--raw", f"{service}/extensions.js")
