"""What the cache of renders stores, and what invalidates it."""

import pickle
import time
from pathlib import Path

import pytest

from cmp.repository.load import load_repository
from cmp.repository.model import RepositoryOptions
from cmp.repository.render import run
from cmp.repository.render.cache import toolchain_digest, unpickle
from tests.harness.parts import PLUGIN, WRITES_CRDS, crd, deployment, rule, text_fields
from tests.harness.repository import Repository, write_files


def test_a_second_load_renders_nothing_and_knows_as_much(tmp_path, monkeypatch):
    objects = [crd("example.com", "Widget"), *deployment("operator", WRITES_CRDS, rule("other.test", "gadgets"))]
    repo = Repository(tmp_path).add("shop", objects, namespace="operator-system", plugin=PLUGIN)
    repo.write_policy("owners: [{crds: ['*.example.com'], app: shop}]\nwaivers: [{rule: crd-missing, reason: soon}]")
    time.sleep(0.1)  # a render is not stored if its files have only just changed
    [first] = load_repository(repo.root, RepositoryOptions(jobs=1)).apps
    monkeypatch.setattr(run, "render_application", lambda *_: pytest.fail("it was rendered again"))
    [second] = load_repository(repo.root, RepositoryOptions(jobs=1)).apps
    assert first.contents.crds.operators and (second.contents, second.policy) == (first.contents, first.policy)


def test_only_plain_data_is_loaded():
    with pytest.raises(pickle.UnpicklingError, match="not plain data"):
        unpickle(pickle.dumps(Path("file")))


def test_a_data_file_is_part_of_the_toolchain_and_bytecode_is_not(tmp_path):
    first = toolchain_digest(write_files(tmp_path, {"main.py": "", "policy/schema.json": "{}"}))
    assert toolchain_digest(write_files(tmp_path, {"policy/__pycache__/main.pyc": "compiled"})) == first
    assert toolchain_digest(write_files(tmp_path, {"policy/schema.json": "[]"})) != first


def test_a_cache_that_takes_no_write_costs_only_time(tmp_path, cmp):
    repo, env = Repository(tmp_path / "repo"), {"CMP_CACHE_DIR": tmp_path / "cache"}
    for name in ("colour", "size"):
        repo.add(name, [crd("example.com", "Widget", spec_schema=text_fields(name))])
    expected = cmp("audit", cwd=repo.root, env=env).stdout
    for entry in (tmp_path / "cache/audit").iterdir():
        entry.unlink()
        write_files(entry, {"in-the-way": ""})
    assert "loses 1 field" in expected and cmp("audit", cwd=repo.root, env=env).stdout == expected


@pytest.mark.parametrize("damage", [lambda data: data[64:], lambda data: data[:-1]], ids=["older-format", "cut-off"])
def test_a_stale_or_damaged_text_is_only_a_miss(damage, tmp_path, cmp):
    repo, env = Repository(tmp_path / "repo"), {"CMP_CACHE_DIR": tmp_path / "cache"}
    for name, fields in (("red", ["size"]), ("blue", ["size", "colour"])):
        repo.add(name, [crd("example.com", "Widget", spec_schema=text_fields(*fields))])
    time.sleep(0.1)
    whole = cmp("audit", repo.root, env=env).stdout
    for path in (tmp_path / "cache/audit").iterdir():
        if path.name.startswith("losses-"):
            path.unlink()
        elif not path.name.startswith("render-"):
            path.write_bytes(damage(path.read_bytes()))
    assert "colour" in whole and cmp("audit", repo.root, env=env).stdout == whole
