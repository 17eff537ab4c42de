"""The one answer to "would Argo CD prune this?", and the identity of an app."""

import pytest

from cmp.argocd.tracking import INSTALLATION_ID, AppRef, Tracking, prune_risk
from cmp.kube.resource import Resource
from tests.harness import parts

SHOP = AppRef("shop")
INSTANCE = "app.kubernetes.io/instance"
CRD = parts.crd("toys.example.com", "Widget")
LABELLED = parts.with_metadata(CRD, labels={INSTANCE: "shop"})
MAP = parts.with_metadata(parts.config_map("settings"), namespace="apps")
TRACKED = parts.tracked_to("shop", MAP)


def annotated(item, **annotations):
    return parts.with_metadata(item, annotations=item["metadata"].get("annotations", {}) | annotations)


@pytest.mark.parametrize(
    ("item", "method", "would_prune"),
    [
        (MAP, "", True),
        (CRD, "", False),
        (LABELLED, "", True),
        (LABELLED, "annotation", False),
        (LABELLED, "annotation+label", False),
        (parts.with_metadata(CRD, labels={INSTANCE: "another"}), "label", False),
        (parts.with_metadata(CRD, namespace="apps"), "annotation", True),
        (annotated(MAP, **{parts.OPTIONS: "Prune=false"}), "", False),
        (annotated(MAP, **{parts.OPTIONS: "Prune=true,Prune=false"}), "", True),
        (annotated(MAP, **{parts.HOOK: "Skip"}), "", True),  # the annotation never reaches the live copy
        (annotated(MAP, **{"helm.sh/hook": "crd-install"}), "", True),
        (annotated(MAP, **{"helm.sh/resource-policy": "keep"}), "", True),
    ],
)
def test_a_rendered_object(item, method, would_prune):
    assert prune_risk(Resource.from_object(item), SHOP, Tracking(method)).would_prune == would_prune


@pytest.mark.parametrize(
    ("item", "tracking", "would_prune", "is_certain"),
    [
        (MAP, Tracking(), False, False),
        (TRACKED, Tracking("annotation"), True, True),
        (TRACKED, Tracking("label"), False, False),
        (parts.tracked_to("team_shop", MAP), Tracking(), False, False),
        (parts.with_metadata(TRACKED, name="a-copy"), Tracking(), False, False),
        (TRACKED, Tracking(installation_id="this"), False, False),
        (annotated(TRACKED, **{INSTALLATION_ID: "this"}), Tracking(installation_id="this"), True, True),
        (parts.with_metadata(TRACKED, ownerReferences=[{"kind": "Job", "name": "a"}]), Tracking(), False, True),
        (LABELLED, Tracking("label"), True, True),
        (LABELLED, Tracking(), True, False),
        (LABELLED, Tracking("label", ("example.com/app",)), False, False),
    ],
)
def test_a_live_object(item, tracking, would_prune, is_certain):
    risk = prune_risk(Resource.from_object(item), SHOP, tracking, is_live=True)
    assert (risk.would_prune, risk.is_certain) == (would_prune, is_certain)


@pytest.mark.parametrize("method", ["annotation", "label", "annotation+label"])
@pytest.mark.parametrize("app", [SHOP, AppRef("shop", "team")])
def test_what_argo_cd_stamps_is_read_back_as_the_apps(method, app):
    tracking = Tracking(method, installation_id="this")
    annotations, labels = tracking.stamp(Resource.from_object(MAP).key, app, "apps")
    live = Resource.from_object(parts.with_metadata(MAP, annotations=annotations, labels=labels))
    assert tracking.apps_of(live) == {app: True}


@pytest.mark.parametrize(
    ("one", "other", "may_be"),
    [("shop", "team_shop", True), ("team/shop", "team_shop", True), ("a_shop", "b_shop", False), ("shop", "x", False)],
)
def test_an_app_may_be_named_without_its_namespace(one, other, may_be):
    assert AppRef.parse(one).may_be(AppRef.parse(other)) == may_be
