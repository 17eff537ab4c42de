"""Builds the Dockerfile on base images that are made here, and runs the result as the sidecar would."""

import pytest

from tests.harness import images
from tests.harness.images import buildah
from tests.harness.repository import write_files
from tests.harness.tools import ROOT

pytestmark = pytest.mark.sweep


@pytest.fixture
def container():
    name = buildah("from", "--pull-never", images.sidecar(ROOT)).stdout.strip()
    yield name
    buildah("rm", name)


def test_the_image_renders_a_chart_as_uid_999_with_nothing_writable_but_tmp(container, tmp_path):
    chart = {
        "Chart.yaml": "apiVersion: v2\nname: a\nversion: 1.0.0",
        "templates/a.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: a}}",
    }

    def inside(*command):
        return buildah("run", f"--volume={write_files(tmp_path / 'chart', chart)}:/chart:ro", container, "--", *command)

    assert inside("id", "-u").stdout == "999\n"
    assert inside("crd-steward", "render", "/chart").objects()[0]["kind"] == "Secret"
    assert inside("cat", "/home/argocd/cmp-server/config/plugin.yaml").stdout == (ROOT / "plugin.yaml").read_text()
    assert inside("find", "/opt/crd-steward", "-name", "pipeline.*.pyc").stdout
    assert (
        inside(
            "find",
            "/opt",
            "/home",
            "/usr",
            "/etc",
            "-writable",
            "-not",
            "-type",
            "l",
            "-prune",
            "-print",
            "-o",
            "-not",
            "-readable",
            "-prune",
        ).stdout
        == ""
    )


def test_with_no_argo_cd_image_named_it_builds_and_has_the_proxy():
    name = buildah("from", "--pull-never", images.sidecar(ROOT, with_renderers=False)).stdout.strip()
    try:
        assert "helm not found" in buildah("run", name, "--", "crd-steward", "--version").stdout
        buildah("run", name, "--", "/opt/crd-steward/bin/python", "-c", "import cmp.commands.proxy.server")
    finally:
        buildah("rm", name)
