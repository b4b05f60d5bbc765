"""A value is read as its author meant it, or refused."""

import base64
from datetime import date, datetime
from decimal import Decimal

import pytest
from babel.numbers import format_decimal
from hypothesis import given, settings
from hypothesis import strategies as st

from deskhand.capabilities.errors import InputError
from deskhand.capabilities.model.fields import FieldSpec
from deskhand.capabilities.values.convert import (
    MAX_FILE_BYTES,
    Conventions,
    file_bytes,
    file_value,
    parse_inputs,
    read_value,
    same_value,
    spell,
)
from deskhand.capabilities.values.patterns import PatternTooSlow, first_group, full_match

QUICK = settings(derandomize=True, max_examples=100, deadline=None, database=None)
LOCALES = st.sampled_from(["en_US", "de_DE", "fr_FR", "de_CH", "en_IN", "sv_SE", "pt-BR"])
LINES = FieldSpec(type="list", fields={"qty": FieldSpec(type="integer"), "note": FieldSpec()})


def parse(kind, raw, conventions=None, **keys):
    specs = {"x": FieldSpec(type=kind, **keys)}
    return parse_inputs(specs, {"x": raw}, conventions=conventions or Conventions())["x"]


@pytest.mark.parametrize(
    ("kind", "raw", "expected"),
    [
        ("decimal", "1.234,50", "1234.50"),
        ("decimal", "$1,234.50", "1234.50"),
        ("decimal", "(12.00)", "-12.00"),
        ("decimal", "$ (12.00)", "-12.00"),
        ("decimal", "12.00 CR", "-12.00"),
        ("decimal", "12.00DR", "12.00"),
        ("decimal", "12.00-", "-12.00"),
        ("decimal", "−1\u202f234,5 €", "-1234.5"),
        ("decimal", "CHF 1’234.50", "1234.50"),
        ("decimal", "Rs.1,23,456.78", "123456.78"),
        ("decimal", "$.50", "0.50"),
        ("decimal", "0,125", "0.125"),
        ("decimal", "1.234", "1.234"),
        ("decimal", "-0.00", "0.00"),
        ("decimal", "１２．５", "12.5"),
        ("decimal", "12345678901234567890123456789012.34", "12345678901234567890123456789012.34"),
        ("decimal", Decimal("1E+3"), "1000"),
        ("decimal", "9.9E-01", "0.99"),
        ("decimal", 19.99, "19.99"),
        ("integer", "1,234,567", 1234567),
        ("integer", "3.0", 3),
        ("boolean", " Yes", True),
        ("boolean", 0, False),
        ("date", "3 Apr 2026", "2026-04-03"),
        ("date", "Friday, April 3rd, 2026", "2026-04-03"),
        ("date", "03-APR-26", "2026-04-03"),
        ("date", "3. März 2026", "2026-03-03"),
        ("date", "13/04/2026", "2026-04-13"),
        ("date", "4/13/2026 12:00:00 AM", "2026-04-13"),
        ("date", "04/04/2026", "2026-04-04"),
        ("date", "20260403", "2026-04-03"),
        ("date", "2026-04-03T00:00:00.000Z", "2026-04-03"),
        ("date", datetime(2026, 4, 3, 9), "2026-04-03"),
        ("string", "00123", "00123"),
        ("string", 12345678901234567890, "12345678901234567890"),
        ("string", " {a}\n", " {a}\n"),
    ],
)
def test_values_are_read_as_people_write_them(kind, raw, expected):
    assert parse(kind, raw) == expected
    assert parse(kind, expected) == expected


