"""CSV, TSV and their relatives."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import TextIO

from ...capabilities.errors import InputError
from .grid import MAX_COLUMNS, Cell, Row, UnreadableCell, check_line_count, too_wide, trimmed
from .headers import SEARCHED_ROWS, InputNames

MAX_ROW_CHARACTERS = 2**20

_DELIMITERS = ",;\t|"
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t ]*\n?', re.IGNORECASE)
_KEPT_AS_TEXT = re.compile(r'="([^"]*)"')
_ERROR = re.compile(r"#(?:N/A|REF!|VALUE!|DIV/0!|NAME\?|NUM!|NULL!|SPILL!|CALC!|#{4,})")
_ROUNDED = re.compile(r"[0-9](?:[.,][0-9]+)?E\+[1-9][0-9]")


def delimited_rows(text: TextIO, name: str, names: InputNames) -> tuple[str, Iterator[Row]]:
    """The delimiter that gives the best header, and the rows that are not empty."""
    check_line_count(text, name)
    declared = _SEP_LINE.fullmatch(text.readline(100))
    delimiter = (
        declared[1]
        if declared
        else max(_DELIMITERS, key=lambda d: _delimiter_score(text, d, names))
    )
    rows = _rows(text, name, delimiter)
    return delimiter, (row for row in rows if row.number > 1) if declared else rows


def text_cell(text: str) -> Cell:
    text = trimmed(text)
    if text[:1] not in "=#" and "E+" not in text:
        return text
    if text.startswith("=") and (kept := _KEPT_AS_TEXT.fullmatch(text)):
        return kept[1]  # how exports stop Excel from dropping leading zeros
    if text.startswith("#") and _ERROR.fullmatch(text):
        return UnreadableCell(text, "is a spreadsheet's error, not a value.")
    if "E+" in text and _ROUNDED.fullmatch(text):
        reason = "is a long number that a spreadsheet has rounded. Format the column as text."
        return UnreadableCell(text, reason)
    return text


def _delimiter_score(text: TextIO, delimiter: str, names: InputNames) -> tuple[int, int]:
    fits = [(0, 0)]
    with suppress(InputError):  # the right delimiter finds its header before any fault
        for row in islice(_rows(text, "", delimiter), SEARCHED_ROWS):
            score = names.score(row.cells)
            fits.append((score, len(row.cells) if score or len(fits) == 1 else 0))
    return max(fits)


def _rows(text: TextIO, name: str, delimiter: str) -> Iterator[Row]:
    text.seek(0)
    number = length = 0

    def lines() -> Iterator[str]:
        nonlocal length
        while line := text.readline(MAX_ROW_CHARACTERS + 1):
            length += len(line)
            if length > MAX_ROW_CHARACTERS:
                raise InputError(
                    f"{name}, row {number + 1}: is longer than the limit of "
                    f"{MAX_ROW_CHARACTERS:,} characters."
                )
            yield line

    # Strict, or a quote that is never closed would swallow the rows after it.
    reader = csv.reader(lines(), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for number, fields in enumerate(reader, 1):
            length = 0
            if not any(fields):
                continue
            if len(fields) > MAX_COLUMNS and any(fields[MAX_COLUMNS:]):
                raise too_wide(name, number)
            cells = list(map(text_cell, fields[:MAX_COLUMNS]))
            if any(cells):
                yield Row(number, cells)
    except csv.Error as error:
        if "limit" in str(error):
            reason = f"a cell is longer than the limit of {csv.field_size_limit():,} characters"
        else:
            reason = 'a quoted cell is not closed, or has a quote that is not doubled ("")'
        raise InputError(f"{name}, row {number + 1}: {reason}.") from None
