"""Limits on a zipped workbook, checked on its bytes before any XML parser builds a tree of them."""

import re
from collections.abc import Iterator
from zipfile import ZipFile

from ...capabilities.errors import InputError
from .grid import MAX_BYTES

MAX_EXPANSION = 200
"""Times the packed size; a real workbook stays under 30."""
MAX_ROW_TAGS = 100_000
MAX_ROW_BYTES = 16 * 2**20

_BLOCK = 2**16


def check_unpacked_size(archive: ZipFile, name: str) -> None:
    parts = archive.infolist()
    size, packed = sum(p.file_size for p in parts), sum(p.compress_size for p in parts)
    if size > min(MAX_BYTES, max(MAX_EXPANSION * packed, 10 * 2**20)):
        raise InputError(
            f"{name}: unpacks to {size // 2**20:,} MiB. The limit is {MAX_BYTES // 2**20} MiB, "
            f"and {MAX_EXPANSION} times the file's size."
        )


def checked_blocks(
    archive: ZipFile, part: str, row_tag: re.Pattern[bytes], name: str
) -> Iterator[bytes]:
    """A part's bytes. Refuses a stretch with no `row_tag` that is too large to hold in memory."""
    tags = size = 0
    with archive.open(part) as stream:
        while block := stream.read(_BLOCK):
            if row_tag.search(block):
                tags = size = 0
            else:
                tags, size = tags + block.count(b"<"), size + len(block)
            if tags > MAX_ROW_TAGS or size > MAX_ROW_BYTES:
                raise InputError(
                    f"{name}: a row passes the limit of {MAX_ROW_TAGS:,} XML tags or "
                    f"{MAX_ROW_BYTES // 2**20} MiB."
                )
            yield block
