"""`cmp render` from the outside: its views, its files, and the sidecar's environment."""

import json
import sys

import pytest
import yaml

from tests.harness import manifests
from tests.harness.command import run
from tests.harness.parts import NAMESPACE, WRITES_CRDS, chart, crd, deployment, hook, resource, rule
from tests.harness.repository import write_files
from tests.harness.tools import ROOT, require

APP = [
    crd("kept.test", "Gadget"),
    crd("shared.test", "Monitor"),
    *deployment("operator", WRITES_CRDS, rule("example.com", "widgets")),
    resource("example.com/v1", "Widget", "größe"),
    resource("v1", "Secret", "login", stringData={"password": "sesame"}),
    *hook("smoke", "test"),
]
POLICY = (
    "version: 1\nstrip: skip\nowners: [{crds: ['*.shared.test'], app: platform}, {crds: ['*.kept.test'], app: shop}]\n"
)
ARGUMENTS = ("--app", "shop", "--namespace", NAMESPACE)


@pytest.fixture
def repo(tmp_path):
    root = tmp_path / "_cmp_server" / "stream"
    return write_files(root, {".git/HEAD": "", ".cmp.yaml": POLICY, "apps/shop/all.yaml": manifests.dump(APP)})


@pytest.fixture
def render(cmp, repo):
    return lambda *flags: cmp("render", "apps/shop", *ARGUMENTS, *flags, cwd=repo).ok()


def kinds(text):
    return [item["kind"] for item in manifests.load(text)]


def test_the_sidecars_command_prints_the_bytes_of_a_dry_run(render, repo):
    plugin = yaml.safe_load((ROOT / "plugin.yaml").read_text())
    environment = {
        "ARGOCD_APP_NAME": "shop",
        "ARGOCD_APP_NAMESPACE": NAMESPACE,
        "ARGOCD_APP_SOURCE_PATH": "./apps/shop/",
        "ARGOCD_APP_PARAMETERS": "null",
        "HOME": "/dev/null",
        "LC_ALL": "POSIX",
        "PYTHONCOERCECLOCALE": "0",
        "PYTHONUTF8": "0",
    }
    expected = render().raw_stdout
    (repo / ".git/HEAD").unlink()
    (repo / ".git").rmdir()
    command = plugin["spec"]["generate"]["command"]
    assert run(*command, cwd=repo / "apps/shop", env=environment).ok().raw_stdout == expected
    elsewhere = run(*command, cwd=repo / "apps/shop", env=environment | {"ARGOCD_APP_NAME": "team_shop"}).ok()
    assert elsewhere.objects()[0]["metadata"]["annotations"]["crd-steward/owner"] == "shop"
    assert "discover" not in plugin["spec"]
    assert "helm.valueFiles" in [
        each["name"] for each in run(*plugin["spec"]["parameters"]["dynamic"]["command"]).json()
    ]


@pytest.mark.parametrize("env", [{}, {"ARGOCD_APP_NAME": "shop"}], ids=["local", "sidecar"])
def test_plain_input_needs_no_tool_and_imports_nothing_heavy(env, repo):
    arguments = (sys.executable, "-X", "importtime", "-m", "cmp", "render", "apps/shop/all.yaml", *ARGUMENTS)
    result = run(*arguments, cwd=repo, env={"PATH": "", **env}).ok()
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "yaml" in imported
    assert imported.isdisjoint({"requests", "kubernetes", "rich", "jsonschema", "jsonpatch", "subprocess"})


def test_values_and_capabilities_reach_a_chart(helm, cmp, tmp_path):
    template = "{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }} }, data: {all: "
    template += (
        '"{{ .Values.a }} {{ .Values.b }} {{ .Capabilities.KubeVersion }} {{ .Capabilities.APIVersions.Has "x/v1" }}"}}'
    )
    files = chart("# chart\n" + template) | {"more.yaml": "a: file"}
    write_files(tmp_path, files | {"crds/a.yaml": manifests.dump(APP[:1])})
    flags = ("-f", "more.yaml", "--set", "b=set", "--kube-version", "1.31.2+", "--api-versions", "x/v1")
    definition, settings, *_ = cmp("render", *ARGUMENTS, *flags, cwd=tmp_path).ok().objects()
    assert (definition["kind"], settings["data"]) == ("CustomResourceDefinition", {"all": "file set v1.31.2 true"})


def test_stages_for_kubectl_hold_no_skip_object_gate_or_test(render, repo):
    assert render("--output-dir", "out").stdout == ""
    assert {path.name: kinds(path.read_text()) for path in (repo / "out").iterdir()} == {
        "00-crds.yaml": ["CustomResourceDefinition"],
        "10-bootstrap.yaml": ["ServiceAccount", "ClusterRole", "ClusterRoleBinding", "Deployment", "Secret"],
        "20-main.yaml": ["Widget", "ConfigMap"],
    }
    assert render("--only", "bootstrap").stdout == (repo / "out/10-bootstrap.yaml").read_text()


def test_of_two_copies_only_the_last_reaches_a_stage(render, repo):
    write_files(repo, {"apps/shop/0.yaml": manifests.dump([resource("v1", "Secret", "login")])})
    assert "Secret" not in kinds(render("--only", "main").stdout)


def test_the_stages_apply_in_order_with_kubectl(render, repo, shared_cluster):
    require("kubectl")
    render("--output-dir", "out")
    shared_cluster.api.namespace(NAMESPACE)
    for name in ("00-crds.yaml", "10-bootstrap.yaml"):
        shared_cluster.kubectl(
            "apply", "--server-side", "--dry-run=server", "-n", NAMESPACE, "-f", repo / "out" / name
        ).ok()


def test_no_view_shows_a_secrets_value(render, repo):
    patch = [
        {"op": "replace", "path": "/stringData/password", "value": "open-sesame"},
        {"op": "remove", "path": "/stringData"},
    ]
    (repo / "apps/shop/.cmp.yaml").write_text(
        json.dumps({"version": 1, "apps": {"shop": {"patches": [{"target": {"kind": "Secret"}, "patch": patch}]}}})
    )
    result = render("--explain", "--diff", "--report", "report.json")
    assert "+ stringData.password" in result.stdout
    assert "sesame" not in result.stdout + result.stderr + (repo / "report.json").read_text() + render().stdout


def test_a_crd_source_joins_the_render_in_place_of_the_gate(render, repo):
    write_files(repo, {"vendor/widgets.yaml": manifests.dump([crd("example.com", "Widget")])})
    (repo / ".cmp.yaml").write_text(POLICY + "apps: {shop: {crdSources: [{path: vendor}]}}")
    names = [item["metadata"]["name"] for item in render().objects()]
    assert "widgets.example.com" in names and "crd-steward-shop.gate" not in names


def test_the_comparer_still_answers_to_its_name(cmp, tmp_path):
    write_files(tmp_path, {"a": "1", "b": "1", "c": "2"})
    assert [cmp(*words.split(), cwd=tmp_path).status for words in ("a b", "-s a c", "a absent")] == [0, 1, 2]
