"""OpenDocument's .ods workbooks, read a row at a time.

The libraries for it hold a whole sheet, and calamine aborts the process on a far-off cell.
"""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple, cast
from xml.etree.ElementTree import Element, XMLPullParser
from zipfile import ZipFile

from ...capabilities.errors import InputError
from .archives import checked_blocks
from .delimited import text_cell
from .grid import MAX_COLUMNS, MAX_ROWS, Cell, Row, UnreadableCell
from .headers import SEARCHED_ROWS
from .worksheets import UNCALCULATED, GapLimit, Worksheet, number_cell

_OFFICE, _STYLE, _TABLE, _TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{part}:1.0}}"
    for part in ("office", "style", "table", "text")
)
_CALC_TYPE = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"
_SHEET, _ROW = f"{_TABLE}table", f"{_TABLE}table-row"
_CELL, _COVERED = f"{_TABLE}table-cell", f"{_TABLE}covered-table-cell"
_ROW_TAG = re.compile(rb"table-row[ >/]")
_WHOLE = re.compile(r"-?[0-9]{1,15}")
_PADDED = re.compile(r"[0-9][0-9 -]*[0-9]")
_PLACES = re.compile(r"[.,]([0-9]+)[^0-9]*$")
_MAX_SPACES = 1000
_REPEAT_COST = 100
"""A repeated row counts as this many gaps more than its cells, since it becomes a run."""


class _Title(NamedTuple):
    text: str
    visible: bool
    hidden: set[int]
    """Filled as the sheet's rows are read."""


def ods_sheets(archive: ZipFile, name: str) -> list[Worksheet]:
    """All sheets are in one part. One pass gets the top of each, and another the chosen one."""
    if b"encryption-data" in _manifest(archive):
        raise InputError(f"{name}: has a password. Save it without one.")
    found: list[tuple[_Title, list[Row]]] = []
    for item in _content(archive, name):
        if isinstance(item, _Title):
            found.append((item, []))
        elif len(found[-1][1]) <= SEARCHED_ROWS:
            found[-1][1].append(item)
    return [
        Worksheet(title.text, title.visible, _rows(archive, name, index, top), title.hidden)
        for index, (title, top) in enumerate(found)
    ]


def _manifest(archive: ZipFile) -> bytes:
    if "META-INF/manifest.xml" not in archive.namelist():
        return b""
    with archive.open("META-INF/manifest.xml") as stream:
        return stream.read(2**20)


def _rows(archive: ZipFile, name: str, index: int, top: list[Row]) -> Iterator[Row]:
    yield from top
    if len(top) <= SEARCHED_ROWS:
        return
    sheet = -1
    for item in _content(archive, name):
        if isinstance(item, _Title):
            sheet += 1
            if sheet > index:
                return
        elif sheet == index and item.number > top[-1].number:
            yield item


def _content(archive: ZipFile, name: str) -> Iterator[_Title | Row]:
    """Each sheet's title, and then its rows that are not empty."""
    hidden_styles: set[str | None] = set()
    hidden: set[int] = set()
    parents: list[Element] = []
    gaps, number, depth = GapLimit(name), 0, 0
    for event, element in _events(archive, name):
        if event == "start":
            # A chart's or a link's copy of its data is a table too.
            if element.tag == _SHEET and (depth or parents[-1].tag != f"{_OFFICE}spreadsheet"):
                depth += 1
            elif element.tag == _SHEET:
                visible = element.get(f"{_TABLE}style-name", "") not in hidden_styles
                hidden = set()
                yield _Title(element.get(f"{_TABLE}name", ""), visible, hidden)
                number = 0
            parents.append(element)
            continue
        parents.pop()
        if element.tag == _SHEET and depth:
            depth -= 1
        elif element.get(f"{_TABLE}display") == "false" and parents[-1].tag == f"{_STYLE}style":
            hidden_styles.add(parents[-1].get(f"{_STYLE}name"))
        elif element.tag == _ROW and not depth:
            cells, repeats = _cells(element), _count(element, f"{_TABLE}number-rows-repeated")
            parents[-1].clear()
            if cells:
                if number + repeats > MAX_ROWS:
                    raise InputError(f"{name}: has more than {MAX_ROWS:,} rows.")
                empty = cells.count("")
                repeated = (repeats - 1) * (len(cells) + _REPEAT_COST)
                stored = min(len(element), len(cells) - empty)
                gaps.count(number + 1, gaps=len(cells) - stored + repeated, values=stored)
                if element.get(f"{_TABLE}visibility", "visible") != "visible":
                    hidden.update(range(number + 1, number + 1 + repeats))
                yield from (Row(number + 1 + copy, list(cells)) for copy in range(repeats))
            number += repeats


