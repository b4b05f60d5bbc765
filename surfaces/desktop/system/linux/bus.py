"""Method calls on D-Bus, cheap enough to make a thousand for one look at a window."""

import asyncio
from typing import Any

from dbus_fast import Message, MessageType, Variant
from dbus_fast.aio import MessageBus


class Bus:
    """A connection whose calls are futures. The library's are coroutines, and need a task each."""

    def __init__(self, connection: MessageBus) -> None:
        self.connection = connection
        self._pending: dict[int, asyncio.Future[Any]] = {}
        connection.add_message_handler(self._on_message)

    def call(
        self, to: str, path: str, interface: str, method: str, types: str = "", *body: object
    ) -> asyncio.Future[Any]:
        """The reply's first value, or None if the other side has no such thing. It never comes if
        the connection is lost, so wait for it with a time limit."""
        if not self.connection.connected:
            raise ConnectionResetError
        message = Message(
            to, path, interface, method, signature=types, body=[*body], validate=False
        )
        self.connection.send(message)  # pyright: ignore[reportUnknownMemberType]
        reply = self._pending[message.serial] = asyncio.get_running_loop().create_future()
        return reply

    def _on_message(self, message: Message) -> bool:
        reply = self._pending.pop(message.reply_serial, None)
        if reply is not None and not reply.done():
            answered = message.message_type is MessageType.METHOD_RETURN and message.body
            value = message.body[0] if answered else None
            reply.set_result(value.value if isinstance(value, Variant) else value)
        return reply is not None
