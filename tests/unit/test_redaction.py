"""A secret or a sensitive value is found however a page or an address echoes it."""

import hashlib
import html
import json
from urllib.parse import quote, quote_plus

import pyotp
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deskhand.capabilities.model.fields import FieldSpec
from deskhand.capabilities.model.profile import AppProfile
from deskhand.capabilities.redaction import Redactor, masked
from deskhand.capabilities.runs.result import Fault
from deskhand.capabilities.secrets import Secrets
from deskhand.capabilities.values.convert import file_value

ECHOES = [
    str,
    str.upper,
    quote,
    quote_plus,
    html.escape,
    lambda text: quote(quote(text)),
    lambda text: quote(text, encoding="cp1252", errors="strict") if "語" not in text else text,
    lambda text: json.dumps(text)[1:-1],
    lambda text: text.replace(" ", "\n  "),
    lambda text: text.encode("ascii", "xmlcharrefreplace").decode(),
]


def redactor_of(*texts):
    redactor = Redactor()
    for text in texts:
        redactor.add(text)
    return redactor


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.text("ab1 &<>\"'\\/%+é語.*(", max_size=12))
def test_a_value_is_found_in_every_echo(middle):
    secret = f"Qx{middle}Zy"
    redactor = redactor_of(secret)
    for echo in ECHOES:
        assert redactor.text(f"<{echo(secret)}>") == "<[redacted]>"


@pytest.mark.parametrize(
    ("keys", "value", "locale", "echo"),
    [
        ({"type": "decimal"}, "1234.5", "en_US", "1,234.50"),
        ({"type": "decimal"}, "1234.50", "en_US", "1%2C234.5"),
        ({"type": "decimal"}, "-1234.50", "de_DE", "1.234,50"),
        ({"type": "integer"}, 1234567, "fr_FR", "1 234 567"),
        ({"type": "date", "format": "%d%b%y"}, "1977-04-03", "en_US", "03APR77"),
        ({"type": "date"}, "1977-04-03", "en_US", "April 3, 1977"),
        ({}, "123456789", "en_US", "123-45-6789"),
        ({}, "123-45-6789", "en_US", "123456789"),
    ],
)
def test_numbers_and_dates_are_found_as_the_app_spells_them(keys, value, locale, echo):
    redactor = Redactor()
    redactor.add_values({"x": FieldSpec(sensitive=True, **keys)}, {"x": value}, locale)
    assert redactor.text(f"is {echo}!") == "is [redacted]!"


@settings(derandomize=True, max_examples=80, deadline=None, database=None)
@given(
    st.lists(
        st.sampled_from(["", " ", "-", ".", " / ", "_", "\u00a0", "\u2011", "\n  ", ") "]),
        min_size=20,
        max_size=20,
    )
)
def test_a_value_is_found_however_it_is_regrouped(gaps):
    first, *rest = "GB82WEST12"
    typed, shown = (first + "".join(map(str.__add__, some, rest)) for some in (gaps, gaps[10:]))
    for echo in (str, str.lower, quote, quote_plus, lambda text: json.dumps(text)[1:-1]):
        assert redactor_of(typed).text(f"<{echo(shown)}>") == "<[redacted]>"


@pytest.mark.parametrize(
    ("value", "text", "left"),
    [
        ("O'Neil-Zoë", "for ONEIL ZOE.", "for [redacted]."),
        ("4711", "PIN 4 7 1 1", "PIN [redacted]"),
        ("admin", "read minutes", "read minutes"),
        ("pass!word!!", "pass!word!!", "[redacted]"),
    ],
)
def test_a_short_value_is_found_regrouped_only_where_it_stands_alone(value, text, left):
    assert redactor_of(value).text(text) == left


def test_a_very_short_value_is_redacted_only_as_a_whole_token():
    redacted = redactor_of("12", "").text("12 of 3120, id=12&q=a%2012")
    assert redacted == "[redacted] of 3120, id=[redacted]&q=a%20[redacted]"


def test_no_part_of_overlapping_or_long_values_is_left():
    assert redactor_of("abcdef", "defghi").text("abcdefghi") == "[redacted]"
    long = "".join(hashlib.sha256(bytes([n])).hexdigest() for n in range(9))
    assert redactor_of(long).text(long) == "[redacted]"


def test_nested_fields_are_redacted_and_masked_and_the_rest_is_kept():
    fields = {"iban": FieldSpec(sensitive=True), "note": FieldSpec()}
    specs = {"lines": FieldSpec(type="list", fields=fields), "scan": FieldSpec(type="file")}
    values = {"lines": [{"iban": "98765", "note": "rent"}], "scan": file_value("a.pdf", b"abc")}
    redactor = Redactor()
    redactor.add_values(specs, values, "en_US")
    assert redactor.spellings == ("98765",)
    assert redactor.json({"a": ["98765 rent", 98765, 7]}) == {
        "a": ["[redacted] rent", "[redacted]", 7]
    }
    assert masked(specs, values) == {
        "lines": [{"iban": "[redacted]", "note": "rent"}],
        "scan": {"name": "a.pdf", "size": 3, "sha256": hashlib.sha256(b"abc").hexdigest()},
    }


PROFILE = AppProfile(
    schema_version=1,
    app="a",
    base_url="http://app.test",
    secrets={"code": {"totp_env": "SEED"}},
    accounts=[{"password": {"env": "ONE"}}, {"password": {"env": "TWO"}}],
)


def test_a_session_gets_its_own_accounts_secrets_and_a_good_code():
    environ = {"ONE": "first", "TWO": "second", "SEED": "jbsw y3dp ehpk 3pxp " * 2}
    secrets = Secrets(PROFILE, 1, environ)
    code = secrets.get("code")
    assert pyotp.TOTP("JBSWY3DPEHPK3PXP" * 2).verify(code, valid_window=2)
    assert secrets.get("password") == "second"
    assert set(secrets.known()) == {"second", environ["SEED"], code}
    assert "second" not in repr(secrets)


def test_missing_secrets_are_named_by_their_variables():
    with pytest.raises(Fault) as fault:
        Secrets(PROFILE, environ={"SEED": "not base32!"}).check()
    assert fault.value.code == "secret_missing"
    assert "ONE" in str(fault.value)
    assert "SEED" in str(fault.value)
    assert "not base32!" not in str(fault.value)
