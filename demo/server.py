"""The HTTP server under both demo apps. Benchmarks run against it, so a request must be cheap."""

import socket
import sys
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from typing import Any, cast

from .messages import DemoRequest, HangUp, Reply, plain
from .site import Site

MAX_BODY_BYTES = 64 * 1024 * 1024


class Server(ThreadingHTTPServer):
    """Serves one demo app over HTTP, with a thread for each connection."""

    request_queue_size = 256

    def __init__(self, site: Site, host: str, port: int) -> None:
        self.site = site
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, port), _Handler)
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self.server_address[1]}"

    def server_bind(self) -> None:
        # HTTPServer would also look up the machine's name, which can take seconds.
        TCPServer.server_bind(self)

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        try:
            reply = self._answer()
        except HangUp:
            self.close_connection = True
            return
        body = reply.body.encode()
        head = (
            f"HTTP/1.1 {reply.status} {HTTPStatus(reply.status).phrase}",
            f"Content-Type: {reply.content_type}; charset=utf-8",
            f"Content-Length: {len(body)}",
            "Cache-Control: no-store",
            *reply.headers,
        )
        self.wfile.write("\r\n".join(head).encode() + b"\r\n\r\n" + body)

    def do_POST(self) -> None:
        self.do_GET()

    def _answer(self) -> Reply:
        length = self.headers.get("Content-Length", "0")
        if not (length.isdecimal() and len(length) < 10 and int(length) <= MAX_BODY_BYTES):
            self.close_connection = True
            return plain(413, f"A request may carry up to {MAX_BODY_BYTES} bytes.")
        body = self.rfile.read(int(length))
        if len(body) < int(length):
            raise HangUp  # the sender died part-way, and half a form must write nothing
        request = DemoRequest(
            self.command,
            self.path,
            self.headers.get("Cookie", ""),
            self.headers.get("Authorization", ""),
        )
        try:
            request.read_form(self.headers.get("Content-Type", ""), body)
        except ValueError:
            return plain(400, "The form can't be read.")
        return cast(Server, self.server).site.handle(request)

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are logged in the app's database."""
