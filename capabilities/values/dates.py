"""Dates as people and apps write them."""

import re
from datetime import date
from functools import cache

from . import locales
from .locales import DateOrder
from .messages import InvalidValue

_NOT_A_DATE = "is not a date. Write it as YYYY-MM-DD."
_ENGLISH = (
    "January", "February", "March", "April", "May", "June", "July",
    "August", "September", "October", "November", "December",
)  # fmt: skip
_OTHER_LANGUAGES = ("de", "fr", "es", "it", "pt", "nl")

_TIME = re.compile(
    r"(?:T|,? (?:at )?)(?P<clock>\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?)(?: ?[AP]M)?"
    r" ?(?P<zone>Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?$",
    re.IGNORECASE,
)
_NUMERIC = re.compile(r"(\d{1,4}) ?([-/. ]) ?(\d{1,2}) ?\2 ?(\d{1,4})\.?")
_YEAR_FIRST = re.compile(
    r"((?:19|20)\d\d)(\d\d)(\d\d)|(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]"
)
_WORD = re.compile(r"\d+|[^\W\d]+")
_WEEKDAY = re.compile(r"(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?")
_FILLERS = {"st", "nd", "rd", "th", "of", "de", "er"}
_DIRECTIVE = re.compile(r"%-?.?|[^%]+")
_DIRECTIVES = {
    "d": r"(?P<d>\d\d?)", "e": r"(?P<d>\d\d?)", "m": r"(?P<m>\d\d?)",
    "Y": r"(?P<y>\d{4})", "y": r"(?P<y>\d\d)",
    "b": r"(?P<m>[^\W\d]+)\.?", "B": r"(?P<m>[^\W\d]+)\.?", "a": r"[^\d\s,]+", "A": r"[^\d\s,]+",
    "H": r"\d\d?", "I": r"\d\d?", "M": r"\d\d", "S": r"\d\d", "p": "[AP]M", "%": "%",
}  # fmt: skip


def readings(text: str, locale: str | None = None) -> dict[DateOrder | None, date]:
    """What the text means in each order that it fits; under None if it needs no order."""
    if len(text) > 80:
        return {}
    text = " ".join(text.split())
    if time := _TIME.search(text):
        if time["zone"] and time["clock"].strip("0:.,") and locale is None:
            raise InvalidValue(
                "is a moment whose day depends on the time zone. Write the date alone."
            )
        text = text[: time.start()]
    candidates: dict[DateOrder | None, date | None]
    if match := _YEAR_FIRST.fullmatch(text):
        candidates = {None: _date(*filter(None, match.groups()))}
    elif match := _NUMERIC.fullmatch(text):
        first, _, second, third = match.groups()
        if len(first) == 4:
            candidates = {None: _date(first, second, third)}
        else:
            candidates = {"dmy": _date(third, second, first), "mdy": _date(third, first, second)}
            if len(first) == len(second) == len(third) == 2:
                candidates["ymd"] = _date(first, second, third)
    else:
        candidates = {None: _with_month_name(text, locale)}
    return {order: day for order, day in candidates.items() if day is not None}


def parse_date(text: str, order: DateOrder | None, locale: str | None = None) -> date:
    """Read a date. With no `order`, it must have only one meaning."""
    found = readings(text, locale)
    if not found:
        if re.fullmatch(r"\d{5}(?:\.\d+)?", text):
            raise InvalidValue("looks like a spreadsheet's day number. Format the cell as a date.")
        if re.fullmatch(r"\d\d?\W\w+\W[4-6]\d", text):
            raise InvalidValue("may be in either century. Write the year with four digits.")
        raise InvalidValue(_NOT_A_DATE)
    if None in found:
        return found[None]
    if order is not None:
        if order not in found:
            raise InvalidValue(f"is not a date in the order {order}.")
        return found[order]
    days = list(dict.fromkeys(found.values()))
    if len(days) > 1:
        one_year = len({day.year for day in days}) == 1
        meanings = " or ".join(
            f"{day.day} {_ENGLISH[day.month - 1]}{'' if one_year else f' {day.year}'}"
            for day in days
        )
        fix = f"Pass --date-order {' or '.join(map(str, found))}."
        raise InvalidValue(f"may be {meanings}. {fix}", f"can be read in more than one way. {fix}")
    return days[0]


def read_date(text: str, form: str | None, locale: str) -> date:
    """Read what an app shows: by its format if it has one, else in its locale's order."""
    if form is None:
        found = readings(text, locale)
        day = found.get(None) or (found.get(locales.date_order(locale)) if found else None)
    elif match := expression(form).fullmatch(" ".join(text.split())):
        month = match["m"] if match["m"].isdigit() else _month(match["m"].casefold(), locale)
        day = _date(match["y"], str(month or 0), match["d"])
    else:  # a date field holds ISO 8601, whatever it shows
        day = readings(text, locale).get(None)
    if day is None:
        raise InvalidValue(f"is not a date as {form or f'the locale {locale}'} spells one.")
    return day


def spell_date(day: date, form: str, locale: str) -> str:
    def spelled(match: re.Match[str]) -> str:
        piece = match[0]
        width = "abbreviated" if piece.islower() else "wide"
        if piece in ("%b", "%B"):
            return locales.month_names(locale, width)[day.month - 1]
        if piece in ("%a", "%A"):
            return locales.day_names(locale, width)[day.weekday()]
        return day.strftime(piece) if piece.startswith("%") else piece

    return _DIRECTIVE.sub(spelled, form)


@cache
def expression(form: str) -> re.Pattern[str]:
    """What a format matches. Raise ValueError if it can't both spell and read a date."""
    pieces: list[str] = []
    for piece in _DIRECTIVE.findall(form):
        if not piece.startswith("%"):
            pieces.append(r"\s*".join(map(re.escape, piece.split(" "))))
        elif len(piece) > 1 and piece[-1] in _DIRECTIVES:
            pieces.append(_DIRECTIVES[piece[-1]])
        else:
            raise ValueError(f"{piece} is not known")
    source = "".join(pieces)
    if any(source.count(f"(?P<{part}>") != 1 for part in "dmy"):
        raise ValueError("it needs one day, one month and one year, as in %d/%m/%Y")
    return re.compile(source, re.IGNORECASE)


def _date(year: str, month: str, day: str) -> date | None:
    if len(year) == 2 and not 40 <= int(year) < 70:
        year = ("20" if int(year) < 40 else "19") + year
    try:
        return date(int(year), int(month), int(day)) if int(year) >= 1000 else None
    except ValueError:
        return None


def _with_month_name(text: str, locale: str | None) -> date | None:
    words = [word for word in _WORD.findall(text.casefold()) if word not in _FILLERS]
    if len(words) == 4 and _WEEKDAY.fullmatch(words[0]):
        del words[0]
    numbers = [word for word in words if word.isdecimal()]
    if len(words) != 3 or len(numbers) != 2:
        return None
    month = _month(next(word for word in words if not word.isdecimal()), locale)
    day, year = reversed(numbers) if len(numbers[0]) == 4 else numbers
    return _date(year, str(month), day) if month else None


def _month(word: str, locale: str | None) -> int | None:
    for number, name in enumerate(_ENGLISH, 1):
        if len(word) >= 3 and name.casefold().startswith(word):
            return number
    found = {
        number
        for language in ((locale,) if locale else _OTHER_LANGUAGES)
        for width in ("abbreviated", "wide")
        for number, name in enumerate(locales.month_names(language, width), 1)
        if word in (name.casefold().rstrip("."), name.casefold()[:3])
    }
    return found.pop() if len(found) == 1 else None
