import contextlib
import itertools

import pytest

from tests.harness.proxy import EVERY_APP, Proxy
from tests.harness.repo_server import RepoServer
from tests.proxy.scripted import ScriptedRepoServer


@pytest.fixture
def start_proxy(tmp_path):
    """`start_proxy(upstream, policy)` is a running proxy, which ends with the test."""
    with contextlib.ExitStack() as stack:
        folders = (tmp_path / f"proxy-{number}" for number in itertools.count())
        yield lambda upstream, policy=EVERY_APP, **options: stack.enter_context(
            Proxy(upstream, next(folders), policy, **options)
        )


@pytest.fixture
def scripted():
    with ScriptedRepoServer() as server:
        yield server


@pytest.fixture(scope="module")
def repo_server(tmp_path_factory):
    with RepoServer(tmp_path_factory.mktemp("repo-server")) as server:
        yield server
