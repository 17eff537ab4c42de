"""Installed outside the checkout. It borrows the tests' own dependencies, to stay off the network."""

import re
import shutil
import sys
import tomllib

import pytest

from tests.harness.command import run
from tests.harness.repository import Repository
from tests.harness.tools import ROOT, require

PIP = (sys.executable, "-m", "pip", "--quiet")
OFFLINE = ("--no-deps", "--no-index", "--no-build-isolation")


@pytest.mark.parametrize("form", ["wheel", "git"])
def test_it_installs_and_runs_the_main_job(form, tmp_path):
    source = Repository(tmp_path / "source")
    shutil.copytree(ROOT / "cmp", source.root / "cmp", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source.root)
    source.commit()
    requirement = f"git+file://{source.root}"
    if form == "wheel":
        run(*PIP, "wheel", *OFFLINE, "--wheel-dir", tmp_path, source.root).ok()
        [requirement] = tmp_path.glob("argocd_crd_steward-*.whl")
    run(*PIP, "install", *OFFLINE, "--target", tmp_path / "site", requirement).ok()

    options = {
        "env": {"PYTHONPATH": tmp_path / "site"},
        "cwd": shutil.copytree(ROOT / "examples/platform", tmp_path / "repo"),
    }
    assert run(sys.executable, "-c", "import cmp; print(cmp.__file__)", **options).stdout.startswith(str(tmp_path))
    result = run(
        tmp_path / "site/bin/crd-steward", "render", "apps/network", "--app", "network", "--explain", **options
    )
    assert "installs the CRD of Fabric" in result.ok().stdout


def test_the_version_names_helm_and_kustomize(helm, cmp):
    require("kustomize")
    assert [line.split()[0] + line.split()[1][:1] for line in cmp("--version").ok().stdout.splitlines()] == [
        "crd-steward0",
        "helmv",
        "kustomizev",
    ]


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_the_completion_script_is_valid(shell, cmp):
    run(require(shell), "-n", stdin=cmp(env={"_CMP_COMPLETE": f"{shell}_source"}).ok().stdout).ok()


def test_completion_offers_commands_and_flags(cmp):
    def offered(line):
        env = {"_CMP_COMPLETE": "bash_complete", "COMP_WORDS": line, "COMP_CWORD": line.count(" ")}
        return cmp(env=env).stdout.split()

    assert (offered("cmp ren"), offered("cmp render --expl")) == (["plain,render"], ["plain,--explain"])


def test_the_images_lock_file_pins_every_dependency():
    wanted = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    pinned = re.findall(r"(?m)^([\w-]+)==", (ROOT / "requirements.lock").read_text())
    assert {re.match(r"[\w-]+", each)[0] for each in wanted} <= set(pinned)
