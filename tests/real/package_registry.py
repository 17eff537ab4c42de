"""Serves one Crossplane package over the OCI registry API, from a pod. Its argument is the package's YAML, as JSON."""

import gzip
import hashlib
import io
import json
import ssl
import sys
import tarfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from os import environ

OCI = "application/vnd.oci.image"


def digest(data: bytes) -> str:
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def image(package: bytes) -> dict[str, bytes]:
    """The manifest and the blobs, by the last part of their paths."""
    archive, entry = io.BytesIO(), tarfile.TarInfo("package.yaml")
    entry.size = len(package)
    with tarfile.open(fileobj=archive, mode="w") as files:
        files.addfile(entry, io.BytesIO(package))
    layer = gzip.compress(archive.getvalue())
    layers = {"type": "layers", "diff_ids": [digest(archive.getvalue())]}
    config = json.dumps({"architecture": "amd64", "os": "linux", "rootfs": layers}).encode()

    def descriptor(kind: str, data: bytes) -> dict:
        return {"mediaType": f"{OCI}.{kind}", "digest": digest(data), "size": len(data)}

    parts = {"config": descriptor("config.v1+json", config), "layers": [descriptor("layer.v1.tar+gzip", layer)]}
    manifest = json.dumps({"schemaVersion": 2, "mediaType": f"{OCI}.manifest.v1+json", **parts}).encode()
    return {"": b"{}", "v1.0.0": manifest, **{digest(each): each for each in (manifest, config, layer)}}


class Registry(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.server.content.get(self.path.rpartition("/")[2], b"")
        self.send_response(200 if body else 404)
        self.send_header("Content-Type", f"{OCI}.manifest.v1+json")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Docker-Content-Digest", digest(body))
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    do_HEAD = do_GET  # noqa: N815


if __name__ == "__main__":
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("/tls/tls.crt", "/tls/tls.key")
    server = ThreadingHTTPServer((environ["POD_IP"], 9443), Registry)
    server.content = image(json.loads(sys.argv[1])["package"].encode())
    server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    server.serve_forever()
