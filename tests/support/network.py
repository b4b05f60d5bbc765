"""A private certificate authority and an office proxy, both on loopback."""

import base64
import contextlib
import select
import socket
import socketserver
import ssl
import threading
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from urllib.parse import urlsplit

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import pkcs12

_PEM = serialization.Encoding.PEM


def basic(user, password):
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


class Authority:
    def __init__(self, folder):
        folder.mkdir(exist_ok=True)
        self._key = ec.generate_private_key(ec.SECP256R1())
        self.file = folder / "ca.pem"
        self.file.write_bytes(self._sign("CA", self._key, x509.BasicConstraints(True, None)))

    def server(self, address="127.0.0.1"):
        key = ec.generate_private_key(ec.SECP256R1())
        names = x509.SubjectAlternativeName([x509.IPAddress(ip_address(address))])
        plain = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        chain = self.file.with_name("server.pem")
        chain.write_bytes(key.private_bytes(_PEM, *plain) + self._sign("app", key, names))
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(chain)
        return context

    def client(self, password):
        """A PKCS #12 file for a client."""
        key = ec.generate_private_key(ec.SECP256R1())
        signed = self._sign("clerk", key, x509.BasicConstraints(False, None))
        locked = serialization.BestAvailableEncryption(password.encode())
        certificate, file = x509.load_pem_x509_certificate(signed), self.file.with_name("clerk.p12")
        file.write_bytes(
            pkcs12.serialize_key_and_certificates(None, key, certificate, None, locked)
        )
        return file

    def client_pem(self, password=None):
        """A client's certificate and its key, as two PEM files."""
        key = ec.generate_private_key(ec.SECP256R1())
        certificate, key_file = self.file.with_name("clerk.crt"), self.file.with_name("clerk.key")
        certificate.write_bytes(self._sign("clerk", key, x509.BasicConstraints(False, None)))
        lock = serialization.NoEncryption()
        if password:
            lock = serialization.BestAvailableEncryption(password.encode())
        key_file.write_bytes(key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, lock))
        return certificate, key_file

    def _sign(self, name, key, extension):
        now, day = datetime.now(UTC), timedelta(days=1)
        issuer, subject = (x509.Name.from_rfc4514_string(f"CN={n}") for n in ("CA", name))
        builder = x509.CertificateBuilder(
            issuer, subject, key.public_key(), x509.random_serial_number(), now - day, now + day
        )
        signed = builder.add_extension(extension, critical=False).sign(self._key, hashes.SHA256())
        return signed.public_bytes(_PEM)


class Proxy(socketserver.ThreadingTCPServer):
    """Asks for clerk:gate, and records the address of each request that it carries."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Carry)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.carried = []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Carry(socketserver.BaseRequestHandler):
    def handle(self):
        near, data = self.request, b""
        while b"\r\n\r\n" not in data and (more := near.recv(65536)):
            data += more
        if basic("clerk", "gate").encode() not in data:
            challenge = b'Proxy-Authenticate: Basic realm="office"\r\nContent-Length: 0'
            near.sendall(b"HTTP/1.1 407 Who\r\n" + challenge + b"\r\n\r\n")
            return
        method, target, _ = data.decode("latin-1").split(" ", 2)
        self.server.carried.append(target)
        port = urlsplit(target if "//" in target else f"//{target}").port
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)) as far:
            if method == "CONNECT":
                near.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                far.sendall(data)
            while True:
                source = select.select([near, far], [], [])[0][0]
                if not (data := source.recv(65536)):
                    return
                (far if source is near else near).sendall(data)
