"""Keeps secrets and sensitive values out of all that is shown or stored in the clear."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from decimal import Decimal
from html.entities import codepoint2name
from urllib.parse import quote

from pydantic import JsonValue

from .model.base import Values
from .model.capability import Capability
from .model.fields import FieldSpec
from .runs.result import Result
from .values import locales
from .values.convert import spell
from .values.dates import spell_date
from .values.files import file_bytes

REDACTED = "[redacted]"

_MIN_SUBSTRING_LENGTH = 4
"""A shorter value is redacted only as a whole token, or no text would be left to read."""
_CHUNK = 200
_SPACE = r"(?:\s|\+|%(?:25)?(?:20|0[9ad]|a0)|%c2%a0|&nbsp;|&#(?:160|32|10|13);|\\[nrt]|\\u00a0)"
_MAX_ADDED_PUNCTUATION = 3
"""How many punctuation marks an app may add between two characters, as in `(555) - 010`."""
_MIN_REGROUPED_LENGTH = 4
"""A value with fewer letters and digits is found only with its own punctuation."""
_ESCAPED_MARK = re.compile(
    r"%(?:25)?(?:0[9ad]|2[0-9a-f]|3[a-f]|40|5[b-f]|7[b-e]|a0)|%c2%[ab][0-9a-f]|%e2%80%[0-9a-f]{2}"
    r"|&(?:nbsp|amp|apos|quot|[nm]dash|middot|thinsp|[lr]squo);|&#(?:3[2-9]|4[0-7]|160|82\d\d);"
    r"|&#x(?:2[0-9a-f]|a0|20[0-9a-f]{2});|\\[nrt]|\\u(?:00a0|20[0-9a-f]{2})",
    re.IGNORECASE,
)
_TOKEN_START = r"(?:(?<![^\W_])|(?<=%[0-9a-f]{2})|(?<=\\[nrt]))"
_DATE_FORMATS = (
    "%d/%m/%Y", "%m/%d/%Y", "%-d/%-m/%Y", "%-m/%-d/%Y", "%d.%m.%Y", "%d-%m-%Y", "%Y/%m/%d",
    "%-d %b %Y", "%-d %B %Y", "%b %-d, %Y", "%B %-d, %Y",
)  # fmt: skip


class Redactor:
    """Replaces known sensitive values in text and JSON.

    It finds a value in any case, escaped for a URL, HTML or JSON, or with other punctuation.
    """

    def __init__(self) -> None:
        self._patterns: dict[str, tuple[re.Pattern[str], ...] | None] = {}

    def __repr__(self) -> str:
        return "Redactor()"

    @property
    def spellings(self) -> tuple[str, ...]:
        """The values as a screen may show them, longest first."""
        return tuple(sorted(self._patterns, key=len, reverse=True))

    def add(self, text: str) -> None:
        text = text.strip()
        forms = [text, unicodedata.normalize("NFC", text), unicodedata.normalize("NFD", text)]
        if len(text.upper()) != len(text):
            forms.append(text.upper())
        for form in forms:
            # A long text goes in pieces, which also finds it where a page has cut it short.
            for start in range(0, len(form), _CHUNK):
                piece = form[max(0, min(start, len(form) - _CHUNK)) :][:_CHUNK].strip()
                if piece:
                    self._patterns.setdefault(piece, None)

    def add_values(self, specs: Mapping[str, FieldSpec], values: Values, locale: str) -> None:
        """Add the sensitive ones of `values`, including the fields of a list's items."""
        for value, spec in _sensitive(specs, values, False):
            for spelling in _spellings(value, spec, locale):
                self.add(spelling)

    def text(self, text: str) -> str:
        return _without(text, self._spans(text))

    def texts(self, texts: Sequence[str]) -> list[str]:
        """Redact texts that follow each other on a screen, so a value may run across several."""
        spans, start, redacted = self._spans("\n".join(texts)), 0, list[str]()
        for text in texts:
            end = start + len(text)
            own = [(max(a, start) - start, b - start) for a, b in spans if a < end and b > start]
            redacted.append(_without(text, own) if text else text)
            start = end + 1
        return redacted

    def _spans(self, text: str) -> list[tuple[int, int]]:
        spans: list[tuple[int, int]] = []
        # Spaces of the same length, so that a span in either text is a span in both.
        texts = {text, _ESCAPED_MARK.sub(lambda mark: " " * len(mark[0]), text)}
        for spelling, compiled in list(self._patterns.items()):
            if compiled is None:
                compiled = self._patterns[spelling] = _compiled(spelling)
            spans += [m.span() for one in compiled for each in texts for m in one.finditer(each)]
        return spans

    def json(self, value: JsonValue) -> JsonValue:
        """Redact every string, and each number that is a sensitive value. Keys are kept."""
        if not self._patterns:
            return value
        match value:
            case str():
                return self.text(value)
            case list():
                return [self.json(item) for item in value]
            case dict():
                return {key: self.json(item) for key, item in value.items()}
            case int() | float() if (
                len(str(value)) >= _MIN_SUBSTRING_LENGTH and str(value) in self._patterns
            ):
                return value if isinstance(value, bool) else REDACTED
            case _:
                return value


