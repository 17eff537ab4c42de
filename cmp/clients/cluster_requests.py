"""Sends one request to an API server, with its timeout and retries, and turns a refusal into an exception.

"It is not there", "you may not look" and "nobody answered" each have an exception of their own, because only the first
says anything about the object.
"""

import contextlib
import json
from collections.abc import Callable, Iterator, Mapping
from http import HTTPStatus
from typing import Any, NamedTuple, Self, cast
from urllib.parse import urlencode

import urllib3
from urllib3 import exceptions

from cmp import __version__
from cmp.errors import StewardError

Query = Mapping[str, str | int]


class Timeout(NamedTuple):
    """The seconds to wait for a connection, and for an answer."""

    connect: float
    read: float


PATIENT = Timeout(10, 65)  # The server gives up after 60 s, and its answer says more than our timeout would.
_GLANCED_BYTES = 4096
BUSY_RETRIES = 7
BROKEN_RETRIES = 2
LONGEST_PAUSE = 10.0
GATEWAY_STATUSES = frozenset({502, 503, 504})
JSON = "application/json"


class ClusterError(StewardError):
    """The cluster gave no usable answer. `status` is the HTTP status, or 0 when there was none."""

    def __init__(self, message: str, status: int = 0, details: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.details = details or {}


class UnreachableError(ClusterError):
    """No server answered, or it did not accept the credentials. Other requests would fail too."""


class ForbiddenError(ClusterError):
    """RBAC or an admission check refused. That says nothing of whether the object exists."""


class NotFoundError(ClusterError):
    """The server says that the object, or its kind, does not exist."""


class ConflictError(ClusterError):
    """Somebody else changed the object since it was read."""


_BY_STATUS = {401: UnreachableError, 403: ForbiddenError, 404: NotFoundError, 409: ConflictError}


class _Retry(urllib3.Retry):
    """Retries a busy server patiently, a broken connection or gateway briefly, and a timeout never."""

    def is_retry(self, method: str, status_code: int, has_retry_after: bool = False) -> bool:
        # An aggregated API whose backend is down answers 503 for as long as it is asked.
        return status_code == 429 or (status_code in GATEWAY_STATUSES and len(self.history) < BROKEN_RETRIES)

    def get_retry_after(self, response: urllib3.BaseHTTPResponse) -> float | None:
        seconds = response.headers.get("Retry-After", "")
        return min(int(seconds), LONGEST_PAUSE) if seconds.isdecimal() else None

    def increment(self, *args: Any, **kwargs: Any) -> Self:
        error = kwargs.get("error")
        # urllib3 files a refused connection under timeouts, but that one may be a restart.
        if isinstance(error, exceptions.TimeoutError) and not isinstance(error, exceptions.NewConnectionError):
            raise error
        return super().increment(*args, **kwargs)


# Every write that crd-steward makes can be repeated, so any method is retried. A bad certificate is an `other` error.
_RETRY = _Retry(
    total=BUSY_RETRIES,
    connect=BROKEN_RETRIES,
    read=BROKEN_RETRIES,
    other=0,
    allowed_methods=None,
    backoff_factor=0.2,
    backoff_max=LONGEST_PAUSE,
    raise_on_status=False,
)


class ApiClient:
    """Sends JSON requests to one server. `advice` says what to check if that cannot be reached."""

    def __init__(
        self,
        server: str,
        pool: urllib3.PoolManager,
        credentials: Callable[[], list[tuple[str, str]]],
        timeout: Timeout = PATIENT,
        advice: str = "Check KUBECONFIG and --context",
    ) -> None:
        self.server = server
        self._pool = pool
        self._credentials = credentials
        self._timeout, self._advice = timeout, advice

    def send(
        self,
        method: str,
        path: str,
        query: Query | None = None,
        body: Any = None,
        *,
        content_type: str = JSON,
        accept: str = JSON,
    ) -> dict[str, Any]:
        headers = {"Accept": accept, "Accept-Encoding": "gzip"}
        if body is not None:
            headers["Content-Type"] = content_type
        data = None if body is None else json.dumps(body, ensure_ascii=False).encode()
        with self._reaching():
            response = self._request(method, path, query, headers, self._timeout, body=data, retries=_RETRY)
        return self._decode(response, f"{method} {path}")

    def text(self, path: str) -> str:
        with self._reaching():
            response = self._request("GET", path, None, {"Accept": "text/plain, */*"}, self._timeout, retries=False)
        if response.status != HTTPStatus.OK:
            self._decode(response, f"GET {path}")
        return response.data.decode(errors="replace")

    def stream(self, path: str, query: Query, accept: str, read_timeout: float) -> Iterator[dict[str, Any]]:
        """Yield each line of a watch as it arrives."""
        timeout = self._timeout._replace(read=read_timeout)
        with self._reaching(), self._opened(path, query, accept, timeout) as response:
            if response.status != HTTPStatus.OK:
                self._decode(response, f"GET {path}")
            pending = b""
            for chunk in response.stream(amt=None):
                *lines, pending = (pending + chunk).split(b"\n")
                try:
                    yield from map(json.loads, lines)
                except ValueError:
                    raise UnreachableError(f"{self.server} is no Kubernetes API server: a watch gave no JSON") from None

    def glance(self, path: str, read_timeout: float) -> tuple[int, bytes] | None:
        """Ask once, and return the status and the start of the body. Return None if no answer comes in time."""
        timeout = self._timeout._replace(read=read_timeout)
        with self._reaching():
            try:
                with self._opened(path, None, JSON, timeout) as response:
                    return response.status, response.read(_GLANCED_BYTES)
            except exceptions.ReadTimeoutError:
                return None

    @contextlib.contextmanager
    def _opened(self, path: str, query: Query | None, accept: str, timeout: Timeout) -> Iterator[urllib3.HTTPResponse]:
        response = self._request("GET", path, query, {"Accept": accept}, timeout, retries=False, preload_content=False)
        try:
            yield cast(urllib3.HTTPResponse, response)
        finally:
            response.close()

    def _request(
        self, method: str, path: str, query: Query | None, headers: dict[str, str], timeout: Timeout, **options: Any
    ) -> urllib3.BaseHTTPResponse:
        arguments = urlencode({name: value for name, value in (query or {}).items() if value != ""})
        url = self.server + path + (f"?{arguments}" if arguments else "")
        # A header can repeat, as for each group to impersonate. The server reads them as UTF-8.
        sent = urllib3.HTTPHeaderDict({**headers, "User-Agent": f"crd-steward/{__version__}"})
        sent.extend([(name, value.encode().decode("latin-1")) for name, value in self._credentials()])
        limits = urllib3.Timeout(connect=timeout.connect, read=timeout.read)
        return self._pool.request(method, url, headers=sent, timeout=limits, redirect=False, **options)

    @contextlib.contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except (exceptions.HTTPError, OSError) as error:
            message = f"cannot reach the cluster at {self.server}: {_cause(error)}. {self._advice}"
            raise UnreachableError(message) from error

    def _decode(self, response: urllib3.BaseHTTPResponse, request: str) -> dict[str, Any]:
        try:
            answer = json.loads(response.data)
        except ValueError:
            answer = None
        if 200 <= response.status < 300:
            if not isinstance(answer, dict):
                raise UnreachableError(f"{self.server} is no Kubernetes API server: {request} gave no JSON object")
            return answer
        status = answer if isinstance(answer, dict) else {}
        message = str(status.get("message") or f"{request} gave HTTP {response.status}")
        if response.status == 401:
            message = (
                f"the cluster at {self.server} did not accept the credentials, which may have expired. {self._advice}"
            )
        raise _BY_STATUS.get(response.status, ClusterError)(message, response.status, status.get("details"))


def _cause(error: BaseException) -> str:
    if isinstance(error, exceptions.MaxRetryError):
        error = error.reason or error
    cause = error.__cause__ or error
    return str(getattr(cause, "strerror", None) or cause)
