"""A list input's samples: their types, their names for a planner, and the proof's list."""

import pytest

from deskhand.capabilities.errors import InputError
from deskhand.jobs.discovery.compile.input_types import typed_samples
from deskhand.jobs.discovery.compile.samples import Samples

LINES = '[{"amount": 40.50, "memo": "Van hire", "iban": "CH93"}, {"amount": 3, "iban": "DE89"}]'


def test_fields_are_typed_and_a_planner_sees_only_their_names():
    typed = typed_samples({"lines": LINES}, {})
    fields = typed["specs"]["lines"].fields
    samples = Samples(typed["specs"], typed["inputs"], "en")

    assert (fields["amount"].type, fields["amount"].required) == ("decimal", True)
    assert (fields["amount"].places, fields["memo"].places) == (2, None)
    assert (fields["memo"].required, fields["iban"].sensitive) == (False, True)
    assert samples.mask("Van hire to DE89") == "{lines_1.memo} to {lines_2.iban}"


@pytest.mark.parametrize(("learned", "given", "proven"), [(2, 3, 3), (2, 2, 1), (1, 1, 2)])
def test_the_proof_has_another_number_of_items(learned, given, proven):
    typed = typed_samples({"lines": [{"a": "x"}] * learned}, {"lines": [{"a": "y"}] * given})

    assert typed["prove"]["lines"] == [{"a": "y"}] * proven


@pytest.mark.parametrize(
    ("lines", "types", "said"),
    [
        ([], {}, "one item or more"),
        (["a", "b"], {}, "one item or more"),
        ([{"a": [{"b": 1}]}], {}, "hold lists"),
        ([{"unit price": 1}], {}, "letters, digits and underscores"),
        ([{"a": 1}] * 21, {}, "at most 20"),
        ([{"a": 1}], {"lines.b": "date"}, "not one of the inputs"),
    ],
)
def test_a_list_that_cannot_be_learned_is_refused_with_the_reason(lines, types, said):
    with pytest.raises(InputError, match=said):
        typed_samples({"lines": lines}, {}, types=types)
