"""Releases that fail on a cold cluster without the plugin, and come up on the first sync with it."""

import pytest

from tests.cold import made_up, real
from tests.cold.scenario import assert_stays_as_it_is

UNKNOWN_KIND = "could not find"
WEBHOOK_DOWN = "failed calling webhook"
TOO_LONG = "Too long"

# Each with what Argo CD says without the plugin.
MADE_UP = {
    made_up.network_operator: UNKNOWN_KIND,
    made_up.certificate_operator: WEBHOOK_DOWN,
    made_up.address_operator: WEBHOOK_DOWN,
    made_up.secret_operator: WEBHOOK_DOWN,
    made_up.policy_operator: UNKNOWN_KIND,
    made_up.large_crd: TOO_LONG,
    made_up.network_and_certificates: UNKNOWN_KIND,
    made_up.network_and_guard: UNKNOWN_KIND,
    made_up.certificate_chain: WEBHOOK_DOWN,
    made_up.conversion_and_claim: "conversion webhook",
    made_up.composite_definition: UNKNOWN_KIND,
}
REAL = {real.external_secrets: WEBHOOK_DOWN, real.prometheus_crds: TOO_LONG}
REFUSALS = MADE_UP | REAL
each_release = pytest.mark.parametrize(
    "release", [*MADE_UP, *(pytest.param(release, marks=pytest.mark.sweep) for release in REAL)]
)


@each_release
def test_fails_without_the_plugin(release, cluster, argo, tmp_path):
    scenario = release()
    # Server-side apply gets this release's large CRDs out of the way of the failure that is meant.
    options = ["CreateNamespace=true", *(["ServerSideApply=true"] if release is real.external_secrets else [])]
    # On a loaded machine Argo CD might otherwise be slow enough for the operator to win the race.
    delay = 1 if REFUSALS[release] == UNKNOWN_KIND else 60
    with scenario.stand_in(cluster, delay):
        sync = argo.sync(scenario.app(tmp_path, plugin=False, sync_options=options), timeout=3)
    # Argo CD calls the sync Failed only once the rest of the wave has settled, which may be never.
    assert sync.phase == "Failed" or sync.failures, sync
    assert REFUSALS[release] in str(sync)


@each_release
def test_comes_up_in_one_sync_with_the_plugin(release, cluster, argo, tmp_path):
    scenario = release()
    app = scenario.app(tmp_path, plugin=True)
    with scenario.stand_in(cluster) as stand_in:
        argo.sync(app).ok()
        assert set(scenario.reviewed) <= set(stand_in.reviewed)
        stand_in.settle()
        assert stand_in.waiting == {}
        if release in REAL or release is made_up.network_and_certificates:
            assert_stays_as_it_is(argo, cluster, app)
        else:
            assert argo.status(app).out_of_sync == []
