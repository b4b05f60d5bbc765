"""Each shortcut on a batch's way in gives what the plain way gives. Stored digests depend on it."""

import hmac
import json
from decimal import Decimal
from itertools import islice
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deskhand.broker.cipher import Cipher
from deskhand.broker.runs.inputs_digest import inputs_digester
from deskhand.broker.runs.runs import NewRun
from deskhand.broker.store import checked_id, new_ids
from deskhand.capabilities.model.fields import FieldSpec
from deskhand.capabilities.values import numerals
from deskhand.capabilities.values.convert import by_values
from deskhand.capabilities.values.keys import record_key
from deskhand.capabilities.values.messages import InvalidValue
from deskhand.capabilities.values.scalars import Conventions, parse_scalar
from deskhand.capabilities.values.text import folded, squeezed
from deskhand.jobs.client.chunks import Lookahead
from deskhand.jobs.client.earlier_runs import Digests
from deskhand.jobs.sheets import SheetOptions, read_sheet
from deskhand.jobs.sheets.grid import Row, pack, pack_row, unpack
from support.rig import capability

seeded = settings(max_examples=60, deadline=None, derandomize=True, database=None)
texts = st.text(st.sampled_from('aA "\\/,\n\0é合😀\ud83d'), max_size=6)
SECRET = "a key of sixteen or more"
ITEM = {"z": {}, "a": {"type": "decimal"}}
LINES = {"type": "list", "fields": ITEM}
FLAT = capability(key=["vendor"], inputs={"vendor": {}, **ITEM})
GROUPED = capability(inputs={"vendor": {}, "lines": LINES})
EVERY_TYPE = capability(
    key=["vendor"],
    inputs={
        "vendor": {},
        "note": {},
        "amount": {"type": "decimal"},
        "count": {"type": "integer"},
        "paid": {"type": "boolean"},
        "lines": LINES,
    },
)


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


@seeded
@given(st.text("aAß \t\n\x1c\xa0e\u0301", max_size=6))
def test_ascii_is_folded_as_any_other_text(text):
    assert folded(text) == squeezed(text).casefold()


@seeded
@given(
    st.from_regex(r" ?-?[019]{1,45} ?", fullmatch=True), st.sampled_from([None, "point", "comma"])
)
def test_a_whole_number_is_read_the_same_under_any_mark(text, mark):
    def outcome(read):
        try:
            return read()
        except InvalidValue as invalid:
            return invalid.args

    spec, conventions = FieldSpec(type="integer"), Conventions(decimal=mark)
    plain = outcome(lambda: int(numerals.parse_number(text, mark)))
    assert outcome(lambda: parse_scalar(text, spec, conventions, None)) == plain


@seeded
@given(
    st.fixed_dictionaries(
        {},
        optional={
            "vendor": texts,
            "note": texts,
            "amount": st.sampled_from(["1", "1.50", "10.0"]),
            "count": st.integers(),
            "paid": st.booleans(),
            "lines": st.lists(st.fixed_dictionaries({"z": texts, "a": st.just("2.0")}), max_size=2),
        },
    )
)
def test_the_digest_of_inputs_is_that_of_their_json_with_sorted_names(inputs):
    cipher, values = Cipher(SECRET, lambda: (None, None)), by_values(inputs, EVERY_TYPE.inputs)
    if "vendor" in values:
        values["vendor"] = folded(values["vendor"])
    plain = cipher.digest(json.dumps(values, sort_keys=True))
    assert inputs_digester(cipher, EVERY_TYPE)(inputs) == plain


def test_digests_have_the_order_of_a_new_runs_fields():
    after = NewRun._fields.index("request_key") + 1
    assert NewRun._fields[after : after + len(Digests._fields)] == Digests._fields


def test_no_two_values_of_a_batch_share_a_nonce_or_an_id():
    cipher = Cipher(SECRET, lambda: (None, None))
    seal, ids = cipher.sealer(), list(islice(new_ids(), 350))
    tokens = [seal(b"same", checked_id(run_id, "run")) for run_id in ids]
    assert len(set(ids)) == len({token[:17] for token in tokens}) == 350
    assert {cipher.open(*pair) for pair in zip(tokens, ids, strict=True)} == {"same"}


def test_an_error_in_the_next_chunk_waits_until_that_chunk_is_wanted():
    chunks = Lookahead(1 // number for number in (1, 0, 1))
    assert next(chunks) == 1
    chunks.prepare()
    chunks.prepare()
    with pytest.raises(ZeroDivisionError):
        next(chunks)


def test_a_bad_cell_is_refused_each_time_that_it_comes():
    rows = [{"number": str(n), "amount": amount} for n, amount in enumerate(["x", "1"] * 3)]
    with read_sheet(rows, capability(), SheetOptions(skip_invalid=True)) as sheet:
        assert ([entry.row for entry in sheet], len(sheet.faults)) == ([2, 4, 6], 3)


@settings(seeded, max_examples=10)
@given(st.integers().map(Random), st.booleans())
def test_each_stored_row_names_its_own_run_across_the_spools_blocks(random, grouped):
    rows = [
        {"vendor": f"v{random.randrange(400)}", "z": f"line {n}", "a": random.choice("111111x")}
        for n in range(700)
    ]
    options = SheetOptions(skip_invalid=True, group_by=("vendor",) if grouped else ())
    with read_sheet(rows, GROUPED if grouped else FLAT, options) as sheet:
        for entry in random.sample(list(sheet), 20):
            sheet.refuse(entry, "no")
        runs = [entry.inputs for entry in sheet]
        stored = [unpack(line) for line in list(sheet.table())[1:]]
    assert [line[2:] for line in stored] == [list(row.values()) for row in rows]
    named = {line[3]: line[0] for line in stored if isinstance(line[0], int)}
    assert named == {
        item["z"]: index for index, run in enumerate(runs) for item in run.get("lines", [run])
    }
