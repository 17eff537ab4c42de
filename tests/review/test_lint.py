import pytest

from tests.harness import corpus, manifests
from tests.harness.parts import crd

TEXT = {"type": "string", "description": "Some text."}


def widgets(required=(), **properties):
    spec = {"type": "object", "description": "The wish.", "properties": properties, "required": list(required)}
    made = crd("example.com", "Widget", spec_schema=spec)
    root = made["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    root["description"] = root["properties"]["status"]["description"] = "A widget."
    return made


def checked(rule, **more):
    return {**TEXT, "x-kubernetes-validations": [{"rule": rule}], **more}


def changed(change):
    made = widgets()
    change(made, made["spec"]["versions"][0])
    return made


@pytest.fixture
def lint(cmp, tmp_path):
    def run(definition, *flags):
        (tmp_path / "crd.yaml").write_text(manifests.dump([definition]))
        return [
            each["rule"]
            for each in cmp("lint", "crd.yaml", "--format", "json", *flags, cwd=tmp_path).json()["findings"]
        ]

    return run


CASES = {
    "bool-toggle": widgets(enabled={**TEXT, "type": "boolean"}),
    "cel-unbounded": widgets(name=checked("self.startsWith('a')")),
    "cel-empty-string": widgets(name=checked("self != ''", maxLength=9)),
    "missing-description": widgets(name={"type": "string"}),
    "required-with-default": widgets(["name"], name={**TEXT, "default": "a"}),
    "unenforced-constraint": widgets(count={"type": "integer", "description": "Must be at least 1."}),
    "shared-type-redefined": widgets(podSelector={**TEXT, "type": "object", "properties": {"matchLabels": TEXT}}),
    "list-type-missing": widgets(names={**TEXT, "type": "array", "items": TEXT}),
    "status-without-subresource": changed(lambda made, version: version.pop("subresources")),
    "non-structural": widgets(name={"description": "No type."}),
    "storage-version-count": changed(lambda made, version: version.update(storage=False)),
    "crd-name": changed(lambda made, version: made["metadata"].update(name="widget.example.com")),
}


def test_a_crd_that_follows_the_conventions_is_quiet(lint):
    assert (
        lint(widgets(name=checked("size(self) > 0", maxLength=9), mode={**TEXT, "enum": ["Enabled", "Disabled"]})) == []
    )


@pytest.mark.parametrize("rule", CASES)
def test_each_violation_is_one_finding(rule, lint):
    assert lint(CASES[rule]) == [rule]


def test_a_base_hides_old_violations(lint, tmp_path):
    (tmp_path / "old.yaml").write_text(manifests.dump([widgets(name={"type": "string"})]))
    new = widgets(name={"type": "string"}, enabled={**TEXT, "type": "boolean"})
    assert lint(new, "--base", "old.yaml") == ["bool-toggle"]


def test_a_licence_header_can_be_required(lint, tmp_path):
    (tmp_path / ".cmp.yaml").write_text("version: 1\nlint: {licenceHeader: 'SPDX-License-Identifier: Apache-2.0'}")
    assert lint(widgets()) == ["licence-header"]


def test_kubernetes_own_types_do_not_flood_the_report(cmp, shared):
    findings = cmp("lint", "-", "--format", "json", stdin=corpus.release("prometheus-operator-crds").text).json()[
        "findings"
    ]
    assert findings and not [each for each in findings if "containers[*].securityContext" in each["message"]]
