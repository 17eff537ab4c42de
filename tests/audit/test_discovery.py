"""Finding every app, however it is defined. What cannot be found or rendered is reported."""

import json

import pytest

from tests.harness import manifests
from tests.harness.parts import REPO_URL, application, application_set, chart, crd, resource
from tests.harness.repository import Repository, write_files

SETTINGS = manifests.dump([resource("v1", "ConfigMap", "settings")])
WIDGETS = manifests.dump([crd("example.com", "Widget")])
GIT = {"repoURL": REPO_URL, "revision": "HEAD"}
DIRECTORIES = {"git": {**GIT, "directories": [{"path": "apps/*"}, {"path": "apps/c", "exclude": True}]}}


@pytest.fixture
def repo(tmp_path):
    repo = Repository(tmp_path / "repo")
    for name in "abc":
        repo.write(f"apps/{name}/all.yaml", SETTINGS.replace("settings", name))
    repo.write("teams/a.json", json.dumps({"team": {"name": "red"}, "folder": "a"}))
    return repo


@pytest.fixture
def audit(cmp, repo):
    def run(*flags):
        run.result = cmp("audit", "--format", "json", *flags, cwd=repo.root)
        return run.result.json()["coverage"]

    return run


def one_generator(generator, name, path, is_go=False, **destination):
    template = application(name, path=path)
    template["spec"]["destination"] |= destination
    return [application_set("set", [generator], template, goTemplate=is_go)]


def listing(*elements):
    return {"list": {"elements": list(elements)}}


@pytest.mark.parametrize(
    ("generator", "name", "path", "is_go", "names"),
    [
        (listing({"n": "a"}, {"n": "b"}), "{{n}}", "apps/{{ n }}", False, ["a", "b"]),
        (listing({"n": "A"}), "{{ .n | lower | repeat 2 }}", "apps/{{ lower .n }}", True, ["aa"]),
        (DIRECTORIES, "{{path.basename}}", "{{path}}", False, ["a", "b"]),
        (DIRECTORIES, "{{ index .path.segments 1 }}", "{{ .path.path }}", True, ["a", "b"]),
        ({"git": {**GIT, "files": [{"path": "teams/*.json"}]}}, "{{team.name}}", "apps/{{folder}}", False, ["red"]),
        (
            {"matrix": {"generators": [DIRECTORIES, listing({"e": "x"})]}},
            "{{ .e }}-{{ .path.basename }}",
            "{{ .path.path }}",
            True,
            ["x-a", "x-b"],
        ),
        (
            {
                "merge": {
                    "mergeKeys": ["n"],
                    "generators": [listing({"n": "a", "e": "x"}, {"n": "b", "e": "x"}), listing({"n": "b", "e": "y"})],
                }
            },
            "{{e}}-{{n}}",
            "apps/{{n}}",
            False,
            ["x-a", "y-b"],
        ),
    ],
)
def test_an_application_set_is_expanded(generator, name, path, is_go, names, helm4, repo, audit):
    repo.write("set.yaml", one_generator(generator, name, path, is_go))
    assert audit() == {"rendered": names, "missed": []}


def test_ownership_is_for_each_cluster(repo, audit):
    repo.write("apps/a/all.yaml", WIDGETS)
    repo.write("set.yaml", one_generator({"clusters": {}}, "crds-{{name}}", "apps/a", server="{{server}}"))
    assert (audit()["missed"][0]["app"], audit.result.status) == ("set", 2)
    clusters = [{"name": name, "server": f"https://{name}.example.com"} for name in ("east", "west")]
    repo.write("../clusters.yaml", json.dumps(clusters))
    assert {"crds-east", "crds-west"} <= set(audit("--clusters", "../clusters.yaml")["rendered"])
    assert audit.result.json()["findings"] == []


