"""Printing. Text from a file or a page is never taken for markup or for a terminal's commands."""

import json
import re
import sys
from collections.abc import Iterable, Sequence

# Control characters but for tab and line feed, and the marks that reverse the direction of text.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def say(text: str, *, err: bool = False) -> None:
    stream = sys.stderr if err else sys.stdout
    encoding = stream.encoding or "utf-8"
    shown = printable(text).encode(encoding, "backslashreplace").decode(encoding)
    print(shown, file=stream, flush=True)


def say_json(value: object) -> None:
    print(json.dumps(value))


def say_table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Plain columns, never cut short, so that an id can be copied and `grep` works."""
    lines = [
        [" ".join(printable("" if cell is None else str(cell)).split()) for cell in row]
        for row in (head, *rows)
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        say("  ".join(map(str.ljust, line, widths)).rstrip())
