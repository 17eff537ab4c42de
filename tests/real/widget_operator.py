"""An operator with the two habits that fail a first sync: it creates a CRD once it runs, and its webhook starts late.

It can also label pods and hold finalizers. It runs in a pod, with the standard library alone. Its argument is its
settings as JSON: see widgets.py.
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
        allowed = request["object"].get("spec", {}).get("size", 0) <= LARGEST
        response = {"uid": request["uid"], "allowed": allowed, "status": {"message": "" if allowed else "too large"}}
        if request["kind"]["kind"] == "Pod":
            change = [{"op": "add", "path": "/metadata/labels/injected", "value": "true"}]
            response |= {"patchType": "JSONPatch", "patch": base64.b64encode(json.dumps(change).encode()).decode()}
        body = json.dumps({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response})
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())


def call(path: str, content_type: str = "", body: object = None, query: str = "") -> dict:
    """A GET, or with a body a PATCH. Its rights, or the object, may come a moment after the pod."""
    url = f"https://{environ['KUBERNETES_SERVICE_HOST']}:{environ['KUBERNETES_SERVICE_PORT']}{path}?{query}"
    headers = {"Authorization": f"Bearer {(ACCOUNT / 'token').read_text()}", "Content-Type": content_type}
    request = urllib.request.Request(
        url, body and json.dumps(body).encode(), headers, method="PATCH" if body else "GET"
    )
    context = ssl.create_default_context(cafile=ACCOUNT / "ca.crt")
    for _ in range(300):
        try:
            with urllib.request.urlopen(request, timeout=30, context=context) as response:
                return json.load(response)
        except OSError as error:
            print(path, error, flush=True)
            time.sleep(1)
    raise TimeoutError(path)


def install(crd: dict) -> None:
    path = f"/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{crd['metadata']['name']}"
    call(path, "application/apply-patch+yaml", crd, "fieldManager=widget-operator&force=true")


def hold_finalizers(path: str) -> None:
    """Cleaning up after a deleted resource takes a few seconds."""
    while True:
        for item in call(path)["items"]:
            is_deleted = "deletionTimestamp" in item["metadata"]
            time.sleep(int(environ.get("CLEAN_UP_SECONDS", "3")) * is_deleted)
            finalizers = [] if is_deleted else ["example.com/clean-up"]
            if item["metadata"].get("finalizers", []) != finalizers:
                change = {"metadata": {"finalizers": finalizers}}
                call(f"{path}/{item['metadata']['name']}", "application/merge-patch+json", change)
        time.sleep(0.5)


def serve(configuration: str) -> None:
    """With a `configuration`, it first writes its CA into that."""
    if configuration:
        authority = base64.b64encode((TLS / "ca.crt").read_bytes()).decode()
        change = [{"op": "add", "path": "/webhooks/0/clientConfig/caBundle", "value": authority}]
        call(f"/apis/admissionregistration.k8s.io/v1/{configuration}", "application/json-patch+json", change)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(TLS / "tls.crt", TLS / "tls.key")
    server = ThreadingHTTPServer((environ["POD_IP"], PORT), Webhook)
    server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    server.serve_forever()


def main() -> None:
    settings = json.loads(sys.argv[1])
    actions = {"crd": install, "webhook": serve, "finalizers": hold_finalizers}
    for name in actions.keys() & settings.keys():
        timer = threading.Timer(settings.get(f"{name}Delay", 0), actions[name], [settings[name]])
        timer.daemon = True
        timer.start()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    signal.pause()


if __name__ == "__main__":
    main()