def patterns(spelling: str) -> list[str]:
    """The regular expressions that find a value, with case ignored.

    They are valid in JavaScript too, so a screenshot hides what a text does.
    """
    return list(filter(None, (_as_written(spelling), _regrouped(spelling))))


def holds_value(text: str, spellings: Iterable[str]) -> bool:
    return any(one.search(text) for spelling in spellings for one in _compiled(spelling))


def masked(specs: Mapping[str, FieldSpec], values: Values) -> Values:
    """Values that are fit to show: no sensitive one, and no file's content."""
    return {name: _masked(value, specs.get(name)) for name, value in values.items()}


def masked_inputs(capability: Capability | None, inputs: Values) -> Values:
    """A run's inputs, safe to show. With no capability to say which are sensitive, all are."""
    return masked(capability.inputs, inputs) if capability else dict.fromkeys(inputs, REDACTED)


def masked_result(capability: Capability | None, result: Result) -> Result:
    """A run's result, safe to show: the console, the evidence and MCP all mask through this.

    With no capability to say what is sensitive, every output and the key are hidden.
    """
    if capability is None:
        outputs: Values = dict.fromkeys(result.outputs, REDACTED)
    else:
        outputs = masked(capability.outputs, result.outputs)
    # A key is often made from inputs, in ways that a search for their values would miss.
    hide_key = capability is None or any(s.holds_sensitive for s in capability.inputs.values())
    key = REDACTED if hide_key and result.key is not None else result.key
    return result.model_copy(update={"outputs": outputs, "key": key})


def without_sensitive_defaults(
    specs: Mapping[str, FieldSpec], inherited: bool = False
) -> dict[str, FieldSpec]:
    def cleared(spec: FieldSpec) -> FieldSpec:
        fields = without_sensitive_defaults(spec.fields, inherited or spec.sensitive)
        return spec.model_copy(update={"default": None, "fields": fields})

    return {n: cleared(s) if inherited or s.holds_sensitive else s for n, s in specs.items()}


def _without(text: str, spans: list[tuple[int, int]]) -> str:
    pieces: list[str] = []
    done = 0
    for start, end in sorted(spans):  # values may overlap, and no part of either may stay
        if start > done or not pieces:
            pieces += [text[done:start], REDACTED]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def _masked(value: JsonValue, spec: FieldSpec | None) -> JsonValue:
    if spec is None or value is None:
        return value
    if spec.sensitive:
        return REDACTED
    if spec.type == "file" and isinstance(value, dict) and "base64" in value:
        name, data = file_bytes(value)
        return {"name": name, "size": len(data), "sha256": hashlib.sha256(data).hexdigest()}
    if isinstance(value, list):
        return [masked(spec.fields, item) if isinstance(item, dict) else item for item in value]
    return value


