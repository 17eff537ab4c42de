"""The manual's examples run, its links lead somewhere, and its generated pages are fresh."""

import doctest
import re
import shlex
import shutil
from pathlib import Path

import click
import pytest
import yaml

from cmp.cli.commands import SUMMARIES
from cmp.cli.main import cli
from cmp.policy.layers import load_policy
from scripts import reference
from tests.harness.command import run
from tests.harness.repository import Repository
from tests.harness.tools import ROOT

PAGES = {
    str(path.relative_to(ROOT)): path.read_text() for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
}


def blocks(text, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", text)


def pages_with(language):
    return pytest.mark.parametrize("page", [name for name, text in PAGES.items() if blocks(text, language)])


def assert_parses(words):
    """The command exists and takes these options."""
    assert words[0] in (*SUMMARIES, "--version")
    if words[0] in SUMMARIES:
        command = cli.get_command(click.Context(cli), words[0])
        command.make_parser(click.Context(command)).parse_args(words[1:])


@pages_with("console")
def test_a_session_prints_what_the_page_shows(page, cmp, tmp_path):
    """Every other page starts where the walk-through's second step ends."""
    repo = Repository(shutil.copytree(ROOT / "examples/platform", tmp_path / "platform"))
    session = "".join(blocks(PAGES[page], "console"))
    session = session if page == "docs/walk-through.md" else f"$ cmp init\n...\n{session}"
    for command, shown in re.findall(r"(?m)^\$ cmp (.*)\n((?:(?!\$ ).*\n)*)", session):
        result = cmp(*shlex.split(command), cwd=repo.root, env={"COLUMNS": "120"})
        assert result.status in (0, 1), result.stderr
        assert doctest.OutputChecker().check_output(shown, result.stdout, doctest.ELLIPSIS), result.stdout
        if command == "init":
            repo.write(".cmp.yaml", repo.read(".cmp.yaml").replace("# audit:", "audit:"))


def test_the_demo_shows_the_order_the_strip_and_the_owners():
    before, rewritten, after = run(ROOT / "scripts/demo").ok().stdout.split("== After")
    assert "crd-multiple-owners" in before and "network never syncs" in before
    assert "installs the CRD of Fabric" in rewritten and "Skipped" in rewritten
    assert "every app syncs at the first attempt" in after and "No findings" in after
    assert "monitoring-crds" in Path(after.rpartition(": ")[2].strip()).read_text()


def test_every_command_that_needs_a_cluster_or_a_chart_at_least_parses():
    scripts = [block for text in PAGES.values() for language in ("sh", "text") for block in blocks(text, language)]
    workflow = yaml.safe_load((ROOT / "examples/github-actions.yaml").read_text())
    scripts += [step.get("run", "") for step in workflow["jobs"]["audit"]["steps"]]
    scripts += [
        " ".join([hook["entry"], *hook.get("args", [])])
        for hook in yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    ]
    lines = re.findall(r"(?m)(?:^ *|\| )(?:cmp|crd-steward) ([^>\n]*)", "\n".join(scripts))
    assert len(lines) > 30
    for line in lines:
        assert_parses(shlex.split(line, comments=True))


@pages_with("yaml")
def test_the_policies_are_valid(page):
    for block in blocks(PAGES[page], "yaml"):
        assert load_policy(None, None, inline=block).given


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, _, anchor in (link.partition("#") for link in re.findall(r"\]\((?!https:)([^)]+)\)", PAGES[page])):
        path = (ROOT / page).parent / target if target else ROOT / page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_troubleshooting_quotes_real_messages():
    source = re.sub(r'"\n\s*f?"', "", "".join(path.read_text() for path in ROOT.glob("cmp/**/*.py")))
    ours = PAGES["docs/guides/troubleshooting.md"].partition("## From Argo CD")[0]
    assert [message for message in re.findall(r"(?m)^\| `(.*?)` \|", ours) if message not in source] == []


def test_the_generated_files_are_fresh():
    stale = [path.name for path, text in reference.generated().items() if path.read_text() != text]
    assert stale == [], "run scripts/reference.py"


@pytest.mark.parametrize("name", SUMMARIES)
def test_each_command_has_an_example(name):
    assert f"cmp {name}" in cli.get_command(click.Context(cli), name).epilog
