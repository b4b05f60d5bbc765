"""Finds the rows that a workbook hides or filters out, which openpyxl's quick mode can't tell."""

import re
from typing import IO

_ROW = re.compile(rb"<(?:\w+:)?row\s[^>]*?hidden=\"(?:1|true)\"[^>]*>")
_NUMBER = re.compile(rb'\sr="([0-9]{1,7})"')


def hidden_rows(sheet_xml: IO[bytes]) -> set[int]:
    found: set[int] = set()
    tail = b""
    while block := sheet_xml.read(2**20):
        text = tail + block
        if b"hidden=" in text:
            found.update(int(m[1]) for tag in _ROW.findall(text) if (m := _NUMBER.search(tag)))
        tail = block[-1000:]
    return found
