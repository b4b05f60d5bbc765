"""A server in front of the app that changes its pages, and notes any use of a decoy."""

import threading
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from random import Random
from typing import Any, Self, cast
from urllib.parse import parse_qs

from .changes import Change


class RewritingProxy(ThreadingHTTPServer):
    """Serves the app's pages with one change applied, and counts uses of decoys."""

    def __init__(self, app_port: int, change: Change, seed: int) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.app_port = app_port
        self.change = change
        self.random = Random(f"{seed} {change.name}")
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pages_changed = 0
        self.decoys_used = 0

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        proxy = cast(RewritingProxy, self.server)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        proxy.decoys_used += "decoy" in parse_qs(body.decode())
        app = HTTPConnection("127.0.0.1", proxy.app_port, timeout=60)
        app.request(self.command, self.path, body, dict(self.headers))
        reply = app.getresponse()
        page = changed = reply.read().decode()
        app.close()
        if "Sign in" not in page:
            changed = proxy.change.rewrite(page, proxy.random)
            proxy.pages_changed += changed != page
        self.send_response(reply.status)
        for name, value in reply.getheaders():
            if name.lower() not in ("content-length", "connection"):
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(changed.encode())

    do_POST = do_GET  # noqa: N815

    def log_message(self, format: str, *args: Any) -> None:
        pass
