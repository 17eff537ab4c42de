"""The parity check between the two renders must be able to fail."""

import pytest

from cmp.argocd.tracking import AppRef
from cmp.commands.plan.parity import check_rewrite
from cmp.kube.resource import Resource
from cmp.rewrite.run import rewrite_rendered
from cmp.source.build import BuildEnvironment
from cmp.source.render import render_path
from tests.harness import manifests
from tests.harness.corpus import each_release
from tests.harness.parts import config_map, crd, operator, resource


def both_renders(path, namespace="shop"):
    rendered = render_path(str(path), BuildEnvironment(AppRef("shop"), namespace))
    return rendered.resources, rewrite_rendered(rendered)


@pytest.fixture
def renders(tmp_path):
    objects = [
        crd("kept.test", "Gadget"),
        crd("stripped.test", "Gadget"),
        *operator("maker", "example.com", "widgets", "shop"),
        resource("example.com/v1", "Widget", "one"),
        config_map("settings", on="1"),
    ]
    (tmp_path / "app.yaml").write_text(manifests.dump(objects))
    (tmp_path / ".cmp.yaml").write_text("version: 1\nowners: [{crds: ['*.stripped.test'], app: other}]\n")
    return both_renders(tmp_path / "app.yaml")


def test_waves_stripping_and_added_objects_are_all_declared(renders):
    assert check_rewrite(*renders).result == "passed"


@pytest.mark.parametrize(
    ("tamper", "difference"),
    [
        (lambda found: [], "ConfigMap/settings: is missing from the rewritten render"),
        (
            lambda found: [found.patched([{"op": "replace", "path": "/data/on", "value": 1}])],
            "ConfigMap/settings: data.on changed",
        ),
        (
            lambda found: [found, Resource.from_object(config_map("extra"))],
            "ConfigMap/extra: is only in the rewritten render",
        ),
    ],
    ids=["dropped", "changed", "added"],
)
def test_an_undeclared_change_fails(renders, tamper, difference):
    plain, rewrite = renders
    output = [new for old in rewrite.resources for new in (tamper(old) if old.name == "settings" else [old])]
    check = check_rewrite(plain, rewrite._replace(resources=output))
    assert (check.result, check.differences) == ("failed", (difference,))


@each_release("gatekeeper", "metallb", "tigera-operator")
def test_a_real_release_has_only_declared_edits(release, tmp_path):
    assert check_rewrite(*both_renders(release.write(tmp_path), release.namespace)).differences == ()
