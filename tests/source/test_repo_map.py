"""`--repo-map` for a chart repository serves every way of naming a chart in it."""

import pytest

from tests.harness.parts import chart, config_map
from tests.harness.repository import write_files
from tests.harness.servers import package
from tests.harness.tools import require

CHARTS = "https://charts.example.com"


def depending(name, on, version):
    needs = f"dependencies: [{{name: {on}, version: '{version}', repository: '{CHARTS}'}}]\n"
    files = chart([config_map(name)], name)
    return {**files, "Chart.yaml": files["Chart.yaml"] + needs}


@pytest.fixture
def render(cmp, tmp_path, helm4):
    require("kustomize")
    (tmp_path / "charts").mkdir()

    def run(files):
        write_files(tmp_path / "app", files)
        return cmp("render", "app", "--offline", "--repo-map", f"{CHARTS}=charts", cwd=tmp_path)

    return run


@pytest.mark.parametrize(
    "files",
    [depending("top", "middle", "1.x"), {"kustomization.yaml": f"helmCharts: [{{name: middle, repo: '{CHARTS}'}}]"}],
    ids=["dependency", "helm-charts"],
)
def test_a_folder_is_packed_with_its_own_dependencies(files, render, tmp_path):
    write_files(tmp_path / "charts/middle", depending("middle", "bottom", "1.0.0"))
    write_files(tmp_path / "charts/bottom", chart([config_map("bottom")], "bottom"))
    assert {"middle", "bottom"} <= {each["metadata"]["name"] for each in render(files).ok().objects()}
    assert not (tmp_path / "charts/middle/charts").exists()


def test_a_range_takes_the_newest_archive_in_it(render, tmp_path):
    for version in ("1.2.0", "1.10.0", "2.0.0"):
        package(tmp_path / "charts", "part", version)
    assert "1.10.0" in render(depending("top", "part", "^1.0.0")).ok().stdout


def test_a_chart_that_is_absent_or_needs_itself_is_an_error(render, tmp_path):
    assert "nor a chart called loop" in render(depending("top", "loop", "1.0.0")).stderr
    write_files(tmp_path / "charts/loop", depending("loop", "loop", "1.0.0"))
    assert "depends on itself" in render(depending("top", "loop", "1.0.0")).stderr
