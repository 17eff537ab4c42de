"""The tests' Kubernetes client, over the socket of `kubectl proxy`: the cluster's network may be out of reach."""

import contextlib
import http.client
import json
import socket
import threading
import time
import urllib.parse
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tests.harness.api import Api, ApiError

TIMEOUT = 120


class Event(NamedTuple):
    """`at` is when it arrived, by `time.monotonic`."""

    at: float
    type: str
    object: dict


class ProxiedApi(Api):
    def __init__(self, address: Path):
        self.address = address
        self._resources = {}

    def request(self, method: str, path: str, body=None, content_type="application/json", **params) -> dict:
        with contextlib.closing(self._connect(TIMEOUT)) as connection:
            data = None if body is None else json.dumps(body)
            connection.request(method, f"{path}?{urllib.parse.urlencode(params)}", data, {"Content-Type": content_type})
            response = connection.getresponse()
            text = response.read().decode()
        if response.status >= 400:
            raise ApiError(response.status, text)
        return json.loads(text)

    @contextlib.contextmanager
    def watch(self, api_version: str, kind: str, **params) -> Iterator[list[Event]]:
        """A list that grows by each change to that kind, until the block ends."""
        path = self.path(api_version, kind)
        since = self.request("GET", path, limit=1)["metadata"]["resourceVersion"]
        query = urllib.parse.urlencode({"watch": "true", "resourceVersion": since, **params})
        events: list[Event] = []
        connection = self._connect(None)
        connection.request("GET", f"{path}?{query}")
        stream, response = connection.sock, connection.getresponse()

        def read():
            with contextlib.suppress(OSError, ValueError, http.client.HTTPException):
                events.extend(Event(time.monotonic(), **json.loads(line)) for line in response)

        reader = threading.Thread(target=read, daemon=True)
        reader.start()
        try:
            yield events
            assert reader.is_alive(), f"the watch on {kind} ended early, so events may be missing"
        finally:
            with contextlib.suppress(OSError):
                stream.shutdown(socket.SHUT_RDWR)
            reader.join()
            connection.close()

    def _connect(self, timeout: float | None) -> http.client.HTTPConnection:
        connection = http.client.HTTPConnection("localhost")
        connection.sock = socket.socket(socket.AF_UNIX)
        connection.sock.settimeout(timeout)
        try:
            connection.sock.connect(str(self.address))
        except OSError:
            connection.close()
            raise
        return connection
