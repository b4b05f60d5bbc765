"""The X server's DAMAGE extension, which tells that something was drawn. Xlib 0.15 lacks it."""

import importlib
from typing import Any

rq: Any = importlib.import_module("Xlib.protocol.rq")

_REPORT_NON_EMPTY = 3
"""One event for the first drawing, and no more until the damage is subtracted."""


def _fields(number: int, *fields: Any) -> Any:
    return rq.Struct(rq.Card8("opcode"), rq.Opcode(number), rq.RequestLength(), *fields)


class _QueryVersion(rq.ReplyRequest):
    _request = _fields(0, rq.Card32("major"), rq.Card32("minor"))
    _reply = rq.Struct(
        rq.ReplyCode(), rq.Pad(1), rq.Card16("sequence_number"), rq.ReplyLength(), rq.Pad(24)
    )


class _Create(rq.Request):
    _request = _fields(1, rq.Card32("damage"), rq.Card32("drawable"), rq.Card8("level"), rq.Pad(3))


class _Subtract(rq.Request):
    _request = _fields(3, rq.Card32("damage"), rq.Card32("repair"), rq.Card32("parts"))


class Damage:
    """Announces the next drawing anywhere on the screen, if the server has the extension."""

    def __init__(self, display: Any) -> None:
        self._connection = display.display
        self._extension = display.query_extension("DAMAGE")
        self.drawn = False
        """Something was drawn since `reset`."""
        if self._extension is not None:
            self._id = self._connection.allocate_resource_id()
            self._send(_QueryVersion, major=1, minor=1)
            root = display.screen().root.id
            self._send(_Create, damage=self._id, drawable=root, level=_REPORT_NON_EMPTY)

    def takes(self, event: Any) -> bool:
        """Whether the event is this extension's."""
        is_own = self._extension is not None and event.type == self._extension.first_event
        self.drawn |= is_own
        return is_own

    def reset(self) -> None:
        if self.drawn:
            self.drawn = False
            self._send(_Subtract, damage=self._id, repair=0, parts=0)

    def _send(self, request: Any, **fields: int) -> None:
        request(display=self._connection, opcode=self._extension.major_opcode, **fields)
