"""Templates: `{name}` in a value, a locator or a condition.

A value is always data. It is never expanded again, and is escaped for where it lands.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Literal, NamedTuple
from urllib.parse import quote

Into = Literal["text", "css", "xpath", "url", "glob", "regex"]

_TOKEN = r"\{\{|\}\}|\{(?P<name>[^\W\d][\w-]*(?:\.[^\W\d][\w-]*)?)\}|(?P<stray>[{}])"
_PLAIN = re.compile(_TOKEN)
# A regular expression has braces of its own: classes, escapes and quantifiers.
_IN_REGEX = re.compile(r"(?P<own>\\[pPN]\{[^{}]*\}|\\.|\{\d*,?\d*\})|" + _TOKEN)


class _Part(NamedTuple):
    literal: str
    name: str | None
    """What follows the literal."""


@lru_cache(maxsize=4096)
def _parse(template: str, regex: bool) -> tuple[_Part, ...]:
    parts: list[_Part] = []
    literal, position = "", 0
    for token in (_IN_REGEX if regex else _PLAIN).finditer(template):
        literal += template[position : token.start()]
        position = token.end()
        if brace := token["stray"]:
            raise ValueError(f'a stray "{brace}". Write "{brace * 2}" for the brace itself')
        if token["name"]:
            parts.append(_Part(literal, token["name"]))
            literal = ""
        else:
            literal += token[0] if regex and token["own"] else token[0][0]
    return (*parts, _Part(literal + template[position:], None))


def names(template: str, *, regex: bool = False) -> list[str]:
    """The names that a template uses. Raises ValueError on a stray brace."""
    return [part.name for part in _parse(template, regex) if part.name]


def only_name(template: str) -> str | None:
    """The name, if the template is that and nothing else."""
    parts = _parse(template, False)
    return parts[0].name if len(parts) == 2 and not any(p.literal for p in parts) else None


def literal(text: str) -> str:
    """The template that renders as `text`."""
    return text.replace("{", "{{").replace("}", "}}")


def render(template: str, lookup: Callable[[str], str], into: Into = "text") -> str:
    """Fill a template in. Raises ValueError for a value that can't be made safe."""
    parts = _parse(template, into == "regex")
    if len(parts) == 1:
        return parts[0].literal
    if into == "xpath":
        return _xpath(parts, lookup)
    text = ""
    for part in parts:
        text += part.literal
        if part.name:
            text += _escaped(lookup(part.name), into, before=text)
    if into == "url" and _dot_segments(text) > _dot_segments(render(template, lambda _: "x")):
        # Browsers resolve these even when they are percent-encoded.
        raise ValueError('a value of "." or ".." would lead to another address')
    return text


def as_quoted(value: str, into: Literal["css", "xpath"]) -> str:
    """How a value is spelled inside a string of a selector."""
    if into == "xpath":
        return value.replace("'", "', \"'\", '")
    return _escaped(value, into, before="")


def _escaped(value: str, into: Into, before: str) -> str:
    if into in ("url", "glob"):
        return quote(value, safe="")
    if into == "regex":
        return re.escape(value)
    if into == "css" and not (before.endswith("(") and _is_number(value)):
        # A hex escape means the character itself, in a string and in an identifier alike.
        return re.sub(r"^\d|[^A-Za-z0-9_]", lambda found: f"\\{ord(found[0]):x} ", value)
    return value


def _is_number(value: str) -> bool:
    return value.isascii() and value.isdigit()


def _dot_segments(address: str) -> int:
    return sum(segment in (".", "..") for segment in re.split("[?#]", address)[0].split("/"))


def _xpath(parts: tuple[_Part, ...], lookup: Callable[[str], str]) -> str:
    """XPath has no escapes, so each string literal that holds a value is built anew."""
    path, string, mark = "", "", ""
    for part in parts:
        for character in part.literal:
            if not mark and character in "'\"":
                mark = character
            elif character == mark:
                path, string, mark = path + _xpath_string(string), "", ""
            elif mark:
                string += character
            else:
                path += character
        if part.name:
            value = lookup(part.name)
            if mark:
                string += value
            else:
                path += value if path.endswith("[") and _is_number(value) else _xpath_string(value)
    if mark:
        raise ValueError("the XPath has a quote that is not closed")
    return path


def _xpath_string(text: str) -> str:
    if "'" not in text:
        return f"'{text}'"
    return f"concat('{as_quoted(text, 'xpath')}')"
