import json

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cmp.argocd.tracking import AppRef
from cmp.errors import StewardError
from cmp.policy.layers import load_policy
from tests.harness.repository import write_files
from tests.harness.tools import ROOT

SCHEMA = json.loads((ROOT / "cmp/policy/policy.schema.json").read_text())


def owners(*pairs):
    return json.dumps({"version": 1, "owners": [{"crds": [pattern], "app": app} for pattern, app in pairs]})


def test_the_most_specific_pattern_wins_across_the_repositorys_layers(tmp_path):
    files = {
        ".cmp.yaml": owners(("*", "root"), ("a.example.com", "exact")),
        "apps/web/.cmp.yaml": owners(("*.example.com", "deep")),
    }
    write_files(tmp_path, files | {"apps/other/.cmp.yaml": owners(("b.example.com", "sibling"))})
    policy = load_policy(tmp_path / "apps/web", tmp_path, inline=owners(("c.example.com", "parameter")))
    names = ("x.other.test", "a.example.com", "b.example.com", "c.example.com")
    assert [policy.owner_of_crd(name).label for name in names] == ["root", "exact", "deep", "parameter"]


def test_no_layer_takes_or_relaxes_what_the_administrator_set(tmp_path):
    write_files(tmp_path, {"admin.yaml": "version: 1\nstrip: skip\nowners: [{crds: ['*.example.com'], app: platform}]"})
    tenant = "version: 1\nstrip: auto\nowners: [{crds: [a.example.com, b.other.test], app: mine}]"
    policy = load_policy(None, None, inline=tenant, admin=tmp_path / "admin.yaml")
    assert [policy.owner_of_crd(name).label for name in ("a.example.com", "b.other.test")] == ["platform", "mine"]
    assert policy.strip == "skip"


def test_an_explicit_file_stands_in_for_the_repositorys(tmp_path):
    write_files(tmp_path, {".cmp.yaml": owners(("*", "root")), "other.yaml": "version: 1"})
    assert load_policy(tmp_path, tmp_path, explicit=tmp_path / "other.yaml").owners == ()


@pytest.mark.parametrize(
    ("app", "is_owner"), [("east-crds", True), ("team_east-crds", True), ("west", True), ("web", False)]
)
def test_an_owner_may_be_a_glob_or_a_list(app, is_owner):
    assert (
        load_policy(None, None, inline=owners(("*", ["*-crds", "west"]))).owner_of_crd("a.b").is_app(AppRef.parse(app))
        == is_owner
    )


KEYS = [
    "owners",
    "crds",
    "app",
    "external",
    "apps",
    "gate",
    "timeout",
    "order",
    "main",
    "strip",
    "rules",
    "crdSources",
    "path",
]
VALUES = st.recursive(
    st.sampled_from(["skip", "a.example.com", "", 1, 0, True, 1.5]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=2),
    max_leaves=5,
)


@given(st.dictionaries(st.sampled_from(KEYS), VALUES, max_size=2))
def test_the_reader_accepts_nothing_that_an_editor_would_refuse(content):
    policy = {"version": 1, **content}
    try:
        load_policy(None, None, inline=json.dumps(policy))
    except StewardError:
        return
    jsonschema.validate(policy, SCHEMA)
