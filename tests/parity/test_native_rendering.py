"""Each source gives the same objects natively, in Argo CD's own GenerateManifests, and through the plugin."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

from tests.harness import manifests
from tests.harness.argocd import App, generate
from tests.harness.parts import PLUGIN, REPO_URL, application, crd, deployment
from tests.harness.repository import snapshot, write_files
from tests.harness.rewriting import replay

HERE = Path(__file__).parent
SOURCES = yaml.safe_load((HERE / "sources.yaml").read_text())
APIS = ["apps/v1", "apps/v1/Deployment", "monitoring.coreos.com/v1"]
SETTINGS = {"kustomize.buildOptions": "--enable-helm"}


def by_name(objects):
    objects = [item for each in objects for item in each.get("items", [each])]
    return {(item["kind"], item["metadata"].get("namespace"), item["metadata"]["name"]): item for item in objects}


@pytest.fixture
def repo(tmp_path):
    shutil.copytree(HERE / "repository", tmp_path / "repo")
    (tmp_path / "repo" / ".git").mkdir()
    return tmp_path / "repo"


@pytest.mark.parametrize("name", SOURCES)
def test_the_migrated_app_renders_what_argo_cd_does(name, repo, sidecar, cmp, tmp_path):
    native = application(name, "shop", **SOURCES[name])
    before = snapshot(repo)
    migrated = cmp("migrate", "-", "--no-check", stdin=manifests.dump([native]), cwd=repo).ok()
    local = ("--repo-map", f"{REPO_URL}={repo}", "--kube-version", "1.34.0", "--api-versions", ",".join(APIS))
    dry_run = cmp(
        "render", "--application", "-", *local, "--report", tmp_path / "report.json", stdin=migrated.stdout
    ).ok()

    expected = generate(App(native, repo), api_versions=APIS, settings=SETTINGS)
    through_plugin = generate(App(migrated.objects()[0], repo), sidecar, api_versions=APIS, settings=SETTINGS)

    assert by_name(through_plugin) == by_name(replay(expected, json.loads((tmp_path / "report.json").read_text())))
    assert by_name(through_plugin).keys() == by_name(dry_run.objects()).keys()
    assert snapshot(repo) == before


@pytest.mark.parametrize("name", ["helm-parameters", "helm-values-object", "kustomize-helm-charts"])
def test_helm_3_renders_what_argo_cd_does_with_it(name, repo, cmp, helm3):
    native = application(name, "shop", **SOURCES[name])
    local = ("--repo-map", f"{REPO_URL}={repo}", "--kube-version", "1.34.0")
    rendered = cmp("render", "--application", "-", *local, stdin=manifests.dump([native])).ok()
    assert by_name(rendered.objects()) == by_name(generate(App(native, repo), settings=SETTINGS))


@pytest.mark.parametrize("form", ["native", "plugin"])
def test_override_files_in_the_apps_folder(form, repo, sidecar, cmp):
    def override(name):
        parameters = [{"name": "helm.releaseName", "string": name}]
        return json.dumps(
            {"helm": {"releaseName": name}} if form == "native" else {"plugin": {"parameters": parameters}}
        )

    write_files(
        repo / "charts/echo", {".argocd-source.yaml": override("general"), ".argocd-source-web.yaml": override("own")}
    )
    app = application("web", "shop", path="charts/echo", **({"plugin": PLUGIN} if form == "plugin" else {}))
    local = ("--repo-map", f"{REPO_URL}={repo}", "--kube-version", "1.34.0")
    rendered = cmp("render", "--application", "-", *local, stdin=manifests.dump([app])).ok()
    assert "own" in rendered.stdout
    assert by_name(rendered.objects()) == by_name(generate(App(app, repo), sidecar))


def test_the_sources_of_one_app_are_rewritten_one_at_a_time(repo, sidecar, cmp):
    sources = []
    for name, parameters in (("first", []), ("second", [{"name": "suffix", "string": "2"}]), ("native", None)):
        write_files(repo / name, {"all.yaml": manifests.dump([crd(f"{name}.test", "Widget"), *deployment(name)])})
        plugin = {} if parameters is None else {"plugin": {**PLUGIN, "parameters": parameters}}
        sources.append(application("web", path=name, **plugin)["spec"]["source"])
    app = application("web", "shop")
    app["spec"] = {key: value for key, value in app["spec"].items() if key != "source"} | {"sources": sources}
    rendered = cmp("render", "--application", "-", "--repo-map", f"{REPO_URL}={repo}", stdin=manifests.dump([app])).ok()
    assert ("ConfigMap", "shop", "crd-steward-web-2.63286dda") in by_name(rendered.objects())
    assert by_name(rendered.objects()) == by_name(generate(App(app, repo), sidecar))
