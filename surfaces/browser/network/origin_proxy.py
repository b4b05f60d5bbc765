"""The origin limit: a proxy that refuses, and that only the allowed origins go round.

Unlike interception it covers redirects, WebSockets and workers, and leaves the HTTP cache on. For a
profile with a proxy or a certificate authority of its own, nothing goes round: the fence carries
the allowed traffic itself.
"""

import asyncio
import contextlib
import secrets
import ssl
import tempfile
from datetime import UTC, datetime, timedelta
from functools import cache
from urllib.parse import urlsplit

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from ....capabilities.policy.urls import origin
from .config import NetworkConfig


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
    password = secrets.token_hex().encode()
    pem = serialization.Encoding.PEM
    locked = serialization.BestAvailableEncryption(password)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with tempfile.NamedTemporaryFile() as file:
        file.write(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, locked))
        file.write(certificate.public_bytes(pem))
        file.flush()
        context.load_cert_chain(file.name, password=password)
    return context


Reader = asyncio.StreamReader
Writer = asyncio.StreamWriter
_END = b"\r\n\r\n"
_REFUSAL = b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\nConnection: close" + _END
_HEAD_LIMIT = 4 << 20


class OriginProxy:
    def __init__(self, access: NetworkConfig) -> None:
        self._access = access
        self._carries = bool(access.proxy or access.options.ca_file)
        self._server: asyncio.Server | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self.address = ""
        self.last_failure = ""
        """Why the app was last not reached; Chromium only learns that the line was cut."""

    async def open(self) -> None:
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", 0, limit=_HEAD_LIMIT)
        self.address = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"

    @property
    def bypass(self) -> str:
        direct = () if self._carries else sorted(self._access.origins)
        sockets = (place.replace("http", "ws", 1) for place in direct)
        # Without the first rule, every loopback address would go round as well.
        return ",".join(("<-loopback>", *direct, *sockets))

    def close(self) -> None:
        if self._server:
            self._server.close()
        for task in self._tasks:
            task.cancel()

    def _accept(self, reader: Reader, writer: Writer) -> None:
        task = asyncio.create_task(self._serve(reader, writer))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _serve(self, reader: Reader, writer: Writer) -> None:
        with (
            contextlib.closing(writer),
            contextlib.suppress(OSError, EOFError, ValueError, asyncio.LimitOverrunError),
        ):
            head = await reader.readuntil(_END)
            method, target, _ = head.partition(b"\r\n")[0].decode("latin-1").split(" ")
            tunnel = method == "CONNECT"
            places = (f"https://{target}", f"http://{target}") if tunnel else (target,)
            place = next((p for p in map(origin, places) if p in self._access.origins), None)
            if place is None or not self._carries:
                writer.write(_REFUSAL)
                return
            try:
                await self._carry(place, head, tunnel, reader, writer)
            except OSError as error:
                self.last_failure = str(error)

    async def _carry(
        self, place: str, head: bytes, tunnel: bool, reader: Reader, writer: Writer
    ) -> None:
        app, proxy = urlsplit(place), self._access.proxy
        hop = proxy or app
        far_reader, far_writer = await asyncio.open_connection(
            hop.hostname, hop.port or 80, limit=_HEAD_LIMIT
        )
        with contextlib.closing(far_writer):
            if not tunnel:
                await _exchange(head, proxy is not None, (reader, writer), (far_reader, far_writer))
                return
            reply = b"HTTP/1.1 200 OK" + _END
            if proxy:
                # The proxy's password is Chromium's to send, so other users gain nothing here.
                far_writer.write(head)
                reply = await far_reader.readuntil(_END)
                if reply.split()[1] != b"200":
                    writer.write(_closing(reply, b"content-length", b"transfer-encoding"))
                    return
            if self._access.options.ca_file and app.scheme == "https":
                # Chromium takes no authority for one context alone. So the app's certificate
                # is checked here, on the very connection that carries the traffic.
                await far_writer.start_tls(self._access.trust(), server_hostname=app.hostname)
                context = proxy_certificate()
                writer.write(reply)
                await writer.start_tls(context)
            else:
                writer.write(reply)
            await _until_one_ends(_copy(reader, far_writer), _copy(far_reader, writer))


async def _exchange(
    head: bytes, to_proxy: bool, near: tuple[Reader, Writer], far: tuple[Reader, Writer]
) -> None:
    """One request and no more: a second one on this line could name another origin."""
    if not to_proxy:
        method, target, rest = head.split(b" ", 2)
        head = b" ".join((method, b"/" + target.split(b"/", 3)[3], rest))
    far[1].write(_closing(head))
    length = head.lower().partition(b"\r\ncontent-length:")[2].partition(b"\r\n")[0]
    far[1].write(await near[0].readexactly(int(length or 0)))
    while (reply := await far[0].readuntil(_END)).split()[1].startswith(b"1"):
        pass
    near[1].write(_closing(reply))
    await _until_one_ends(_copy(far[0], near[1]), asyncio.create_task(near[0].read(1)))


def _closing(head: bytes, *dropped: bytes) -> bytes:
    dropped += (b"connection", b"proxy-connection", b"keep-alive")
    lines = head.removesuffix(_END).split(b"\r\n")
    kept = [line for line in lines if line.partition(b":")[0].lower() not in dropped]
    return b"\r\n".join([*kept, b"Connection: close"]) + _END


def _copy(source: Reader, sink: Writer) -> asyncio.Task[None]:
    async def copy() -> None:
        with contextlib.suppress(OSError):
            while data := await source.read(1 << 16):
                sink.write(data)
                await sink.drain()

    return asyncio.create_task(copy())


async def _until_one_ends(*tasks: asyncio.Task[object]) -> None:
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
