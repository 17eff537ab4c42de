"""First syncs of real operators, each beside native Argo CD with retries. timings.py prints how long they took."""

import contextlib
import os
import sys

import pytest

from tests.harness.processes import Server
from tests.real import checks
from tests.real.app import DEFAULT_RETRY
from tests.real.operators import OPERATORS
from tests.real.reset import reset
from tests.real.timings import Timing

pytestmark = pytest.mark.sweep

ROUNDS = 10
ROUNDS_BESIDE_NATIVE = 3
ROUND_WITH_AFTERWARDS = 5
SPIN = "import time\nend = time.monotonic() + 1200\nwhile time.monotonic() < end: pass"


@pytest.fixture(params=range(1, ROUNDS + 1), ids="round{:02}".format)
def number(request):
    return request.param


@pytest.fixture
def busy(number, tmp_path):
    """In every other round no core is idle. Work that is running anyway counts."""
    busy = number % 2 == 0
    idle = max(0, os.cpu_count() - int(os.getloadavg()[0] / 2)) if busy else 0
    with contextlib.ExitStack() as burners:
        for _ in range(idle):
            burners.enter_context(Server([sys.executable, "-c", SPIN], tmp_path / "burner.log"))
        yield busy


@pytest.mark.parametrize("operator", OPERATORS, ids=lambda operator: operator.name)
def test_the_first_sync_passes_with_no_retry_and_no_stall(number, busy, operator, new_app, cold, record_property):
    text, native = operator.load(cold), None
    if number <= ROUNDS_BESIDE_NATIVE:
        app = new_app("app", operator.namespace, plugin=False, sync_options=operator.native_options)
        native = app.commit(text).sync(retry=DEFAULT_RETRY).ok()
        print("Native:", native, sep="\n")
        reset(cold.api)

    app = new_app("app", operator.namespace)
    sync = app.commit(text).sync()

    timing = Timing.of(operator.name, busy, sync, native)
    record_property("timing", list(timing))
    print(timing, sync, sep="\n")
    sync.ok()
    app.settled()
    if number == ROUND_WITH_AFTERWARDS:
        checks.check_afterwards(app)
