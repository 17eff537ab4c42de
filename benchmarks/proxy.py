"""The proxy beside the bare repo server, on loopback with TLS and Redis, and with a new connection for each call."""

import itertools
import os
import re
import shutil
import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks import inputs
from benchmarks.measure import Cost, Row
from tests.harness.parts import NAMESPACE, application
from tests.harness.processes import wait_for
from tests.harness.proxy import Proxy
from tests.harness.repo_server import Endpoint, RepoServer, manifest_requests
from tests.harness.repository import Repository

APPS, AT_ONCE = 1000, 50
NO_CACHE = {3: True}


def rows(folder: Path, release: str) -> Iterator[Row]:
    """`release` is a large render. It is used as a chart with no logic, unless CMP_BENCHMARK_CHART names a real one."""
    repo = Repository(folder / "served").write_policy("owners: [{crds: ['*.example.com'], app: platform}]")
    repo.write("small/all.yaml", inputs.app(10))
    if real := os.environ.get("CMP_BENCHMARK_CHART"):
        shutil.copytree(real, repo.root / "large")
    else:
        inputs.chart(repo.root / "large", release)
    repo.commit()

    def request(path: str, name: str, more: dict | None = None) -> bytes:
        return manifest_requests(application(name, NAMESPACE, repoURL=f"file://{repo.root}", path=path), more=more)[0]

    with RepoServer(folder / "repo-server") as bare:
        with Proxy(bare, folder / "proxy") as proxy:
            names = (f"app{number}" for number in itertools.count())
            small, large = request("small", "small"), request("large", "large")
            for each in (small, large):
                proxy.call(each)

            def uncached(endpoint: Endpoint) -> float:
                return _seconds(endpoint, request("large", next(names), NO_CACHE))  # a new name misses our memo too

            yield _compare("kube-prometheus-stack through the proxy, uncached", 15, uncached, proxy, bare)
            yield _compare("The same, cached", 101, lambda endpoint: _seconds(endpoint, large), proxy, bare)

            def small_app(during_large: bool) -> float:
                """The repo server has both renders cached, and the proxy neither."""
                one, other = request("large", next(names)), request("small", next(names))
                for each in (one, other):
                    bare.call(each)
                with ThreadPoolExecutor(1) as pool:
                    if during_large:
                        misses = proxy.metric("memo_lookups_total", result="miss")
                        pool.submit(proxy.call, one)
                        wait_for(
                            lambda: proxy.metric("memo_lookups_total", result="miss") > misses, "it", interval=0.005
                        )
                    return _seconds(proxy, other)

            yield _compare("A small app during a large rewrite, beside it alone", 15, small_app, True, False)

        for every in (20, 1):
            # Large apps take turns at 50 names, since the repo server needs a second to render each.
            requests = [
                request("small", f"small{n}") if n % every else request("large", f"large{n // every % 50}")
                for n in range(APPS)
            ]
            name = f"Refresh {APPS:,} apps, {AT_ONCE} at a time, {APPS // every:,} of them large"
            yield _refresh(name, requests, bare, folder / "proxy")


def _seconds(endpoint: Endpoint, request: bytes) -> float:
    start = time.perf_counter()
    endpoint.call(request)
    return time.perf_counter() - start


def _compare(name: str, rounds: int, measure: Callable, ours: object, theirs: object) -> Row:
    times = [(measure(ours), measure(theirs)) for _ in range(rounds)]
    costs = (Cost(statistics.median(side), None) for side in zip(*times, strict=True))
    return Row(name, statistics.median(one / other for one, other in times), *costs)


def _refresh(name: str, requests: list[bytes], bare: RepoServer, folder: Path) -> Row:
    """Through a new proxy, which has to rewrite every app. Any error ends the benchmark."""

    def seconds(endpoint: Endpoint, each: list[bytes], at_once: int) -> float:
        start = time.perf_counter()
        with ThreadPoolExecutor(at_once) as pool:
            sum(pool.map(lambda request: len(endpoint.call(request)), each))
        return time.perf_counter() - start

    seconds(bare, list(dict.fromkeys(requests)), 2)  # fills the repo server's cache
    theirs = seconds(bare, requests, AT_ONCE)
    with Proxy(bare, folder) as proxy:
        ours = seconds(proxy, requests, AT_ONCE)
        peak = sum(map(_peak_mebibytes, [proxy.server.process.pid, *proxy.children()]))
    return Row(name, ours / theirs, Cost(ours, peak), Cost(theirs, None))


def _peak_mebibytes(pid: int) -> float:
    """Adding these up overstates the proxy's peak, as its processes share libraries and peak at different times."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024