def test_apps_that_exist_only_as_templates_under_a_kustomization_with_a_cycle(helm4, repo, audit):
    child = json.dumps(application("{{ . }}", path="apps/{{ . }}"))
    write_files(
        repo.root / "chart", chart("{{ range .Values.apps }}\n---\n" + child + "\n{{ end }}", values="apps: []\n")
    )
    repo.write("top/kustomization.yaml", "resources: [middle.yaml]\n")
    repo.write(
        "top/middle.yaml",
        manifests.dump([application("middle", path="chart", helm={"valuesObject": {"apps": ["a", "b"]}})]),
    )
    repo.write("root.yaml", manifests.dump([application("root", path="top")]))
    repo.write("apps/b/back.yaml", repo.read("root.yaml"))
    assert audit() == {"rendered": ["a", "b", "middle", "root"], "missed": []}
    assert [each["rule"] for each in audit.result.json()["findings"]] == ["app-cycle"]


def test_values_of_another_source_and_a_release_outside_argo_cd(helm4, repo, audit):
    write_files(repo.root / "chart", chart("{{ if .Values.crds }}\n" + WIDGETS + "{{ end }}"))
    repo.write("values/on.yaml", "crds: true\n")
    app = application("web", path="chart", helm={"valueFiles": ["$values/values/on.yaml"]})
    app["spec"]["sources"] = [app["spec"].pop("source"), {"repoURL": "git@git.example.com:platform", "ref": "values"}]
    repo.write("web.yaml", manifests.dump([app]))
    repo.write(".cmp.yaml", "version: 1\nreleases: [{name: argocd, chart: ./chart, values: {crds: true}}]\n")
    audit()
    [conflict] = [each for each in audit.result.json()["findings"] if each["rule"] == "crd-multiple-owners"]
    assert conflict["apps"] == ["argocd", "web"]


def test_a_missed_app_is_never_a_pass_until_its_manifests_come_from_elsewhere(repo, audit):
    repo.add("fine", SETTINGS).add("broken", None).add("foreign", SETTINGS, plugin={"name": "other"})
    coverage = audit()
    assert (coverage["rendered"], [each["app"] for each in coverage["missed"]]) == (["fine"], ["broken", "foreign"])
    assert audit.result.status == 2
    audit("--allow-incomplete")
    assert audit.result.status == 0
    for name in ("broken", "foreign"):
        repo.write(f"../rendered/{name}.yaml", SETTINGS)
    assert audit("--rendered", "../rendered")["missed"] == []


@pytest.mark.parametrize("generator", [{"list": {"elements": 1}}, {"merge": {"mergeKeys": 1}}, {"pullRequest": {}}])
def test_a_generator_that_cannot_run_is_reported_with_its_reason(generator, repo, audit):
    repo.write("set.yaml", one_generator(generator, "a", "apps/a"))
    assert audit()["missed"][0]["reason"].startswith("generator 1: ")


def test_root_names_the_entry_point(repo, audit):
    repo.add("one", SETTINGS).add("two", SETTINGS)
    assert audit("--root", "argocd/one.yaml")["rendered"] == ["one"]


@pytest.mark.parametrize(
    "edited", ["chart/values.yaml", "shared/values.yaml", "chart/templates/new.yaml", "chart/.argocd-source.yaml"]
)
def test_the_cache_never_serves_a_stale_render(edited, helm4, repo, audit):
    write_files(repo.root / "chart", chart(SETTINGS + "{{ if .Values.crds }}\n" + WIDGETS + "{{ end }}"))
    repo.add("web", None, path="chart", helm={"valueFiles": ["/shared/values.yaml"], "ignoreMissingValueFiles": True})
    audit()
    assert audit.result.json()["clusters"][0]["crds"] == []
    repo.write(
        edited,
        WIDGETS if "templates" in edited else "crds: true" if "values" in edited else "helm: {values: 'crds: true'}",
    )
    audit()
    assert len(audit.result.json()["clusters"][0]["crds"]) == 1
