import re
from urllib.parse import parse_qs, unquote, urlsplit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deskhand.capabilities.policy.urls import url_matches
from deskhand.capabilities.values.templates import literal, names, only_name, render

quick = settings(derandomize=True, max_examples=150, deadline=None)


def fill(template, into="text", **values):
    return render(template, values.__getitem__, into)


def test_a_value_is_never_expanded_again():
    assert fill("{a} {{b}}", a="{b}", b="no") == "{b} {b}"


def test_names_include_the_fields_of_a_loop_item():
    assert names("{a}-{line.qty}") == ["a", "line.qty"]
    assert only_name("{line.qty}") == "line.qty"
    assert only_name(" {a}") is None


@pytest.mark.parametrize("template", ["{", "a}", "{a b}", "{}", "{1}"])
def test_a_stray_brace_is_an_error(template):
    with pytest.raises(ValueError, match="stray"):
        names(template)


def test_a_regular_expression_keeps_its_own_braces():
    assert fill(r"\d{5}-\p{L}{2,}\{{n}", "regex", n="a.b") == r"\d{5}-\p{L}{2,}\{a\.b"


@pytest.mark.parametrize(
    ("template", "value", "path"),
    [
        ("//td[.='{v}']", "O'Neil", "//td[.=concat('O', \"'\", 'Neil')]"),
        ('//td[.="No. {v}"]', 'a"b', "//td[.='No. a\"b']"),
        ("//td[.={v}]", "007", "//td[.='007']"),
        ("//tr[{v}]", "2", "//tr[2]"),
        ("//tr[{v}]", "1] | //*[1", "//tr['1] | //*[1']"),
    ],
)
def test_a_value_stays_one_string_in_xpath(template, value, path):
    assert fill(template, "xpath", v=value) == path


def test_a_value_stays_one_string_in_css():
    assert fill('[title="{v}"]', "css", v='"],a') == '[title="\\22 \\5d \\2c a"]'
    assert fill("#{v} li:nth-child({v})", "css", v="12") == "#\\31 2 li:nth-child(12)"


@pytest.mark.parametrize("value", [".", ".."])
def test_a_value_cannot_climb_out_of_its_path(value):
    with pytest.raises(ValueError, match="another address"):
        fill("/records/{v}/edit", "url", v=value)
    assert fill("/find?q={v}", "url", v=value) == f"/find?q={value}"


@quick
@given(st.text())
def test_any_text_survives_being_made_a_literal(text):
    assert fill(literal(text)) == text


@quick
@given(st.text(min_size=1).filter(lambda text: text not in (".", "..")))
def test_any_value_arrives_whole_in_a_path_and_a_query(value):
    address = fill("/a/{v}?q={v}&end=1", "url", v=value)
    parts = urlsplit(address)
    assert [unquote(segment) for segment in parts.path.split("/")] == ["", "a", value]
    assert parse_qs(parts.query) == {"q": [value], "end": ["1"]}
    assert url_matches(fill("/a/{v}?q={v}&*", "glob", v=value), f"http://app{address}", "")


@quick
@given(st.text())
def test_any_value_matches_only_itself_in_a_regular_expression(value):
    pattern = fill("<{v}>", "regex", v=value)
    assert re.fullmatch(pattern, f"<{value}>")
    assert not re.fullmatch(pattern, f"<{value}x>")


def test_a_star_in_a_value_is_no_wildcard():
    assert not url_matches(fill("/a/{v}", "glob", v="*"), "http://app/a/b", "")
