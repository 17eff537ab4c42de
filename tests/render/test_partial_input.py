"""Only a pipe is suspected of having been cut off."""

import pytest

from tests.harness import manifests
from tests.harness.parts import OPTIONS, crd, resource

SCALE = resource("apps/v1", "Deployment", "web", spec={"replicas": 3})
UNSERVED = crd("toys.test", "Widget")
del UNSERVED["spec"]["versions"][0]["served"]


@pytest.mark.parametrize("item", [SCALE, UNSERVED], ids=["deployment", "crd"])
def test_a_partial_object_passes_in_a_file_and_not_at_the_end_of_a_pipe(item, cmp, tmp_path):
    text = manifests.dump_block([item]).rstrip()
    (tmp_path / "all.yaml").write_text(text)
    for path in ("all.yaml", "."):
        assert cmp("render", path, cwd=tmp_path).ok().objects()[0]["spec"] == item["spec"]
    result = cmp("render", "-", stdin=text, cwd=tmp_path)
    assert (result.status, result.stdout, "was not cut off" in result.stderr) == (2, "", True)


@pytest.mark.parametrize(
    "text",
    [
        manifests.dump([SCALE]),
        manifests.dump_block(
            [{**SCALE, "metadata": {"name": "web", "annotations": {OPTIONS: "ServerSideApply=true"}}}]
        ),
    ],
    ids=["json", "server-side"],
)
def test_a_pipe_that_shows_itself_whole_passes(text, cmp, tmp_path):
    assert cmp("render", "-", stdin=text.rstrip(), cwd=tmp_path).ok().objects()[0]["spec"] == SCALE["spec"]


def test_a_partial_crd_can_be_reviewed(cmp, tmp_path):
    (tmp_path / "crd.yaml").write_text(manifests.dump_block([UNSERVED]))
    assert "Checked 1 CRD" in cmp("lint", "crd.yaml", cwd=tmp_path).stdout
