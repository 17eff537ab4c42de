"""A Git targetRevision that is a range. Argo CD reads it with Masterminds/semver."""

import pytest

from cmp.source.versions import newest
from tests.harness import manifests
from tests.harness.command import run
from tests.harness.parts import application, config_map
from tests.harness.repository import Repository

CANDIDATES = ["v1.0.0-rc.1", "v1.0.0-rc.10", "v1.0.0-rc.2"]
RELEASES = ["0.0.3", "0.0.4", "0.2.9", "v1.0.0", "v1.2", "v1.2.9", "v1.10.0", "v2.0.0-rc.1", "v2.1.0", "latest"]


@pytest.mark.parametrize(
    ("revision", "tag"),
    [
        (">=1.0.0-rc.11", None),
        (">=1.0.0-rc.2", "v1.0.0-rc.10"),
        (">1.0.0-rc.10", None),
        ("<=1.0.0-rc.1", "v1.0.0-rc.1"),
        ("<1.0.0-rc.10", "v1.0.0-rc.2"),
        ("=1.0.0-rc.2", "v1.0.0-rc.2"),
        ("!=1.0.0-rc.10", "v1.0.0-rc.2"),
        ("^1.0.0-rc.11", None),
        ("~1.0.0-rc.11", None),
        ("1.0.0-rc.1 - 1.0.0-rc.3", "v1.0.0-rc.2"),
        (">=1.0.0-0 <1.0.0", "v1.0.0-rc.10"),
        ("*", None),
        ("1.x || >=2.0.0-0", None),
    ],
)
def test_the_pre_release_in_a_bound_counts(revision, tag):
    assert newest(CANDIDATES, revision) == tag


@pytest.mark.parametrize(
    ("revision", "tag"),
    [
        ("v1.*", "v1.10.0"),
        ("~1.2", "v1.2.9"),
        ("^0.0.3", "0.0.3"),
        ("^0", "0.2.9"),
        ("<=1.2", "v1.2.9"),
        (">1.2, <2", "v1.10.0"),
        ("<2.1", "v1.10.0"),
        (">1.0.0-rc.1 <1.1", "v1.0.0"),
        (">=1.0.0+build.5", "v2.1.0"),
        ("!=2.x", "v1.10.0"),
        ("0.x || 1.0.x", "v1.0.0"),
        ("v1.2", None),
        ("main", None),
        ("1.x ||", None),
    ],
)
def test_the_highest_tag_in_a_range_is_taken(revision, tag):
    assert newest(RELEASES, revision) == tag


@pytest.mark.parametrize(("revision", "name"), [("<=1.0.0-rc.1", "first"), ("1.x", "second"), ("2.x", "third")])
def test_a_render_takes_the_tag_in_the_range_before_a_branch(revision, name, cmp, tmp_path):
    remote = Repository(tmp_path / "remote")
    refs = {"first": ["tags/v1.0.0-rc.1"], "second": ["tags/v1.0.0"], "third": ["heads/1.x", "heads/2.x"]}
    for content, names in refs.items():
        remote.write("app/map.yaml", [config_map(content)]).commit()
        for ref in names:
            run("git", "update-ref", f"refs/{ref}", "HEAD", cwd=remote.root).ok()
    app = application("shop", repoURL=f"file://{remote.root}", path="app", targetRevision=revision)
    result = cmp("render", "--application", "-", stdin=manifests.dump([app]), cwd=tmp_path).ok()
    assert [item["metadata"]["name"] for item in result.objects()] == [name]