def _sensitive(
    specs: Mapping[str, FieldSpec], values: Values, inherited: bool
) -> Iterator[tuple[JsonValue, FieldSpec]]:
    for name, spec in specs.items():
        value = values.get(name)
        if isinstance(value, list):
            for item in value if inherited or spec.holds_sensitive else ():
                if isinstance(item, dict):
                    yield from _sensitive(spec.fields, item, inherited or spec.sensitive)
        # Booleans are skipped: "true" alone reveals nothing, and is in every page.
        elif (
            (inherited or spec.sensitive)
            and value not in (None, REDACTED)
            and spec.type != "boolean"
        ):
            yield value, spec


def _spellings(value: JsonValue, spec: FieldSpec, locale: str) -> Iterator[str]:
    yield spell(value, spec, locale)
    if spec.type == "date":
        yield str(value)
        day = date.fromisoformat(str(value))
        yield from (spell_date(day, form, locale) for form in _DATE_FORMATS)
    elif spec.type in ("integer", "decimal"):
        number = Decimal(str(value)).copy_abs()
        local = str.maketrans(dict(zip(".,", locales.marks(locale), strict=True)))
        for form in (f"{number:,f}", f"{number:,.2f}"):
            for digits in (form, form.rstrip("0").rstrip(".") if "." in form else form):
                for spelling in (digits, digits.replace(",", "")):
                    yield spelling
                    yield spelling.translate(local)


def _compiled(spelling: str) -> tuple[re.Pattern[str], ...]:
    return tuple(re.compile(source, re.IGNORECASE) for source in patterns(spelling))


def _as_written(spelling: str) -> str:
    source = "".join(map(_piece, re.findall(r"\s+|\\+|.", spelling)))
    return rf"{_TOKEN_START}{source}(?![^\W_])" if len(spelling) < _MIN_SUBSTRING_LENGTH else source


def _regrouped(spelling: str) -> str | None:
    """Its letters and digits in order, with any spaces and a few marks between them."""
    parts: list[tuple[str, str]] = re.findall(r"([\W_]*)([^\W_])", spelling)
    if len(parts) < _MIN_REGROUPED_LENGTH:
        return None
    source = _piece(parts[0][1]) + "".join(
        rf"\s*(?:(?:[^\w\s]|_)\s*){{0,{len(marks) + _MAX_ADDED_PUNCTUATION}}}{_piece(char)}"
        for marks, char in parts[1:]
    )
    # A short one must stand alone, or "admin" would be found in "read minutes".
    distinct = len(parts) >= (6 if any(char.isdigit() for _, char in parts) else 10)
    return source if distinct else f"(?<![a-z0-9]){source}(?![a-z0-9])"


def _piece(piece: str) -> str:
    if piece.isspace():
        return f"{_SPACE}*"
    char = piece[0]
    if char.isascii() and char.isalnum():
        return char
    forms = {char, f"\\{char}", "&apos;"} if char == "'" else {char, f"\\{char}"}
    for cased in {char, char.lower()[0], char.upper()[0]}:
        code = ord(cased)
        forms |= {f"&#{code};", f"&#{code:03};", f"&#x{code:x};", f"\\u{code:04x}"}
        forms.add(json.dumps(cased)[1:-1])
        if code in codepoint2name:
            forms.add(f"&{codepoint2name[code]};")
        for encoding in ("utf-8", "cp1252"):
            encoded = "".join(f"%{byte:02x}" for byte in cased.encode(encoding, "ignore"))
            forms |= {encoded, quote(encoded)}  # twice, as in a login page's return address
    if char == "\\":
        forms.discard("\\\\")  # the repeat covers it, with no second way to match
    choices = "|".join(map(re.escape, sorted(filter(None, forms), key=len, reverse=True)))
    return f"(?:{choices})+" if char == "\\" else f"(?:{choices})"
