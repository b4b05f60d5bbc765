"""A real SMTP server on loopback."""

from email import message_from_bytes, policy

from aiosmtpd.controller import Controller

from .apps.launcher import free_port


class Mailbox:
    """`url` goes into DESKHAND_ALERT_URLS. `messages` holds each one's subject and plain text."""

    def __init__(self):
        port = free_port()
        self.url = f"mailto://127.0.0.1:{port}?from=deskhand@example.com&to=ops@example.com"
        self.messages = []
        self.refusing = False
        self._controller = Controller(
            self, "127.0.0.1", port, server_hostname="localhost", ready_timeout=60
        )

    def __enter__(self):
        self._controller.start()
        return self

    def __exit__(self, *_):
        self._controller.stop()

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        if self.refusing:
            return "451 Try again later"
        message = message_from_bytes(envelope.content, policy=policy.default)
        text = message.get_body(("plain",)).get_content().replace("\r\n", "\n")
        self.messages.append((str(message["subject"]), text))
        return "250 OK"