@pytest.mark.parametrize(
    ("kind", "raw", "reason"),
    [
        ("decimal", "1,234", "may be 1234 or 1.234. Pass --decimal point or comma"),
        ("integer", "1.000", "--decimal"),
        ("date", "03/04/2026", "may be 3 April or 4 March. Pass --date-order dmy or mdy."),
        ("date", "26/04/03", "--date-order dmy or ymd"),
        ("date", "31/02/2026", "is not a date"),
        ("date", "46115", "day number"),
        ("date", "15/04/55", "either century"),
        ("date", "2026-04-03T23:00:00Z", "time zone"),
        ("integer", "2.5", "whole number"),
        ("integer", "1.2E+11", "exponent"),
        ("decimal", "12%", "percentage"),
        ("decimal", "1e999999999", "exponent"),
        ("decimal", Decimal("1e999999999"), "more than 40 digits"),
        ("decimal", "9" * 5000, "more than 40 digits"),
        ("decimal", 0.1 + 0.2, "lost digits"),
        ("boolean", "maybe", "neither true nor false"),
        ("string", ["a"], "one plain value"),
        ("string", "a\0", "not text"),
        ("string", "  ", "a value is required"),
        *[
            ("decimal", raw, "not a number")
            for raw in ("NaN", float("inf"), True, "1,23,4", "12 34", "-(5)", "(5", "5k", "50¢")
        ],
        *[("decimal", raw, "not a number") for raw in ("12²", "1½", "5 M€", "12 PCS", "1_000")],
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_what_is_unclear_is_refused_with_the_cause(kind, raw, reason):
    with pytest.raises(InputError) as refusal:
        parse(kind, raw)
    assert reason in str(refusal.value)


def test_conventions_settle_what_is_ambiguous_and_refuse_what_contradicts_them():
    german = Conventions("dmy", "comma")
    assert parse("decimal", "1.234", german) == "1234"
    assert parse("date", "03/04/2026", german) == "2026-04-03"
    assert parse("date", "03/04/2026", Conventions("mdy")) == "2026-03-04"
    assert parse("decimal", None, german, default="1.234") == "1.234"
    for kind, raw in (("decimal", "12.50"), ("date", "04/13/2026")):
        with pytest.raises(InputError):
            parse(kind, raw, german)


def test_all_faults_are_listed_and_none_shows_a_sensitive_value():
    specs = {
        "pin": FieldSpec(pattern=r"\d{4}", sensitive=True),
        "born": FieldSpec(type="date", sensitive=True),
        "amount": FieldSpec(type="decimal", minimum=25),
        "kind": FieldSpec(type="enum", values=("Savings", "Checking")),
        "lines": LINES.model_copy(update={"sensitive": True}),
    }
    raw = {"pin": "77x", "born": "03/04/1977", "amount": 24, "kind": "savngs", "amout": 1}
    with pytest.raises(InputError) as refusal:
        parse_inputs(specs, raw | {"lines": [{"qty": "77y", "note": "a"}]})
    assert refusal.value.problems == (
        'input "amout" is unknown. Did you mean "amount"?',
        'input "pin": the value does not match the pattern \\d{4}',
        'input "born": the value can be read in more than one way. Pass --date-order dmy or mdy.',
        'input "amount": "24" is below the minimum of 25.',
        'input "kind": "savngs" is not one of the choices. Did you mean "Savings"?',
        'input "lines", item 1, field "qty": the value is not a number.',
    )


def test_defaults_apply_and_a_blank_optional_has_no_entry():
    specs = {"a": FieldSpec(type="boolean", default="no"), "b": FieldSpec(required=False)}
    assert parse_inputs(specs, {"b": ""}) == {"a": False}


def test_a_list_may_be_given_as_json_text():
    parsed = parse_inputs({"lines": LINES}, {"lines": '[{"qty": "2", "note": 1.10}]'})
    assert parsed == {"lines": [{"qty": 2, "note": "1.10"}]}


def test_a_file_travels_whole_and_no_path_is_read_for_a_remote_caller(tmp_path):
    path, specs = tmp_path / "scan.pdf", {"x": FieldSpec(type="file")}
    path.write_bytes(b"\0\xff")
    values = parse_inputs(specs, {"x": path})
    assert file_bytes(values["x"]) == ("scan.pdf", b"\0\xff")
    assert parse_inputs(specs, values, read_files=False) == values
    with pytest.raises(InputError, match="Give its content"):
        parse_inputs(specs, {"x": str(path)}, read_files=False)
    with path.open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="25 MiB"):
        parse_inputs(specs, {"x": path})


@pytest.mark.parametrize(
    ("name", "safe"), [("../../a.txt", "a.txt"), ("c:\\b", "b"), ("..", "file")]
)
def test_a_files_name_leads_to_no_other_folder(name, safe):
    assert file_value(name, b"x") == {"name": safe, "base64": base64.b64encode(b"x").decode()}


@pytest.mark.parametrize(
    ("text", "keys", "locale", "expected"),
    [
        ("$1,250.00", {"type": "decimal"}, "en_US", "1250.00"),
        ("1,234", {"type": "decimal"}, "en_US", "1234"),
        ("1,234", {"type": "decimal"}, "de_DE", "1.234"),
        ("1.234,50\xa0€", {"type": "decimal"}, "de_DE", "1234.50"),
        ("4.50%", {"type": "decimal"}, "en_US", "4.50"),
        ("03/04/2026", {"type": "date"}, "en_GB", "2026-04-03"),
        ("03/04/2026", {"type": "date"}, "en_US", "2026-03-04"),
        ("03/04/2026", {"type": "date", "format": "%d/%m/%Y"}, "en_US", "2026-04-03"),
        ("2026-04-03", {"type": "date", "format": "%d/%m/%Y"}, "en_US", "2026-04-03"),
        (" ", {"type": "decimal", "required": False}, "en_US", None),
        ("OPEN", {"type": "enum", "values": ["open"]}, "en_US", "open"),
    ],
)
def test_a_screen_is_read_by_the_profiles_locale(text, keys, locale, expected):
    assert read_value(text, FieldSpec(**keys), locale) == expected


@pytest.mark.parametrize(
    ("text", "keys", "locale"),
    [
        ("1.234,50", {"type": "decimal"}, "en_US"),
        ("12.50", {"type": "decimal"}, "de_DE"),
        ("13/04/2026", {"type": "date"}, "en_US"),
        ("", {"type": "decimal"}, "en_US"),
        ("11", {"type": "integer", "maximum": 10}, "en_US"),
        ("INV-10", {"pattern": r"INV-\d"}, "en_US"),
    ],
)
def test_a_screen_that_does_not_fit_is_never_guessed_at(text, keys, locale):
    with pytest.raises(ValueError, match=f'^"{text}" '):
        read_value(text, FieldSpec(**keys), locale)


def test_values_are_compared_by_their_type():
    assert same_value("25", "25.00", FieldSpec(type="decimal"))
    assert not same_value("25", "25.01", FieldSpec(type="decimal"))
    assert not same_value("25", "25.00", FieldSpec())
    assert not same_value([{"qty": 1}], [{"qty": 2}], LINES)


@QUICK
@given(st.decimals(-(10**12), 10**12, places=3), LOCALES)
def test_a_number_survives_any_locale(number, locale):
    spec = FieldSpec(type="decimal")
    value = parse("decimal", number)
    assert read_value(spell(value, spec, locale), spec, locale) == value
    shown = format_decimal(number, locale=locale.replace("-", "_"))
    assert Decimal(read_value(shown, spec, locale)) == number


@QUICK
@given(
    st.dates(date(1900, 1, 1), date(2100, 1, 1)),
    st.sampled_from([None, "%d/%m/%Y", "%-m/%-d/%Y", "%d %b %Y", "%A, %B %d, %Y", "%Y%m%d"]),
    LOCALES,
)
def test_a_date_survives_any_format(day, form, locale):
    spec = FieldSpec(type="date", format=form)
    assert read_value(spell(str(day), spec, locale), spec, locale) == str(day)


@QUICK
@given(
    st.sampled_from(["decimal", "integer", "date", "boolean"]),
    st.text("0123456789.,-+()/ $eE:TaprCR'²٣", max_size=12),
)
def test_any_text_is_refused_or_made_canonical(kind, text):
    try:
        value = parse(kind, text)
    except InputError as refusal:
        assert len(refusal.problems) == 1
    else:
        assert parse(kind, value) == value


def test_patterns_match_whole_and_give_their_first_group():
    assert not full_match(r"^\d{5}$", "12345\n")
    assert first_group(r"No\. (\d+)", "No. 17 saved") == "17"
    assert first_group(r"\d+", "No. 17") == "17"
    assert first_group(r"\d+", "none") is None


def test_a_pattern_that_backtracks_without_end_is_stopped(monkeypatch):
    monkeypatch.setattr("deskhand.capabilities.values.patterns.MAX_PATTERN_S", 0.05)
    with pytest.raises(PatternTooSlow):
        full_match(r"(a|aa)+$", "a" * 80 + "!")
