"""Snapshots of what the commands print. `scripts/test tests/snapshots --update-snapshots` rewrites them."""

import difflib
import re
import shlex
import shutil
import tempfile
from pathlib import Path

import pytest

from tests.harness.command import run_cmp
from tests.harness.repository import EXAMPLE_POLICY, Repository
from tests.harness.tools import ROOT

EXPECTED = Path(__file__).with_name("expected")

# What differs between two runs or two releases, and what stands for it.
VOLATILE = {
    r"127\.0\.0\.1:\d+": "<address>",
    r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(Z|\+00:00)": "<time>",
    r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}": "<uid>",
    r"\b[0-9a-f]{40}\b": "<commit>",
    re.escape(tempfile.gettempdir()) + r"/crd-steward-[\w-]+": "<temporary>",
    r'((?:plan|rewrite)"?: "?sha256:)\w+': r"\1<digest>",  # of text that holds messages
    r'("tool": "crd-steward |"name": "crd-steward",\s+"version": "|"version": "v)[\d.]+': r"\1<version>",
    r'(?s)(\\?"){3}The gate\'s program: .*?main\(\*sys\.argv\[1:\]\)': "<program.py>",
    r"(-gate(?:-\d+)?-)[0-9a-f]{10}\b": r"\1<hash>",  # of a spec that holds that program
    r"(?m)^\[stderr\] (\[ *\d+s\] .*|.*: \d+/\d+)\n": "",  # progress
}


class Transcript:
    """Runs commands in a repository, and compares all that they print with a file named after the test."""

    def __init__(self, repo: Repository, expected: Path, update: bool):
        self.repo, self.env = repo, {}
        self._expected, self._update = expected, update
        self._entries: list[str] = []

    def run(self, *commands: str, stdin: str = "") -> None:
        for command in commands:
            result = run_cmp(*shlex.split(command), cwd=self.repo.root, env=self.env, stdin=stdin)
            errors = "".join(f"[stderr] {line}".rstrip() + "\n" for line in result.stderr.splitlines())
            self._entries.append(f"$ cmp {command}\n{result.stdout}{errors}[exit {result.status}]\n")

    def show(self, *patterns: str) -> None:
        """Adds the files that match these globs."""
        for pattern in patterns:
            paths = sorted(path for path in self.repo.root.glob(pattern) if path.is_file())
            assert paths, f"no file matches {pattern}"
            self._entries += (f"$ cat {path.relative_to(self.repo.root)}\n{path.read_text()}" for path in paths)

    def check(self) -> None:
        actual = "\n".join(self._entries).replace(str(self.repo.root), "<repository>")
        for pattern, placeholder in VOLATILE.items():
            actual = re.sub(pattern, placeholder, actual)
        if self._update:
            self._expected.write_text(actual)
        expected = self._expected.read_text() if self._expected.exists() else ""
        if actual != expected:
            lines = difflib.unified_diff(expected.splitlines(), actual.splitlines(), "expected", "actual", lineterm="")
            advice = f"If this is intended, rewrite {self._expected.name} with --update-snapshots."
            pytest.fail("\n".join([*lines, advice]), pytrace=False)


@pytest.fixture
def transcript(request, tmp_path):
    """A transcript in an empty repository."""
    expected = EXPECTED / f"{request.node.originalname.removeprefix('test_')}.txt"
    return Transcript(Repository(tmp_path.resolve() / "platform"), expected, request.config.option.update_snapshots)


@pytest.fixture
def example(transcript):
    """A transcript in a copy of examples/platform that has a policy, and has two of its apps on the plugin."""
    root = shutil.copytree(ROOT / "examples/platform", transcript.repo.root, dirs_exist_ok=True)
    (root / ".cmp.yaml").write_text(EXAMPLE_POLICY)
    for name in ("monitoring-crds", "network"):
        path, line = root / f"argocd/{name}.yaml", f"    path: apps/{name}\n"
        path.write_text(path.read_text().replace(line, f"{line}    plugin:\n      name: crd-steward\n"))
    return transcript


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """Compares at the end of each test, so that none can forget to."""
    result = yield
    item.funcargs["transcript"].check()
    return result
