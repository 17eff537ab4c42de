"""The registry of rules, and the examples in docstrings."""

import doctest
import importlib
from unittest import mock

import pytest

from cmp.catalogue import all_rules
from cmp.findings import REGISTRY, Checks, Finding, Problem, rule
from cmp.review.report import digest, formats
from tests.harness.tools import ROOT


def test_one_decorated_function_is_a_whole_rule():
    checks, before = Checks(), all_rules()
    with mock.patch.dict(REGISTRY):

        @checks.rule("too-long", "warning", "A name is too long.")
        def too_long(name):
            if len(name) > 3:
                yield Problem(name, "Shorten it.")

        assert {*all_rules()} - {*before} == {too_long}
    assert (checks("abc"), checks("abcd")) == ([], [Finding("too-long", "warning", "abcd", "Shorten it.")])


def test_a_name_cannot_be_registered_twice():
    taken = all_rules()[0]
    with pytest.raises(ValueError, match=f"both define the rule {taken.name}"):
        rule(taken.name, "error", "Another.")(list)
    assert REGISTRY[taken.name] is taken


def test_the_rules_that_a_review_names_exist():
    assert {*digest.GRAVE, *digest.QUOTING, *formats.COMPATIBLE} <= {each.name for each in all_rules()}


@pytest.mark.parametrize(
    "module",
    [
        ".".join(path.relative_to(ROOT).with_suffix("").parts)
        for path in sorted(ROOT.glob("cmp/**/*.py"))
        if ">>> " in path.read_text()
    ],
)
def test_the_examples_in_docstrings_hold(module):
    results = doctest.testmod(importlib.import_module(module))
    assert (results.failed, results.attempted > 0) == (0, True)
