"""An operator with the two habits that fail a first sync: it creates a CRD once it runs, and its webhook starts late.

It runs in a pod, with the standard library alone. Its argument is its settings as JSON: see widgets.py.
"""

import base64
import json
import signal
import ssl
import sys
import threading
import time
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from os import environ
from pathlib import Path

ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
TLS = Path("/tls")
PORT = 9443
LARGEST = 10


class Webhook(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["request"]
        allowed = request["object"]["spec"]["size"] <= LARGEST
        response = {"uid": request["uid"], "allowed": allowed, "status": {"message": "" if allowed else "too large"}}
        body = json.dumps({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response})
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())


def patch(path: str, content_type: str, body: object, query: str = "") -> None:
    """Its rights, or the object, may come a moment after the pod."""
    url = f"https://{environ['KUBERNETES_SERVICE_HOST']}:{environ['KUBERNETES_SERVICE_PORT']}{path}?{query}"
    headers = {"Authorization": f"Bearer {(ACCOUNT / 'token').read_text()}", "Content-Type": content_type}
    request = urllib.request.Request(url, json.dumps(body).encode(), headers, method="PATCH")
    context = ssl.create_default_context(cafile=ACCOUNT / "ca.crt")
    for _ in range(300):
        try:
            urllib.request.urlopen(request, timeout=30, context=context).close()
            return
        except OSError as error:
            print(path, error, flush=True)
            time.sleep(1)


def install(crd: dict) -> None:
    path = f"/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{crd['metadata']['name']}"
    patch(path, "application/apply-patch+yaml", crd, "fieldManager=widget-operator&force=true")


def serve(configuration: str) -> None:
    authority = base64.b64encode((TLS / "ca.crt").read_bytes()).decode()
    change = [{"op": "add", "path": "/webhooks/0/clientConfig/caBundle", "value": authority}]
    path = f"/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/{configuration}"
    patch(path, "application/json-patch+json", change)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(TLS / "tls.pem")
    server = ThreadingHTTPServer((environ["POD_IP"], PORT), Webhook)
    server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    server.serve_forever()


def main() -> None:
    settings = json.loads(sys.argv[1])
    for action, argument in ((install, "crd"), (serve, "webhook")):
        timer = threading.Timer(settings[f"{argument}Delay"], action, [settings[argument]])
        timer.daemon = True
        timer.start()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    signal.pause()


if __name__ == "__main__":
    main()
