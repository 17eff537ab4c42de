"""Sends one request to an API server, with its timeout and retries, and turns a refusal into an exception.

"It is not there", "you may not look" and "nobody answered" each have an exception of their own, because only the first
says anything about the object.
"""

import json
from collections.abc import Callable, Mapping
from typing import Any, Self
from urllib.parse import urlencode

import urllib3
from urllib3 import exceptions

from cmp import __version__
from cmp.errors import StewardError

CONNECT_TIMEOUT = 10.0
READ_TIMEOUT = 65.0  # The server gives up after 60 s, and its answer says more than our timeout would.
BUSY_RETRIES = 7
BROKEN_RETRIES = 2
LONGEST_PAUSE = 10.0
GATEWAY_STATUSES = frozenset({502, 503, 504})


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
    """Sends JSON requests to one server."""

    def __init__(
        self, server: str, pool: urllib3.PoolManager, credentials: Callable[[], list[tuple[str, str]]]
    ) -> None:
        self.server = server
        self._pool = pool
        self._credentials = credentials

    def send(
        self,
        method: str,
        path: str,
        query: Mapping[str, str | int] | None = None,
        body: Any = None,
        *,
        content_type: str = "application/json",
        accept: str = "application/json",
    ) -> dict[str, Any]:
        arguments = urlencode({name: value for name, value in (query or {}).items() if value != ""})
        url = self.server + path + (f"?{arguments}" if arguments else "")
        headers = {"Accept": accept, "Accept-Encoding": "gzip", "User-Agent": f"crd-steward/{__version__}"}
        if body is not None:
            headers["Content-Type"] = content_type
        data = None if body is None else json.dumps(body, ensure_ascii=False).encode()
        return self._decode(self._exchange(method, url, headers, data), f"{method} {path}")

    def _exchange(self, method: str, url: str, headers: dict[str, str], data: bytes | None) -> urllib3.BaseHTTPResponse:
        timeout = urllib3.Timeout(connect=CONNECT_TIMEOUT, read=READ_TIMEOUT)
        # A header can repeat, as for each group to impersonate. The server reads them as UTF-8.
        sent = urllib3.HTTPHeaderDict(headers)
        sent.extend([(name, value.encode().decode("latin-1")) for name, value in self._credentials()])
        try:
            return self._pool.request(
                method, url, body=data, headers=sent, timeout=timeout, retries=_RETRY, redirect=False
            )
        except (exceptions.HTTPError, OSError) as error:
            raise UnreachableError(
                f"cannot reach the cluster at {self.server}: {_cause(error)}. Check KUBECONFIG and --context"
            ) from error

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
            message = f"the cluster at {self.server} did not accept the credentials. Log in again, or check --context"
        raise _BY_STATUS.get(response.status, ClusterError)(message, response.status, status.get("details"))


def _cause(error: BaseException) -> str:
    if isinstance(error, exceptions.MaxRetryError):
        error = error.reason or error
    cause = error.__cause__ or error
    return str(getattr(cause, "strerror", None) or cause)
