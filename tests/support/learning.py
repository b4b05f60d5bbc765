"""From an app's address to a batch with no file edited: connect, learn, and run rows on a bad line.

profile = await connect(app, "/admin/", tmp_path)
found = await discover_with(goal, profile, sample, other, key=["name"], commit=True)
results = await run_rows(replay_with, browser, app, found.capability, profile, rows, losses)
"""

import asyncio
import http.client
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from deskhand.capabilities.loading.load import load_profile
from deskhand.capabilities.secrets import Secrets

from .command import deskhand

_HOP_BY_HOP = ("connection", "proxy-connection", "keep-alive", "transfer-encoding")


async def connect(app, path, folder, user="admin"):
    """The file that `deskhand connect` writes. The app's password must be in the environment."""
    out = folder / "app.yaml"
    given = ["--user", user, "--password-env", app.password_variable, "--allow-writes"]
    reply = await asyncio.to_thread(deskhand, "connect", app.url + path, *given, "--out", out)
    assert reply.code == 0, reply.out + reply.err
    return out


def posts_a_page(request, body):
    """A form that is sent, and not a script's call."""
    return request.command == "POST" and request.headers.get("Accept", "").startswith("text/html")


class LossyProxy(ThreadingHTTPServer):
    """An HTTP proxy for one app, which loses the next write when it is told to."""

    daemon_threads = True

    def __init__(self, app, is_write=posts_a_page):
        """`is_write(request, body)` picks the commit's request."""
        super().__init__(("127.0.0.1", 0), _Forward)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.app, self.is_write = app, is_write
        self.to_lose = None
        """`reply`: the app gets the write, and its answer is lost. `request`: it never gets it."""
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A browser that leaves a page hangs up on its requests."""

    def loss_for(self, request, body):
        if self.app.password.encode() in body or not self.is_write(request, body):
            return None
        loss, self.to_lose = self.to_lose, None
        return loss


class _Forward(BaseHTTPRequestHandler):
    def forward(self):
        address = urlsplit(self.path)
        if (address.hostname, address.port) != ("127.0.0.1", self.server.app.port):
            return self.send_error(403)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        loss = self.server.loss_for(self, body)
        if loss == "request":
            return None
        headers = {k: v for k, v in self.headers.items() if k.lower() not in _HOP_BY_HOP}
        app = http.client.HTTPConnection("127.0.0.1", address.port, timeout=120)
        try:
            target = address._replace(scheme="", netloc="").geturl()
            app.request(self.command, target, body or None, headers)
            reply = app.getresponse()
            content = reply.read()
        finally:
            app.close()
        if loss == "reply":
            return None
        self.send_response_only(reply.status, reply.reason)
        for name, value in reply.getheaders():
            if name.lower() not in (*_HOP_BY_HOP, "content-length"):
                self.send_header(name, value)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = do_HEAD = forward  # noqa: N815

    def log_message(self, *_):
        pass


async def run_rows(replay_with, browser, app, capability, profile, rows, losses, **proxy_options):
    """Each row's result. `losses` maps a row's index to `reply` or `request`.

    The profile is the file's, but that it goes through the proxy and waits 2 s for a lost write.
    """
    profile, results = load_profile(profile), []
    with LossyProxy(app, **proxy_options) as proxy:
        options = profile.browser.model_copy(update={"proxy": proxy.url})
        profile = profile.model_copy(update={"browser": options, "settle_s": 2})
        session = None
        try:
            for index, row in enumerate(rows):
                session = session or await browser.open_session(profile, Secrets(profile))
                proxy.to_lose = losses.get(index)
                results.append(await replay_with(capability, profile, row, surface=session))
                assert proxy.to_lose is None, f"row {index} sent no write: {results[-1]}"
                if results[-1].status != "success" or results[-1].attempts > 1:
                    await session.close()
                    session = None
        finally:
            if session:
                await session.close()
    return results


def endings(results):
    """A word for each result: its outcome, else its error's code for a failure, else its status."""
    return [r.outcome or (r.error.code if r.status == "failure" else r.status) for r in results]
