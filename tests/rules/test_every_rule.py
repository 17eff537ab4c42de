"""Every rule has a case that must raise it, and one that must not. A new rule fails here until it has both."""

import pytest

from cmp.catalogue import all_rules
from tests.harness.cluster import Cluster
from tests.rules import live, quiet, render, repository, review
from tests.rules.case import Checkout

CASES = [*render.CASES, *repository.CASES, *review.CASES, *live.CASES]
SEVERITIES = {rule.name: rule.severity for rule in all_rules()}


@pytest.fixture(scope="session")
def rules_cluster():
    """Not `shared_cluster`: these cases leave CRDs that are broken on purpose."""
    with Cluster() as started:
        yield started


def test_every_rule_has_a_case():
    assert {case.rule for case in CASES} == {name for _, names in quiet.RUNS for name in names} == set(SEVERITIES)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.rule)
def test_the_case_raises_its_rule(case, request, tmp_path):
    findings = case.run(Checkout(tmp_path / "repo", request.getfixturevalue))
    raised = [each for each in findings if (each["rule"], each["subject"]) == (case.rule, case.subject)]
    assert raised, [(each["rule"], each["subject"]) for each in findings]
    assert {each["severity"] for each in raised} == {SEVERITIES[case.rule]}
    said = " ".join(text for each in raised for text in (each["message"], *each.get("apps", ())))
    assert [words for words in case.mentions if words not in said] == [], said


@pytest.mark.parametrize(("run", "names"), quiet.RUNS, ids=[names[0] for _, names in quiet.RUNS])
def test_a_near_case_stays_quiet(run, names, request, tmp_path):
    findings = run(Checkout(tmp_path / "repo", request.getfixturevalue))
    assert [(each["rule"], each["message"]) for each in findings if each["rule"] in names] == []
