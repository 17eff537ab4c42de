"""Every command, flag, plugin parameter and rule name of the release still exists."""

import re

import pytest
import yaml

from tests.compatibility.fields import fields
from tests.harness.parts import config_map
from tests.harness.tools import ROOT

INTERFACE = yaml.safe_load((ROOT / "tests/compatibility/released/interface.yaml").read_text())


@pytest.mark.parametrize("command", INTERFACE["commands"])
def test_the_command_takes_each_flag(command, cmp):
    flags = INTERFACE["commands"][command]
    # Every flag is parsed before --help ends the run.
    usage = cmp(command, *flags, "--help").ok().stdout
    for flag, choices in (flag.split("=") for flag in flags if "|" in flag):
        assert set(choices.split("|")) <= set(re.search(rf"{flag} \[(.*?)\]", usage)[1].split("|"))


def test_an_unknown_flag_would_be_noticed(cmp):
    assert cmp("render", "--absent", "--help").status == 2


def test_each_parameter_is_announced_with_its_type(cmp):
    announced = {
        (f"{each['collectionType']} of {each['itemType']}", each["name"]) for each in cmp("parameters").ok().json()
    }
    assert {(shape, name) for shape, names in INTERFACE["parameters"].items() for name in names} <= announced


def test_a_policy_may_name_each_rule(cmp, repo):
    def render_with(names):
        waivers = [{"rule": name, "reason": "Accepted."} for name in names]
        repo.write_policy(yaml.safe_dump({"rules": dict.fromkeys(names, "warning"), "waivers": waivers}))
        return cmp("render", "all.yaml", cwd=repo.write("all.yaml", [config_map("settings")]).root)

    render_with(INTERFACE["rules"]).ok()
    assert render_with(["no-such-rule"]).status == 2


def test_the_stored_policy_uses_each_key(repo):
    """So test_stored_files.py, which opens it, covers them all."""
    used = {re.sub(r"^apps\.\w+", "apps.NAME", path) for path, _ in fields(yaml.safe_load(repo.read(".cmp.yaml")))}
    assert set(INTERFACE["policyKeys"]) <= used
