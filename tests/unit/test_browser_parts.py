"""The browser surface's parsers, on any input."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deskhand.capabilities.runs.result import Fault
from deskhand.surfaces.browser.cdp.pipe import _Messages
from deskhand.surfaces.browser.input.downloads import safe_name
from deskhand.surfaces.browser.input.keys import chord

quick = settings(derandomize=True, max_examples=150, deadline=None)
KEYS = st.sampled_from(["Control", "shift", "ALT", "Enter", "f2", "a", "+", " ", "", "é", "Nope"])


@pytest.mark.parametrize(
    ("text", "key", "modifiers", "typed"),
    [
        ("Enter", "Enter", 0, "\r"),
        ("ctrl + S", "s", 2, None),
        ("Control+Shift+s", "S", 10, None),
        ("Shift+Tab", "Tab", 8, None),
        ("Control++", "+", 2, None),
        ("+", "+", 8, "+"),
        ("Space", " ", 0, " "),
    ],
)
def test_a_chord_reads_as_it_is_usually_written(text, key, modifiers, typed):
    last = [event for event in chord(text) if event["type"] != "keyUp"][-1]
    assert (last["key"], last["modifiers"], last.get("text")) == (key, modifiers, typed)


@quick
@given(st.lists(KEYS, max_size=4).map("+".join) | st.text(max_size=5))
def test_a_chord_releases_every_key_or_is_refused(text):
    try:
        events = chord(text)
    except Fault as fault:
        assert fault.code == "value_rejected"
        return
    down = [event["key"] for event in events if event["type"] != "keyUp"]
    assert [event["key"] for event in events if event["type"] == "keyUp"] == down[::-1]


@quick
@given(st.text(st.sampled_from("./\\\0\n:é\u202ea ") | st.characters(), max_size=300))
def test_a_downloads_name_stays_in_its_folder(name):
    safe = safe_name(name)
    assert safe and not safe.startswith(".") and len(safe.encode()) <= 200
    assert not set(safe) & set("/\\\0\n:")


@quick
@given(st.lists(st.binary(max_size=9).map(lambda b: b.replace(b"\0", b""))), st.integers(1, 20))
def test_messages_come_out_whole_however_the_pipe_cuts_them(messages, size):
    received, stream = [], b"".join(message + b"\0" for message in messages)
    reader = _Messages(received.append, lambda: None)
    for start in range(0, len(stream), size):
        reader.data_received(stream[start : start + size])
    assert received == messages
