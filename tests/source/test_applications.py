"""`cmp render --application`: choosing the app, and merging its sources."""

import pytest

from tests.harness.parts import PLUGIN, REPO_URL, application, config_map, resource, with_metadata
from tests.harness.repository import Repository


@pytest.mark.parametrize("form", [{}, {"plugin": PLUGIN}], ids=["native", "plugin"])
def test_sources_share_an_object_by_its_name_but_never_by_generate_name(form, cmp, tmp_path):
    repository, app = Repository(tmp_path), application("shop", "shop")
    hook = {"generateName": "migrate-", "annotations": {"argocd.argoproj.io/hook": "PreSync"}}
    job = {**resource("batch/v1", "Job", ""), "metadata": hook}
    repository.write("one/all.yaml", [job, config_map("common", source="one")])
    repository.write("two/all.yaml", [job, with_metadata(config_map("common", source="two"), namespace="shop")])
    del app["spec"]["source"]
    app["spec"]["sources"] = [{"repoURL": REPO_URL, "path": path, **form} for path in ("one", "two")]
    repository.write("shop.yaml", [app])
    objects = cmp("render", "--application", "shop.yaml", cwd=tmp_path).ok().objects()
    assert [item["kind"] for item in objects].count("Job") == 2
    assert [item["data"] for item in objects if item["metadata"].get("name") == "common"] == [{"source": "two"}]


@pytest.mark.parametrize(("name", "team"), [("red/shop", "red"), ("blue_shop", "blue"), ("shop", None)])
def test_apps_of_one_name_are_told_apart_by_their_namespace(name, team, cmp, tmp_path):
    repository, teams = Repository(tmp_path), ("red", "blue")
    repository.write("apps.yaml", [with_metadata(application("shop", path=each), namespace=each) for each in teams])
    for each in teams:
        repository.write(f"{each}/all.yaml", [config_map(each)])
    result = cmp("render", "--application", "apps.yaml", "--app", name, cwd=tmp_path)
    if team:
        assert [item["metadata"]["name"] for item in result.ok().objects()] == [team]
    else:
        assert (result.status, "holds red_shop, blue_shop" in result.stderr) == (2, True)
