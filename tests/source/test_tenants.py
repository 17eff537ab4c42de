"""In the sidecar, an Application's author reaches the repository and nothing else."""

import hashlib
import json

import pytest

from tests.harness import manifests
from tests.harness.parts import chart, crd, resource
from tests.harness.repository import write_files
from tests.harness.tools import path_with, require

PRIVATE = "only-for-the-administrator"
OUTSIDE = manifests.dump([resource("v1", "ConfigMap", PRIVATE)])
CHART = chart(
    "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: web}\ndata: {all: {{ toJson .Values | quote }} }", name="web"
)


@pytest.fixture
def generate(cmp, tmp_path):
    """Runs the plugin's command as the CMP server does. `outside.yaml` lies three folders above the app."""
    require("helm"), require("kustomize")
    app = tmp_path / "_cmp_server" / "stream" / "app"
    app.mkdir(parents=True)
    (tmp_path / "outside.yaml").write_text(OUTSIDE)
    write_files(tmp_path / "base", {"kustomization.yaml": "resources: [all.yaml]", "all.yaml": OUTSIDE})

    def run(files, parameters=None, link=None, **env):
        write_files(app, files)
        if link:
            (app / link).symlink_to(tmp_path / "outside.yaml")
        shapes = {str: "string", list: "array", dict: "map"}
        entries = [{"name": name, shapes[type(value)]: value} for name, value in (parameters or {}).items()]
        given = {
            "ARGOCD_APP_NAME": "web",
            "ARGOCD_APP_SOURCE_PATH": "app",
            "ARGOCD_APP_PARAMETERS": json.dumps(entries),
        }
        result = cmp("render", cwd=app, env={**given, "TOKEN": PRIVATE, **env})
        assert PRIVATE not in result.stdout + result.stderr
        return result

    return run


@pytest.mark.parametrize(
    ("files", "parameters", "link"),
    [
        (CHART, {"helm.valueFiles": ["../../../outside.yaml"]}, None),
        (CHART, {"helm.valueFiles": ["../../../*.yaml"]}, None),
        (CHART, {"helm.fileParameters": {"a": "../../../outside.yaml"}}, None),
        (CHART, {}, "values.yaml"),
        (CHART, {}, "templates/linked.yaml"),
        (
            {
                "Chart.yaml": CHART["Chart.yaml"]
                + "dependencies: [{name: a, version: 1.0.0, repository: 'file://../../../base'}]"
            },
            {},
            None,
        ),
        ({}, {}, "linked.yaml"),
        (CHART, {}, ".cmp.yaml"),
        ({"kustomization.yaml": "resources: [../../../base]"}, {}, None),
        (
            {"kustomization.yaml": "resources: [../../../outside.yaml]"},
            {"kustomize.loadRestrictor": "LoadRestrictionsNone"},
            None,
        ),
        ({"kustomization.yaml": "resources: []"}, {"kustomize.components": ["../../../base"]}, None),
        ({"kustomization.yaml": "resources: [linked.yaml]"}, {}, "linked.yaml"),
        ({"main.jsonnet": "importstr '../../../outside.yaml'"}, {}, None),
        (CHART, {"policy": "{version: 1, apps: {web: {crdSources: [{path: ../../../outside.yaml}]}}}"}, None),
    ],
)
def test_nothing_outside_the_repository_is_read(files, parameters, link, generate):
    result = generate(files, parameters, link)
    assert (result.status, result.stdout) == (2, "")
    assert "side the repository" in result.stderr


def test_the_sidecars_environment_is_not_substituted(generate):
    result = generate(CHART, {"helm.parameters": {"a": "<$TOKEN>", "b": "$ARGOCD_APP_NAME"}}).ok()
    assert json.loads(result.objects()[0]["data"]["all"]) == {"a": "<>", "b": "web"}


@pytest.mark.parametrize(
    "parameters", [{"helm.args": "--post-renderer=touch"}, {"helm.releaseName": "--post-renderer=touch"}]
)
def test_no_parameter_becomes_a_flag(parameters, generate):
    result = generate(CHART, parameters)
    assert result.status == 2
    assert "no plugin parameter" in result.stderr or "release name" in result.stderr


def test_a_kustomize_plugin_is_not_run(generate, tmp_path):
    function = {"config.kubernetes.io/function": "exec: {path: ./run}"}
    files = {
        "kustomization.yaml": "generators: [it.yaml]",
        "it.yaml": manifests.dump([resource("a.test/v1", "It", "it", function)]),
    }
    app = write_files(tmp_path / "_cmp_server/stream/app", {"run": f"#!/bin/sh\ntouch {tmp_path}/ran\n"})
    (app / "run").chmod(0o755)
    assert (generate(files).status, (tmp_path / "ran").exists()) == (2, False)


def test_a_url_needs_the_allow_list_and_so_does_its_redirect(generate, web):
    write_files(web.root, {"open/values.yaml": "a: fetched", "closed/values.yaml": "a: closed"})
    parameters = {"helm.valueFiles": [f"{web.url}/open/values.yaml"]}
    assert "CMP_ALLOWED_URLS" in generate(CHART, parameters).stderr
    assert web.requests == []
    assert "fetched" in generate(CHART, parameters, CMP_ALLOWED_URLS=f"{web.url}/open").ok().stdout
    web.faults = [f"{web.url}/closed/values.yaml"]
    assert generate(CHART, parameters, CMP_ALLOWED_URLS=f"{web.url}/open").status == 2
    assert "/closed/values.yaml" not in web.requests


def test_a_crd_source_is_verified_retried_and_fetched_once(generate, web):
    text = manifests.dump([crd("example.com", "Widget")])
    (web.root / "crds.yaml").write_text(text)

    def render(digest):
        source = {"url": f"{web.url}/crds.yaml", "sha256": digest}
        return generate(
            CHART,
            {"policy": json.dumps({"version": 1, "apps": {"web": {"crdSources": [source]}}})},
            CMP_ALLOWED_URLS=web.url,
        )

    assert "has sha256" in render("0" * 64).stderr
    web.faults, web.requests = [503], []
    for _ in range(2):
        assert "widgets.example.com" in render(hashlib.sha256(text.encode()).hexdigest()).ok().stdout
    assert web.requests == ["/crds.yaml"] * 2


def test_kustomize_gets_the_build_and_git_credentials_and_nothing_else(generate, tmp_path):
    stub = tmp_path / "bin/kustomize"
    write_files(tmp_path, {"bin/kustomize": f"#!/bin/sh\nenv >{tmp_path}/seen\ncat all.yaml\n"})
    stub.chmod(0o755)
    given = {"GIT_ASKPASS": "argocd", "ARGOCD_GIT_ASKPASS_NONCE": "1", "ARGOCD_ASK_PASS_SOCK": "/run/ask.sock"}
    files = {"kustomization.yaml": "resources: [all.yaml]", "all.yaml": manifests.dump([resource("v1", "Secret", "a")])}
    generate(files, PATH=path_with(stub), **given).ok()
    seen = dict(line.split("=", 1) for line in (tmp_path / "seen").read_text().splitlines())
    assert seen.items() >= {**given, "ARGOCD_APP_NAME": "web", "ARGOCD_APP_SOURCE_PATH": "app"}.items()
    assert "TOKEN" not in seen and seen["PATH"].endswith(":/var/run/argocd")


def test_a_remote_bases_ref_cannot_be_a_flag(generate, web):
    result = generate({"kustomization.yaml": f"resources: ['{web.url}/base?ref=--help']"}, CMP_ALLOWED_URLS=web.url)
    assert (result.status, "for a flag" in result.stderr, web.requests) == (2, True, [])
