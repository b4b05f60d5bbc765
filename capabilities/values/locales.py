"""What Babel knows of a locale. Its data is loaded only when it is asked for."""

from functools import cache
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from babel import Locale

DateOrder = Literal["dmy", "mdy", "ymd"]


class NumberSymbols(NamedTuple):
    """A locale's decimal mark and thousands separator."""

    decimal: str
    group: str


def _locale(name: str) -> "Locale":
    from babel import Locale, UnknownLocaleError

    try:
        return Locale.parse(name.replace("-", "_"))
    except UnknownLocaleError:
        raise ValueError(f'unknown locale "{name}"') from None


@cache
def marks(locale: str) -> NumberSymbols:
    """The locale's number symbols. Raise ValueError if there is no such locale."""
    if locale == "en_US":  # the default, which is not worth loading Babel for
        return NumberSymbols(".", ",")
    from babel.numbers import get_decimal_symbol, get_group_symbol

    known = _locale(locale)
    return NumberSymbols(get_decimal_symbol(known), get_group_symbol(known))


@cache
def date_order(locale: str) -> DateOrder:
    pattern = _locale(locale).date_formats["short"].pattern
    first = next(letter for letter in pattern if letter in "dMy")
    return "dmy" if first == "d" else "mdy" if first == "M" else "ymd"


@cache
def month_names(locale: str, width: Literal["abbreviated", "wide"]) -> tuple[str, ...]:
    names = _locale(locale).months["format"][width]
    return tuple(names[month] for month in range(1, 13))


@cache
def day_names(locale: str, width: Literal["abbreviated", "wide"]) -> tuple[str, ...]:
    names = _locale(locale).days["format"][width]
    return tuple(names[day] for day in range(7))


@cache
def currency_codes() -> frozenset[str]:
    from babel.numbers import list_currencies

    return frozenset(list_currencies())
