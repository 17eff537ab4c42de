import pytest

from cmp.commands.init.checks import findings_of
from cmp.commands.init.policy_text import policy_text
from cmp.commands.init.proposal import propose
from cmp.policy.model import Policy
from cmp.policy.reader import read_policy
from cmp.repository.load import load_repository
from tests.harness.parts import config_map, crd, resource, text_fields, with_metadata
from tests.harness.repository import Repository

WIDGETS = "widgets.example.com"
APP = config_map("settings")


def widgets(*fields, **more):
    return crd("example.com", "Widget", spec_schema=text_fields("size", *fields), **more)


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path)


def proposed(repository, **options):
    """The policy as its reader takes it, its comments as one line, and the findings."""
    proposal = propose(load_repository(repository.root), **options)
    text = policy_text(proposal)
    comments = " ".join(line.strip(" #") for line in text.splitlines() if line.lstrip().startswith("#"))
    findings = {(finding.rule, finding.subject): finding.message for finding in findings_of(proposal, Policy())}
    return read_policy(text.encode(), ".cmp.yaml"), comments, findings


def test_a_dedicated_app_wins_and_the_other_must_be_migrated(repository):
    repository.add("a-stack", [widgets(), APP]).add("z-crds", [widgets()])
    policy, comments, findings = proposed(repository)
    assert (policy.owner_of_crd(WIDGETS).names, policy.strip) == (("z-crds",), "skip")
    assert "z-crds: it is a dedicated CRD app, and its copy loses nothing" in comments
    assert list(findings) == [("needs-migration", "a-stack")]


def test_a_dedicated_app_wins_with_a_warning_when_its_copy_is_poorer(repository):
    repository.add("stack", [widgets("colour"), APP]).add("crds", [widgets()])
    policy, comments, findings = proposed(repository)
    assert policy.owner_of_crd(WIDGETS).names == ("crds",)
    assert "Loses 1 field (spec.colour) of the copy in stack" in comments
    assert "spec.colour" in findings["owner-copy-loses", WIDGETS]


@pytest.mark.parametrize("richer", [widgets("colour"), widgets(versions=("v1", "v2"))], ids=["field", "version"])
def test_otherwise_the_copy_that_loses_nothing_wins(repository, richer):
    repository.add("a", [widgets(), APP]).add("b", [richer, APP]).add("c", [widgets(), APP])
    policy, comments, findings = proposed(repository)
    assert policy.owner_of_crd(WIDGETS).names == ("b",)
    assert "b: its copy loses nothing. Also shipped by a, c." in comments
    assert ("owner-copy-loses", WIDGETS) not in findings


def test_it_says_when_no_copy_covers_the_others(repository):
    repository.add("a", [widgets("colour"), APP]).add("b", [widgets("shape", "weight"), APP])
    policy, comments, findings = proposed(repository)
    assert policy.owner_of_crd(WIDGETS).names == ("b",)
    assert "no copy covers the others" in comments
    assert "no copy covers the others" in findings["owner-copy-loses", WIDGETS]


def test_equal_copies_go_with_the_rest_of_their_group(repository):
    gadgets = crd("example.com", "Gadget")
    repository.add("a", [widgets(), gadgets, APP]).add("b", [widgets("colour"), gadgets, APP])
    assert proposed(repository)[0].owner_of_crd("gadgets.example.com").names == ("b",)


def test_a_crd_that_only_the_loser_ships_stays_with_it(repository):
    repository.add("crds", [widgets()]).add("stack", [widgets(), crd("example.com", "Gadget"), APP])
    assert proposed(repository)[0].owner_of_crd("gadgets.example.com") is None
    assert proposed(repository, everything=True)[0].owner_of_crd("gadgets.example.com").names == ("stack",)


def test_every_cluster_keeps_a_supplier(repository):
    repository.add("eu-crds", [widgets()], "eu").add("eu-stack", [widgets(), APP], "eu").add(
        "us-stack", [widgets(), APP], "us"
    )
    policy, _, findings = proposed(repository)
    assert policy.owner_of_crd(WIDGETS).names == ("eu-crds", "us-stack")
    assert list(findings) == [("needs-migration", "eu-stack")]


def test_one_shipper_on_each_cluster_is_no_conflict(repository):
    repository.add("eu", [widgets()], "eu").add("us", [widgets("colour")], "us")
    assert proposed(repository)[0].owners == ()


def test_an_unrendered_app_may_be_its_clusters_only_supplier(repository):
    repository.add("eu-crds", [widgets()], "eu").add("eu-stack", [widgets(), APP], "eu")
    repository.add("eu-broken", None, "eu").add("us-broken", None, "us")
    policy, _, findings = proposed(repository)
    assert policy.owner_of_crd(WIDGETS).names == ("eu-crds", "us-broken")
    assert ("proposal-incomplete", "eu-broken, us-broken") in findings


def test_a_copy_that_is_never_applied_cannot_own(repository):
    repository.add("tests", [with_metadata(widgets("colour"), annotations={"helm.sh/hook": "test"})])
    repository.add("a", [widgets(), APP]).add("b", [widgets(), APP])
    assert proposed(repository)[0].owner_of_crd(WIDGETS).names == ("a",)


def test_a_shared_namespace_goes_to_all_its_apps_so_that_any_can_come_first(repository):
    enforced = resource("v1", "Namespace", "shared", labels={"pod-security.kubernetes.io/enforce": "restricted"})
    repository.add("a", [resource("v1", "Namespace", "shared"), APP]).add("b", [enforced, APP])
    assert proposed(repository)[0].owner_of_namespace("shared").names == ("a", "b")


def test_what_a_deeper_policy_assigns_is_left_alone(repository):
    repository.add("a", [widgets(), APP], plugin={"name": "crd-steward"}).add("b", [widgets(), APP])
    repository.write("apps/a/.cmp.yaml", f"version: 1\nowners: [{{crds: [{WIDGETS}], app: b}}]\n")
    assert proposed(repository)[0].owners == ()


def test_a_name_that_yaml_would_misread_stays_text(repository):
    repository.add("no", [widgets()]).add("123", [widgets(), APP])
    assert proposed(repository)[0].owner_of_crd(WIDGETS).names == ("no",)
