"""Answers the kubelet and Prometheus over HTTP."""

import socket
import socketserver
import threading
from collections.abc import Callable
from http import HTTPStatus

from prometheus_client import MetricsHandler

from cmp.clients.urls import Address
from cmp.errors import StewardError


def serve_probes(address: Address, is_ready: Callable[[], bool]) -> None:
    """Serve /healthz, /readyz and /metrics in the background."""

    class Handler(MetricsHandler):
        timeout = 10

        def do_GET(self) -> None:  # noqa: N802
            ready = HTTPStatus.OK if is_ready() else HTTPStatus.SERVICE_UNAVAILABLE
            path = self.path.partition("?")[0]
            if path == "/metrics":
                super().do_GET()
            else:
                self.send_response({"/healthz": HTTPStatus.OK, "/readyz": ready}.get(path, HTTPStatus.NOT_FOUND))
                self.end_headers()

    class Server(socketserver.ThreadingTCPServer):
        address_family = socket.AF_INET6 if _is_ipv6(address.host) else socket.AF_INET
        allow_reuse_address = daemon_threads = True

        def handle_error(self, *_: object) -> None:
            """A client that hangs up is worth no traceback in the log."""

    try:
        server = Server(address, Handler)
    except OSError as error:
        raise StewardError(f"cannot listen on {address}: {error.strerror}; check --metrics") from None
    threading.Thread(target=server.serve_forever, daemon=True).start()


def _is_ipv6(host: str) -> bool:
    return ":" in host if host else socket.has_dualstack_ipv6()
