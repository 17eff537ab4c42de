"""Other people's names stay text."""

import re

import pytest

from tests.harness.parts import WRITES_CRDS, crd, deployment, resource, rule
from tests.harness.repository import Repository
from tests.harness.rewriting import rewritten

NAME = 'a|b"`c\n<img src=x>[d](e)\x1b[31m'


@pytest.fixture
def audit(cmp, tmp_path):
    shared = crd("example.com", "Widget")
    repo = Repository(tmp_path).add("one", [shared]).add("two", [shared, resource("example.com/v1", "Widget", "first")])
    repo.add("three", [resource("example.com/v1", "Widget", "second")])
    repo.write(
        "argocd/two.yaml",
        repo.read("argocd/two.yaml").replace("name: two", 'name: "a|b\\"`c\\n<img src=x>[d](e)\\e[31m"'),
    )
    return lambda output_format: cmp("audit", tmp_path, "--format", output_format)


def test_in_the_terminal(audit):
    output = audit("text").stdout
    assert "\\n<img src=x>" in output and "\x1b" not in output


def test_in_markdown_and_mermaid(audit):
    output = audit("markdown").stdout
    graph = re.search(r"```mermaid\n(.*?)```", output, re.DOTALL)[1]
    assert "img src" in graph and not re.search(r"<img|`|\[d\]|\|b", graph)
    prose = re.sub(r"(`+).+?\1", "", output.replace(graph, "").replace("\\`", ""))
    assert "<img" not in prose and "[d](e)" not in prose
    for table in re.findall(r"(?m)(?:^\|.*\n)+", output):
        assert len({len(re.findall(r"(?<!\\)\|", row)) for row in table.splitlines()}) == 1


def test_in_sarif(audit):
    [result] = [each for each in audit("sarif").json()["runs"][0]["results"] if each["ruleId"] == "crd-multiple-owners"]
    assert NAME in result["properties"]["apps"]
    assert not re.search(r"\n|(?<!\\)\[d\]", result["message"]["text"])


@pytest.mark.parametrize("kind", ["Widget\nobject a/b of secrets (v1)", "Widget (a.test/v1), from b", "A; B"])
def test_in_a_gates_lines(kind):
    """The name cannot be a kind's, so no gate is given it."""
    operator = deployment("operator", WRITES_CRDS, rule("example.com", "*"))
    result = rewritten([*operator, resource("example.com/v1", kind, "first"), resource("example.com/v1", "Toy", "a")])
    assert {line.split()[line.startswith("webhooks") + 1] for line in result.needs} == {"Toy"}


def test_in_the_names_of_added_objects():
    objects = [
        *deployment("operator", WRITES_CRDS, rule("example.com", "widgets")),
        resource("example.com/v1", "Widget", "a"),
    ]
    [gate] = rewritten(objects, app=NAME * 9).gates
    assert re.fullmatch(r"[a-z0-9][a-z0-9.-]{0,251}[a-z0-9]", gate["metadata"]["name"])
