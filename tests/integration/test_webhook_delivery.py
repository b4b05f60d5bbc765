"""Webhooks that keep failing, and receivers behind TLS."""

import asyncio
import ssl
import subprocess
import threading
from contextlib import asynccontextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from standardwebhooks import Webhook

from deskhand.broker.accounts.webhooks import WebhookDelivery, Webhooks
from deskhand.console.webhooks import RETRY_AFTER_S, WebhookSender
from support.site import Reply
from support.waiting import eventually


@pytest.fixture
def webhooks(rig):
    return Webhooks(rig.broker.store)


@asynccontextmanager
async def sending(rig, webhooks):
    settings = rig.broker.store.settings
    backend = SimpleNamespace(broker=rig.broker, webhooks=webhooks, settings=settings)
    task = asyncio.create_task(WebhookSender(backend).run())
    try:
        yield lambda condition: asyncio.to_thread(eventually, condition)
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task


@pytest.fixture
def receiver(tmp_path):
    """An HTTPS server with a certificate of its own making."""
    key, certificate, received = tmp_path / "key.pem", tmp_path / "certificate.pem", []
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj"
    names = ["/CN=receiver", "-addext", "subjectAltName=IP:127.0.0.1"]
    files = ["-keyout", key, "-out", certificate]
    subprocess.run([*request.split(), *names, *files], check=True, capture_output=True)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            received.append((body, dict(self.headers)))
            self.send_response(204)
            self.end_headers()

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        port = server.server_address[1]
        yield SimpleNamespace(port=port, certificate=certificate, received=received)
        server.shutdown()


async def test_a_failing_message_shows_beside_a_good_answer_until_its_last_try(rig, webhooks, site):
    site.pages["/hook"] = Reply(status=500)
    hook = webhooks.add(f"{site.url}/hook").webhook
    bad = WebhookDelivery(id="bad", webhook=hook.id, body="{}", failures=len(RETRY_AFTER_S) - 1)
    async with sending(rig, webhooks) as until:
        webhooks.schedule(bad)
        await until(lambda: webhooks.all()[0].last_answer)
        site.pages["/hook"] = ""
        webhooks.schedule(WebhookDelivery(id="good", webhook=hook.id, body="{}"))
        await until(lambda: "HTTP 200" in webhooks.all()[0].last_answer)
        assert (webhooks.all()[0].failing, webhooks.all()[0].given_up) == (1, 0)

        site.pages["/hook"] = Reply(status=500)
        rig.broker.store.redis.zadd("dh1:console:due", {"bad": 0})  # ten hours later
        await until(lambda: webhooks.all()[0].given_up)
    assert webhooks.all()[0].failing == 0
    assert [each.headers["webhook-id"] for each in site.received("/hook")] == ["bad", "good", "bad"]
    assert not rig.broker.store.redis.exists("dh1:console:due", "dh1:console:deliveries")
    entry = rig.broker.lists.audit().items[0]
    assert (entry.action, entry.detail) == ("webhook_given_up", "bad: HTTP 500")


async def test_an_https_receiver_gets_messages_only_once_its_certificate_is_trusted(
    rig, webhooks, receiver, monkeypatch
):
    hook = webhooks.add(f"https://ann:s3cret@127.0.0.1:{receiver.port}/hook")
    assert webhooks.all()[0].url == f"https://***@127.0.0.1:{receiver.port}/hook"
    run = rig.submit()
    run.cancel()
    async with sending(rig, webhooks) as until:
        await until(lambda: webhooks.all()[0].failing)
    assert receiver.received == []

    monkeypatch.setenv("SSL_CERT_FILE", str(receiver.certificate))
    async with sending(rig, webhooks) as until:
        await until(lambda: not webhooks.all()[0].failing)
    body, headers = receiver.received[0]
    assert Webhook(hook.secret).verify(body, headers)["data"]["run_id"] == run.id
    assert headers["Authorization"] == "Basic YW5uOnMzY3JldA=="
