"""Past a limit, input is refused by name, within 1 GiB."""

import pytest

from cmp import limits
from tests.harness.command import run
from tests.harness.tools import require

HEAD = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n"
CRD = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata:\n  name: a.b.c\n"
BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12))
INPUTS = {
    "bytes": lambda: HEAD + "#" * limits.MAX_INPUT_BYTES,
    "one-object": lambda: HEAD + "a: " + "x" * limits.MAX_OBJECT_BYTES,
    "objects": lambda: f"---\n{HEAD}" * (2 * limits.MAX_OBJECTS + 9),
    "flow-nesting": lambda: HEAD + "a: " + "[" * 1_000_000,
    "block-nesting": lambda: HEAD + "a:\n" + "- " * 1_000_000 + "x\n",
    "json-nesting": lambda: '{"a":' * 1_000_000,
    "nesting-in-a-crd": lambda: CRD + "spec:\n  versions: " + "[" * 1_000_000 + "\n  scope: Cluster\n",
    "aliases": lambda: HEAD + BOMB,
}


def capped(*arguments, **options):
    return run(require("prlimit"), f"--as={2**30}", "cmp", *arguments, **options)


@pytest.mark.parametrize("name", INPUTS)
def test_a_render(name):
    result = capped("render", "-", stdin=INPUTS[name]())
    assert (result.status, result.stdout, "the limit of" in result.stderr) == (2, "", True), result.stderr


@pytest.mark.parametrize(
    "text", [BOMB, "a: " + "[" * 100_000, "#" * (limits.MAX_POLICY_BYTES + 1)], ids=["aliases", "nesting", "bytes"]
)
def test_a_policy(text, tmp_path):
    (tmp_path / ".cmp.yaml").write_text(text)
    result = capped("render", "-", stdin=HEAD, cwd=tmp_path)
    assert (result.status, "the limit of" in result.stderr) == (2, True), result.stderr


def test_strict_finds_a_fault_deep_in_a_large_crd(cmp):
    schema = "".join(f"      field{number}: text\n" for number in range(2000))
    text = f"{CRD}spec:\n  versions:\n  - schema:\n{schema}      bad: a: b\n---\n{HEAD}"
    assert [cmp("render", "-", *flags, stdin=text).status for flags in ([], ["--strict"])] == [0, 2]
