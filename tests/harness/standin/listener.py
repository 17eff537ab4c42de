"""A TLS server at a Service's loopback ClusterIP. It admits, converts and answers discovery, whatever is asked."""

import contextlib
import json
import socket
import ssl
import tempfile
import threading
from http.server import BaseHTTPRequestHandler


class Listener:
    def __init__(self, address: tuple[str, int], certificate_and_key: bytes, reviewed: list[str]):
        self.reviewed = reviewed
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        with tempfile.NamedTemporaryFile() as pem:
            pem.write(certificate_and_key)
            pem.flush()
            self._tls.load_cert_chain(pem.name)
        self._socket = socket.create_server(address)
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=self._socket.accept(), daemon=True).start()

    def _serve(self, connection: socket.socket, peer) -> None:
        # The API server hangs up while it doesn't trust the certificate.
        with contextlib.suppress(OSError), connection, self._tls.wrap_socket(connection, server_side=True) as secure:
            _Handler(secure, peer, self)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        if review["kind"] == "ConversionReview":
            converted = [{**item, "apiVersion": request["desiredAPIVersion"]} for item in request["objects"]]
            self.server.reviewed.extend(f"{item['kind']}/{item['metadata']['name']}" for item in converted)
            response = {"result": {"status": "Success"}, "convertedObjects": converted}
        else:
            self.server.reviewed.append(f"{request['kind']['kind']}/{request.get('name')}")
            response = {"allowed": True}
        self._answer({**review, "response": {"uid": request["uid"], **response}})

    def do_GET(self):
        match self.path.partition("?")[0].split("/"):
            case ["", "apis", group, version]:
                served = {"groupVersion": f"{group}/{version}", "resources": []}
                self._answer({"apiVersion": "v1", "kind": "APIResourceList", **served})
            case _:
                self.send_error(404)

    def log_message(self, *_):
        pass

    def _answer(self, document: dict) -> None:
        body = json.dumps(document).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
