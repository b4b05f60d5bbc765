"""Numbers as people and apps write them. No float is involved at any point."""

import re
import unicodedata
from decimal import Decimal
from typing import Literal

from . import locales
from .messages import InvalidValue

DecimalMark = Literal["point", "comma"]

MAX_DIGITS = 40
_NOT_A_NUMBER = "is not a number."
_TOO_LONG = f"has more than {MAX_DIGITS} digits."

_PLAIN = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_PARTS = re.compile(r"([^0-9]*?)((?:(?<![^\W\d])[.,])?[0-9](?:[0-9.,' ]*[0-9])?)([^0-9]*)")
_EXPONENT = re.compile(r"[-+]?[0-9]+(?:[.,][0-9]+)?[eE][-+]?[0-9]+")
_AFFIX = re.compile(r"[-+()]|[^-+() ]+")
_SAME = str.maketrans(
    {"\u2212": "-", "\u2013": "-", "\u2019": "'", "\u02bc": "'"}
    | dict.fromkeys("\u200b\u200e\u200f\u061c\ufeff")
)
_CURRENCY_WORDS = {"kr", "fr", "sfr", "rs", "rp", "rm", "r", "zł", "kč", "ft", "lei", "円", "元"}
# In thousands, or as in India; each by the mark that is used between the groups.
_GROUPED = re.compile(
    r"[1-9][0-9]{0,2}([.,' ])[0-9]{3}(?:\1[0-9]{3})*|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"
)


def is_plain(text: str) -> bool:
    """Whether this is a number in canonical form."""
    return _PLAIN.fullmatch(text) is not None


def exact(number: int | float | Decimal | str) -> Decimal:
    """The value of a number that needs no convention to be read."""
    if isinstance(number, str) and len(number) <= MAX_DIGITS and is_plain(number):
        return Decimal(number) or abs(Decimal(number))
    value = Decimal(repr(float(number))) if isinstance(number, float) else Decimal(number)
    if not value.is_finite():
        raise InvalidValue(_NOT_A_NUMBER)
    _, digits, exponent = value.as_tuple()
    if len(digits) > MAX_DIGITS or value.adjusted() >= MAX_DIGITS or int(exponent) < -MAX_DIGITS:
        raise InvalidValue(_TOO_LONG)
    if isinstance(number, float) and len("".join(map(str, digits)).rstrip("0")) > 15:
        raise InvalidValue("is a float that may have lost digits. Give it as a string.")
    return value if value else abs(value)


def readings(text: str) -> dict[DecimalMark, Decimal]:
    """What the text means under each decimal mark that it fits."""
    if _EXPONENT.fullmatch(text := text.strip()):
        return {"comma" if "," in text else "point": _scientific(text)}
    sign, body = _split(text)
    found: dict[DecimalMark, Decimal] = {}
    if (digits := _digits(body, ".", ",' ")) is not None:
        found["point"] = exact(sign + digits)
    if (digits := _digits(body, ",", ".' ")) is not None:
        found["comma"] = exact(sign + digits)
    return found


def parse_number(text: str, mark: DecimalMark | None) -> Decimal:
    """Read what a person wrote. With no `mark`, it must have only one meaning."""
    found = readings(text)
    if not found:
        raise InvalidValue(_NOT_A_NUMBER)
    if mark is not None:
        if mark not in found:
            raise InvalidValue(f"is not a number with a decimal {mark}.")
        return found[mark]
    if len(set(found.values())) > 1:
        low, high = sorted(found.values(), key=abs)
        fix = "Pass --decimal point or comma."
        raise InvalidValue(f"may be {high:f} or {low:f}. {fix}", f"can be read in two ways. {fix}")
    return next(iter(found.values()))


def read_number(text: str, locale: str) -> Decimal:
    """Read what an app shows, by its locale alone."""
    marks = locales.marks(locale)
    sign, body = _split(text.strip().removesuffix("%"))
    digits = _digits(body, marks.decimal, _normal(f"0{marks.group}0")[1:-1] + " ")
    if digits is None:
        raise InvalidValue(f"is not a number as the profile's locale, {locale}, spells one.")
    return exact(sign + digits)


def _scientific(text: str) -> Decimal:
    """Accept 9.9E-01, which has all its digits. Refuse 1.2E+11, which may be rounded."""
    mantissa, _, exponent = text.upper().replace(",", ".").partition("E")
    if len(exponent) > 4 or int(exponent) > len(mantissa.partition(".")[2]):
        raise InvalidValue(
            "has an exponent, so digits may have been lost. Write the number in full."
        )
    return exact(f"{mantissa}E{exponent}")


def _normal(text: str) -> str:
    if not text.isascii():
        # Not NFKC of the whole, which would turn a footnote mark or a fraction into digits.
        text = "".join(
            unicodedata.normalize("NFKC", char) if "\uff01" <= char <= "\uff5e" else char
            for char in text.translate(_SAME)
        )
    return " ".join(text.split())


def _split(text: str) -> tuple[str, str]:
    """Take the sign and the currency off, leaving digits and marks."""
    if len(text) > 4 * MAX_DIGITS:
        raise InvalidValue(_TOO_LONG if text.strip().isdigit() else _NOT_A_NUMBER)
    if is_plain(text):
        return "-" if text[0] == "-" else "", text.lstrip("-")
    text = _normal(text)
    parts = _PARTS.fullmatch(text)
    if parts is None:
        raise InvalidValue(_NOT_A_NUMBER)
    before, body, after = parts.groups()
    if after.strip() == "%":
        raise InvalidValue("is a percentage. Write the number that the app should get, without %.")
    if after.startswith((",-", ".-")):  # "no cents" in much of Europe, but a minus in old ledgers
        raise InvalidValue(_NOT_A_NUMBER)
    leading, trailing = _AFFIX.findall(before), _AFFIX.findall(after)
    signs: list[str] = []
    if "(" in leading and ")" in trailing:
        leading.remove("(")
        trailing.remove(")")
        signs.append("-")
    if trailing and trailing[-1].upper().rstrip(".") in ("CR", "DR"):
        signs.append("-" if trailing.pop().upper().startswith("CR") else "+")
    signs += [token for token in leading + trailing if token in "-+"]
    rest = [token for token in leading + trailing if token not in "-+"]
    if len(signs) > 1 or not all(map(_is_currency, rest)):
        raise InvalidValue(_NOT_A_NUMBER)
    return "".join(signs), body


def _is_currency(token: str) -> bool:
    if unicodedata.category(token[-1]) == "Sc":
        # Cents are another unit, and "K$" or "M€" a multiple.
        country = token[:-1]
        return token[-1] != "¢" and re.fullmatch("[ACRS]|[A-Z]{2,3}|", country) is not None
    if token.rstrip(".").casefold() in _CURRENCY_WORDS:
        return True
    return len(token) == 3 and token in locales.currency_codes()


def _digits(body: str, mark: str, groups: str) -> str | None:
    whole, point, fraction = body.partition(mark)
    if point and not fraction.isdigit():
        return None
    if whole and not whole.isdigit():
        used = set(whole) - set("0123456789")
        if not _GROUPED.fullmatch(whole) or not used <= set(groups):
            return None
        whole = whole.replace(used.pop(), "")
    return f"{whole or 0}.{fraction}" if point else whole
