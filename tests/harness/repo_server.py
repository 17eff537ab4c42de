"""Argo CD's real repo server on loopback, and a client for it that shares no definitions with the product."""

import contextlib
import json
import os
import shutil
import socket
import ssl
from pathlib import Path

import grpc
from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet

from tests.harness import driver
from tests.harness.processes import Server, free_ports, wait_for
from tests.harness.tools import require

SERVICE = "/repository.RepoServerService"
GENERATE = f"{SERVICE}/GenerateManifest"
LABEL_KEY = "app.kubernetes.io/instance"
TIMEOUT = 120
_OPTIONS = [
    ("grpc.max_receive_message_length", -1),
    ("grpc.max_metadata_size", 2**24),
    ("grpc.absolute_max_metadata_size", 2**24),
    ("grpc.enable_http_proxy", 0),
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.ssl_target_name_override", "localhost"),
]


def encode(fields: dict) -> bytes:
    """A protobuf message from its fields by number. A dict is a message, a list repeats, and None is left out."""

    def varint(number: int) -> bytes:
        return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)

    def one(number: int, value) -> bytes:
        if isinstance(value, int):
            return varint(number << 3) + varint(value)
        data = encode(value) if isinstance(value, dict) else value.encode() if isinstance(value, str) else value
        return varint(number << 3 | 2) + varint(len(data)) + data

    lists = ((number, value if isinstance(value, list) else [value]) for number, value in fields.items())
    return b"".join(one(number, value) for number, values in lists for value in values if value is not None)


def decode(data: bytes, number: int) -> list:
    return [field.data for field in UnknownFieldSet(Empty.FromString(data)) if field.field_number == number]


def objects_of(reply: bytes) -> list[dict]:
    return [json.loads(manifest) for manifest in decode(reply, 1)]


def manifest_requests(application: dict, tracking="annotation", label_key=LABEL_KEY, more=None) -> list[bytes]:
    """What the controller asks for each source. `more` adds fields by number."""
    spec, name = application["spec"], application["metadata"].get("name")
    sources = spec.get("sources") or [spec["source"]]

    def repository(source: dict) -> dict:
        return {1: source["repoURL"], 11: "helm" if "chart" in source else "git"}

    def request(source: dict) -> bytes:
        helm, plugin = source.get("helm"), source.get("plugin")
        own = {1: source["repoURL"], 2: source.get("path"), 4: source["targetRevision"], 12: source.get("chart")}
        own |= {7: helm and {1: helm.get("valueFiles"), 3: helm.get("releaseName"), 4: helm.get("values")}}
        own |= {11: plugin and {1: plugin["name"]}, 13: source.get("ref"), 14: source.get("name")}
        refs = [{1: f"${it['ref']}", 2: {1: repository(it), 2: it["targetRevision"]}} for it in sources if "ref" in it]
        fields = {1: repository(source), 2: source["targetRevision"], 4: label_key, 5: name, 10: own, 14: "1.34.0"}
        fields |= {8: spec["destination"]["namespace"], 19: tracking, 22: "sources" in spec, 23: refs, 24: "*"}
        return encode(fields | (more or {}))

    return list(map(request, sources))


class Endpoint:
    """A port on loopback. Like Argo CD, this opens a connection for each call and by default checks nothing."""

    port: int
    plaintext = False
    _certificate: bytes | None = None

    def channel(self, credentials: grpc.ChannelCredentials | None = None) -> grpc.Channel:
        if self.plaintext:
            return grpc.insecure_channel(f"127.0.0.1:{self.port}", _OPTIONS)
        if not credentials:
            self._certificate = self._certificate or ssl.get_server_certificate(("127.0.0.1", self.port)).encode()
            credentials = grpc.ssl_channel_credentials(self._certificate)
        return grpc.secure_channel(f"127.0.0.1:{self.port}", credentials, _OPTIONS)

    def call(self, request: bytes, method=GENERATE, credentials=None, timeout: float = TIMEOUT) -> bytes:
        with self.channel(credentials) as channel:
            return channel.unary_unary(method)(request, timeout)

    def refusal(self, request: bytes, **options) -> tuple[str, str]:
        """The code and the message of a call that must fail."""
        try:
            self.call(request, **options)
        except grpc.RpcError as error:
            return error.code().name, error.details()
        raise AssertionError("the call succeeded")

    def render(self, application: dict, **options) -> list[dict]:
        return [
            item for request in manifest_requests(application, **options) for item in objects_of(self.call(request))
        ]


def await_port(server: Server, port: int) -> None:
    def is_open() -> bool:
        server.check_running()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    wait_for(is_open, server.log.stem)


class RepoServer(Endpoint):
    """With its own Redis. `folder`/config/reposerver may hold `tls` and `mtls`, as /app/config/reposerver does."""

    def __init__(self, folder: Path):
        self.folder, self.config = folder, folder / "config/reposerver"
        self.port, self._metrics, self._redis = free_ports(3)

    def __enter__(self) -> "RepoServer":
        (self.folder / "tmp").mkdir(parents=True)
        (self.folder / "argocd-repo-server").symlink_to(driver.program())
        Path(shutil.copy(driver.argo_cd_source() / "hack/git-verify-wrapper.sh", self.folder)).chmod(0o755)
        with contextlib.ExitStack() as cleanup:
            command = [require("redis-server"), "--bind", "127.0.0.1", "--port", self._redis, "--save", ""]
            await_port(cleanup.enter_context(Server(command, self.folder / "redis.log")), self._redis)
            self.start()
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_):
        self.server.stop()
        self._cleanup.close()

    def start(self) -> None:
        command = [self.folder / "argocd-repo-server", "--address=127.0.0.1", f"--port={self.port}"]
        command += [
            "--metrics-address=127.0.0.1",
            f"--metrics-port={self._metrics}",
            f"--redis=127.0.0.1:{self._redis}",
        ]
        command += [f"--client-ca-path={self.config}/mtls/client-ca.crt"]
        env = {
            "PATH": os.pathsep.join([os.environ["PATH"], str(self.folder)]),
            "HOME": str(self.folder),
            "TMPDIR": str(self.folder / "tmp"),
            "ARGOCD_APP_CONF_PATH": str(self.config.parent),
            "ARGOCD_ASK_PASS_SOCK": f"@crd-steward-test-{self.port}",
            "ARGOCD_PLUGINSOCKFILEPATH": str(self.folder / "tmp"),
            "ARGOCD_GPG_ENABLED": "false",
        }
        self.server, self._certificate = Server(command, self.folder / "repo-server.log", env), None
        await_port(self.server, self.port)
