import pytest

from tests.waits.repository import Apps


@pytest.fixture
def repo(tmp_path, cmp):
    return Apps(tmp_path, cmp)
