import shlex

import pytest

from tests.harness import corpus
from tests.harness.parts import config_map, crd
from tests.harness.repository import Repository

WIDGETS = crd("example.com", "Widget")


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path).add("crds", [WIDGETS]).add("stack", [WIDGETS, config_map("settings")])


def conflicts(cmp, repository):
    findings = cmp("audit", repository.root, "--format", "json").json()["findings"]
    assert [
        finding for finding in findings if finding["rule"] == "crd-missing" and finding["severity"] == "error"
    ] == []
    return {finding["subject"] for finding in findings if finding["rule"].endswith("multiple-owners")}


def init_and_migrate(cmp, repository):
    """Run `init`, then the commands that it prints."""
    output = cmp("init", cwd=repository.root).ok().stdout
    commands = [shlex.split(line)[1:] for line in output.splitlines() if line.startswith("  cmp migrate ")]
    for command in commands:
        cmp(*command, cwd=repository.root).ok()
    return [command[command.index("--app") + 1] for command in commands]


def test_init_and_migrate_end_a_conflict(cmp, repository):
    assert conflicts(cmp, repository) == {"widgets.example.com"}
    assert init_and_migrate(cmp, repository) == ["stack"]
    assert conflicts(cmp, repository) == set()


def test_init_and_migrate_end_the_conflicts_of_real_releases(cmp, tmp_path):
    repository = Repository(tmp_path)
    for name in (
        "kube-prometheus-stack",
        "prometheus-operator-crds",
        "envoy-gateway",
        "gateway-api-v1.2.1",
        "gateway-api-v1.6.1",
    ):
        release = corpus.release(name)
        repository.add(name, release.text, namespace=release.namespace)
    assert {"prometheuses.monitoring.coreos.com", "gateways.gateway.networking.k8s.io"} < conflicts(cmp, repository)
    assert init_and_migrate(cmp, repository) == ["envoy-gateway", "gateway-api-v1.2.1", "kube-prometheus-stack"]
    assert conflicts(cmp, repository) == set()


def test_a_policy_is_never_overwritten_but_can_be_added_to(cmp, repository):
    repository.write(".cmp.yaml", "version: 1\n")
    refused = cmp("init", repository.root)
    assert (refused.status, "never overwritten" in refused.stderr) == (2, True)
    [printed] = cmp("init", repository.root, "--dry-run").ok().objects()
    assert printed["owners"] == [{"crds": ["widgets.example.com"], "app": "crds"}]
    assert repository.read(".cmp.yaml") == "version: 1\n"


def test_an_app_that_cannot_be_rendered_stops_it_unless_allowed(cmp, repository):
    refused = cmp("init", repository.add("broken", None).root)
    assert (refused.status, "apps/broken" in refused.stderr, (repository.root / ".cmp.yaml").exists()) == (
        2,
        True,
        False,
    )
    report = cmp("init", repository.root, "--allow-incomplete", "--format", "json").ok().json()
    assert report["policy"] == repository.read(".cmp.yaml")
    assert [each["app"] for each in report["coverage"]["missed"]] == ["broken"]
    assert [(entry["app"], entry["file"]) for entry in report["migrate"]] == [("stack", "argocd/stack.yaml")]


def test_a_folder_with_no_apps_gets_no_policy(cmp, tmp_path):
    assert (cmp("init", tmp_path).status, list(tmp_path.iterdir())) == (2, [])
