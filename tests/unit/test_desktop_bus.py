"""Our D-Bus messages, against the ones that dbus-fast writes and reads."""

import io
import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deskhand.surfaces.desktop.system.linux.bus_messages import (
    decoded_reply,
    encoded_call,
    split_messages,
)

pytestmark = pytest.mark.debian
seeded = settings(max_examples=150, derandomize=True, deadline=None)

TEXTS = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=12)
PATHS = st.lists(st.text("ab_1", min_size=1, max_size=5), max_size=4).map(
    lambda parts: "/" + "/".join(parts)
)
SIGNED, UNSIGNED = st.integers(-(2**31), 2**31 - 1), st.integers(0, 2**32 - 1)
SERIALS = st.integers(1, 2**32 - 1)
REFERENCES = st.tuples(TEXTS, PATHS).map(list)
VALUES = {
    "s": TEXTS,
    "i": SIGNED,
    "u": UNSIGNED,
    "au": st.lists(UNSIGNED, max_size=3),
    "ax": st.lists(SIGNED, max_size=3),
    "(so)": REFERENCES,
    "a(so)": st.lists(REFERENCES, max_size=4),
    "(iiii)": st.lists(SIGNED, min_size=4, max_size=4),
    "a{ss}": st.dictionaries(TEXTS, TEXTS, max_size=3),
    "a(ua(so))": st.lists(st.tuples(UNSIGNED, st.lists(REFERENCES, max_size=2)).map(list)),
}


def typed(*signatures):
    return st.one_of(st.tuples(st.just(each), VALUES[each]) for each in signatures)


def written(kind="METHOD_RETURN", **fields):
    from dbus_fast import Message, MessageType

    return bytes(Message(message_type=MessageType[kind], serial=9, **fields)._marshall(False))


@seeded
@given(PATHS, st.lists(typed("s", "i", "u"), max_size=4), SERIALS)
def test_a_call_is_read_by_another_library_as_it_was_meant(path, arguments, serial):
    from dbus_fast._private.unmarshaller import Unmarshaller

    types, values = "".join(kind for kind, _ in arguments), [value for _, value in arguments]
    before, after = encoded_call(":1.5", path, "org.some.Thing", "Ask", types, *values)
    call = Unmarshaller(io.BytesIO(before + struct.pack("<I", serial) + after)).unmarshall()
    assert (call.destination, call.interface, call.member) == (":1.5", "org.some.Thing", "Ask")
    assert (call.path, call.serial, call.signature, call.body) == (path, serial, types, values)


@seeded
@given(typed(*VALUES), SERIALS, st.booleans(), st.sampled_from([None, ":1.2", ":1.234567"]))
def test_a_reply_gives_its_value_whether_or_not_it_is_in_a_variant(reply, serial, boxed, sender):
    from dbus_fast import Variant

    types, value = reply
    body = {"signature": "v", "body": [Variant(types, value)]}
    body = body if boxed else {"signature": types, "body": [value]}
    message = written(reply_serial=serial, sender=sender, destination=sender, **body)
    assert decoded_reply(message) == (serial, value)


def test_an_error_an_empty_reply_and_a_signal_give_no_value():
    words = {"signature": "s", "body": ["No such method"]}
    error = written("ERROR", reply_serial=4, error_name="org.some.Error", **words)
    signal = written("SIGNAL", path="/a", interface="org.some.Thing", member="Changed", **words)
    replies = [decoded_reply(each) for each in (error, written(reply_serial=5), signal)]
    assert replies == [(4, None), (5, None), (0, None)]


def test_a_big_endian_reply_is_read():
    fields = b"\x05\x01u\0" + struct.pack(">I", 7) + b"\x08\x01g\0\x02au\0"
    message = struct.pack(">cBBBIII", b"B", 2, 0, 1, 12, 1, len(fields)) + fields
    message += struct.pack(">III", 8, 1, 258)
    assert split_messages(message) == ([message], b"")
    assert decoded_reply(message) == (7, [1, 258])


@seeded
@given(st.lists(TEXTS, max_size=5), st.integers(1, 90))
def test_messages_are_found_however_the_stream_is_cut(texts, size):
    messages = [written(reply_serial=1, signature="s", body=[text]) for text in texts]
    stream, found, left = b"".join(messages), [], b""
    for start in range(0, len(stream), size):
        whole, left = split_messages(left + stream[start : start + size])
        found += whole
    assert (found, left) == (messages, b"")
