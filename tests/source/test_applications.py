"""`cmp render --application`: choosing the app, and merging its sources."""

import pytest

from tests.harness import manifests
from tests.harness.command import run
from tests.harness.parts import PLUGIN, REPO_URL, application, application_set, config_map, resource, with_metadata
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
        assert (result.status, "holds red_shop and blue_shop" in result.stderr) == (2, True)


@pytest.mark.parametrize(("revision", "tag"), [("1.*", "shop/1.1.0"), ("1.0.0", "shop/1.0.0"), ("HEAD", "1.9.0")])
def test_a_tag_prefix_narrows_the_tags(revision, tag, cmp, tmp_path):
    remote = Repository(tmp_path / "remote")
    for name in ("shop/1.0.0", "shop/1.1.0", "1.0.0", "1.9.0"):
        remote.write("all.yaml", [config_map("release", tag=name)]).commit()
        run("git", "tag", name, cwd=remote.root).ok()
    app = application("shop", repoURL=remote.root.as_uri(), path=".", targetRevision=revision, tagPrefix="shop/")
    result = cmp("render", "--application", "-", stdin=manifests.dump([app]), cwd=tmp_path)
    assert result.ok().objects()[0]["data"] == {"tag": tag}


def test_an_app_that_a_set_generates_is_chosen_by_its_name(cmp, tmp_path):
    repository, template = Repository(tmp_path), application("shop-{{name}}", path="{{name}}")
    label = {"argocd.argoproj.io/secret-type": "cluster"}
    repository.write("set.yaml", [application_set("shops", [{"clusters": {}}], template)])
    repository.write("east.yaml", [resource("v1", "Secret", "east", labels=label, stringData={"name": "east"})])
    repository.write("list.yaml", "[{name: west}]")
    for name, flags in (("east", ()), ("west", ("--clusters", "list.yaml"))):
        repository.write(f"{name}/all.yaml", [config_map(name)])
        render = ("render", "--application", "set.yaml", *flags)
        assert f"holds shop-{name} and shop-in-cluster" in cmp(*render, cwd=tmp_path).stderr
        assert cmp(*render, "--app", f"shop-{name}", cwd=tmp_path).ok().objects() == [config_map(name)]
