"""What `cmp migrate` must not call the same, and folders."""

import re

import pytest

from cmp.commands.migrate.fields import unknown_fields
from tests.harness import driver, manifests
from tests.harness.parts import application, application_set, chart, config_map, resource, with_metadata
from tests.harness.repository import Repository, write_files

SETTINGS = config_map("settings")
GENERATE = {"generate": {"command": ["vault-render"]}}


def plugin(**discover):
    return resource("argoproj.io/v1alpha1", "ConfigManagementPlugin", "vault", spec={**GENERATE, "discover": discover})


@pytest.fixture
def repo(tmp_path, helm4):
    write_files(tmp_path / "chart", chart([SETTINGS]))
    return Repository(tmp_path).write("plain/all.yaml", [SETTINGS])


@pytest.fixture
def migrate(repo, cmp):
    def run(app, *flags, **env):
        return cmp("migrate", "app.yaml", "--write", *flags, cwd=repo.write("app.yaml", [app]).root, env=env)

    return run


@pytest.fixture(params=[(), ("--no-check",)], ids=["check", "no-check"])
def refusal(request, repo, migrate):
    def run(app, *flags):
        result = migrate(app, *request.param, *flags)
        assert (result.status, repo.read("app.yaml")) == (2, manifests.dump([app]))
        assert "cmp proxy" in result.stderr
        return result.stderr

    return run


def test_every_field_that_argo_cd_has_is_known():
    source = (driver.argo_cd_source() / "pkg/apis/application/v1alpha1/types.go").read_text()

    def sample(struct):
        body = re.search(rf"(?ms)^type {struct} struct {{(.*?)^}}", source)
        fields = re.findall(r'(?m)^\t\w+ +[\[\]*]*(\S+) +`json:"(\w+)', body[1]) if body else []
        return {name: sample(kind) or "x" for kind, name in fields}

    spec = sample("ApplicationSource")
    assert spec["directory"]["jsonnet"]["tlas"]["code"] and unknown_fields(spec) == []


@pytest.mark.parametrize(
    ("source", "named"),
    [
        ({"helm": {"skipHooks": True}}, "helm.skipHooks"),
        ({"helm": {"parameters": [{"name": "a", "value": "1", "json": True}]}}, "helm.parameters.json"),
        ({"sparse": True}, "sparse"),
        ({"plugin": {}}, "another plugin"),
        ({"helm": {"valueFiles": ["http://127.0.0.1:1/values.yaml"]}}, "allow-list"),
        ({"helm": {"values": "a: " + "<" * 30_000}}, "128 KiB"),
        ({"helm": {"passCredentials": True}}, "passCredentials"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_source_that_the_plugin_cannot_stand_for(source, named, refusal):
    assert named in refusal(application("web", path="chart", **source))


def test_an_override_file_of_a_generated_app(repo, refusal):
    repo.write("chart/.argocd-source-two.yaml", "helm: {releaseName: other}")
    generators = [{"list": {"elements": [{"name": "one"}, {"name": "two"}]}}]
    assert ".argocd-source-two.yaml" in refusal(
        application_set("webs", generators, application("{{name}}", path="chart"))
    )


def test_an_app_that_image_updater_writes_to(refusal):
    marks = {"argocd-image-updater.argoproj.io/image-list": "web"}
    assert "Image Updater" in refusal(with_metadata(application("web", path="chart"), annotations=marks))


@pytest.mark.parametrize(
    "definition",
    [
        plugin(fileName="./*.yaml"),
        plugin(find={"glob": "**/all.yaml"}),
        plugin(find={"command": ["grep", "-r", "vault"]}),
        config_map("plugins", plugin=manifests.dump_block([plugin(fileName="all.yaml")])),
        {"configs": {"cmp": {"plugins": {"vault": plugin(fileName="../plain")["spec"]}}}},
    ],
    ids=["name", "glob", "command", "config-map", "helm-values"],
)
def test_an_app_that_another_plugin_discovers(definition, repo, refusal, migrate):
    repo.write("argocd/plugin.yaml", [definition])
    assert "the plugin vault (argocd/plugin.yaml)" in refusal(application("web", path="plain"))


def test_discovery_that_does_not_apply_is_no_obstacle(repo, migrate):
    repo.write("argocd/plugin.yaml", [plugin(fileName="all.yaml")])
    migrate(application("web", path="chart")).ok()
    migrate(application("web", path="plain", directory={"recurse": True})).ok()
    migrate(application("web", path="plain"), "--no-discovery").ok()


def test_a_placeholder_shows_a_plugin_that_is_defined_elsewhere(repo, migrate):
    repo.write("plain/db.yaml", [resource("v1", "Secret", "db", stringData={"password": "<path:shop/db#password>"})])
    result = migrate(application("web", path="plain"))
    assert (result.status, "Secret/db holds a placeholder" in result.stderr) == (2, True)


def test_the_plugin_form_is_rendered_under_the_sidecars_rules(repo, migrate, web):
    write_files(web.root, {"schema.json": "{}"})
    repo.write("chart/values.schema.json", f'{{"$ref": "{web.url}/schema.json"}}')
    result = migrate(application("web", path="chart"))
    assert (result.status, "the sidecar would refuse" in result.stderr) == (2, True)
    migrate(application("web", path="chart"), CMP_ALLOWED_URLS=web.url).ok()


def test_a_folder_is_migrated_file_by_file(repo, cmp):
    repo.add("one", [SETTINGS]).add("two", [SETTINGS]).add("odd", [SETTINGS], directory={"follow": True})
    repo.write("argocd/values.yaml", "replicas: 1\n")
    printed = cmp("migrate", "argocd", cwd=repo.root)
    assert (printed.status, [app["metadata"]["name"] for app in printed.objects()]) == (1, ["one", "two"])
    assert "crd-steward" not in repo.read("argocd/one.yaml")
    cmp("migrate", "argocd", "--app", "two", "--write", cwd=repo.root).ok()
    report = cmp("migrate", "argocd", "--write", "--format", "json", cwd=repo.root).json()
    assert (report["migrated"], [each["subject"] for each in report["findings"]]) == (["one"], ["argocd/odd.yaml"])
    assert ["crd-steward" in repo.read(f"argocd/{name}.yaml") for name in ("one", "two", "odd")] == [True, True, False]
