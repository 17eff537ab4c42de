"""Fixtures that any test may use. The parts behind them are in tests/harness."""

import hypothesis
import pytest

from tests.harness import corpus, tools
from tests.harness.cluster import Cluster
from tests.harness.command import run_cmp
from tests.harness.servers import WebServer, oci_registry
from tests.harness.sidecar import Sidecar

tools.isolate_environment()
pytest.register_assert_rewrite("tests.harness.rewriting")

# The same examples on every run, however loaded the machine is.
hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(hypothesis.HealthCheck)
)
hypothesis.settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--sweep", action="store_true", help="run only the slow tests")
    parser.addoption("--update-snapshots", action="store_true", help="rewrite the files in tests/snapshots/expected")


def pytest_configure(config):
    config.addinivalue_line("markers", "sweep: slow, or needs more than CI has, so it runs only with --sweep")


def pytest_collection_modifyitems(config, items):
    wanted, others = [], []
    for item in items:
        (wanted if bool(item.get_closest_marker("sweep")) == config.getoption("--sweep") else others).append(item)
    config.hook.pytest_deselected(items=others)
    items[:] = wanted


@pytest.fixture(scope="session")
def cmp():
    """The real command: `cmp("render", "-", stdin=text, env={...}, cwd=path)` gives status, stdout and stderr."""
    return run_cmp


@pytest.fixture(scope="session")
def shared():
    return corpus.shared_path()


@pytest.fixture
def helm3(monkeypatch):
    return _use_helm(3, monkeypatch)


@pytest.fixture
def helm4(monkeypatch):
    return _use_helm(4, monkeypatch)


@pytest.fixture(params=[3, 4], ids=["helm3", "helm4"])
def helm(request, monkeypatch):
    """Runs the test once for each major version of Helm, with that version first on PATH."""
    return _use_helm(request.param, monkeypatch)


@pytest.fixture
def cluster():
    """An empty control plane for this test alone. It takes several seconds to start."""
    with Cluster() as started:
        yield started


@pytest.fixture(scope="session")
def shared_cluster():
    """One control plane for all the tests of a worker. Each must use names and API groups of its own."""
    with Cluster() as started:
        yield started


@pytest.fixture(scope="session")
def sidecar():
    """Argo CD's CMP server with the project's plugin.yaml, and no administrator's policy."""
    with Sidecar() as started:
        yield started


@pytest.fixture(scope="session")
def registry(tmp_path_factory):
    """The `oci://` address of a real registry that asks for no login."""
    with oci_registry(tmp_path_factory.mktemp("registry")) as address:
        yield address


@pytest.fixture
def web(tmp_path):
    """An HTTP server for the folder `web.root`."""
    with WebServer(tmp_path / "web") as server:
        yield server


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("CMP_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))


def _use_helm(major, monkeypatch):
    program = tools.require_helm(major)
    monkeypatch.setenv("PATH", tools.path_with(program))
    return program
