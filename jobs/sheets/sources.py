"""Tells a source's format by its content, since a file's name often misleads."""

import io
import re
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from ...capabilities.errors import InputError
from ...capabilities.values.messages import quoted
from .charsets import open_text
from .delimited import delimited_rows
from .grid import MAX_BYTES, MAX_COLUMNS, Grid, Row, cell_text, too_wide
from .headers import Header, InputNames, find_header, normalize_header
from .options import SheetOptions, Source, Upload
from .records import json_records, record_grid
from .workbook import COMPOUND_FILE, ZIP, workbook_header

_JSON = re.compile(r"\s*(?:\[\s*(?:[]{[\"\d]|$)|\{\s*[\"'}])")
_LATE_JSON = re.compile(r"\A\s*(?:```|//|/\*|#).*\n\s*(?:\[\s*)?\{\s*\"")
_MARKUP = re.compile(r"\s*<(?:\?xml|!doctype|html|table|meta|style|head)", re.IGNORECASE)
_OTHER_FORMATS = {
    b"%PDF": "a PDF",
    b"\x1f\x8b": "compressed",
    b"PAR1": "a Parquet file",
}


def source_name(source: Source) -> str:
    if isinstance(source, Upload):
        return source.name
    if isinstance(source, str | Path):
        return "standard input" if str(source) == "-" else str(source)
    return "rows"


def source_folder(source: Source) -> Path | None:
    """What the paths of file inputs are relative to."""
    if isinstance(source, Upload):
        return None
    return Path(source).parent if isinstance(source, str | Path) else Path()


def open_grid(
    source: Source, names: InputNames, options: SheetOptions, stack: ExitStack, notes: list[str]
) -> Grid:
    name = source_name(source)
    if isinstance(source, Mapping | bytes):
        raise InputError("A batch needs a file's path, or a list with a mapping for each row.")
    if not isinstance(source, str | Path | Upload):
        return record_grid(enumerate(source, 1), name)
    file = _seekable(source, name, stack)
    head = file.read(4)
    if head in (ZIP, COMPOUND_FILE):
        header = workbook_header(file, name, options.sheet, names, stack)
        return _sheet_grid(header, name, names, notes, fixed_width=False, from_excel=True)
    for mark, kind in _OTHER_FORMATS.items():
        if head.startswith(mark):
            raise InputError(f"{name}: is {kind}. Save it as a plain .xlsx or CSV file.")
    if options.sheet is not None:
        raise InputError(f"{name}: is not a workbook, so --sheet does not apply.")
    text = stack.enter_context(open_text(file, name, options.encoding))
    start = text.read(4096)
    text.seek(0)
    if _MARKUP.match(start) or start.count("\0") > 10:
        raise InputError(f"{name}: is not CSV, xlsx or JSON. Open it, and save it as one of those.")
    if text.encoding == "cp1252" and options.encoding is None:
        notes.append(f"{name}: is not UTF-8, and was read as windows-1252. See --encoding.")
    if _JSON.match(start):
        return record_grid(json_records(text, name, names), name)
    if _LATE_JSON.search(start):
        raise InputError(f"{name}, line 1: is not valid JSON. Remove what comes before the data.")
    delimiter, rows = delimited_rows(text, name, names)
    header = find_header(rows, names)
    from_excel = text.encoding != "utf-8"
    grid = _sheet_grid(header, name, names, notes, fixed_width=True, from_excel=from_excel)
    grid.delimiter = delimiter
    return grid


def _seekable(source: str | Path | Upload, name: str, stack: ExitStack) -> IO[bytes]:
    if isinstance(source, Upload):
        file: IO[bytes] = io.BytesIO(source.data)
    elif str(source) == "-":
        file = _copy(sys.stdin.buffer, stack)
    else:
        file = stack.enter_context(Path(source).open("rb"))  # noqa: SIM115
        file = file if Path(source).is_file() else _copy(file, stack)  # a pipe
    if file.seek(0, io.SEEK_END) > MAX_BYTES:
        raise InputError(f"{name}: is larger than the limit of {MAX_BYTES // 2**20} MiB. Split it.")
    file.seek(0)
    return file


def _copy(stream: IO[bytes], stack: ExitStack) -> IO[bytes]:
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    while copy.tell() <= MAX_BYTES and (block := stream.read(2**20)):
        copy.write(block)
    return copy


def _sheet_grid(
    header: Header | None,
    name: str,
    names: InputNames,
    notes: list[str],
    *,
    fixed_width: bool,
    from_excel: bool,
) -> Grid:
    if header is None:
        raise InputError(f"{name}: is empty.")
    if names.inputs and not header.score:
        # The row is not shown: in a file with no header it is data, and may be sensitive.
        raise InputError(
            f"{name}: no row is a header that names an input "
            f"({', '.join(map(quoted, names.inputs))}). Add one, or pass --map COLUMN=INPUT."
        )
    if len(header.row.cells) > MAX_COLUMNS:
        raise too_wide(name, header.row.number)
    if header.above:
        notes.append(f"{name}: the header is row {header.row.number}; the rows above are not runs.")
    columns = header.columns
    rows = _below(header, columns, name, fixed_width)
    return Grid(columns, rows, is_spreadsheet=True, from_excel=from_excel, hidden=header.hidden)


def _below(header: Header, columns: list[str], name: str, fixed_width: bool) -> Iterator[Row]:
    known = [normalize_header(column) for column in columns]
    first = next((index for index, column in enumerate(known) if column), 0)
    for row in header.below:
        number, cells, _ = row
        if len(cells) > MAX_COLUMNS:
            raise too_wide(name, number)
        # Each page of a report, and each of several files joined, repeats the header.
        is_alike = (
            first < len(cells) and known and normalize_header(str(cells[first])) == known[first]
        )
        if (
            is_alike
            and [normalize_header(cell_text(cell)) for cell in cells[: len(known)]] == known
        ):
            continue
        if len(cells) == len(columns):
            yield row
        elif fixed_width and any(cells[len(columns) :]):
            reason = "Put quotes around a value that holds the delimiter."
            fault = f"has {len(cells)} cells, and the header has {len(columns)}. {reason}"
            yield Row(number, cells[: len(columns)], fault)
        elif fixed_width:
            yield Row(number, cells[: len(columns)])
        else:
            columns += [""] * (len(cells) - len(columns))
            yield Row(number, cells)
