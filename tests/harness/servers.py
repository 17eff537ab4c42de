"""A web server and an OCI registry on loopback, and charts to put into them."""

import base64
import contextlib
import socket
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.harness import manifests
from tests.harness.command import run
from tests.harness.parts import chart
from tests.harness.processes import Server, free_ports, wait_for
from tests.harness.repository import write_files
from tests.harness.tools import require

STALL = "stall"


class WebServer:
    """Serves files. `faults` are answered first, one for each request: a status, a URL to redirect to, or STALL."""

    def __init__(self, root: Path):
        self.root, self.requests, self.posts, self.faults, self.login = root, [], [], [], ""
        root.mkdir()
        self._closing = threading.Event()
        server = self

        class Handler(SimpleHTTPRequestHandler):
            def do_GET(self):
                if server._admit(self):
                    super().do_GET()

            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                if server._admit(self):
                    server.posts.append((self.headers.get("Authorization"), body))
                    self.send_response(204)
                    self.end_headers()

            def log_message(self, *_):
                pass

        self._http = ThreadingHTTPServer(("127.0.0.1", 0), lambda *args: Handler(*args, directory=root))
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._http.shutdown()
        self._http.server_close()

    def add_chart(self, name: str, version: str) -> None:
        package(self.root, name, version)
        run(require("helm"), "repo", "index", self.root).ok()

    def _admit(self, request) -> bool:
        self.requests.append(request.path)
        fault = self.faults.pop(0) if self.faults else None
        if (
            self.login
            and request.headers.get("Authorization") != f"Basic {base64.b64encode(self.login.encode()).decode()}"
        ):
            fault = 401
        if fault == STALL:
            self._closing.wait()
        elif isinstance(fault, str):
            request.send_response(302)
            request.send_header("Location", fault)
            request.end_headers()
        elif fault:
            request.send_error(fault)
        return not fault


def package(folder: Path, name: str, version: str) -> Path:
    """A chart that renders one ConfigMap, which shows the chart's version and values."""
    template = """\
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}-{{ .Chart.Name }} }
data: {version: {{ quote .Chart.Version }}, colour: {{ quote .Values.colour }}, size: {{ quote .Values.size }} }
"""
    files = chart(template, name, version, values="colour: grey\nsize: small\n")
    run(require("helm"), "package", write_files(folder / "sources" / name, files), "--destination", folder).ok()
    return folder / f"{name}-{version}.tgz"


@contextlib.contextmanager
def oci_registry(folder: Path, **settings):
    [port] = free_ports(1)
    storage = {"filesystem": {"rootdirectory": str(folder)}}
    config = {"version": "0.1", "storage": storage, "http": {"addr": f"127.0.0.1:{port}"}, **settings}
    (folder / "config.yaml").write_text(manifests.dump([config]))
    with Server([require("docker-registry"), "serve", folder / "config.yaml"], folder / "registry.log") as server:

        def is_listening():
            server.check_running()
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        wait_for(is_listening, "the registry")
        yield f"oci://127.0.0.1:{port}"
