"""TLS on both sides of the proxy, from the Secrets that the repo server itself reads."""

import datetime
import socket
import ssl
from pathlib import Path
from typing import NamedTuple

import grpc
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from cmp.clients.files import read_bytes
from cmp.errors import StewardError

_HANDSHAKE_SECONDS = 10


class Peer(NamedTuple):
    """All that a connection to the repo server depends on: its certificate, and our key and certificate if any."""

    certificate: bytes
    client_key: bytes | None
    client_certificate: bytes | None

    def credentials(self) -> grpc.ChannelCredentials:
        return grpc.ssl_channel_credentials(*self)

    @property
    def name(self) -> str:
        """A name that its certificate is good for."""
        certificate = x509.load_pem_x509_certificate(self.certificate)
        others = (each.value for each in certificate.extensions if isinstance(each.value, x509.SubjectAlternativeName))
        names = [name.value for each in others for name in each if isinstance(name, x509.DNSName | x509.IPAddress)]
        common = [each.value for each in certificate.subject.get_attributes_for_oid(x509.NameOID.COMMON_NAME)]
        return str([*names, *common, "localhost"][0]).replace("*", "any")


class Tls:
    """`tls` is where argocd-repo-server-tls is mounted, and `mtls` argocd-repo-server-mtls. Both may be absent."""

    def __init__(self, tls: Path, mtls: Path) -> None:
        self._server = (tls / "tls.key", tls / "tls.crt")
        self._client = (mtls / "client.key", mtls / "client.crt")
        self._client_ca = mtls / "client-ca.crt"
        # We show a certificate only if we ask for one. Otherwise the proxy would be a way around mutual TLS.
        self.is_mutual = self._client_ca.exists()
        if self.is_mutual:
            _check_pair(*self._client)

    def server_credentials(self) -> grpc.ServerCredentials:
        if any(path.exists() for path in self._server):
            _check_pair(*self._server)
            pair = (read_bytes(self._server[0]), read_bytes(self._server[1]))
        else:
            pair = _self_signed()
        authority = read_bytes(self._client_ca) if self.is_mutual else None
        if authority is not None and b"BEGIN CERTIFICATE" not in authority:
            raise StewardError(f"{self._client_ca} holds no certificate; put the clients' CA there, as PEM")
        return grpc.ssl_server_credentials([pair], authority, require_client_auth=self.is_mutual)

    def peer(self, host: str, port: int) -> Peer:
        """Ask the repo server for its certificate, which by default it makes anew at each start.

        gRPC for Python cannot skip the check as Argo CD's own clients do, so it is told to trust this one.
        """
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        context.set_alpn_protocols(["h2"])
        key, certificate = self._client
        if self.is_mutual:
            context.load_cert_chain(certificate, key)
        with socket.create_connection((host, port), _HANDSHAKE_SECONDS) as plain, context.wrap_socket(plain) as secured:
            theirs = ssl.DER_cert_to_PEM_cert(secured.getpeercert(binary_form=True) or b"").encode()
        return Peer(theirs, key.read_bytes(), certificate.read_bytes()) if self.is_mutual else Peer(theirs, None, None)


def _check_pair(key: Path, certificate: Path) -> None:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
    except OSError:
        raise StewardError(f"{certificate} and {key} must be a certificate and its key, as PEM; mount both") from None


def _self_signed() -> tuple[bytes, bytes]:
    """A key and a certificate for this run alone, as the repo server makes when it is given none."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("O=crd-steward")
    now = datetime.datetime.now(datetime.UTC)
    start, end = now - datetime.timedelta(hours=1), now + datetime.timedelta(days=3650)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number(), start, end)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return private, certificate.public_bytes(pem)
