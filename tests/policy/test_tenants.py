"""A tenant cannot apply a CRD that the administrator gives to another app."""

import pytest

from tests.harness import manifests
from tests.harness.parts import HOOK, config_map, crd, resource, with_metadata

WIDGETS, SETTINGS = crd("toys.test", "Widget"), config_map("settings")


def crd_hooks(result) -> list[dict]:
    """The hook annotations of each CRD in the output."""
    crds = (item for item in result.ok().objects() if item["kind"] == WIDGETS["kind"])
    return [{key: value for key, value in item["metadata"]["annotations"].items() if "hook" in key} for item in crds]


@pytest.fixture
def render(cmp, tmp_path):
    def run(objects, app="tenant", owner="platform-crds", more=""):
        (tmp_path / "admin.yaml").write_text(f"version: 1\nowners: [{{crds: ['*.toys.test'], app: '{owner}'}}]\n{more}")
        env = {"CMP_POLICY": tmp_path / "admin.yaml", "ARGOCD_APP_NAME": app}
        text = manifests.join(manifests.text_of(objects), manifests.dump([SETTINGS]))
        return cmp("render", "-", stdin=text, env=env, cwd=tmp_path)

    return run


@pytest.mark.parametrize(
    ("owner", "app", "keeps"),
    [
        ("platform-crds", "platform-crds", True),
        ("platform-crds", "team_platform-crds", False),
        ("*-crds", "team_platform-crds", False),
        ("platform*", "platform_shop", False),
        ("argocd/platform-crds", "platform-crds", True),
        ("team/platform-crds", "team_platform-crds", True),
        ("team/platform-crds", "platform-crds", False),
        ("*/platform-crds", "team_platform-crds", True),
    ],
)
def test_a_name_with_no_namespace_means_argo_cds_own(owner, app, keeps, render):
    assert crd_hooks(render([WIDGETS], app, owner)) == [{} if keeps else {HOOK: "Skip"}]


@pytest.mark.parametrize(
    "marks",
    [{HOOK: "SyncFail"}, {HOOK: "PostDelete"}, {HOOK: "Skip,PreDelete"}, {HOOK: "Skip", "helm.sh/hook": "post-delete"}],
    ids=str,
)
def test_a_hook_that_runs_outside_a_good_sync_is_no_way_round(marks, render):
    assert crd_hooks(render([with_metadata(WIDGETS, annotations=marks)])) == [{HOOK: "Skip"}]
    unowned = with_metadata(crd("tools.test", "Gadget"), annotations=marks)
    assert "no rule names gadgets.tools.test" in render([unowned], more="unowned: fail").stderr


@pytest.mark.parametrize("key", ["items", r"\u0069tems"])
def test_nor_is_a_list_in_a_list(key, render):
    inner = resource("v1", "List", "inner", items=[WIDGETS, config_map("kept")])
    text = manifests.dump([resource("v1", "List", "outer", items=[inner])]).replace("items", key)
    assert crd_hooks(render(text)) == [{HOOK: "Skip"}]
