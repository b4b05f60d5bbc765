"""A capability's `key` and a decimal's `places`, as they are loaded and applied."""

import re

import pytest
from pydantic import ValidationError

from deskhand import InputError
from deskhand.capabilities.loading.checks import capability_problems
from deskhand.capabilities.model.fields import FieldSpec
from deskhand.capabilities.values.convert import parse_inputs
from deskhand.capabilities.values.json_schema import inputs_schema
from deskhand.capabilities.values.keys import differing_inputs, record_key
from support.rig import capability

INPUTS = {"number": {}, "vendor": {}, "note": {"required": False}, "scan": {"type": "file"}}
AMOUNT = {"amount": FieldSpec(type="decimal", places=2)}


@pytest.mark.parametrize(
    ("key", "fault"),
    [
        ("nmber", 'names no input: "nmber". Did you mean "number"?'),
        (["number", "scan"], "which is a file"),
        (["number", "number"], "twice"),
        (["note"], "needs a required input"),
    ],
)
def test_a_key_that_cannot_identify_a_record_is_refused(key, fault):
    (problem,) = capability_problems(capability(key=key, inputs=INPUTS))
    assert fault in repr(problem)


def test_a_keys_order_does_not_matter_and_its_parts_stay_apart():
    one, other = (capability(key=k) for k in (["number", "vendor"], ["vendor", "number"]))
    values = {"number": "a|b", "vendor": "c"}
    assert record_key(one, values) == record_key(other, values)
    assert record_key(one, values) != record_key(one, {"number": "a", "vendor": "b|c"})


def test_inputs_of_another_version_are_compared_by_todays_types():
    assert differing_inputs({"amount": 5, "dropped": "x"}, {"amount": "5.00"}, AMOUNT, ()) == []
    for earlier in ("five", [{"a": 1}], "5.001"):
        assert differing_inputs({"amount": earlier}, {"amount": "5.00"}, AMOUNT, ()) == ["amount"]


@pytest.mark.parametrize(
    ("given", "taken"),
    [("10", "10"), ("10.5", "10.5"), ("-10.500", "-10.50"), ("10.0050", None), ("0.001", None)],
)
def test_places_refuses_what_the_app_would_round(given, taken):
    pattern = inputs_schema(AMOUNT)["properties"]["amount"]["pattern"]
    assert bool(re.search(pattern, given)) == bool(taken)
    if taken:
        assert parse_inputs(AMOUNT, {"amount": given}) == {"amount": taken}
    else:
        with pytest.raises(InputError, match="more than 2 decimal places"):
            parse_inputs(AMOUNT, {"amount": given})


def test_places_may_be_zero_and_is_only_for_decimals():
    whole = {"yen": FieldSpec(type="decimal", places=0)}
    assert parse_inputs(whole, {"yen": "100.00"}) == {"yen": "100"}
    with pytest.raises(ValidationError, match="is for type decimal"):
        FieldSpec(type="integer", places=2)
