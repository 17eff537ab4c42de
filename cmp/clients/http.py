"""Downloads files and publishes reports over HTTP. This is the only module that imports `requests`.

Redirects are followed here, one at a time, so that the sidecar's allow-list sees each of them.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import urljoin, urlsplit

from cmp import __version__, digest
from cmp.clients.cache import Cache, NotCached
from cmp.clients.deadline import TRANSIENT_STATUSES, Deadline, with_retries
from cmp.clients.urls import redact, require_allowed
from cmp.errors import NotFetched

MAX_REDIRECTS = 10
MAX_BYTES = 100 * 2**20
CHUNK = 2**16
REDIRECTS = frozenset({301, 302, 303, 307, 308})


class HttpError(NotFetched):
    """No usable answer came. `status` is the HTTP status, or 0 when there was none."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class Response(NamedTuple):
    status: int
    body: bytes
    location: str = ""


class _TransientStatus(Exception):
    """The server answered with a status that is worth another try."""

    def __init__(self, response: Response) -> None:
        self.response = response


def fetch(
    url: str, *, sha256: str | None = None, in_sidecar: bool = False, offline: bool = False, timeout: float = 30
) -> bytes:
    """The body at `url`. With `sha256` it is verified, and downloaded only once. Offline, the cached copy is used."""
    if in_sidecar:
        require_allowed(url)
    cache, key = Cache.default(), f"url {url}"
    wanted = sha256.lower().removeprefix("sha256:") if sha256 else ""
    known = cache.get_by_digest(wanted) if wanted else cache.get(key) if offline else None
    if known is not None:
        return known
    if offline:
        raise NotCached(f"{redact(url)} is not in the cache", "Run once without --offline")
    body = _follow(url, in_sidecar, Deadline(timeout))
    if wanted and (found := digest.sha256(body)) != wanted:
        raise HttpError(f"{redact(url)} has sha256 {found}, not {wanted}. Check the file, then update the checksum")
    if wanted or not in_sidecar:
        cache.put(key, body)
    return body


def post(
    url: str, data: bytes, *, headers: Mapping[str, str] | None = None, timeout: float = 30, method: str = "POST"
) -> Response:
    """Send `data`, and raise unless it is accepted. A redirect is refused, as it would carry the credentials away."""
    response = _exchange(method, url, data, headers or {}, Deadline(timeout), trusted=True)
    if not 200 <= response.status < 300:
        raise HttpError(f"{redact(url)} answered HTTP {response.status}", response.status)
    return response


def _follow(url: str, in_sidecar: bool, deadline: Deadline) -> bytes:
    """GET `url`, following redirects."""
    for _ in range(MAX_REDIRECTS):
        response = _exchange("GET", url, None, {}, deadline, trusted=not in_sidecar)
        if response.status == 200:
            return response.body
        if response.status not in REDIRECTS or not response.location:
            raise HttpError(f"cannot fetch {redact(url)}: it answered HTTP {response.status}", response.status)
        url = urljoin(url, response.location)
        if in_sidecar:
            require_allowed(url)
    raise HttpError(f"cannot fetch {redact(url)}: it redirects more than {MAX_REDIRECTS} times")


def _exchange(
    method: str, url: str, data: bytes | None, headers: Mapping[str, str], deadline: Deadline, *, trusted: bool
) -> Response:
    """One request, with its retries. Only a `trusted` one may use the logins in .netrc."""
    import requests
    import urllib3

    failures = (requests.RequestException, urllib3.exceptions.HTTPError, TimeoutError, ValueError)

    def attempt() -> Response:
        response = _send(method, url, data, headers, deadline, trusted)
        if response.status in TRANSIENT_STATUSES:
            raise _TransientStatus(response)
        return response

    def is_transient(error: Exception) -> bool:
        is_lasting = isinstance(error, requests.exceptions.SSLError | ValueError)
        return isinstance(error, (_TransientStatus, *failures)) and not is_lasting

    try:
        return with_retries(attempt, is_transient, deadline)
    except _TransientStatus as last:
        return last.response
    except failures as error:
        cause = _cause(error) if deadline.left else "it timed out"
        raise HttpError(f"cannot reach {redact(url)}: {cause}") from error


def _send(
    method: str, url: str, data: bytes | None, headers: Mapping[str, str], deadline: Deadline, trusted: bool
) -> Response:
    import requests

    class Session(requests.Session):
        def get_redirect_target(self, resp: Any) -> None:
            """None, or `requests` would read a redirect's whole body, past our limits."""

    parts = urlsplit(url)
    if parts.scheme not in ("http", "https"):
        raise HttpError(f"{redact(url)} is not an http or https URL")
    with (
        Session() as session,
        session.request(
            method,
            url,
            data=data,
            headers={"User-Agent": f"crd-steward/{__version__}", **headers},
            # Any `auth` keeps .netrc out of it: a tenant may not borrow its logins, nor may they replace a token.
            auth=None if parts.username or (trusted and not headers) else lambda request: request,
            timeout=max(deadline.left, 0.01),
            allow_redirects=False,
            stream=True,
        ) as response,
    ):
        body = bytearray()
        # read1 returns what has arrived, so a server that sends a byte now and then cannot outlast the limit.
        while chunk := response.raw.read1(CHUNK, decode_content=True):
            body += chunk
            if len(body) > MAX_BYTES:
                raise HttpError(f"{redact(url)} is larger than the limit of {MAX_BYTES >> 20} MiB")
            if not deadline.left:
                raise TimeoutError
        return Response(response.status_code, bytes(body), response.headers.get("Location", ""))


def _cause(error: BaseException) -> str:
    """The innermost reason for an error. The outer ones repeat the URL, and an invalid header's quotes the token."""
    if isinstance(error, ValueError):
        return "the URL or a header is malformed"
    while deeper := error.__cause__ or error.__context__:
        error = deeper
    return redact(str(getattr(error, "strerror", None) or error))
