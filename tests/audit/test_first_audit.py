"""A first audit of somebody's repository: what it says of failures, and the settings that spare repeating flags."""

import json
import os
import pty
import subprocess

import pytest
import yaml

from tests.harness import manifests
from tests.harness.parts import REPO_URL, application, application_set, config_map, crd, in_wave, operator, resource
from tests.harness.repository import Repository
from tests.harness.tools import SCRIPTS, require

WIDGETS = crd("toys.test", "Widget")
WIDGET = resource("toys.test/v1", "Widget", "first")
MIRROR = REPO_URL.replace("://", "://mirror.")


@pytest.fixture
def repo(tmp_path):
    return Repository(tmp_path / "repo")


@pytest.fixture
def run(cmp, repo):
    return lambda *args, **options: cmp(*args, "--offline", cwd=repo.root, **options)


def rendered(run) -> list[str]:
    return run("audit", "--format=json").json()["coverage"]["rendered"]


def add_chart_app(repo, name: str) -> None:
    source = {"repoURL": f"https://{name}.example.com", "chart": name, "targetRevision": "1.0.0"}
    app = application(name)
    repo.write(f"argocd/{name}.yaml", [app | {"spec": app["spec"] | {"source": source}}])


def with_a_parked_app(repo):
    repo.write("root.yaml", [application("root", path="argocd")]).add("toys", [WIDGETS, config_map("toys")])
    return repo.write("parked/crds.yaml", [application("old-crds", path="old")]).write("old/crd.yaml", [WIDGETS])


@pytest.mark.parametrize("output_format", ["text", "markdown"])
def test_failures_of_one_cause_are_told_once_and_nothing_seen_is_not_clean(output_format, repo, run):
    for name in ("red", "green", "blue"):
        add_chart_app(repo, name)
    repo.add("lost", None).add("gone", None)
    result = run("audit", "--format", output_format)
    assert result.status == 2 and "No findings" not in result.stdout and "Nothing could be audited" in result.stdout
    assert [result.stdout.count(words) for words in ("is not in the cache", "is not a directory")] == [1, 1]
    assert "--repo-map" in result.stdout


@pytest.mark.parametrize("columns", [60, 80, 120])
def test_lines_fit_the_terminal_and_names_stay_whole(columns, repo, run):
    long = crd("a-rather-long-group.infrastructure.example.com", "Widget")
    names = [f"team-{colour}-payments-and-billing" for colour in ("red", "green", "blue")]
    for name in names:
        repo.add(name, [long, config_map(name)])
    text = run("audit", env={"COLUMNS": columns}).stdout
    assert max(len(line) for line in text.splitlines() if "`" not in line) <= columns
    table = text.partition("On a cold cluster")[0]
    assert all(name in table for name in (*names, long["metadata"]["name"]))


def test_the_cure_for_another_url_of_this_repository_works_as_printed(repo, run):
    repo.add("shop", [config_map("shop")], repoURL=MIRROR)
    [missed] = run("audit", "--format=json").json()["coverage"]["missed"]
    repo.write_policy(missed["reason"].split("`")[1])
    assert rendered(run) == ["shop"]


def test_another_repository_with_the_same_folders_is_not_taken_for_this_one(repo, run):
    repo.add("shop", [config_map("shop")]).add("tenant", [], repoURL="https://git.example.com/tenant.git")
    run("init", "--allow-incomplete").ok()
    assert yaml.safe_load(repo.read(".cmp.yaml"))["audit"] == {"allowIncomplete": ["tenant"]}


@pytest.mark.parametrize("plugin", [{"name": "vault"}, {"env": [{"name": "A", "value": "b"}]}])
def test_the_cure_for_another_plugin_works_as_printed(plugin, repo, run):
    require("kustomize")
    repo.add("shop", [WIDGETS], plugin=plugin).write("apps/shop/kustomization.yaml", "resources: [all.yaml]\n")
    [missed] = run("audit", "--format=json").json()["coverage"]["missed"]
    repo.write_policy(missed["reason"].split("`")[1])
    [cluster] = run("audit", "--format=json").ok().json()["clusters"]
    assert [each["name"] for each in cluster["crds"]] == ["widgets.toys.test"]


def test_init_keeps_its_flags_and_its_cures_so_that_a_bare_audit_sees_the_same(repo, run):
    require("kustomize")
    repo.add("shop", [config_map("shop")], repoURL=MIRROR, plugin={"name": "vault"}).add("lost", None)
    repo.write("apps/shop/kustomization.yaml", "resources: [all.yaml]\n")
    repo.write("elsewhere/app.yaml", [application("elsewhere", path="apps/shop")])
    run("init", "--root=argocd", "--kube-version=1.33.0", "--allow-incomplete").ok()
    assert yaml.safe_load(repo.read(".cmp.yaml"))["audit"] == {
        "roots": ["argocd"],
        "kubeVersion": "1.33.0",
        "renderers": {"vault": "kustomize"},
        "repoMap": {MIRROR: "."},
        "allowIncomplete": ["lost"],
    }
    assert (run("audit").status, rendered(run)) == (0, ["shop"])
    assert repo.add("also-lost", None) and run("audit").status == 2


