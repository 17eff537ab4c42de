"""`cmp audit --base` on a pull request."""

import pytest

from tests.harness.parts import application, config_map, crd, in_wave, resource
from tests.harness.repository import Repository

SETTINGS = config_map("settings")
WIDGETS, WIDGET = crd("toys.test", "Widget"), resource("toys.test/v1", "Widget", "first")
GADGETS, GADGET = crd("tools.test", "Gadget"), resource("tools.test/v1", "Gadget", "first")


@pytest.fixture
def repo(tmp_path):
    """It has one warning, and one app that cannot be rendered."""
    return Repository(tmp_path).add("toys", [WIDGETS]).add("shop", [WIDGET]).add("broken", None)


@pytest.fixture
def audit(cmp, repo):
    return lambda *flags: cmp("audit", "--base", "HEAD", "--allow-incomplete", *flags, cwd=repo.root)


def errors(result):
    return [each["rule"] for each in result.json()["findings"] if each["severity"] == "error"]


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_a_change_that_does_nothing_is_one_line(form, repo, audit):
    repo.commit()
    repo.write("argocd/shop.yaml", "# Moves every line.\n" + repo.read("argocd/shop.yaml")).add("other", [SETTINGS])
    [line] = audit("--format", form).ok().stdout.splitlines()
    assert line.endswith("no CRD changes and no new findings. As at the base: 1 warning, 1 app not audited.")


def test_only_what_is_new_or_fixed_is_shown_and_marked(repo, audit):
    repo.add("tools", [GADGETS]).add("yard", [GADGET]).commit()
    repo.add("yard", [SETTINGS]).add("copy", [GADGETS])
    for form in ("text", "markdown"):
        said = audit("--format", form).stdout
        assert "crd-multiple-owners" in said and "yard" in said.partition("Fixed")[2]
        assert "shop" not in said and "broken" not in said
    report = audit("--format", "json").json()
    marks = {(each["rule"], each["subject"]): each["new"] for each in report["findings"]}
    assert marks == {("crd-multiple-owners", "gadgets.tools.test"): True, ("consumer-not-after-owner", "shop"): False}
    assert ([each["subject"] for each in report["fixed"]], report["coverage"]["missed"][0]["new"]) == (["yard"], False)
    states = {each["ruleId"]: each["baselineState"] for each in audit("--format", "sarif").json()["runs"][0]["results"]}
    assert states == {
        "crd-multiple-owners": "new",
        "consumer-not-after-owner": "unchanged",
        "app-not-audited": "unchanged",
    }


def test_an_old_error_still_fails_and_the_line_says_so(repo, audit):
    repo.add("copy", [WIDGETS]).commit()
    result = audit()
    assert (result.status, "As at the base: 1 error" in result.stdout) == (1, True)


def test_removing_a_provider_fails_despite_an_unrelated_gap(repo, audit):
    repo.commit()
    repo.add("toys", [SETTINGS])
    assert errors(audit("--format", "json")) == ["change-removes-provider"]


def test_a_provider_that_no_longer_renders_is_a_gap_and_fixes_nothing(repo, audit):
    repo.commit()
    repo.write("apps/toys/all.yaml", "apiVersion: v1\nkind: [\nmetadata: {}")
    result = audit("--format", "json")
    assert (errors(result), result.json()["fixed"]) == ([], [])
    assert "toys" in audit().stdout.partition("Not audited")[2]


@pytest.mark.parametrize(("wave", "expected"), [(3, []), (1, ["change-breaks-cold-start"])])
def test_an_app_that_no_longer_waits_for_its_provider_fails(wave, expected, repo, audit):
    def parent(yard):
        children = {"tools": 1, "yard": yard}
        repo.add("root", [in_wave(n, application(name, path=f"parts/{name}")) for name, n in children.items()])

    repo.write("parts/tools/all.yaml", [GADGETS]).write("parts/yard/all.yaml", [GADGET])
    parent(2)
    repo.commit()
    parent(wave)
    assert errors(audit("--format", "json")) == expected
