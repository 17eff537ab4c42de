"""Who provides a kind: the audit gives the answer that the render and the plan give."""

import json
import random
from typing import get_args

import pytest
import yaml
from click.testing import CliRunner

from cmp.argocd.tracking import AppRef
from cmp.cli import plan
from cmp.dependencies.kinds import Source
from cmp.kube.resource import Resource
from cmp.policy.reader import read_policy
from cmp.rewrite.pipeline import rewrite
from tests.harness.parts import NAMESPACE, PLUGIN, WRITES_CRDS, config_map, crd, deployment, hook, resource, rule
from tests.harness.repository import Repository

TOYS, CONSTRAINTS, METRICS = "toys.example.com", "constraints.gatekeeper.sh", "metrics.other.test"
WIDGET = resource(f"{TOYS}/v1", "Widget", "first")
CONSTRAINT = resource(f"{CONSTRAINTS}/v1beta1", "TeamLabel", "everywhere")
READING = resource(f"{METRICS}/v1", "Reading", "first")

TEMPLATE = resource(
    "templates.gatekeeper.sh/v1",
    "ConstraintTemplate",
    "teamlabel",
    spec={"crd": {"spec": {"names": {"kind": "TeamLabel"}}}},
)
COMPOSITE = resource(
    "apiextensions.crossplane.io/v1",
    "CompositeResourceDefinition",
    f"widgets.{TOYS}",
    spec={"group": TOYS, "names": {"kind": "Widget", "plural": "widgets"}},
)
SUBSCRIPTION = resource(
    "operators.coreos.com/v1alpha1", "Subscription", "toys", {"crd-steward/installs-crds": f"widgets.{TOYS}"}
)
API_SERVICE = resource(
    "apiregistration.k8s.io/v1",
    "APIService",
    f"v1.{METRICS}",
    spec={"group": METRICS, "version": "v1", "service": {"name": "metrics", "namespace": NAMESPACE}},
)
PLATFORM = "owners: [{crds: ['*.templates.gatekeeper.sh', '*.operators.coreos.com'], external: platform}]"

# What the app has, a resource of the kind that this makes exist, and the name and owner in the audit's report.
INSTALLERS = {
    "definition": (TEMPLATE, CONSTRAINT, f"teamlabel.{CONSTRAINTS}", "maker (operator)"),
    "declared": (SUBSCRIPTION, WIDGET, f"widgets.{TOYS}", "maker (operator)"),
    "aggregated": (API_SERVICE, READING, f"Reading.{METRICS}", "maker (APIService)"),
}


@pytest.fixture
def repo(tmp_path):
    return Repository(tmp_path / "repo")


@pytest.mark.parametrize("source", [{}, {"plugin": PLUGIN}], ids=["native", "plugin"])
@pytest.mark.parametrize(("installer", "used", "name", "owner"), INSTALLERS.values(), ids=INSTALLERS)
def test_a_kind_made_at_run_time_is_provided_to_its_own_app_and_to_others(
    installer, used, name, owner, source, cmp, repo
):
    repo.write_policy(PLATFORM).add("maker", [installer, used, config_map("notes")], **source)
    repo.add("user", [used], **source).add("far", [used], cluster="east", **source)
    report = cmp("audit", "--format", "json", cwd=repo.root).json()
    assert [each["apps"] for each in report["findings"] if each["rule"] == "crd-missing"] == [["far"]]
    [here] = [each for each in report["clusters"] if each["name"] == "in-cluster"]
    assert [(each["name"], each["owner"]) for each in here["crds"] if each["kind"] == used["kind"]] == [(name, owner)]
    assert {app["name"]: app["needs"] for app in here["apps"]} == {"maker": [], "user": ["maker"]}


def test_an_installer_that_only_another_app_needs(cmp, repo):
    repo.write_policy(PLATFORM).add("maker", [TEMPLATE, SUBSCRIPTION]).add("user", [CONSTRAINT, WIDGET])
    report = cmp("audit", "--format", "json", cwd=repo.root).ok().json()
    assert [(each["rule"], each["apps"]) for each in report["findings"]] == [
        ("consumer-not-after-owner", ["user", "maker"])
    ]


def test_a_right_to_write_a_crd_does_not_stand_in_for_its_absent_owner(cmp, repo):
    objects = [crd(TOYS, "Widget"), *deployment("operator", WRITES_CRDS, rule(TOYS, "widgets"))]
    repo.write_policy(f"owners: [{{crds: ['*.{TOYS}'], app: platform}}]")
    repo.add("shop", objects, namespace=NAMESPACE, plugin=PLUGIN)
    rules = {each["rule"] for each in cmp("audit", "--format", "json", cwd=repo.root).json()["findings"]}
    assert rules >= {"crd-missing", "crd-second-writer"}