def test_a_setting_that_names_nothing_says_where_it_is(repo, run):
    repo.add("shop", []).write_policy("audit:\n  roots: [absent]\n")
    assert ".cmp.yaml:2: audit.roots names absent" in run("audit").stderr


def test_the_audit_sees_the_rewrite_for_the_apps_that_the_proxy_is_said_to_cover(repo, run):
    repo.add("crds", [WIDGETS]).add("shop", [WIDGETS, config_map("shop")])
    owners = "owners: [{crds: [widgets.toys.test], app: crds}]\n"
    assert repo.write_policy(owners) and run("audit").status == 1
    assert repo.write_policy(owners + "audit: {proxy: {apps: [shop]}}") and run("audit").status == 0


def test_an_app_with_no_parent_owns_nothing_that_a_deployed_one_ships(repo, run):
    report = with_a_parked_app(repo) and run("init", "--format=json").json()
    assert report["owners"][0]["apps"] == ["toys"]
    assert [each["apps"] for each in report["findings"] if each["rule"] == "app-has-no-parent"] == [["old-crds"]]


@pytest.mark.parametrize(("answer", "apps"), [(b"n\n", ["root", "toys"]), (b"y\n", ["old-crds", "root", "toys"])])
def test_on_a_terminal_init_asks_about_it(answer, apps, repo, run):
    ours, theirs = pty.openpty()
    try:
        os.write(ours, answer)
        command = [SCRIPTS / "cmp", "init", with_a_parked_app(repo).root]
        subprocess.run(command, stdin=theirs, stderr=theirs, stdout=subprocess.DEVNULL, timeout=60, check=True)
        assert b"No parent deploys old-crds (parked)" in os.read(ours, 65536)
    finally:
        os.close(ours)
        os.close(theirs)
    assert rendered(run) == apps


def test_render_finds_an_app_that_a_childs_application_set_generates(repo, run):
    template = application("{{path.basename}}", "shops", path="{{path}}")
    generator = {"git": {"repoURL": REPO_URL, "revision": "HEAD", "directories": [{"path": "teams/*"}]}}
    repo.write("root.yaml", [application("root", path="sets")])
    repo.write("sets/teams.yaml", [application_set("teams", [generator], template)])
    repo.write("teams/shop/all.yaml", [WIDGET, config_map("shop")])
    assert "waits for Widget" in run("render", "--app=shop", "--explain").ok().stdout
    assert "did you mean 'shop'?" in run("render", "--app=shp").stderr


def test_render_below_the_root_still_takes_the_app_as_a_name(cmp, repo):
    repo.add("shop", [config_map("shop")]).write("loose/all.yaml", [config_map("loose")])
    objects = cmp("render", "--app=shop", cwd=repo.root / "loose").ok().objects()
    assert [item["metadata"]["name"] for item in objects] == ["loose"]


def test_update_leaves_nothing_for_check_to_find(repo, run):
    repo.add("crds", [WIDGETS]).add("shop", [config_map("shop")])
    repo.write_policy("# ours\naudit: {proxy: {apps: ['*']}, reportDir: docs}\n").write("docs/index.md", "")
    run("update").ok()
    repo.add("shop", [WIDGETS, config_map("shop")])
    assert run("audit", "--check").status == 1
    assert run("update").ok().stdout.count("Wrote") == 3
    run("audit", "--check").ok()
    assert run("update").stdout == "Everything is up to date.\n" and "# ours" in repo.read(".cmp.yaml")
    assert json.loads(repo.read("docs/ownership.json"))["clusters"][0]["crds"][0]["owner"]


def test_the_base_shows_what_a_change_does_to_waves_and_gates(repo, run):
    repo.add("toys", [WIDGETS, *operator("toys", "toys.test", "widgets")]).add("shop", [config_map("shop")])
    repo.write_policy("audit: {proxy: {apps: ['*']}}\n").commit()
    repo.add("shop", manifests.dump([in_wave(3, config_map("shop")), WIDGET]))
    changes = run("audit", "--base=HEAD", "--format=json").json()["orderChanges"]
    assert [(each["app"], each["change"].partition(" and ")[0]) for each in changes] == [
        ("shop", "from wave 0 to wave 3: ConfigMap/shop"),
        ("shop", "now waits for kind Widget (toys.test)"),
    ]
    for output_format in ("text", "markdown"):
        assert "Waves and gates" in run("audit", "--base=HEAD", "--format", output_format).stdout
