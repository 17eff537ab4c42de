"""Label selectors in an ApplicationSet."""

import pytest

from cmp.argocd.appset.expand import expand
from cmp.argocd.clusters import ArgoCluster
from tests.harness.parts import application, application_set

CLUSTERS = [ArgoCluster(name, f"https://{name}.test", labels={"tier": tier}) for name, tier in (("a", "1"), ("b", "2"))]
ELEMENTS = {"elements": [{"name": each.name, **each.labels} for each in CLUSTERS]}
GENERATORS = {
    "clusters": lambda selector: {"clusters": {"selector": selector}},
    "list": lambda selector: {"list": ELEMENTS, "selector": selector},
}


def tier(operator, *values):
    return {"matchExpressions": [{"key": "tier", "operator": operator, "values": list(values)}]}


def expanded(generator, **spec):
    manifest = application_set("set", [generator], application("{{name}}", path="app"), **spec)
    manifest["spec"]["template"]["metadata"]["labels"] = {"tier": "{{tier}}"}
    generated, failures = expand(manifest, None, None, CLUSTERS)
    return {each.application["metadata"]["name"]: each.step for each in generated}, failures


@pytest.mark.parametrize("generator", GENERATORS.values(), ids=GENERATORS)
def test_a_generator_takes_a_label_selector_and_fails_for_an_unknown_operator(generator):
    assert expanded(generator({"matchLabels": {"tier": 1}})) == ({"a": 0}, [])
    assert expanded(generator(tier("NotIn", 1))) == ({"b": 0}, [])
    apps, [failure] = expanded(generator({"matchLabels": {"tier": "none"}, **tier("Is", "1")}))
    assert apps == {} and "'Is' is none of In, NotIn" in failure


def test_a_rolling_step_with_an_unknown_operator_only_leaves_apps_out():
    strategy = {"type": "RollingSync", "rollingSync": {"steps": [tier("Is", "1"), tier("In", "2")]}}
    assert expanded({"list": ELEMENTS}, strategy=strategy) == ({"a": 2, "b": 1}, [])
