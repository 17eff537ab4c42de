"""Builds the Dockerfile on base images that are made here, and runs the result as the sidecar would."""

import os
import shutil
from pathlib import Path

import pytest

from tests.harness import tools
from tests.harness.command import run
from tests.harness.repository import write_files
from tests.harness.tools import ROOT, require

pytestmark = pytest.mark.sweep

CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"
LONG = 1500


@pytest.fixture
def buildah(tmp_path):
    if os.getuid():
        tools.unavailable("building an image with chroot isolation needs root")
    storage = ("--root", tmp_path / "storage", "--runroot", tmp_path / "run", "--storage-driver", "vfs")
    yield lambda *args: run(require("buildah"), *storage, *args, env={"BUILDAH_ISOLATION": "chroot"}, timeout=LONG).ok()
    shutil.rmtree(tmp_path / "storage", ignore_errors=True)


def base_image(buildah, name, folder):
    container = buildah("from", "scratch").stdout.strip()
    buildah("add", container, folder, "/")
    buildah("config", "--env=PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "--env=PIP_CERT=/host.crt", container)
    buildah("commit", "--rm", container, f"localhost/{name}")
    return f"localhost/{name}"


def test_the_image_renders_a_chart_as_uid_999_with_nothing_writable_but_tmp(buildah, helm4, tmp_path):
    python, argocd = tmp_path / "python", tmp_path / "argocd"
    run(require("mmdebstrap"), "--variant=apt", "--include=python3-venv", "bookworm", python, timeout=LONG).ok()
    shutil.copy(CERTIFICATES, python / "host.crt")
    (argocd / "usr/local/bin").mkdir(parents=True)
    for tool in ("helm", "kustomize"):
        Path(shutil.copyfile(require(tool), argocd / "usr/local/bin" / tool)).chmod(0o755)
    bases = {
        "PYTHON_IMAGE": base_image(buildah, "python", python),
        "ARGOCD_IMAGE": base_image(buildah, "argocd", argocd),
    }
    buildah(
        "build",
        *(f"--build-arg={name}={image}" for name, image in bases.items()),
        "--pull-never",
        "--tag=localhost/sidecar",
        ROOT,
    )

    chart = {
        "Chart.yaml": "apiVersion: v2\nname: a\nversion: 1.0.0",
        "templates/a.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: a}}",
    }
    container = buildah("from", "--pull-never", "localhost/sidecar").stdout.strip()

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
