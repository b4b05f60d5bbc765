"""Opens a batch's file as text. An encoding that can't be told is asked for, not guessed."""

import codecs
import io
import re
from typing import IO, TextIO

from ...capabilities.errors import InputError
from ...capabilities.loading.decoding import evident_encoding
from ...capabilities.values.messages import quoted

_BLOCK = 2**20
# In windows-1252 these would be unassigned bytes, a word of accents alone, a symbol from the
# end of a word (as Mac and DOS accents come out), or UTF-8 that was pasted in.
_NOT_WESTERN = re.compile(
    rb"[\x81\x8d\x8f\x90\x9d]|[\xa1-\xff]{4}|[a-z][\x82-\x84\x86-\x8e\x9f]|[A-Z]\x9f"
    rb"|\xc3[\x80-\x9f\xa1-\xbf]|(?:[\x82-\x8c][\x40-\xfc]){2}"
)


def open_text(file: IO[bytes], name: str, encoding: str | None) -> TextIO:
    """Open the file as text, with every kind of line end read as a newline."""
    file.seek(0)
    chosen = evident_encoding(file.read(1000)) or encoding
    if chosen is None:
        chosen = "utf-8" if _first_bad_line(file, "utf-8") is None else _require_cp1252(file, name)
    else:
        try:
            "".encode(chosen)
            bad = _first_bad_line(file, chosen)
        except LookupError:
            raise InputError(f"--encoding: {quoted(chosen)} is not an encoding.") from None
        if bad is not None:
            raise InputError(f"{name}, line {bad}: is not {chosen} text. Save it as CSV UTF-8.")
    file.seek(0)
    return io.TextIOWrapper(file, chosen)  # pyright: ignore[reportArgumentType]


def _first_bad_line(file: IO[bytes], encoding: str) -> int | None:
    file.seek(0)
    decoder, line = codecs.getincrementaldecoder(encoding)(), 1
    try:
        while block := file.read(_BLOCK):
            line += decoder.decode(block).count("\n")
        decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        return line + error.object[: error.start].count(b"\n")
    except UnicodeError:
        return line
    return None


def _require_cp1252(file: IO[bytes], name: str) -> str:
    file.seek(0)
    line = 1
    while block := file.read(_BLOCK):
        if found := _NOT_WESTERN.search(block):
            line += block.count(b"\n", 0, found.start())
            raise InputError(
                f"{name}, line {line}: the file is neither UTF-8 nor windows-1252. "
                "Save it as CSV UTF-8, or pass --encoding, such as cp1251, cp932 or mac-roman."
            )
        line += block.count(b"\n")
    return "cp1252"
