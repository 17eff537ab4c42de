"""What the fuzzer found. The seeds run here too, so that the targets keep working."""

import pytest

from cmp.errors import StewardError
from cmp.kube.manifests import read_manifests
from tests.fuzz.seeds import SEEDS
from tests.fuzz.targets import TARGETS, read


@pytest.mark.parametrize("data", [b"{kind: List, items: 4}", b"%not-a-directive\n"])
def test_it_is_refused(data):
    with pytest.raises(StewardError):
        read_manifests(data, "input")


@pytest.mark.parametrize("name", TARGETS)
def test_the_seeds_are_valid_and_hold(name):
    for seed in SEEDS[name]:
        assert name == "policy" or read(seed)
        TARGETS[name](seed)
