import itertools
import os

import pytest

from tests.live.live_crds import LiveCrds

_NUMBERS = itertools.count()


@pytest.fixture
def live_crds(shared_cluster, tmp_path):
    return LiveCrds(shared_cluster, tmp_path, f"e{os.getpid()}x{next(_NUMBERS)}")
