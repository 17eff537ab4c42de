import itertools

from hypothesis import given, settings
from hypothesis import strategies as st

from cmp.commands.init.cover import cover

rankings = st.lists(st.lists(st.sampled_from("abcde"), min_size=1, unique=True).map(tuple), max_size=6)


def is_exact(names, clusters):
    return all(len(set(names) & set(ranking)) == 1 for ranking in clusters)


def test_unique_names_give_each_cluster_its_favourite():
    assert cover([("eu-crds", "eu-stack"), ("us-stack",)]) == {"eu-crds", "us-stack"}


def test_a_favourite_gives_way_to_the_only_shipper_of_another_cluster():
    assert cover([("crds", "stack"), ("stack",)]) == {"stack"}


@settings(derandomize=True, deadline=None)
@given(rankings)
def test_no_cluster_goes_without_and_none_has_two_unless_it_must(clusters):
    names = cover(clusters)
    assert all(names & set(ranking) for ranking in clusters)
    subsets = (subset for size in range(6) for subset in itertools.combinations("abcde", size))
    assert is_exact(names, clusters) == any(is_exact(subset, clusters) for subset in subsets)
