"""Chart archives from HTTP repositories and OCI registries, through the shared cache.

An exact version is asked for once. A range is resolved on every render, as Argo CD does, and its last answer serves
only offline.
"""

import os
import re
import time
from collections.abc import Sequence
from typing import NamedTuple

from cmp.clients.cache import Cache, NotCached
from cmp.clients.process import ProcessError
from cmp.clients.urls import redact
from cmp.errors import StewardError
from cmp.source.helm import credentials
from cmp.source.helm.home import HelmHome

EXACT_VERSION = r"=?\s*v?\d+\.\d+\.\d+([-+][\w.+-]+)?|(.*@)?sha256:[0-9a-f]{64}"
CHART_NAME = r"\w[\w.+/-]*"
PASSING_FAULT = r"\b(429|50[0234])[ :] ?[A-Za-z]|connection reset|EOF"
REFUSED = r"(?i)\b40[13]\b[ :]|unauthorized|credential not found|authorization failed"
NO_TLS = "server gave HTTP response to HTTPS client"
LOOPBACK = r"(localhost|127(\.\d+){3}|\[::1\])(:\d+)?"
ATTEMPTS = 3
FIRST_PAUSE = 0.25


class ChartReference(NamedTuple):
    repository: str
    name: str
    version: str

    def __str__(self) -> str:
        return " ".join(filter(None, ("the chart", self.name, self.version, "from", redact(self.repository))))


class Puller:
    def __init__(self, home: HelmHome) -> None:
        self.home = home
        self.cache = Cache.default()
        self._added: dict[str, str] = {}
        self._pulls = 0

    def archive(self, chart: ChartReference) -> bytes:
        job = self.home.job
        chart = chart._replace(repository=chart.repository.rstrip("/"))
        if not re.fullmatch(CHART_NAME, chart.name) or not re.match(r"[a-z][a-z0-9+]*://\S+$", chart.repository):
            raise StewardError(f"cannot fetch {chart}: give a plain name, and a repository URL such as https://...")
        data = self._cached_or_pulled(chart)
        if job.checks_schemas:
            from cmp.source.helm.schemas import check_file

            check_file(".tgz", data, str(chart))
        return data

    def _cached_or_pulled(self, chart: ChartReference) -> bytes:
        job, key = self.home.job, f"chart {tuple(chart)!r}"
        exact = bool(re.fullmatch(EXACT_VERSION, chart.version))
        job.pinned = job.pinned and exact
        if (exact or job.offline) and (data := self.cache.recall(key)):
            return data
        if job.offline:
            raise NotCached(f"{chart} is not in the cache. Run once without --offline")
        if not exact:
            return self._pull(chart, key)
        with self.cache.turn(key, job.deadline, f"fetching {chart}"):
            return self.cache.recall(key) or self._pull(chart, key)

    def _pull(self, chart: ChartReference, key: str) -> bytes:
        self._pulls += 1
        destination = self.home.scratch / f"pull-{self._pulls}"
        destination.mkdir()
        options = [f"--destination={destination}", *([f"--version={chart.version}"] if chart.version else [])]
        if chart.repository.startswith("oci://"):
            self._pull_from_registry(chart, options)
        else:
            self._download(["pull", *options, f"{self._add_repository(chart)}/{chart.name}"], chart)
        archives = [path for path in destination.iterdir() if path.is_file()]
        data = archives[0].read_bytes() if len(archives) == 1 else b""
        _check_whole(data, chart)
        self.cache.remember(key, data)
        return data

    def _add_repository(self, chart: ChartReference) -> str:
        if chart.repository not in self._added:
            name = f"repository{len(self._added)}"
            flags, password = credentials.login(chart.repository)
            if self.home.job.settings.get("helm.passCredentials"):
                flags.append("--pass-credentials")
            self._download(["repo", "add", *flags, name, chart.repository], chart, password)
            self._added[chart.repository] = name
        return self._added[chart.repository]

    def _pull_from_registry(self, chart: ChartReference, options: list[str]) -> None:
        """TLS is required, except of registries that the administrator lists and, as with Docker, on loopback."""
        address = f"{chart.repository}/{chart.name}"
        host = address.split("/")[2]
        if digest := re.search(r"sha256:[0-9a-f]{64}$", chart.version):
            address, options = f"{address}@{digest[0]}", options[:1]
        if host not in os.environ.get("CMP_PLAIN_HTTP_REGISTRIES", "").replace(",", " ").split():
            try:
                self._download(["pull", *options, address], chart)
            except ProcessError as error:
                if NO_TLS not in error.stderr:
                    raise
                if not re.fullmatch(LOOPBACK, host):
                    raise StewardError(
                        f"{host} has no TLS. If it should not, list it in CMP_PLAIN_HTTP_REGISTRIES"
                    ) from error
            else:
                return
        self._download(["pull", "--plain-http", *options, address], chart)

    def _download(self, args: Sequence[str], chart: ChartReference, stdin: bytes = b"") -> None:
        for attempt in range(1, ATTEMPTS + 1):
            try:
                self.home.download(args, f"fetching {chart}", stdin)
            except ProcessError as error:
                if re.search(REFUSED, error.stderr):
                    variable = (
                        "HELM_REGISTRY_CONFIG" if chart.repository.startswith("oci:") else "HELM_REPOSITORY_CONFIG"
                    )
                    raise StewardError(f"{error}\nCredentials come from the file that {variable} names") from error
                if attempt == ATTEMPTS or not re.search(PASSING_FAULT, error.stderr):
                    raise
                time.sleep(FIRST_PAUSE * 2 ** (attempt - 1))
            else:
                return


def _check_whole(data: bytes, chart: ChartReference) -> None:
    """Helm saves whatever a server sends. An error page must not stay in the cache as a chart."""
    from cmp.clients.archive import members

    names = [member.name for member, _ in members(data, str(chart))]
    if not any(name.endswith("/Chart.yaml") for name in names):
        raise StewardError(f"{chart} is an archive without a Chart.yaml. Check the repository")