PARTS = [
    [crd(TOYS, "Widget")],
    [crd("games.test", "Puzzle")],
    [TEMPLATE],
    [COMPOSITE],
    [SUBSCRIPTION],
    [API_SERVICE],
    deployment("operator", WRITES_CRDS, rule(TOYS, "widgets"), rule("games.test", "puzzles")),
    deployment("reader", rule(METRICS, "readings")),
    hook("before", "pre-install", WRITES_CRDS, rule(METRICS, "readings")),
    hook("after", "post-install", WRITES_CRDS, rule(TOYS, "widgets")),
]


def generated_app(name, chance):
    """An app that uses three custom kinds and may provide any of them, and its policy."""
    parts = [part for part in PARTS if chance.random() < 0.25]
    objects = [config_map("notes"), WIDGET, CONSTRAINT, READING, *(item for part in parts for item in part)]
    owners = [
        {"crds": [chance.choice(patterns)], chance.choice(["app", "operator", "external"]): chance.choice([name, "x"])}
        for patterns in ([f"*.{TOYS}", f"widgets.{TOYS}", "*"], [f"*.{METRICS}"], [f"*.{CONSTRAINTS}"])
        if chance.random() < 0.4
    ]
    order = {"infer": chance.random() < 0.8}
    if chance.random() < 0.2:
        order["installs"] = [{"by": "Deployment/reader", "crds": [f"*.{METRICS}"]}]
    policy = {
        "version": 1,
        "owners": owners,
        "strip": chance.choice(["auto", "skip"]),
        "apps": {name: {"order": order}},
    }
    return objects, yaml.safe_dump(policy)


def planned_providers(folder, name):
    """By kind, the type and name of the provider in the app's plan."""
    arguments = [str(folder), "--app", name, "--namespace", NAMESPACE, "--format", "json"]
    result = CliRunner().invoke(plan.command, arguments, catch_exceptions=False)
    sections = json.loads(result.stdout)["spec"]["bases"]["default"]
    items = [*sections["requiredBeforeApply"], *sections["requiredBeforeObserve"]]
    return {
        each["serves"]["kind"]: (each["providedBy"]["type"], each["providedBy"].get("name", ""))
        for each in items
        if "serves" in each
    }


def test_render_audit_and_plan_agree_on_every_kinds_provider(cmp, repo):
    chance = random.Random(11)
    apps = {f"app{number}": generated_app(f"app{number}", chance) for number in range(120)}
    for name, (objects, policy) in apps.items():  # each on a cluster of its own, so that no other app provides for it
        repo.add(name, objects, cluster=name, namespace=NAMESPACE, plugin=PLUGIN).write(
            f"apps/{name}/.cmp.yaml", policy
        )
    report = cmp("audit", "--format", "json", cwd=repo.root).json()
    assert report["coverage"]["missed"] == []
    missing = {(*each["apps"], each["subject"]) for each in report["findings"] if each["rule"] == "crd-missing"}

    reached = set()
    for cluster in report["clusters"]:
        name = cluster["name"]
        objects, policy = apps[name]
        resources = [Resource.from_object(each) for each in objects]
        rendered = rewrite(resources, read_policy(policy.encode(), ".cmp.yaml"), AppRef(name), NAMESPACE)
        audited = {each["kind"]: each for each in cluster["crds"]}
        planned = planned_providers(repo.root / "apps" / name, name)
        for provider in rendered.providers:
            reached.add(provider.source)
            row, owner, case = audited[provider.kind], provider.rule, (name, provider, policy)
            this_app = {"rendered": ("app", name), "aggregated": None}.get(provider.source, ("operator", name))
            outside = (owner.kind, owner.label) if owner else ("unknown", "")
            assert planned.get(provider.kind) == (this_app if provider.is_this_app else outside), case

            assert (row["shippedBy"] == [name]) == (provider.source == "rendered"), case
            assert row["declared"] == (owner and owner.kind), case
            is_provided = provider.is_this_app or outside[0] == "external" or outside == ("operator", name)
            assert ((name, row["name"]) not in missing) == is_provided, case
            if not owner:
                suffix = {"rendered": "", "aggregated": " (APIService)"}.get(provider.source, " (operator)")
                assert row["owner"] == (name + suffix if provider.is_this_app else None), case
    assert reached == set(get_args(Source)) - {"wait"}  # that takes a second app: see tests/waits
