"""The promises of the rewrite, on every real release."""

import difflib
import json
import re

import pytest

from tests.harness import corpus, tools
from tests.harness.command import run
from tests.harness.rewriting import replay, rewritten

STRIP_ALL = "owners: [{crds: ['*'], external: bundle}]"


def read_by_yq(text):
    output = run(tools.require("yq"), "--output-format=json", "--indent=0", "select(. != null)", stdin=text).ok()
    return [json.loads(line) for line in output.stdout.splitlines()]


@corpus.each_release()
def test_output_is_the_input_with_the_reported_patches(release, cmp, tmp_path):
    arguments = ("--app", release.name, "--namespace", release.namespace)
    output = cmp("render", release.write(tmp_path), *arguments, "--report", tmp_path / "report.json").ok().stdout
    report = json.loads((tmp_path / "report.json").read_text())

    assert replay(read_by_yq(release.text), report) == read_by_yq(output)
    assert cmp("render", "-", *arguments, stdin=output).ok().stdout == output

    edited = {edit["object"] for edit in report["edits"]}
    before, after = (re.split(r"(?m)^---.*\n", text) for text in (release.text, output))
    changed = [(old, new) for old, new in zip(before, after, strict=False) if old.rstrip("\n") != new.rstrip("\n")]
    assert len(changed) <= len(edited)
    for old, new in changed:
        assert all(
            re.search(r"annotations|labels|sync-|caBundle|preserveUnknown|namespace|{}$", line)
            for line in lost(old, new)
        )


def lost(old, new):
    """The lines of `old` that `new` lacks. Equal ends are cut first, as a CRD is too long for difflib."""
    old, new = old.splitlines(), new.splitlines()
    while old and new and old[-1] == new[-1]:
        del old[-1], new[-1]
    return [line for line in difflib.unified_diff(old, new, n=0) if line.startswith("-") and line[:3] != "---"]


@corpus.each_release("cert-manager", "envoy-gateway", "gateway-api-v1.2.1", "keda", "longhorn", "metallb", "traefik")
def test_an_external_owner_of_everything_leaves_no_crd_applied(release):
    result = rewritten(release.text, STRIP_ALL, release.name, release.namespace, allow_empty=True)
    for name in result.waves("CustomResourceDefinition"):
        assert result.annotations(name)["argocd.argoproj.io/hook"] == "Skip"
    assert {crd["action"] for crd in result.report["crds"]} <= {"stripped", "skipped", "required"}


@corpus.each_release("crossplane", "ingress-nginx", "istiod", "metrics-server")
def test_a_release_that_needs_nothing_gets_no_edit(release):
    result = rewritten(release.text, "", release.name, release.namespace)
    assert [edit["object"] for edit in result.report["edits"] if not edit["object"].startswith("ConfigMap/")] == []
    assert result.text.startswith(release.text)


def test_calico_goes_operator_and_gate_then_resources():
    result = rewritten(corpus.release("tigera-operator").text, "", "calico", "tigera-operator")
    assert result.waves("Deployment", "Installation") == {"Deployment/tigera-operator": -1, "Installation/default": 0}
    assert (len(result.gates), list(result.gated.values())) == (1, [-1] * 4)
    assert result.rules == []


@pytest.mark.parametrize(
    ("name", "rule"),
    [
        ("gatekeeper", "hook-writes-crds"),
        ("ingress-nginx", "webhook-ca-late"),
        ("longhorn", "hook-needs-sync-object"),
    ],
)
def test_a_known_trap_is_reported_and_moves_no_workload(name, rule):
    release = corpus.release(name)
    result = rewritten(release.text, "", name, release.namespace)
    assert rule in result.rules
    assert set(result.waves("Deployment", "DaemonSet", "StatefulSet").values()) <= {0}
    assert result.gates == []


@pytest.mark.parametrize(
    ("name", "operator", "used"),
    [
        ("cloudnative-pg", "cloudnative-pg", "PodMonitor/cloudnative-pg"),
        ("traefik", "traefik", "Gateway/traefik-gateway"),
    ],
)
def test_what_a_release_provides_does_not_wait_for_what_it_uses(name, operator, used):
    release = corpus.release(name)
    result = rewritten(release.text, "", name, release.namespace)
    assert result.wave(f"Deployment/{operator}") <= result.gated[used.partition("/")[0]] < result.wave(used)


def test_gateway_apis_admission_policy_goes_with_its_crds():
    policy = "strip: auto\n"
    policy += "owners: [{crds: ['*.gateway.networking.k8s.io', '*.gateway.networking.x-k8s.io'], app: gateway-api}]"
    result = rewritten(corpus.release("envoy-gateway").text, policy)
    assert not [name for name in result.objects if "safe-upgrades" in name]
    assert "CustomResourceDefinition/backends.gateway.envoyproxy.io" in result.objects
