"""A repo server that does as a test says, for what the real one cannot be made to do on cue."""

import json
from concurrent.futures import ThreadPoolExecutor

import grpc

from tests.harness.parts import NAMESPACE, TRACKING_ID, application, config_map, crd, tracked_to
from tests.harness.repo_server import GENERATE, SERVICE, Endpoint, encode, manifest_requests

COMMIT = "c0ffee" + "0" * 34
GET_FILES = f"{SERVICE}/GetGitFiles"
WIDGETS = crd("example.com", "Widget")
SHOP = [WIDGETS, config_map("settings")]


def request(name="shop", more=None, **source) -> bytes:
    return manifest_requests(application(name, NAMESPACE, **{"path": "app", **source}), more=more)[0]


def reply(objects: list[dict], more=None) -> bytes:
    def manifest(item: dict) -> str:
        is_as_given = item["kind"] == WIDGETS["kind"] or TRACKING_ID in (item["metadata"].get("annotations") or {})
        return json.dumps(item if is_as_given else tracked_to("shop", item, NAMESPACE), separators=(",", ":"))

    return encode({1: list(map(manifest, objects)), 4: COMMIT, 6: "Directory"} | (more or {}))


class ScriptedRepoServer(Endpoint, grpc.GenericRpcHandler):
    """`methods` has a function `(requests, context) -> replies` for each method that it serves."""

    plaintext = True

    def __init__(self):
        self.methods = {}
        self.answer(GENERATE, reply(SHOP))
        self.answer(GET_FILES, b"")
        self._server = grpc.server(ThreadPoolExecutor(16), [self], options=[("grpc.max_receive_message_length", -1)])
        self.port = self._server.add_insecure_port("127.0.0.1:0")

    def __enter__(self):
        self._server.start()
        return self

    def __exit__(self, *_):
        self._server.stop(None)

    def service(self, handler_call_details):
        method = self.methods.get(handler_call_details.method)
        return method and grpc.stream_stream_rpc_method_handler(method)

    def answer(self, method: str, data: bytes) -> list[bytes]:
        """Returns a list that grows by each request."""
        seen = []
        self.methods[method] = lambda requests, _: seen.extend(requests) or iter([data])
        return seen

    def serve_files(self, files: dict[str, str]) -> list[bytes]:
        return self.answer(GET_FILES, encode({1: [{1: name, 2: text} for name, text in files.items()]}))
