"""What holds for any graph, and for any mix of releases with any written waves."""

from hypothesis import given
from hypothesis import strategies as st

from cmp.graphs import Graph
from tests.cold import made_up
from tests.harness import manifests
from tests.harness.parts import WAVE
from tests.harness.rewriting import rewritten

NODES = range(7)
RELEASES = [
    manifests.load(release().text)
    for release in (
        made_up.network_operator,
        made_up.network_and_guard,
        made_up.certificate_chain,
        made_up.address_operator,
        made_up.policy_operator,
        made_up.ingress_controller,
        made_up.conversion_and_claim,
        made_up.composite_definition,
    )
]


@given(st.lists(st.tuples(st.sampled_from(NODES), st.sampled_from(NODES), st.booleans()), max_size=14))
def test_depths_are_the_least_that_honour_every_edge_outside_a_cycle(edges):
    graph = Graph()
    reaches = {(node, node) for node in NODES} | {(a, b) for a, b, _ in edges}
    for edge in edges:
        graph.add(*edge)
    for via in NODES:
        reaches |= {(a, b) for a in NODES for b in NODES if (a, via) in reaches and (via, b) in reaches}
    least = dict.fromkeys(NODES, 0)
    for _ in range(len(NODES) ** 2):
        for a, b, is_strict in edges:
            least[a] = max(least[a], least[b] + (is_strict and (b, a) not in reaches))
    assert all(least[node] == depth for node, depth in graph.depths().items())


@given(
    st.lists(st.sampled_from(RELEASES), min_size=1, max_size=3),
    st.dictionaries(st.integers(0, 60), st.integers(-2, 2), max_size=5),
)
def test_the_authors_order_survives_and_unowned_crds_stay_put(releases, written):
    objects = {f"{item['kind']}/{item['metadata']['name']}": item for release in releases for item in release}
    before = {}
    for index, (name, item) in enumerate(objects.items()):
        annotations = item["metadata"].get("annotations", {})
        if index in written:
            objects[name] = {
                **item,
                "metadata": {**item["metadata"], "annotations": {**annotations, WAVE: str(written[index])}},
            }
        if "helm.sh/hook" not in annotations and item["kind"] != "CustomResourceDefinition":
            before[name] = written.get(index, 0)
    result = rewritten(list(objects.values()))
    assert all(result.wave(a) < result.wave(b) for a in before for b in before if before[a] < before[b])
    last = max(result.wave(name) for name in before if before[name] == 0)
    assert all(result.wave(name) == last for name in before if name.startswith("Ingress/") and before[name] == 0)

    first_workload = min(result.waves("Deployment").values())
    for index, (name, item) in enumerate(objects.items()):
        if item["kind"] == "CustomResourceDefinition" and "conversion" not in item["spec"]:
            assert result.wave(name) == written.get(index, 0)
            assert index in written or result.wave(name) <= first_workload
