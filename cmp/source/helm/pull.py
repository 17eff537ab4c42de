"""Downloads chart archives from HTTP repositories and OCI registries, through the shared cache.

An exact version is downloaded once. A range is resolved on every render, as in Argo CD, and its cached answer is used
only offline. Argo CD gives a plugin no credentials, so they come from the repositories.yaml that the user has or the
administrator mounts.
"""

import os
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from cmp.clients.cache import Cache, NotCached
from cmp.clients.deadline import TRANSIENT_STATUSES, with_retries
from cmp.clients.process import ProcessError
from cmp.clients.urls import is_under, redact
from cmp.errors import NotFetched, StewardError
from cmp.kube.fields import mappings, string
from cmp.source.helm.chart import read_mapping
from cmp.source.helm.home import HelmHome, configured_file
from cmp.source.helm.schemas import check_file

EXACT_VERSION = r"=?\s*v?\d+\.\d+\.\d+([-+][\w.+-]+)?|(.*@)?sha256:[0-9a-f]{64}"
CHART_NAME = r"\w[\w.+/-]*"
TRANSIENT = rf"\b({'|'.join(map(str, TRANSIENT_STATUSES))})[ :] ?[A-Za-z]|connection reset|EOF"
REFUSED = r"(?i)\b40[13]\b[ :]|unauthorized|credential not found|authorization failed"
NO_TLS = "server gave HTTP response to HTTPS client"
LOOPBACK = r"(localhost|127(\.\d+){3}|\[::1\])(:\d+)?"
VALUE_FLAGS = {"username": "--username", "caFile": "--ca-file", "certFile": "--cert-file", "keyFile": "--key-file"}
SWITCHES = {"insecure_skip_tls_verify": "--insecure-skip-tls-verify", "pass_credentials_all": "--pass-credentials"}


class ChartReference(NamedTuple):
    repository: str
    name: str
    version: str

    def __str__(self) -> str:
        return " ".join(filter(None, ("the chart", self.name, self.version, "from", redact(self.repository))))


class ChartPuller:
    """Pulls the charts of one render, adding each repository to its Helm home once."""

    def __init__(self, home: HelmHome) -> None:
        self.home = home
        self.cache = Cache.default()
        self._added: dict[str, str] = {}
        self._pulls = 0

    def archive(self, chart: ChartReference) -> bytes:
        """The chart's `.tgz`."""
        request = self.home.request
        chart = chart._replace(repository=chart.repository.rstrip("/"))
        if not re.fullmatch(CHART_NAME, chart.name) or not re.match(r"[a-z][a-z0-9+]*://\S+$", chart.repository):
            raise StewardError(f"cannot fetch {chart}: give a plain name, and a repository URL such as https://...")
        data = self._cached_or_pulled(chart)
        if request.checks_schemas:
            check_file(".tgz", data, str(chart))
        return data

    def _cached_or_pulled(self, chart: ChartReference) -> bytes:
        request, key = self.home.request, f"chart {tuple(chart)!r}"
        exact = bool(re.fullmatch(EXACT_VERSION, chart.version))
        request.pinned = request.pinned and exact
        if (exact or request.offline) and (data := self.cache.get(key)):
            return data
        if request.offline:
            raise NotCached(f"{chart} is not in the cache", "Run once without --offline, or use --repo-map URL=PATH")
        try:
            if not exact:
                return self._pull(chart, key)
            with self.cache.lock(key, request.deadline, f"fetching {chart}"):
                return self.cache.get(key) or self._pull(chart, key)
        except ProcessError as error:
            raise NotFetched(str(error)) from error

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
        self.cache.put(key, data)
        return data

    def _add_repository(self, chart: ChartReference) -> str:
        if chart.repository not in self._added:
            name = f"repository{len(self._added)}"
            flags, password = _login(chart.repository)
            if self.home.request.parameters.get("helm.passCredentials"):
                flags.append("--pass-credentials")
            self._download(["repo", "add", *flags, name, chart.repository], chart, password)
            self._added[chart.repository] = name
        return self._added[chart.repository]

    def _pull_from_registry(self, chart: ChartReference, options: list[str]) -> None:
        """Pull over TLS. Plain HTTP is for registries that the administrator lists and, as in Docker, loopback."""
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
        def attempt() -> None:
            try:
                self.home.download(args, f"fetching {chart}", stdin)
            except ProcessError as error:
                if not re.search(REFUSED, error.stderr):
                    raise
                variable = "HELM_REGISTRY_CONFIG" if chart.repository.startswith("oci:") else "HELM_REPOSITORY_CONFIG"
                raise StewardError(f"{error}\nCredentials come from the file that {variable} names") from error

        with_retries(attempt, _is_transient, self.home.request.deadline)


def _is_transient(error: Exception) -> bool:
    return isinstance(error, ProcessError) and bool(re.search(TRANSIENT, error.stderr))


def _check_whole(data: bytes, chart: ChartReference) -> None:
    """Refuse an archive that is no chart. Helm saves whatever a server sends, and that must not be cached."""
    from cmp.clients.archive import members

    names = [member.name for member, _ in members(data, str(chart))]
    if not any(name.endswith("/Chart.yaml") for name in names):
        raise StewardError(f"{chart} is an archive without a Chart.yaml. Check the repository")


def resolve_alias(repository: str) -> str:
    """The URL that `@name` or `alias:name` stands for."""
    if not repository.startswith(("@", "alias:")):
        return repository
    name = repository.removeprefix("@").removeprefix("alias:")
    for entry in _configured_repositories():
        if entry.get("name") == name:
            return string(entry, "url")
    raise StewardError(
        f"no chart repository is called {name!r}. Write its URL in Chart.yaml, "
        "or add it to the repositories.yaml that HELM_REPOSITORY_CONFIG names"
    )


def _login(url: str) -> tuple[list[str], bytes]:
    """The flags of `helm repo add` and the password for its stdin, from the entry with the longest URL that fits."""
    fitting = [entry for entry in _configured_repositories() if is_under(url, string(entry, "url"))]
    entry = max(fitting, key=lambda entry: len(entry["url"].rstrip("/")), default={})
    flags = [f"{flag}={entry[field]}" for field, flag in VALUE_FLAGS.items() if entry.get(field)]
    flags += [flag for field, flag in SWITCHES.items() if entry.get(field)]
    if entry.get("username"):
        flags.append("--password-stdin")
    return flags, str(entry.get("password") or "").encode()


def _configured_repositories() -> list[dict[str, Any]]:
    path = configured_file("HELM_REPOSITORY_CONFIG", "repositories.yaml")
    return mappings(read_mapping(path), "repositories") if os.path.isfile(path) else []  # noqa: PTH113
