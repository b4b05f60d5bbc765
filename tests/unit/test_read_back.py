import pytest

from deskhand.capabilities.model.fields import FieldSpec
from deskhand.jobs.replay.bindings import Bound
from deskhand.jobs.replay.screen.comparing import holds_entry


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("5550102030", "(555) 010-2030"),
        ("555-010-2030", "(555) 010 2030"),
        ("123456789", "123-45-6789"),
        ("4111111111111111", "4111 1111 1111 1111"),
        ("0123456789", "0123 456 789"),
        ("1250", "1,250.00"),
        ("ab-12", "AB-12"),
        ("two\nlines", "two\r\nlines"),
        ("", ""),
    ],
)
def test_a_field_may_format_what_was_typed(typed, shown):
    assert holds_entry(shown, typed, None, "en_US")


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("1250", "12.50"),
        ("12.50", "1250"),
        ("007", "7"),
        ("-5", "5"),
        ("5", "-5"),
        ("5", "(5)"),
        ("Ann Lee", "Ann Le"),
        ("Ann Lee", "Ann Leeds"),
        ("Ann Lee", "AnnLee"),
        ("1/12/2026", "11/2/2026"),
        ("Müller", "Muller"),
        ("5550102030", "(555) 010-203_"),
        ("x", ""),
        ("", "-"),
    ],
)
def test_a_field_may_not_change_what_was_typed(typed, shown):
    assert not holds_entry(shown, typed, None, "en_US")


def test_typed_values_are_compared_by_type():
    amount = Bound(FieldSpec(type="decimal"), "1234.5")
    assert holds_entry("1.234,50 €", "1234,5", amount, "de_DE")
    assert not holds_entry("12.345,00 €", "1234,5", amount, "de_DE")
    day = Bound(FieldSpec(type="date", format="%d/%m/%Y"), "2026-04-03")
    assert holds_entry("3/4/2026", "03/04/2026", day, "en_GB")
    assert not holds_entry("04/03/2026", "03/04/2026", day, "en_GB")
