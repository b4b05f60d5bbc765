"""D-Bus's wire format, as far as method calls and their replies need it."""

import struct
from collections.abc import Callable
from functools import lru_cache
from typing import Any

_Decoder = Callable[[bytes, int], tuple[Any, int]]
"""Given a message and an offset: the value there, and the offset after it."""

_CALL, _RETURN = 1, 2
_PATH, _INTERFACE, _METHOD, _REPLY_SERIAL, _DESTINATION, _SIGNATURE = 1, 2, 3, 5, 6, 8
_FIXED_HEADER = 16
_HEADERS = {ord("l"): ("<", struct.Struct("<4xI4xI")), ord("B"): (">", struct.Struct(">4xI4xI"))}
"""By a message's first byte: its byte order, and where it has the lengths of body and header."""
_UNSIGNED = {order: struct.Struct(order + "I") for order in "<>"}
_TYPE_SIGNATURE, _TYPE_UNSIGNED = b"gu"
_NUMBERS = dict(zip("ybnqiuxtdh", "BIhHiIqQdI", strict=True))
_ALIGNMENTS = {"s": 4, "o": 4, "a": 4, "g": 1, "v": 1, "(": 8, "{": 8}


@lru_cache(maxsize=8192)
def encoded_call(
    to: str, path: str, interface: str, method: str, types: str, *arguments: str | int
) -> tuple[bytes, bytes]:
    """The bytes before and after the call's serial number. `types` may hold s, i and u."""
    body = b""
    for kind, argument in zip(types, arguments, strict=True):
        value = (
            _text(argument)
            if isinstance(argument, str)
            else struct.pack(f"<{_NUMBERS[kind]}", argument)
        )
        body = _padded(body, 4) + value
    named = (
        (_PATH, "o", path),
        (_INTERFACE, "s", interface),
        (_METHOD, "s", method),
        (_DESTINATION, "s", to),
    )
    fields = b""
    for code, kind, text in named:
        fields += _padded(bytes((code, 1, ord(kind), 0)) + _text(text), 8)
    fields += bytes((_SIGNATURE, 1, ord("g"), 0, len(types))) + types.encode() + b"\0"
    before = struct.pack("<cBBBI", b"l", _CALL, 0, 1, len(body))
    return before, struct.pack("<I", len(fields)) + _padded(fields, 8) + body


def split_messages(data: bytes) -> tuple[list[bytes], bytes]:
    """The whole messages at the start of `data`, and what is left."""
    messages: list[bytes] = []
    start = 0
    while len(data) - start >= _FIXED_HEADER:
        body, fields = _HEADERS[data[start]][1].unpack_from(data, start)
        end = start + _FIXED_HEADER + fields + -fields % 8 + body
        if end > len(data):
            break
        messages.append(data[start:end])
        start = end
    return messages, data[start:]


def decoded_reply(message: bytes) -> tuple[int, Any]:
    """The serial number of the call that it answers, or 0, and its first value. An error has
    none."""
    order, lengths = _HEADERS[message[0]]
    at, end = _FIXED_HEADER, _FIXED_HEADER + lengths.unpack_from(message)[1]
    number = _UNSIGNED[order].unpack_from
    serial, types = 0, b""
    # A field is its code, the three bytes of its type, and its value.
    while at < end:
        code, kind, at = message[at], message[at + 2], at + 4
        if kind == _TYPE_SIGNATURE:
            if code == _SIGNATURE:
                types = message[at + 1 : at + 1 + message[at]]
            at += message[at] + 2
        elif kind == _TYPE_UNSIGNED:
            if code == _REPLY_SERIAL:
                serial = number(message, at)[0]
            at += 4
        else:
            at += number(message, at)[0] + 5
        at += -at % 8
    if message[1] != _RETURN or not types:
        return serial, None
    return serial, _decoder(types.decode(), order)(message, at)[0]


def _text(text: str) -> bytes:
    data = text.encode()
    return struct.pack("<I", len(data)) + data + b"\0"


def _padded(data: bytes, alignment: int) -> bytes:
    return data + bytes(-len(data) % alignment)


@lru_cache(maxsize=256)
def _decoder(types: str, order: str) -> _Decoder:
    """For the first type of a signature."""
    kind = types[0]
    if kind in _NUMBERS:
        return _number_decoder(struct.Struct(order + _NUMBERS[kind]))
    if kind in "so":
        return _text_decoder(struct.Struct(order + "I"))
    if kind == "g":
        return _text_decoder(struct.Struct("B"))
    if kind == "v":
        return _variant_decoder(order)
    if kind == "a":
        return _array_decoder(types[1:], order)
    parts: list[_Decoder] = []
    rest = types[1:]
    while rest[0] not in ")}":
        parts.append(_decoder(rest, order))
        rest = _after_first(rest)
    return _struct_decoder(parts)


def _after_first(types: str) -> str:
    if types[0] == "a":
        return _after_first(types[1:])
    rest = types[1:]
    if types[0] not in "({":
        return rest
    while rest[0] not in ")}":
        rest = _after_first(rest)
    return rest[1:]


def _number_decoder(number: struct.Struct) -> _Decoder:
    unpack, size = number.unpack_from, number.size

    def decode(data: bytes, at: int) -> tuple[Any, int]:
        at += -at % size
        return unpack(data, at)[0], at + size

    return decode


def _text_decoder(length: struct.Struct) -> _Decoder:
    unpack, size = length.unpack_from, length.size

    def decode(data: bytes, at: int) -> tuple[Any, int]:
        at += -at % size + size
        end = at + unpack(data, at - size)[0]
        return data[at:end].decode(errors="replace"), end + 1

    return decode


def _variant_decoder(order: str) -> _Decoder:
    def decode(data: bytes, at: int) -> tuple[Any, int]:
        end = at + 1 + data[at]
        return _decoder(data[at + 1 : end].decode(), order)(data, end + 1)

    return decode


def _array_decoder(types: str, order: str) -> _Decoder:
    length, item, kind = _decoder("u", order), _decoder(types, order), types[0]
    alignment = _ALIGNMENTS.get(kind) or struct.calcsize(order + _NUMBERS[kind])

    def decode(data: bytes, at: int) -> tuple[Any, int]:
        size, at = length(data, at)
        at += -at % alignment
        end, items = at + size, list[Any]()
        while at < end:
            value, at = item(data, at)
            items.append(value)
        return dict(items) if kind == "{" else items, at

    return decode


def _struct_decoder(parts: list[_Decoder]) -> _Decoder:
    def decode(data: bytes, at: int) -> tuple[Any, int]:
        at += -at % 8
        values: list[Any] = []
        for part in parts:
            value, at = part(data, at)
            values.append(value)
        return values, at

    return decode
