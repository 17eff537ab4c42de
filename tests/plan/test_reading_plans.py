import json

import pytest

from cmp.commands.plan.plan_file import (
    CRD_KIND,
    Plan,
    PlanBase,
    PlanMetadata,
    PlanSpec,
    ProvidedBy,
    Requirement,
    Serves,
    read_plan,
)
from cmp.errors import StewardError
from cmp.yamltext.emitter import dump

# As version 1 stores it. Later releases must go on reading this text.
STORED = """\
schemaVersion: 1
apiVersion: crd-steward/v1
kind: TargetPrerequisitePlan
metadata:
  name: shop-prerequisites
  app: shop
  destinationNamespace: shop
spec:
  summary: A summary.
  inputs:
    render: sha256:00
  bases:
    default:
      requiredBeforeApply:
      - kind: CustomResourceDefinition
        name: widgets.example.com
        namespace: cluster
        apiVersion: apiextensions.k8s.io/v1
        status: target-prerequisite
        purpose: A purpose.
        providedBy:
          type: app
          name: crds
        serves:
          group: example.com
          kind: Widget
          versions:
          - v1
      requiredBeforeObserve: []
      mustObserve:
      - A sentence.
  notProvenBy:
  - a caveat
"""
WIDGETS = Requirement(
    CRD_KIND,
    "widgets.example.com",
    api_version="apiextensions.k8s.io/v1",
    purpose="A purpose.",
    provided_by=ProvidedBy("app", "crds"),
    serves=Serves("example.com", "Widget", ("v1",)),
)
PLAN = Plan(
    PlanMetadata("shop-prerequisites", "shop", "shop"),
    PlanSpec("A summary.", {"render": "sha256:00"}, ("a caveat",)),
    PlanBase((WIDGETS,), must_observe=("A sentence.",)),
)


def test_version_1_is_written_as_it_is_stored():
    assert dump(PLAN.to_json()).decode() == STORED


@pytest.mark.parametrize(
    "data",
    [
        STORED.encode(),
        STORED.replace("\n", "\r\n").encode("utf-8-sig"),
        STORED.encode("utf-16"),
        f"---\n# a comment\n---\n{STORED}---\n".encode(),
        json.dumps(PLAN.to_json()).encode(),
        f"{STORED}  evidence: {{from: another tool}}\n".encode(),
        STORED.replace("requiredBeforeObserve: []", "requiredBeforeObserve:").encode(),
    ],
    ids=["clean", "crlf-bom", "utf-16", "empty-documents", "json", "unknown-key", "null"],
)
def test_a_plan_is_read_however_it_was_saved(data):
    assert read_plan(data, "plan.yaml") == PLAN


def test_helm_expts_plan_is_read_as_it_is(shared):
    plan = read_plan((shared / "prerequisite-plan.yaml").read_bytes(), "plan.yaml")
    assert [item.kind for _, item in plan.base.requirements] == [CRD_KIND] * 4 + [
        "CrdBootstrapOperation",
        "NetworkingTargetDecision",
    ]
    assert (len(plan.base.must_observe), len(plan.not_proven_by)) == (5, 3)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("TargetPrerequisitePlan", "ConfigMap", "plan.yaml is no plan"),
        ("schemaVersion: 1", "schemaVersion: 2", "schemaVersion is 2, and this release reads 1"),
        ("crd-steward/v1", "crd-steward/v2", "Upgrade crd-steward"),
        ("  bases:", "  basis:", "spec.bases is missing or empty"),
        ("requiredBeforeApply", "requiredBeforApply", "Did you mean requiredBeforeApply?"),
        ("        name: widgets.example.com\n", "", "spec.bases.default.requiredBeforeApply[0].name is missing"),
        ("requiredBeforeObserve: []", "requiredBeforeObserve: all", "requiredBeforeObserve must be a list"),
        ("- A sentence.", "- {a: b}", "mustObserve[0] must be text"),
        ("app: shop", "app: 7", "plan.yaml: metadata.app must be text. Correct it"),
    ],
)
def test_a_bad_plan_is_refused_with_the_place(old, new, message):
    with pytest.raises(StewardError) as refusal:
        read_plan(STORED.replace(old, new).encode(), "plan.yaml")
    assert message in str(refusal.value)


def test_one_of_several_bases_must_be_chosen():
    data = STORED.replace("    default:\n", "    minimal: {}\n    full:\n").encode()
    with pytest.raises(StewardError, match="Give --base one of: minimal, full"):
        read_plan(data, "plan.yaml")
    assert read_plan(data, "plan.yaml", "minimal").base.requirements == []
    assert read_plan(data, "plan.yaml", "full").base == PLAN.base
