"""A sample batch, and ways to save and read it."""

import io

import openpyxl
import pytest

from deskhand.capabilities.errors import InputError
from deskhand.capabilities.model.capability import Capability
from deskhand.jobs.sheets import SheetOptions, Upload, read_sheet


def capability(inputs, outputs=None):
    step = {"id": "wait", "action": "wait", "expect": {"text": "a"}}
    return Capability(
        schema_version=1, id="pay", app="bank", inputs=inputs, outputs=outputs or {}, steps=[step]
    )


PAY = capability(
    {
        "account_id": {},
        "name": {},
        "amount": {"type": "decimal"},
        "due": {"type": "date"},
        "note": {"required": False},
    },
    {"receipt": {}, "balance": {"type": "decimal"}},
)
CLEAN = "account_id,name,amount,due\n00123,Zoë Lee,1234.50,2026-04-03\n7,Bo,-12.00,2026-04-15\n"
EXPECTED = [
    {"account_id": "00123", "name": "Zoë Lee", "amount": "1234.50", "due": "2026-04-03"},
    {"account_id": "7", "name": "Bo", "amount": "-12.00", "due": "2026-04-15"},
]


def workbook(formats=None, **sheets):
    """`formats` gives number formats by cell, for the last sheet."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    for cell, form in (formats or {}).items():
        sheet[cell].number_format = form
    stream = io.BytesIO()
    book.save(stream)
    return stream.getvalue()


def read(content, under=PAY, **options):
    if isinstance(content, str):
        content = content.encode()
    source = Upload("rows.csv", content) if isinstance(content, bytes) else content
    return read_sheet(source, under, SheetOptions(**options))


def inputs(content, under=PAY, **options):
    with read(content, under, **options) as sheet:
        return [entry.inputs for entry in sheet]


def refusal(content, under=PAY, **options):
    with pytest.raises(InputError) as caught:
        read(content, under, **options)
    return str(caught.value)
