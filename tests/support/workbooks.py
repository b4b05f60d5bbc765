"""Workbooks in each format, and small files that pass the readers' limits."""

import io
import zipfile

import xlwt

from .sheets import CLEAN, workbook

HEADER = CLEAN.splitlines()[0].split(",")
_NAMESPACES = " ".join(
    f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for name in ("office", "style", "table", "text")
)


def xls(hidden=(), **sheets):
    """A cell may be a pair of its value and its number format, or a dict of columns to values."""
    book = xlwt.Workbook()
    for title, rows in sheets.items():
        sheet = book.add_sheet(title)
        sheet.visibility = int(title in hidden)
        for number, row in enumerate(rows):
            for column, cell in row.items() if isinstance(row, dict) else enumerate(row):
                if cell == "#DIV/0!":
                    sheet.row(number).set_cell_error(column, cell)
                elif isinstance(cell, tuple):
                    sheet.write(number, column, cell[0], xlwt.easyxf(num_format_str=cell[1]))
                elif cell is not None:
                    sheet.write(number, column, cell)
    stream = io.BytesIO()
    book.save(stream)
    return stream.getvalue()


def zipped(parts):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return stream.getvalue()


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def ods_cell(shown, kind="string", value=None):
    attribute = {"date": "date-value", "boolean": "boolean-value"}.get(kind, "value")
    stored = "" if value is None else f' office:{attribute}="{value}"'
    typed = f'office:value-type="{kind}"{stored}'
    return f"<table:table-cell {typed}><text:p>{shown}</text:p></table:table-cell>"


def ods_gap(columns):
    return f'<table:table-cell table:number-columns-repeated="{columns}"/>'


def ods_row(*cells, times=1):
    inner = "".join(cell if cell.startswith("<table:") else ods_cell(cell) for cell in cells)
    return f'<table:table-row table:number-rows-repeated="{times}">{inner}</table:table-row>'


def ods(hidden=(), **sheets):
    tables = "".join(
        f'<table:table table:name="{title}" table:style-name="ta{int(title in hidden)}">'
        f"{''.join(rows)}</table:table>"
        for title, rows in sheets.items()
    )
    content = (
        f"<office:document-content {_NAMESPACES}><office:automatic-styles>"
        '<style:style style:name="ta1"><style:table-properties table:display="false"/>'
        "</style:style></office:automatic-styles>"
        f"<office:body><office:spreadsheet>{tables}</office:spreadsheet></office:body>"
        "</office:document-content>"
    )
    return zipped(
        {"mimetype": "application/vnd.oasis.opendocument.spreadsheet", "content.xml": content}
    )


def xlsx_with(rows):
    """The header, and then these rows of XML."""
    parts = unzipped(workbook(Data=[HEADER]))
    sheet = "xl/worksheets/sheet1.xml"
    parts[sheet] = parts[sheet].replace(b"</sheetData>", rows.encode() + b"</sheetData>")
    return zipped(parts)


def _ods_with(*rows):
    return ods(Data=[ods_row(*HEADER), *rows])


def _xlsx_cells(column, rows):
    return xlsx_with("".join(f'<row r="{n}"><c r="{column}{n}"><v>1</v></c></row>' for n in rows))


PAST_A_LIMIT = {
    "csv, one long row": (lambda: CLEAN + "a," * 2**20, "row 4: is longer than the limit"),
    "csv, one row of quoted lines": (lambda: CLEAN + '"a\n",' * 2**18, "row 4: is longer than"),
    "csv, a far-off cell": (lambda: CLEAN + "," * 5000 + "a", "row 4: has a cell past the limit"),
    "csv, too many lines": (lambda: CLEAN + "a\n" * 2**20, "1,048,576 lines"),
    "json, a huge object": (lambda: '{"name": [' + "0," * 2**20 + "0]}", "commas"),
    "json, a huge item": (lambda: '[{"name": [' + "0," * 2**21 + "0]}]", "row 1: "),
    "json lines, a huge line": (lambda: '{}\n{"name": [' + "0," * 2**20 + "0]}", "row 2: passes"),
    "xlsx, a huge row": (lambda: xlsx_with(f"<row>{'<c/>' * 2**21}</row>"), "XML tags"),
    "xlsx, a far-off column": (lambda: _xlsx_cells("XFD", [2]), "row 2: has a cell past"),
    "xlsx, a far-off row": (lambda: _xlsx_cells("A", [10**12]), "more than 1,048,576 rows"),
    "xlsx, far-off cells": (lambda: _xlsx_cells("ALL", range(2, 3000)), "empty or repeated"),
    "ods, a huge row": (lambda: _ods_with(ods_row("<table:table-cell/>" * 150_000)), "XML tags"),
    "ods, a far-off column": (lambda: _ods_with(ods_row(ods_gap(10**12), "a")), "a cell past"),
    "ods, a far-off row": (lambda: _ods_with(ods_row(times=10**12), ods_row("a")), "more than"),
    "ods, a repeated row": (lambda: _ods_with(ods_row("a", times=10**6)), "empty or repeated"),
    "xls, far-off cells": (lambda: xls(Data=[HEADER, *[{255: 1}] * 11_000]), "empty or repeated"),
}
"""By name: what makes the file, and words of its refusal."""
