"""YAML and JSON as plain data, with the line of each part.

Every scalar but null stays a string, so `NO`, `0123` and `1.10` reach the models as written.
"""

# ruamel.yaml leaves its events and errors untyped.
# pyright: reportUnknownMemberType=false, reportUnknownArgumentType=false

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, NoReturn

from pydantic import JsonValue
from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from ..errors import LoadError
from ..values.messages import quoted

MAX_BYTES = 1_000_000
MAX_DEPTH = 40
MAX_NODES = 50_000
"""Keys and values, with each alias counted as all that it stands for."""

Location = tuple[str | int, ...]

_JSON_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|[\[\]{}\n]|[^\s\[\]{},:"]+')
_NULLS = ("null", "Null", "NULL", "~")
_SECTIONS = ("inputs", "outputs", "outcomes", "interruptions", "secrets")
_FREE_TEXT_KEYS = ("description", "reason")
"""Only these and the sections may be empty. Another empty key could silently disable a check."""


class _Token(NamedTuple):
    kind: Literal["{", "[", "end", "plain", "quoted", "alias"]
    line: int
    text: str = ""
    anchor: str | None = None


@dataclass
class SourceDocument:
    """A parsed YAML or JSON file that knows the line of each of its parts."""

    source: str
    data: JsonValue = None
    lines: dict[Location, int] = field(default_factory=dict[Location, int])
    problems: dict[Location, str] = field(default_factory=dict[Location, str])
    """Faults that did not stop the reading."""

    def trail(self, location: Location) -> Iterator[tuple[Location, JsonValue]]:
        """Each part on the path to `location`, as far as the document has them."""
        here: Location = ()
        node = self.data
        yield here, node
        for part in location:
            if isinstance(node, dict) and isinstance(part, str) and part in node:
                node = node.get(part)
            elif isinstance(node, list) and isinstance(part, int) and part < len(node):
                node = node[part]
            elif part == 0:  # a list that was written as its only item
                continue
            else:
                return
            here += (part,)
            yield here, node

    def line(self, location: Location) -> int:
        known = [self.lines[here] for here, _ in self.trail(location) if here in self.lines]
        return known[-1] if known else 1


def read_document(text: str, source: str) -> SourceDocument:
    if len(text) > MAX_BYTES:
        raise LoadError(f"{source}: is larger than the limit of {MAX_BYTES:,} bytes.")
    text = re.sub(r"\r\n?", "\n", text.lstrip("\ufeff").removesuffix("\x1a"))
    document = SourceDocument(source)
    try:
        json.loads(text, parse_int=str, parse_float=str)
    except RecursionError:
        tokens = _json_tokens(text)
    except ValueError as error:
        if source.lower().endswith(".json") and isinstance(error, json.JSONDecodeError):
            message = f"{source}:{error.lineno}: not valid JSON: {error.msg.lower()}."
            raise LoadError(message) from None
        tokens = _yaml_tokens(text, source)
    else:
        tokens = _json_tokens(text)
    builder = _Builder(document, tokens)
    if (first := next(tokens, None)) is None:
        raise LoadError(f"{source}:1: the file is empty.")
    document.data = builder.node(first, ())
    for extra in tokens:
        if extra.kind != "plain" or extra.text:
            builder.refuse(extra, "a second document begins here. Put each in a file of its own.")
    return document


def _json_tokens(text: str) -> Iterator[_Token]:
    """JSON has its own reader, since YAML refuses its tabs and splits its surrogate pairs."""
    line = 1
    for match in _JSON_TOKEN.finditer(text):
        match token := match[0]:
            case "\n":
                line += 1
            case "{" | "[":
                yield _Token(token, line)
            case "}" | "]":
                yield _Token("end", line)
            case _ if token.startswith('"'):
                yield _Token("quoted", line, json.loads(token))
            case _:
                yield _Token("plain", line, token)


def _yaml_tokens(text: str, source: str) -> Iterator[_Token]:
    try:
        for event in YAML(typ="safe", pure=True).parse(text):
            line: int = event.start_mark.line + 1
            if (tag := getattr(event, "tag", None)) not in (None, "tag:yaml.org,2002:str"):
                raise LoadError(f"{source}:{line}: the tag {tag} is not allowed. Quote the value.")
            if isinstance(event, events.ScalarEvent):
                kind = "quoted" if event.style or tag else "plain"
                yield _Token(kind, line, event.value, event.anchor)
            elif isinstance(event, events.AliasEvent):
                yield _Token("alias", line, event.anchor)
            elif isinstance(event, events.CollectionStartEvent):
                kind = "{" if isinstance(event, events.MappingStartEvent) else "["
                yield _Token(kind, line, "flow" if event.flow_style else "", event.anchor)
            elif isinstance(event, events.CollectionEndEvent):
                yield _Token("end", line)
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise LoadError(f"{source}:{line}: holds a character that is not text.") from None
    except MarkedYAMLError as error:
        raise LoadError(_syntax_error(error, text, source)) from None
    except (AssertionError, ValueError, OverflowError) as error:  # a directive, or an escape
        raise LoadError(f"{source}: not valid YAML: {error}.") from None


def _syntax_error(error: MarkedYAMLError, text: str, source: str) -> str:
    line = int(error.problem_mark.line) if error.problem_mark else 0
    written = text.split("\n")[min(line, text.count("\n"))]
    hint = ""
    if pasted := re.search(r"(?:^ *|:|-)\xa0", text, re.MULTILINE):  # YAML stumbles later than this
        hint = f" Line {text.count(chr(10), 0, pasted.end()) + 1} has a no-break space. Retype it."
    elif "\t" in written:
        hint = " Indent with spaces, not tabs."
    elif "escape" in str(error.problem):
        hint = " Put a value that has backslashes in single quotes."
    elif re.search(r"\{[\w.-]+\}|: .*: |: [*%@`]", written):
        hint = " Put a value in single quotes if it has a template, a colon or a symbol."
    elif error.context_mark and error.context_mark.line < line:
        hint = (
            f" Check the indentation, brackets and quotes from line {error.context_mark.line + 1}."
        )
    return f"{source}:{line + 1}: not valid YAML: {error.problem}.{hint}"


def _may_be_empty(at: Location, mapping: _Token) -> bool:
    if len(at) == 1:
        return at[0] in (*_SECTIONS, *_FREE_TEXT_KEYS)
    # Under a section the key is the author's own name; in braces it may be an unquoted template.
    return (
        at[-1] in _FREE_TEXT_KEYS
        and at[-2] not in (*_SECTIONS, "fields", "input")
        and not mapping.text
    )


class _Builder:
    def __init__(self, document: SourceDocument, tokens: Iterator[_Token]) -> None:
        self._document = document
        self._tokens = tokens
        self._anchors: dict[str, tuple[JsonValue, int, int, int]] = {}
        self._nodes = 0
        self._characters = 0
        self._deepest = 0

    def refuse(self, token: _Token, message: str) -> NoReturn:
        raise LoadError(f"{self._document.source}:{token.line}: {message}")

    def node(self, token: _Token, at: Location) -> JsonValue:
        self._document.lines.setdefault(at, token.line)
        if token.kind == "alias":
            if token.text not in self._anchors:
                self.refuse(token, f"*{token.text} names no anchor. If it is text, quote it.")
            value, nodes, characters, height = self._anchors[token.text]
            self._count(token, nodes, characters, len(at) + height)
            return value
        nodes, characters, deepest = self._nodes, self._characters, self._deepest
        self._deepest = 0
        self._count(token, 1, len(token.text), len(at))
        if token.kind == "{":
            value = self._mapping(token, at)
        elif token.kind == "[":
            value = [self.node(item, (*at, index)) for index, item in enumerate(self._children())]
        else:
            value = self._scalar(token, at)
        if token.anchor:
            size = (self._nodes - nodes, self._characters - characters, self._deepest - len(at))
            self._anchors[token.anchor] = (value, *size)
        self._deepest = max(self._deepest, deepest)
        return value

    def _count(self, token: _Token, nodes: int, characters: int, depth: int) -> None:
        self._nodes += nodes
        self._characters += characters
        self._deepest = max(self._deepest, depth)
        if depth > MAX_DEPTH:
            self.refuse(token, f"is nested deeper than the limit of {MAX_DEPTH} levels.")
        if self._nodes > MAX_NODES or self._characters > 2 * MAX_BYTES:
            self.refuse(
                token,
                f"with its aliases expanded, the file passes the limit of {MAX_NODES:,} "
                f"keys and values, or of {2 * MAX_BYTES:,} characters.",
            )

    def _children(self) -> Iterator[_Token]:
        while (token := next(self._tokens)).kind != "end":
            yield token

    def _scalar(self, token: _Token, at: Location) -> str | None:
        if re.search("[\ud800-\udfff]", token.text):
            self.refuse(token, "has an escape that is half of a character.")
        if token.kind == "plain" and not token.text:
            self._document.problems[at] = "has no value. If it begins with # or &, quote it."
            return None
        return None if token.kind == "plain" and token.text in _NULLS else token.text

    def _mapping(self, start: _Token, at: Location) -> JsonValue:
        lines, problems = self._document.lines, self._document.problems
        mapping: dict[str, JsonValue] = {}
        merged: dict[str, JsonValue] = {}
        for key in self._children():
            if key.kind not in ("plain", "quoted"):
                self.refuse(key, "a key must be plain text. If this is a template, quote it.")
            self._count(key, 1, len(key.text), len(at))
            here = (*at, key.text)
            first = lines.get(here) if key.text in mapping else None
            lines[here] = key.line
            value = self.node(next(self._tokens), here)
            if first is not None:
                problems[here] = f"is a duplicate key; the first is on line {first}."
            if key.text == "<<" and key.kind == "plain":
                for base in value if isinstance(value, list) else [value]:
                    if not isinstance(base, dict):
                        self.refuse(key, '"<<" needs a mapping to merge.')
                    merged = base | merged
            elif value is None and first is None and _may_be_empty(here, start):
                problems.pop(here, None)
            else:
                mapping[key.text] = value
        if start.text == "flow" and list(mapping.values()) == [None]:
            name = next(iter(mapping))
            # `when: {url: }` is a key with no value, and `when` never takes a template.
            if at[-1:] != ("when",) and problems.pop((*at, name), None):
                problems[at] = (
                    f"is {quoted(f'{{{name}}}')} without quotes, which YAML reads as a mapping. "
                    f"Quote it: '{{{name}}}'."
                )
        return merged | mapping
