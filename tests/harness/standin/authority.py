"""The certificate authority behind every CA bundle and serving certificate that the stand-in makes."""

import base64
import datetime

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.harness.cluster import private_key_pem

NAME = "CN=stand-in authority"


class Authority:
    def __init__(self):
        self._key = ec.generate_private_key(ec.SECP256R1())
        certificate = self._sign(NAME, self._key, x509.BasicConstraints(ca=True, path_length=None))
        self.bundle = base64.b64encode(certificate).decode()

    def issue(self, host: str, subject: str = "CN=server") -> bytes:
        """A certificate for `host` and its key, as PEM."""
        key = ec.generate_private_key(ec.SECP256R1())
        return self._sign(subject, key, x509.SubjectAlternativeName([x509.DNSName(host)])) + private_key_pem(key)

    def _sign(self, subject: str, key, extension) -> bytes:
        now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
        builder = x509.CertificateBuilder(
            issuer_name=x509.Name.from_rfc4514_string(NAME),
            subject_name=x509.Name.from_rfc4514_string(subject),
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=now - day,
            not_valid_after=now + day,
        )
        certificate = builder.add_extension(extension, critical=True).sign(self._key, hashes.SHA256())
        return certificate.public_bytes(serialization.Encoding.PEM)
