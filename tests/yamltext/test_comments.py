import random
import re

import jsonpatch
import pytest
import yaml

from cmp.yamltext import comments
from cmp.yamltext.comments import patch_keeping_comments

BLOCK = "waits:\n" + "".join(
    f"  # above {n}\n  - for: app{n}  # beside {n}\n    # inside {n}\n    apps: [a{n}, 'b # text']\n" for n in range(6)
)
FLOW = "waits: [\n" + "".join(f"  app{n},  # beside {n}\n" for n in range(6)) + "]\n"


def found(text: str) -> list[str]:
    return sorted(re.findall(r"# (?:above|beside|inside) \d", text))


@pytest.mark.parametrize("text", [BLOCK, FLOW], ids=["block", "flow"])
def test_any_removal_takes_one_pass_and_loses_no_comment(text, monkeypatch):
    monkeypatch.delattr(comments, "patch_text")
    for seed in range(60):
        gone = random.Random(seed).sample(range(6), seed % 6 + 1)
        patch = [{"op": "remove", "path": f"/waits/{at}"} for at in sorted(gone, reverse=True)]
        edited = patch_keeping_comments(text, patch, "")
        assert yaml.safe_load(edited) == jsonpatch.apply_patch(yaml.safe_load(text), patch), seed
        assert found(edited) == found(text) and not re.search(r"(?m)^ *# text", edited), seed


def test_so_do_many_additions(monkeypatch):
    monkeypatch.delattr(comments, "patch_text")
    patch = [{"op": "add", "path": f"/waits/{at}/apps/-", "value": name} for at in range(6) for name in "xy"]
    edited = patch_keeping_comments(BLOCK, patch, "")
    assert edited == BLOCK.replace("text']", 'text\', "x", "y"]')


def test_an_anchor_takes_longer_and_still_loses_none():
    text = "a: &shared [x, z]  # beside 1\nb: *shared\n"
    edited = patch_keeping_comments(text, [{"op": "remove", "path": "/a/0"}], "")
    assert (yaml.safe_load(edited), found(edited)) == ({"a": ["z"], "b": ["x", "z"]}, ["# beside 1"])
