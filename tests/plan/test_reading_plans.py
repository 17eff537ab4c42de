import json

import pytest

from cmp.commands.plan import model
from cmp.commands.plan.model import Plan, Provider, Requirement
from cmp.commands.plan.reader import read_plan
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
PLAN = Plan(
    name="shop-prerequisites",
    app="shop",
    namespace="shop",
    summary="A summary.",
    inputs={"render": "sha256:00"},
    requirements=(
        Requirement(
            model.BEFORE_APPLY,
            model.CRD,
            "widgets.example.com",
            purpose="A purpose.",
            provider=Provider("app", "crds"),
            api_version="apiextensions.k8s.io/v1",
            group="example.com",
            served_kind="Widget",
            versions=("v1",),
        ),
    ),
    must_observe=("A sentence.",),
    not_proven_by=("a caveat",),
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
    ],
    ids=["clean", "crlf-bom", "utf-16", "empty-documents", "json", "unknown-key"],
)
def test_a_plan_is_read_however_it_was_saved(data):
    assert read_plan(data, "plan.yaml") == PLAN


def test_helm_expts_plan_is_read_as_it_is(shared):
    plan = read_plan((shared / "prerequisite-plan.yaml").read_bytes(), "plan.yaml")
    assert [item.kind for item in plan.requirements] == [model.CRD] * 4 + [
        "CrdBootstrapOperation",
        "NetworkingTargetDecision",
    ]
    assert (len(plan.must_observe), len(plan.not_proven_by)) == (5, 3)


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
    assert read_plan(data, "plan.yaml", "minimal").requirements == ()
    assert read_plan(data, "plan.yaml", "full").requirements == PLAN.requirements
