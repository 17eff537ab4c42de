"""Generated apps, synced in a model that knows what each object really needs."""

import json
from collections import Counter

import pytest

from cmp.argocd.tracking import AppRef
from cmp.kube.resource import Resource
from cmp.policy.layers import load_policy
from cmp.rewrite.pipeline import rewrite
from tests.harness.parts import NAMESPACE, WAVE
from tests.order.generated import GeneratedApp
from tests.order.simulation import Cluster, name_of

SEEDS = pytest.mark.parametrize(
    "seeds", [range(400), pytest.param(range(400, 10_000), marks=pytest.mark.sweep)], ids=str
)


def rewritten(objects: list[dict], app: GeneratedApp):
    policy = load_policy(None, None, inline=json.dumps({"version": 1, "owners": app.owners}))
    result = rewrite(list(map(Resource.from_object, objects)), policy, AppRef.parse("shop"), NAMESPACE)
    return [each.data for each in result.resources], {finding.rule for finding in result.findings}


@SEEDS
def test_what_syncs_natively_syncs_with_us_and_where_an_order_exists_at_the_first_attempt(seeds):
    seen, faults = Counter(), {}
    for seed in seeds:
        app = GeneratedApp(seed)
        objects, rules = rewritten(app.objects, app)
        native, ours = Cluster(app.truth).sync(app.objects), Cluster(app.truth).sync(objects)
        waves = {name_of(item): int(item["metadata"].get("annotations", {}).get(WAVE, 0)) for item in objects}
        seen[native.result, native.attempts > 1] += 1
        if native.result == "succeeded" and ours.result != "succeeded":
            faults[seed] = f"worse: {ours}"
        elif app.has_order and ours[:3] != ("succeeded", 1, []):
            faults[seed] = f"not ordered: {ours}"
        elif any(waves[a] >= waves[b] for a, b in app.finalizers) and "operator-deleted-first" not in rules:
            faults[seed] = "an operator is deleted first, and nothing says so"
        elif rewritten(objects, app)[0] != objects:
            faults[seed] = "a second rewrite changes it"
    assert faults == {}
    # The model must tell good orders from bad ones.
    assert seen["succeeded", True] > len(seeds) / 3 and seen["hangs", False] > len(seeds) / 50
