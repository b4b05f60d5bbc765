"""What a sheet's row tags say and openpyxl's quick mode does not: hidden or misplaced rows."""

import re
from typing import IO

_ROW = re.compile(rb"<(?:\w+:)?row\s[^>]*?hidden=\"(?:1|true)\"[^>]*>")
_NUMBERED_ROW = re.compile(rb'<(?:\w+:)?row(?:\s[^>]{0,500}?)?\sr="([0-9]{1,7})"')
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


def misplaced_row(sheet_xml: IO[bytes]) -> int | None:
    """The first row that is stored after a later one, or twice. openpyxl would leave it out."""
    last, tail = 0, b""
    while block := sheet_xml.read(2**20):
        text = tail + block
        for tag in _NUMBERED_ROW.finditer(text):
            if tag.end() > len(tail):
                if int(tag[1]) <= last:
                    return int(tag[1])
                last = int(tag[1])
        tail = text[-1000:]
    return None
