"""One request to an API server: its timeout, its retries, and what a refusal means.

Callers must be able to tell "it is not there" from "I may not look" and from "nobody answered", because only the first
is evidence. Each has its own exception, and statuses are translated here alone.
"""

import json
import time
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import urlencode

import urllib3

from cmp import __version__
from cmp.errors import StewardError

Object = dict[str, Any]

CONNECT_TIMEOUT = 10.0
READ_TIMEOUT = 65.0  # The server gives up after 60 s, and its answer says more than our timeout would.
BUSY_ATTEMPTS = 8
BROKEN_ATTEMPTS = 3
FIRST_PAUSE = 0.2
LONGEST_PAUSE = 10.0
GATEWAY_STATUSES = frozenset({502, 503, 504})


class ClusterError(StewardError):
    """The cluster gave no usable answer. `status` is the HTTP status, or 0 when there was none."""

    def __init__(self, message: str, status: int = 0, details: Object | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.details = details or {}


class UnreachableError(ClusterError):
    """No server answered, or it did not accept the credentials. Further requests would fare no better."""


class ForbiddenError(ClusterError):
    """RBAC or an admission check refused. That says nothing of whether the object exists."""


class NotFoundError(ClusterError):
    pass


class ConflictError(ClusterError):
    pass


_BY_STATUS = {401: UnreachableError, 403: ForbiddenError, 404: NotFoundError, 409: ConflictError}


class Requests:
    """Sends JSON requests. Every write that the product makes can be repeated, so any request may be retried."""

    def __init__(self, server: str, pool: urllib3.PoolManager, credentials: Callable[[], Mapping[str, str]]) -> None:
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
    ) -> Object:
        arguments = urlencode({name: value for name, value in (query or {}).items() if value != ""})
        url = self.server + path + (f"?{arguments}" if arguments else "")
        headers = {"Accept": accept, "Accept-Encoding": "gzip", "User-Agent": f"crd-steward/{__version__}"}
        if body is not None:
            headers["Content-Type"] = content_type
        data = None if body is None else json.dumps(body, ensure_ascii=False).encode()
        return self._decode(self._exchange(method, url, headers, data), f"{method} {path}")

    def _exchange(self, method: str, url: str, headers: dict[str, str], data: bytes | None) -> urllib3.BaseHTTPResponse:
        timeout = urllib3.Timeout(connect=CONNECT_TIMEOUT, read=READ_TIMEOUT)
        attempt = 0
        while True:
            attempt += 1
            pause = FIRST_PAUSE * 2 ** (attempt - 1)
            try:
                response = self._pool.request(
                    method, url, body=data, headers={**headers, **self._credentials()}, timeout=timeout, retries=False
                )
            except (urllib3.exceptions.HTTPError, OSError) as error:
                if attempt >= BROKEN_ATTEMPTS or not _may_pass(error):
                    raise UnreachableError(
                        f"cannot reach the cluster at {self.server}: {_cause(error)}. Check KUBECONFIG and --context"
                    ) from error
            else:
                if attempt >= _attempts_for(response.status):
                    return response
                asked = response.headers.get("Retry-After", "")
                pause = max(pause, int(asked)) if asked.isdecimal() else pause
            time.sleep(min(pause, LONGEST_PAUSE))

    def _decode(self, response: urllib3.BaseHTTPResponse, request: str) -> Object:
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


def _attempts_for(status: int) -> int:
    if status == 429:
        return BUSY_ATTEMPTS
    return BROKEN_ATTEMPTS if status in GATEWAY_STATUSES else 1


def _may_pass(error: Exception) -> bool:
    """A dropped or refused connection may be a restart. A timeout has had its time, and a bad certificate stays bad."""
    return isinstance(error, urllib3.exceptions.ProtocolError | urllib3.exceptions.NewConnectionError)


def _cause(error: Exception) -> str:
    cause = error.__cause__ or error
    return str(getattr(cause, "strerror", None) or cause)
