import shutil

import pytest

from tests.harness import manifests
from tests.harness.parts import (
    NAMESPACE,
    REPO_URL,
    WRITES_CRDS,
    application,
    application_set,
    deployment,
    resource,
    rule,
)
from tests.harness.repository import Repository
from tests.harness.tools import ROOT

NATIVE = f"""\
# The shop's front end.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {{name: web, namespace: argocd}}
spec:
  source:
    repoURL: {REPO_URL}
    path: charts/echo   # ours
    helm:
      # Renamed long ago.
      releaseName: front
      valueFiles:
        - layers/a.yaml  # the base
      valuesObject:
        # Tuned by hand.
        level: "on"
    targetRevision: HEAD
  destination: {{name: in-cluster, namespace: shop}}
"""
BLOCK = """\
    plugin:
      name: crd-steward
      parameters:
        # Renamed long ago.
        - name: helm.releaseName
          string: front
        # the base
        - name: helm.valueFiles
          array:
            - layers/a.yaml
        - name: helm.values
          string: |
            # Tuned by hand.
            level: "on"
"""
MIGRATED = NATIVE[: NATIVE.index("    helm:")] + BLOCK + NATIVE[NATIVE.index("    targetRevision") :]


@pytest.fixture
def repo(tmp_path, helm4):
    shutil.copytree(ROOT / "tests/parity/repository", tmp_path / "repo")
    return Repository(tmp_path / "repo")


@pytest.fixture
def migrate(repo, cmp):
    def run(text, *flags):
        (repo.root / "app.yaml").write_bytes((text if isinstance(text, str) else manifests.dump([text])).encode())
        return cmp("migrate", "app.yaml", *flags, cwd=repo.root)

    return run


@pytest.fixture
def borrowing(repo, web):
    web.add_chart("part", "1.0.0")
    repo.write("values/web.yaml", "# Brand colour.\ncolour: red\n")
    helm = {"valueFiles": ["$values/values/web.yaml"], "parameters": [{"name": "size", "value": "large"}]}
    app = application("web", repoURL=web.url, chart="part", targetRevision="1.0.0", helm=helm)
    app["spec"]["sources"] = [
        app["spec"].pop("source"),
        {"repoURL": REPO_URL, "targetRevision": "HEAD", "ref": "values"},
    ]
    return app


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_comments_and_other_lines_are_kept(migrate, newline):
    result = migrate(NATIVE.replace("\n", newline)).ok()
    assert result.stdout == MIGRATED.replace("\n", newline)
    assert "both forms render the same objects" in result.stderr


def test_write_edits_in_place_and_a_second_run_changes_nothing(migrate, repo):
    assert (migrate(NATIVE, "--write").ok().stdout, repo.read("app.yaml")) == ("", MIGRATED)
    assert migrate(MIGRATED).ok().stdout == MIGRATED


def test_values_from_another_source_are_never_dropped(migrate, borrowing):
    result = migrate(borrowing, "--no-check")
    assert (result.status, result.stdout) == (2, "")
    assert "--inline-values" in result.stderr and "--wrapper" in result.stderr


@pytest.mark.parametrize("flags", [["--inline-values"], ["--wrapper", "wrappers/web"]], ids=["inline", "wrapper"])
def test_values_from_another_source_reach_the_plugin(flags, migrate, borrowing, repo, cmp):
    migrate(borrowing, *flags, "--write").ok()
    [rendered] = cmp("render", "--application", "app.yaml", cwd=repo.root).ok().objects()
    assert (rendered["metadata"]["name"], rendered["data"]["colour"], rendered["data"]["size"]) == (
        "web-part",
        "red",
        "large",
    )
    assert len(manifests.load(repo.read("app.yaml"))[0]["spec"]["sources"]) == 1
    assert "# Brand colour." in repo.read("app.yaml" if len(flags) == 1 else "wrappers/web/values.yaml")


def test_a_chart_source_gets_the_repositorys_owners(migrate, borrowing, repo):
    repo.write(".cmp.yaml", "version: 1\nstrip: skip\nowners: [{crds: ['*.example.com'], app: platform}]\n")
    [app] = migrate(borrowing, "--inline-values").ok().objects()
    policy = app["spec"]["sources"][0]["plugin"]["parameters"][0]
    assert manifests.load(policy["string"]) == manifests.load(repo.read(".cmp.yaml"))


def test_forms_that_differ_are_not_written(migrate, repo):
    """Argo CD fills a template in after the values have become text, where this one starts a comment."""
    template = application("web", path="charts/echo", helm={"valuesObject": {"level": "a {{level}}"}})
    generators = [{"list": {"elements": [{"level": "b # sesame"}]}}]
    appset = application_set("webs", generators, template)
    result = migrate(appset, "--write")
    assert (result.status, result.stdout, repo.read("app.yaml")) == (1, "", manifests.dump([appset]))
    assert "migrate-differs" in result.stderr and "sesame" not in result.stderr


def test_it_names_what_the_project_must_allow(migrate, repo):
    operator = deployment("operator", WRITES_CRDS, rule("example.com", "widgets"))
    repo.add("operator", [*operator, resource("example.com/v1", "Widget", "first")], namespace=NAMESPACE)
    said = migrate(repo.read("argocd/operator.yaml")).ok().stderr
    assert "The plugin adds ConfigMap. AppProject default must allow" in said


def test_each_source_of_an_app_names_its_own_objects(migrate):
    app = application("web", path="plain")
    source = app["spec"].pop("source")
    app["spec"]["sources"] = [source, {**source, "path": "kustomize/base"}]
    first, second = migrate(app).ok().objects()[0]["spec"]["sources"]
    assert (first["plugin"].get("parameters"), second["plugin"]["parameters"]) == (
        None,
        [{"name": "suffix", "string": "2"}],
    )


def test_an_application_set_is_checked_for_each_app_that_it_generates(migrate):
    template = application("{{ .name }}", path="charts/echo", helm={"valuesObject": {"level": "{{ .name }}"}})
    generators = [{"list": {"elements": [{"name": "one"}, {"name": "two"}]}}]
    report = migrate(application_set("webs", generators, template, goTemplate=True), "--format", "json").ok().json()
    assert (report["migrated"], report["checked"]) == (["webs"], ["one", "two"])
    assert "helm" not in manifests.load(report["manifest"])[0]["spec"]["template"]["spec"]["source"]
