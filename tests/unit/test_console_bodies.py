"""A resolution is understood in other words, and never guessed."""

import pytest
from pydantic import ValidationError

from deskhand.console.api.operator import Resolution


@pytest.mark.parametrize(
    ("body", "meaning"),
    [
        ({"resolution": "not_done"}, "not-done"),
        ({"outcome": "done"}, "done"),
        ({"decision": "not-done"}, "not-done"),
        ({"done": True}, "done"),
        ({"done": False}, "not-done"),
    ],
)
def test_a_resolution_may_be_worded_otherwise(body, meaning):
    assert Resolution.model_validate(body).resolution == meaning


@pytest.mark.parametrize(
    "body",
    [{}, {"done": "no"}, {"done": 0}, {"result": True}, {"done": True, "result": "not-done"}],
)
def test_an_unclear_resolution_is_refused(body):
    with pytest.raises(ValidationError):
        Resolution.model_validate(body)
