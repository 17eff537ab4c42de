"""Answers the kubelet and Prometheus over HTTP."""

import socket
import socketserver
import threading
from http import HTTPStatus

from prometheus_client import MetricsHandler

from cmp.commands.proxy.upstream import Address
from cmp.errors import StewardError


def serve_probes(address: Address, stopping: threading.Event) -> None:
    """Serve /healthz, /readyz and /metrics in the background.

    Readiness depends on neither the policy nor the repo server. An unready container takes its whole pod out of every
    Service, and a render that fails with its cause says more than a refused connection.
    """

    class Handler(MetricsHandler):
        timeout = 10

        def do_GET(self) -> None:  # noqa: N802
            ready = HTTPStatus.SERVICE_UNAVAILABLE if stopping.is_set() else HTTPStatus.OK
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
