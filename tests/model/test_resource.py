"""One Resource serves YAML text and dicts alike."""

import copy
from unittest import mock

import pytest

from cmp.argocd.tracking import AppRef
from cmp.kube.manifests import read_manifests, write_manifests
from cmp.kube.resource import Resource
from cmp.output.report import report_json
from cmp.policy.layers import load_policy
from cmp.rewrite.pipeline import rewrite
from cmp.yamltext import loader
from tests.harness import manifests, parts

GROUP = "toys.example.com"
POLICY = """
version: 1
owners: [{crds: ["*.other.example.com"], app: other}]
apps:
  shop:
    patches: [{target: {kind: Service}, patch: [{op: add, path: /spec/ports/0/protocol, value: TCP}]}]
"""
APP = [
    parts.crd(GROUP, "Widget", preserveUnknownFields=False),
    parts.crd("other.example.com", "Gadget"),
    *parts.deployment("operator", parts.WRITES_CRDS, parts.rule(GROUP, "widgets widgets/status gizmos")),
    *parts.webhook("operator", GROUP, "widgets"),
    parts.service("public", type="LoadBalancer"),
    parts.config_map("large", text="x" * 300_000),
    parts.resource(f"{GROUP}/v1", "Widget", "first"),
    parts.resource(f"{GROUP}/v1", "Gizmo", "second"),
]


def test_dicts_are_rewritten_as_text_is_and_never_reach_the_yaml_reader():
    policy, app, given = load_policy(None, None, inline=POLICY), AppRef("shop"), copy.deepcopy(APP)
    from_text = rewrite(read_manifests(manifests.dump(APP).encode(), "input"), policy, app, parts.NAMESPACE)

    with mock.patch.object(loader, "Parser", side_effect=AssertionError("a dict went through the YAML reader")):
        from_dicts = rewrite(list(map(Resource.from_object, given)), policy, app, parts.NAMESPACE)
        report, output = report_json(from_dicts), write_manifests(from_dicts.resources)

    assert manifests.load(output) == manifests.load(write_manifests(from_text.resources))
    assert report == report_json(from_text)
    assert {"too large for client-side apply", "a patch in the policy"} <= {edit["reason"] for edit in report["edits"]}
    assert given == APP


@pytest.mark.parametrize("padding", ["", "x" * 1000], ids=["small", "large"])
def test_both_forms_answer_alike(padding):
    data = parts.resource("apps/v1", "Deployment", "web", {"a": "b"}, {"c": "d"}, "shop", spec={"note": padding})
    forms = Resource.from_object(data), Resource.from_text(manifests.dump([data]).encode())
    patch = [{"op": "add", "path": "/spec/replicas", "value": 2}, {"op": "remove", "path": "/metadata/labels/c"}]
    for each in forms:
        assert (each.key, each.subject) == (("apps", "Deployment", "shop", "web"), "Deployment/shop/web")
        assert (each.get("spec", "note"), each.get("spec", "absent", "deeper"), each.data) == (padding, None, data)
        edited = each.patched(patch)
        assert (edited.get("spec", "replicas"), edited.labels, edited.is_text) == (2, {}, each.is_text)
        assert each.labels == {"c": "d"}
