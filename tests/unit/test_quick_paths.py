"""Each shortcut on a batch's way in gives what the plain way gives. Stored digests depend on it."""

import hmac
import json
from decimal import Decimal

from hypothesis import given, settings
from hypothesis import strategies as st

from deskhand.broker.cipher import Cipher
from deskhand.capabilities.values import numerals
from deskhand.capabilities.values.keys import record_key
from deskhand.capabilities.values.text import folded
from deskhand.jobs.sheets import SheetOptions, read_sheet
from deskhand.jobs.sheets.grid import Row, pack, pack_row, unpack
from support.rig import capability

seeded = settings(max_examples=60, deadline=None, derandomize=True, database=None)
texts = st.text(st.sampled_from('aA "\\/,\n\0é合😀\ud83d'), max_size=6)
SECRET = "a key of sixteen or more"


@seeded
@given(st.lists(texts, min_size=1, max_size=4))
def test_a_digest_is_the_hmac_of_its_parts_as_json(parts):
    key = hmac.digest(SECRET.encode(), b"deskhand digests", "sha256")
    plain = hmac.digest(key, json.dumps(parts).encode(), "sha256")[:16].hex()
    cipher = Cipher(SECRET, lambda: (None, None))
    assert cipher.digest(*parts) == cipher.digester(*parts[:-1])(parts[-1]) == plain


@seeded
@given(st.dictionaries(st.sampled_from(["vendor", "number"]), texts))
def test_a_record_key_is_json_with_sorted_names(inputs):
    plain = json.dumps({name: folded(value) for name, value in inputs.items()}, sort_keys=True)
    keyed = capability(key=["vendor", "number"], inputs={"vendor": {}, "number": {}})
    assert record_key(keyed, inputs) == plain


@seeded
@given(st.lists(texts | st.none() | st.integers(), max_size=4), st.none() | texts)
def test_a_row_of_text_is_packed_as_any_other(cells, fault):
    line = pack_row(Row(1, cells, fault))
    assert (line, unpack(line)) == (pack([fault, *cells]), json.loads(line))


@seeded
@given(st.from_regex(r"-?[019]{1,20}(\.[019]{1,18})?", fullmatch=True))
def test_a_plain_number_is_read_as_its_decimal_is(text):
    assert str(numerals.exact(text)) == str(numerals.exact(Decimal(text)))


def test_rows_whose_keys_differ_only_in_case_are_noted_if_their_inputs_are_alike():
    cells = [("ab", "1"), ("AB", "2"), ("cd", "1"), ("aB", "2.0"), ("Ab", "1")]
    rows = [{"number": number, "amount": amount} for number, amount in cells]
    with read_sheet(rows, capability(), SheetOptions(key_columns=("number",))) as sheet:
        repeats = [note.split("row ", 1)[1].split(". ")[0] for note in sheet.notes]
    assert repeats == ["4: repeats row 2", "5: repeats row 1"]
