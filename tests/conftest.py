"""Fixtures that any test may use. The parts behind them are in tests/bed."""

import pytest

from tests.bed import corpus, tools
from tests.bed.cluster import Cluster
from tests.bed.command import run_cmp
from tests.bed.sidecar import Sidecar

tools.isolate_environment()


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


def _use_helm(major, monkeypatch):
    program = tools.require_helm(major)
    monkeypatch.setenv("PATH", tools.path_with(program))
    return program
