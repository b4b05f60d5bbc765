"""Opens a workbook of any format. Each reader is imported only when it is needed."""

from contextlib import ExitStack
from typing import IO
from zipfile import ZipFile

from ...capabilities.errors import InputError
from .archives import check_unpacked_size
from .headers import Header, InputNames
from .worksheets import Worksheet, as_input_errors, sheet_header

ZIP, COMPOUND_FILE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
"""The first bytes of .xlsx and .ods, and of .xls."""


def workbook_header(
    file: IO[bytes], name: str, sheet: str | None, names: InputNames, stack: ExitStack
) -> Header | None:
    with as_input_errors(name):
        sheets = _sheets(file, name, stack)
    return sheet_header(sheets, name, sheet, names)


def _sheets(file: IO[bytes], name: str, stack: ExitStack) -> list[Worksheet]:
    file.seek(0)
    if file.read(4) == COMPOUND_FILE:
        from .xls import xls_sheets

        return xls_sheets(file, name, stack)
    archive = stack.enter_context(ZipFile(file))
    check_unpacked_size(archive, name)
    parts = archive.namelist()
    if any(part.endswith("workbook.xml") for part in parts):
        from .xlsx import xlsx_sheets

        return xlsx_sheets(file, archive, name, stack)
    if "content.xml" in parts or "encrypted-package" in parts:
        from .ods import ods_sheets

        if sheets := ods_sheets(archive, name):
            return sheets
    raise InputError(f"{name}: is not an .xlsx or .ods workbook. Save it as one, or as CSV.")
