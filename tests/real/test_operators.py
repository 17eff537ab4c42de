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
SPIN = "import time\nend = time.monotonic() + 1200\nwhile time.monotonic() < end: pass"

each_operator = pytest.mark.parametrize("operator", OPERATORS, ids=lambda operator: operator.name)


@pytest.fixture(params=range(1, ROUNDS + 1), ids="round{}".format)
def busy(request, tmp_path):
    """In every other round no core is idle. Work that is running anyway counts."""
    busy = request.param % 2 == 0
    idle = max(0, os.cpu_count() - int(os.getloadavg()[0] / 2)) if busy else 0
    with contextlib.ExitStack() as burners:
        for _ in range(idle):
            burners.enter_context(Server([sys.executable, "-c", SPIN], tmp_path / "burner.log"))
        yield busy


@each_operator
def test_the_first_sync_passes_with_no_retry_and_no_stall(busy, operator, new_app, cold, record_property):
    text = operator.load(cold)

    def timed(app, **options):
        sync = app.commit(text).sync(**options)
        timing = Timing(operator.name, app.plugin, busy, sync.phase, sync.seconds, sync.crd_wait, os.getloadavg()[0])
        record_property("timing", list(timing))
        print(timing, sync, sep="\n")
        return sync

    timed(new_app("app", operator.namespace, plugin=False, sync_options=operator.native_options), retry=DEFAULT_RETRY)
    reset(cold.api)
    app = new_app("app", operator.namespace)
    sync = timed(app).ok()

    assert sync.crd_wait < checks.LONGEST_CRD_WAIT
    app.settled()


@each_operator
def test_afterwards(operator, new_app, cold):
    app = new_app("app", operator.namespace).commit(operator.load(cold))
    app.sync().ok()
    checks.check_afterwards(app)


@each_operator
def test_without_the_plugin_the_first_sync_fails(operator, new_app, cold):
    app = new_app("app", operator.namespace, plugin=False, sync_options=operator.native_options)
    sync = app.commit(operator.load(cold)).sync()
    print(sync)
    assert sync.phase == "Failed"
