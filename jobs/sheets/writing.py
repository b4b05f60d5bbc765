"""A batch's results as a file, in which no cell can turn into a formula."""

import codecs
import csv
import json
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import IO, Literal, get_args

from ...capabilities.errors import UsageError
from ...capabilities.values.numerals import is_plain
from .grid import Cell, cell_text
from .table import ResultOf, TableHead, join_results

OutputFormat = Literal["csv", "tsv", "xlsx", "jsonl", "json"]

_NEGATIVE = re.compile(r"-[$€£]?[0-9][0-9., ]*")
_FORMULA = re.compile(r"\s*[-=+@\uff1d\uff0b\uff0d\uff20]|[\t\r]")
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def check_destination(path: Path, source: str | Path | None = None) -> None:
    """Raise UsageError now for what would keep the results from being written at the end."""
    _format_of(path)
    if not path.parent.is_dir():
        raise UsageError(f"{path}: the folder {path.parent} does not exist.")
    if path.is_dir() or not os.access(path.parent, os.W_OK):
        raise UsageError(f"{path}: can't be written. Choose another file.")
    if source is not None and path.exists() and Path(source).exists() and path.samefile(source):
        raise UsageError(f"{path}: is the batch's own file. Choose another for the results.")


def write_results(
    destination: Path | IO[bytes],
    table: Iterable[str],
    result_of: ResultOf,
    format: OutputFormat | None = None,
) -> None:
    """Write each row of `Sheet.table()` with its result."""
    write_rows(destination, *join_results(table, result_of), format)


def write_rows(
    destination: Path | IO[bytes],
    head: TableHead,
    rows: Iterator[list[Cell]],
    format: OutputFormat | None = None,
) -> None:
    """A file appears whole or not at all."""
    if not isinstance(destination, Path):
        _write(destination, format or "csv", head, rows)
        return
    format = format or _format_of(destination)
    try:
        with tempfile.TemporaryDirectory(prefix=".deskhand-", dir=destination.parent) as folder:
            draft = Path(folder, "results")
            with draft.open("wb") as file:
                _write(file, format, head, rows)
            draft.replace(destination)
    except OSError as error:
        raise UsageError(f"{destination}: can't be written: {error.strerror}.") from None


def _format_of(path: Path) -> OutputFormat:
    suffix = path.suffix.lower().replace("ndjson", "jsonl")
    for known in get_args(OutputFormat):
        if suffix == f".{known}":
            return known
    raise UsageError(f"{path}: end the name with .csv, .tsv, .xlsx, .jsonl or .json.")


def _write(
    file: IO[bytes], format: OutputFormat, head: TableHead, rows: Iterator[list[Cell]]
) -> None:
    if format == "xlsx":
        _workbook(file, head, rows)
        return
    text = codecs.getwriter("utf-8")(file, "replace")
    headers = head.headers
    if format in ("csv", "tsv"):
        text.write("\ufeff" if head.from_excel else "")
        writer = csv.writer(text, delimiter=head.delimiter if format == "csv" else "\t")
        writer.writerow(map(_escape_formula, headers))
        writer.writerows(map(_escape_formula, row) for row in rows)
    elif format == "jsonl":
        for row in rows:
            text.write(f"{_json(headers, row)}\n")
    else:
        text.write("[")
        for count, row in enumerate(rows):
            text.write(f"{',' if count else ''}\n{_json(headers, row)}")
        text.write("\n]\n")


def _escape_formula(cell: Cell) -> str:
    text = cell_text(cell)
    is_text = not isinstance(cell, int | float | Decimal) and not _NEGATIVE.fullmatch(text)
    return f"'{text}" if is_text and _FORMULA.match(text) else text


def _json(headers: list[str], row: list[Cell]) -> str:
    def value(cell: Cell) -> str:
        if isinstance(cell, Decimal | float):  # digit for digit
            return str(cell) if Decimal(cell).is_finite() else "null"
        return json.dumps(cell, ensure_ascii=False, default=cell_text)

    pairs = (f"{value(header)}: {value(cell)}" for header, cell in zip(headers, row, strict=True))
    return f"{{{', '.join(pairs)}}}"


def _workbook(file: IO[bytes], head: TableHead, rows: Iterator[list[Cell]]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet("Results")
    sheet.freeze_panes = "A2"
    first_output = len(head.headers) - len(head.outputs)
    decimals = (
        i for i, kind in enumerate(head.outputs.values(), first_output) if kind == "decimal"
    )
    numeric = {*head.numeric, *decimals}

    def typed(cell: Cell, is_numeric: bool) -> object:
        if cell is None or cell == "" or isinstance(cell, bool):
            return cell if isinstance(cell, bool) else None
        if isinstance(cell, date) and not (isinstance(cell, datetime) and cell.tzinfo):
            return date.fromisoformat(text) if len(text := cell_text(cell)) == 10 else cell
        text = cell_text(cell)
        is_number = is_numeric or not isinstance(cell, str) or re.match("-[1-9]|-0[.]", text)
        if is_number and is_plain(text) and sum(map(str.isdigit, text)) <= 15:
            number = WriteOnlyCell(sheet)
            number.value = Decimal(text)
            number.number_format = f"0.{'0' * len(text.partition('.')[2])}".rstrip(".")
            return number
        string = WriteOnlyCell(sheet, _NOT_XML.sub("\ufffd", text))
        string.data_type = "s"
        if _FORMULA.match(text):
            string.quotePrefix = True  # stays text when it is edited, too
        return string

    sheet.append([typed(header, False) for header in head.headers])
    for row in rows:
        sheet.append([typed(cell, index in numeric) for index, cell in enumerate(row)])
    book.save(file)
