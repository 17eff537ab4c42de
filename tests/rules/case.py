"""What a row of the table of rules is, and the repository in which it runs."""

import json
import shlex
from collections.abc import Callable
from typing import NamedTuple

from tests.harness.command import run_cmp
from tests.harness.parts import config_map, crd, operator, resource
from tests.harness.repository import Repository

SETTINGS = config_map("settings")
WIDGETS, WIDGET = crd("toys.test", "Widget"), resource("toys.test/v1", "Widget", "first")
GADGETS, GADGET = crd("tools.test", "Gadget"), resource("tools.test/v1", "Gadget", "first")
OPERATOR = operator("operator", "toys.test", "widgets")
NAME = WIDGETS["metadata"]["name"]
OWNED = "owners: [{crds: ['*.toys.test'], app: platform}]\n"


class Checkout(Repository):
    """A repository to run commands in. `fixture` gives any fixture by its name."""

    def __init__(self, root, fixture):
        super().__init__(root)
        self.fixture, self.env = fixture, {}

    def run(self, command: str):
        return run_cmp(*shlex.split(command), cwd=self.root, env=self.env)

    def findings(self, command: str) -> list[dict]:
        result = self.run(f"{command} --format json")
        assert result.stdout, result.stderr
        return result.json()["findings"]

    def render_findings(self, arguments: str) -> list[dict]:
        result = self.run(f"render {arguments} --report report.json")
        assert result.status in (0, 1), result.stderr
        return json.loads(self.read("report.json"))["findings"]


class Case(NamedTuple):
    """`run` must give a finding of `rule` about `subject`, whose apps or message hold each of `mentions`.

    Mentions are names from the input and commands to run, so that a message can be reworded freely.
    """

    rule: str
    subject: str
    mentions: list[str]
    run: Callable[[Checkout], list[dict]]
