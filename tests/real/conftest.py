import contextlib
import functools

import pytest

from tests.real import install, timings
from tests.real.app import App
from tests.real.cluster import exclusive, named_cluster
from tests.real.proxy import ProxiedArgoCd
from tests.real.reset import reset


@pytest.fixture(scope="session")
def argo_cd():
    """The named cluster, with Argo CD."""
    with contextlib.ExitStack() as stack:
        with exclusive():
            cluster = stack.enter_context(named_cluster())
            install.argo_cd(cluster)
        yield cluster


@pytest.fixture
def cold(argo_cd):
    """The same with nothing else in it. What a test leaves stays until the next one, to be looked at."""
    with exclusive():
        reset(argo_cd.api)
        yield argo_cd


@pytest.fixture
def new_app(cold, tmp_path):
    """`new_app(name, namespace)` is an App on a cold cluster, whose sidecar is this checkout."""
    install.plugin(cold)
    return functools.partial(App, cold, tmp_path)


@pytest.fixture
def argo(cold, tmp_path):
    """A cold cluster whose proxy can be switched on."""
    proxied = ProxiedArgoCd(cold, tmp_path)
    yield proxied
    # With the proxy gone, auto-sync would go on working at the apps.
    reset(cold.api)
    proxied.remove()


def pytest_terminal_summary(terminalreporter):
    reports = [report for outcome in ("passed", "failed") for report in terminalreporter.getreports(outcome)]
    recorded = [each for report in reports for each in report.user_properties]
    if found := [timings.Timing(*value) for name, value in recorded if name == "timing"]:
        terminalreporter.section("first syncs: how many passed, and the median time")
        terminalreporter.write_line("\n".join(timings.first_syncs(found)))
    if found := [timings.ColdStartTiming(*value) for name, value in recorded if name == "cold start"]:
        terminalreporter.section("cold starts")
        terminalreporter.write_line("\n".join(timings.cold_starts(found)))
