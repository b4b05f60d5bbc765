"""The certificates that the origin proxy shows: its own to Chromium, and a client's to the app."""

import secrets
import ssl
import tempfile
from datetime import UTC, datetime, timedelta
from functools import cache

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes
from cryptography.hazmat.primitives.serialization import pkcs12


@cache
def proxy_certificate() -> ssl.SSLContext:
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=Deskhand")
    now = datetime.now(UTC)
    certificate = x509.CertificateBuilder(
        issuer_name=name,
        subject_name=name,
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=now,
        not_valid_after=now + timedelta(days=365),
    ).sign(key, hashes.SHA256())
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    _load(context, key, [certificate])
    return context


def load_client_certificate(
    context: ssl.SSLContext, certificate: bytes, key_file: bytes, password: str
) -> None:
    """From PEM, with the key in either file, or from PKCS #12. Raises `ValueError`."""
    if b"-----BEGIN" in certificate:
        pem = key_file or certificate
        if b"PRIVATE KEY" not in pem:
            raise ValueError('it has no private key. Name that file in "client_key"')
        is_locked = b"ENCRYPTED" in pem
        if is_locked and not password:
            raise ValueError('its key needs "client_key_password"')
        key = serialization.load_pem_private_key(pem, password.encode() if is_locked else None)
        chain = x509.load_pem_x509_certificates(certificate)
    else:
        key, own, issuers = pkcs12.load_key_and_certificates(certificate, password.encode() or None)
        if key is None or own is None:
            raise ValueError("it must hold a certificate and its private key")
        chain = [own, *issuers]
    _load(context, key, chain)
    # A server that wants the certificate only for some paths asks after the handshake.
    context.post_handshake_auth = True


def _load(context: ssl.SSLContext, key: PrivateKeyTypes, chain: list[x509.Certificate]) -> None:
    """`ssl` reads keys only from files, so the key goes through one under a throwaway password."""
    password = secrets.token_hex().encode()
    pem = serialization.Encoding.PEM
    locked = serialization.BestAvailableEncryption(password)
    with tempfile.NamedTemporaryFile() as file:
        file.write(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, locked))
        file.writelines(certificate.public_bytes(pem) for certificate in chain)
        file.flush()
        context.load_cert_chain(file.name, password=password)
