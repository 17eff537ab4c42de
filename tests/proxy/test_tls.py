"""The proxy asks of a client whatever the real repo server does, from the same files."""

import base64
import shutil

import grpc
import pytest

from tests.harness.repo_server import Endpoint, RepoServer
from tests.harness.repository import write_files
from tests.harness.standin.authority import Authority

CHECK = "/grpc.health.v1.Health/Check"
SERVING = b"\x08\x01"


def pair(authority: Authority, host: str) -> tuple[bytes, bytes]:
    """A key and its certificate."""
    certificate, end, key = authority.issue(host).partition(b"-----END CERTIFICATE-----\n")
    return key, certificate + end


@pytest.fixture(scope="module")
def mutual(tmp_path_factory):
    """A repo server whose certificate is signed by an authority, and which wants one from each client."""
    server, authority = RepoServer(tmp_path_factory.mktemp("mutual")), Authority()
    server.authority, server.root = authority, base64.b64decode(authority.bundle)
    names = ("tls/tls.key", "tls/tls.crt", "mtls/client.key", "mtls/client.crt", "mtls/client-ca.crt")
    texts = (*pair(authority, "localhost"), *pair(authority, "controller"), server.root)
    write_files(server.config, {name: text.decode() for name, text in zip(names, texts, strict=True)})
    with server:
        yield server


def test_by_default_it_speaks_only_tls(repo_server, start_proxy):
    proxy, plain = start_proxy(repo_server), Endpoint()
    plain.port, plain.plaintext = proxy.port, True
    assert proxy.call(b"", CHECK) == SERVING
    assert plain.refusal(b"", method=CHECK)[0] == "UNAVAILABLE"


def test_under_mutual_tls_only_a_client_of_that_authority_gets_through(mutual, start_proxy):
    proxy = start_proxy(mutual, config=mutual.config)
    known = grpc.ssl_channel_credentials(mutual.root, *pair(mutual.authority, "server"))
    assert proxy.call(b"", CHECK, known) == SERVING
    for others in ((), pair(Authority(), "server")):
        unknown = grpc.ssl_channel_credentials(mutual.root, *others)
        assert proxy.refusal(b"", method=CHECK, credentials=unknown)[0] == "UNAVAILABLE"
    assert proxy.metric("calls_total") == 1


def test_a_proxy_that_checks_no_client_shows_no_certificate(mutual, start_proxy, tmp_path):
    config = shutil.copytree(mutual.config, tmp_path / "config", ignore=shutil.ignore_patterns("client-ca.crt"))
    proxy = start_proxy(mutual, config=config)
    assert proxy.refusal(b"", method=CHECK, credentials=grpc.ssl_channel_credentials(mutual.root))[0] == "UNAVAILABLE"
    assert proxy.metric("calls_total", code="UNAVAILABLE") == 1


@pytest.mark.parametrize("damaged", ["tls/tls.key", "mtls/client.crt", "mtls/client-ca.crt"])
def test_a_damaged_file_stops_it_from_starting(damaged, mutual, cmp, tmp_path):
    config = write_files(shutil.copytree(mutual.config, tmp_path / "config"), {damaged: "no PEM"})
    addresses = (f"--listen=127.0.0.1:{mutual.port}", f"--upstream=127.0.0.1:{mutual.port}")
    result = cmp("proxy", *addresses, f"--tls-dir={config}/tls", f"--mtls-dir={config}/mtls")
    assert result.status == 2 and damaged in result.stderr
