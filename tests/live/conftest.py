import itertools
import os

import pytest

from tests.live.estate import Estate

_NUMBERS = itertools.count()


@pytest.fixture
def estate(shared_cluster, tmp_path):
    return Estate(shared_cluster, tmp_path, f"e{os.getpid()}x{next(_NUMBERS)}")
