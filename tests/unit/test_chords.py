"""A key that the live view lets through is one that each surface knows."""

import pytest

from deskhand.capabilities.model.chords import NAMED_KEYS, keys_of
from deskhand.capabilities.runs.result import Fault
from deskhand.surfaces.browser.input.keys import chord


@pytest.mark.parametrize(
    ("written", "proper"),
    [
        ("return", "Enter"),
        ("Mod + s", "ControlOrMeta+s"),
        ("ctrl+shift+pgdn", "Control+Shift+PageDown"),
        ("Control++", "Control++"),
        ("+", "+"),
        (" ", "Space"),
        ("É", "É"),
    ],
)
def test_a_chord_has_one_proper_spelling(written, proper):
    assert "+".join(keys_of(written)) == proper
    assert chord(proper)


@pytest.mark.parametrize("written", ["", "Entr", "Control+", "a+b", "Enter+s", "\n"])
def test_what_is_no_key_is_refused(written):
    with pytest.raises(Fault, match="unknown key"):
        keys_of(written)


def test_a_browser_presses_each_named_key():
    assert all(chord(name)[-1]["type"] == "keyUp" for name in NAMED_KEYS)
