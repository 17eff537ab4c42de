"""`cmp audit` and `cmp init` know which apps the proxy covers, and the plugin pays nothing for it."""

import sys

import pytest

from tests.harness import parts
from tests.harness.command import run
from tests.harness.parts import REPO_URL, application, config_map, crd
from tests.harness.repository import Repository, write_files

WIDGETS = crd("example.com", "Widget")
OWNER = "owners: [{crds: ['*.example.com'], app: platform}]"


@pytest.fixture
def repo(tmp_path):
    return Repository(tmp_path / "repo").add("platform", [WIDGETS]).add("shop", [WIDGETS, config_map("a")])


@pytest.fixture
def ask(cmp, repo, tmp_path):
    def asked(proxy: str, *command: str):
        (tmp_path / "policy.yaml").write_text(f"version: 1\nproxy: {proxy}")
        return cmp(*command, "--format=json", cwd=repo.root, env={"CMP_POLICY": tmp_path / "policy.yaml"})

    return asked


def errors(result) -> str:
    return " ".join(each["message"] for each in result.json()["findings"] if each["severity"] == "error")


def test_the_audit_takes_a_covered_app_for_rewritten(repo, ask):
    repo.write_policy(OWNER + '\nproxy: {apps: ["*"]}')
    covered = ask("{apps: [shop]}", "audit")
    assert errors(covered) == ""
    modes = {app["name"]: app["mode"] for cluster in covered.json()["clusters"] for app in cluster["apps"]}
    assert modes == {"platform": "native", "shop": "proxy"}

    assert "cmp migrate" in errors(ask('{apps: ["*"], except: [shop]}', "audit"))
    observed = errors(ask("{apps: [shop], mode: observe}", "audit"))
    assert "proxy.mode: rewrite" in observed and "cmp migrate" not in observed


@pytest.mark.parametrize("command", [("audit",), ("init", "--dry-run")])
@pytest.mark.parametrize("mode", ["rewrite", "observe"])
def test_with_no_owner_yet_only_an_uncovered_app_is_told_to_come_in(command, mode, ask):
    assert "the proxy or the plugin" not in ask(f'{{apps: ["*"], mode: {mode}}}', *command).stdout
    assert "the proxy or the plugin" in ask(f"{{apps: [platform], mode: {mode}}}", *command).stdout


@pytest.mark.parametrize("has_ref", [True, False])
def test_a_chart_sees_the_repositorys_policy_only_through_a_ref(has_ref, repo, ask, tmp_path, helm4):
    chart = write_files(tmp_path / "chart", parts.chart([WIDGETS, config_map("a")]))
    app = application("shop", "apps", repoURL="https://charts.example.com", chart="chart", targetRevision="1.0.0")
    app["spec"]["sources"] = [app["spec"].pop("source"), *[{"repoURL": REPO_URL, "ref": "values"}] * has_ref]
    repo.write("argocd/shop.yaml", [app])
    mapped = f"--repo-map=https://charts.example.com={chart}"

    proposal = ask('{apps: ["*"]}', "init", mapped).json()
    assert [each["rule"] for each in proposal["findings"]] == ([] if has_ref else ["policy-out-of-reach"])
    assert ("The proxy does not see that rule" in errors(ask('{apps: ["*"]}', "audit", mapped))) != has_ref


def test_a_render_imports_none_of_the_proxys_libraries():
    loaded = run(sys.executable, "-c", "import sys, cmp.cli.render; print(*sys.modules)").ok().stdout.split()
    assert {"grpc", "google.protobuf", "cryptography", "prometheus_client"}.isdisjoint(loaded)