def _events(archive: ZipFile, name: str) -> Iterator[tuple[str, Element]]:
    parser: XMLPullParser[Element] = XMLPullParser(("start", "end"))
    for block in checked_blocks(archive, "content.xml", _ROW_TAG, name):
        parser.feed(block)
        yield from cast(Iterator[tuple[str, Element]], parser.read_events())
    parser.close()  # A file that was cut short must not pass for a shorter one.


def _count(element: Element, attribute: str) -> int:
    if (count := int(element.get(attribute, 1))) < 1:
        raise ValueError(attribute)
    return count


def _cells(row: Element) -> list[Cell]:
    """Cut off one past the limit on columns, which is applied only to the chosen sheet."""
    cells: list[Cell] = []
    column = 0
    for element in row:
        if element.tag in (_CELL, _COVERED):
            start, column = column, column + _count(element, f"{_TABLE}number-columns-repeated")
            if element.tag == _CELL and (cell := _cell(element)) != "":
                cells += [""] * (min(start, MAX_COLUMNS) - len(cells))
                cells += [cell] * (min(column, MAX_COLUMNS + 1) - len(cells))
    return cells


def _cell(element: Element) -> Cell:
    shown = "\n".join(_text(each) for each in element if each.tag == f"{_TEXT}p")
    if element.get(_CALC_TYPE) == "error":
        return UnreadableCell(shown, "is a spreadsheet's error, not a value.")
    match element.get(f"{_OFFICE}value-type"):
        case "float" | "currency" | "percentage" as kind:
            stored = element.attrib[f"{_OFFICE}value"]
            value = int(stored) if _WHOLE.fullmatch(stored) else float(stored)
            return number_cell(value, "0%" if kind == "percentage" else _format_of(shown, value))
        case "boolean":
            return element.get(f"{_OFFICE}boolean-value") in ("true", "1")
        case "date":
            try:
                return datetime.fromisoformat(element.attrib[f"{_OFFICE}date-value"])
            except ValueError:
                return UnreadableCell(shown, "is formatted as a date, and is none.")
        case None if not shown and f"{_TABLE}formula" in element.attrib and not len(element):
            return UNCALCULATED
        case _:
            return text_cell(element.get(f"{_OFFICE}string-value") or shown)


def _format_of(shown: str, value: float) -> str:
    """The zeros of the cell's format, in Excel's notation, told from the text that it shows."""
    if _PADDED.fullmatch(shown) and not re.fullmatch(r"[1-9][0-9]{0,2}(?: [0-9]{3})+", shown):
        return re.sub("[0-9]", "0", shown)
    # In 1,234 the last digits are no decimals, which shows in that the digits are the number.
    places, digits = _PLACES.search(shown), re.sub("[^0-9]", "", shown)
    if places and digits == f"{abs(value):.{len(places[1])}f}".replace(".", ""):
        return f"0.{'0' * len(places[1])}"
    return ""


def _text(element: Element) -> str:
    if element.tag == f"{_TEXT}s":
        if (spaces := _count(element, f"{_TEXT}c")) > _MAX_SPACES:
            raise ValueError("spaces")
        return " " * spaces
    if element.tag in (f"{_TEXT}tab", f"{_TEXT}line-break"):
        return "\t" if element.tag == f"{_TEXT}tab" else "\n"
    return (element.text or "") + "".join(_text(each) + (each.tail or "") for each in element)
