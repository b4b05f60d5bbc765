"""Files that are uploaded with a batch, for its rows to name."""

import io
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Iterable, Iterator

from pydantic import JsonValue

from ...capabilities.errors import InputError
from ...capabilities.values.files import file_value
from ...capabilities.values.messages import InvalidValue
from .grid import MAX_BYTES
from .options import Upload

MAX_FILES = 10_000
_SHEET = re.compile(r"\.(?:csv|tsv|xlsx|xls|ods|jsonl?)$", re.IGNORECASE)
_LITTER = re.compile(r"(?:^|/)(?:__MACOSX/|\.|~\$)")


class Attachments:
    """Finds an uploaded file by a cell's path. Nothing is written to or read from a disk."""

    def __init__(self, uploads: Iterable[Upload]) -> None:
        self._by_name: dict[str, list[Upload]] = {}
        for upload in uploads:
            self._by_name.setdefault(_parts(upload.name)[0], []).append(upload)

    def find(self, path: str) -> JsonValue:
        """The file whose path ends most like this one, which may be the sender's own."""
        wanted = _parts(path)

        def likeness(upload: Upload) -> tuple[bool, int]:
            parts = _parts(upload.name)
            alike = [a == b for a, b in zip(parts, wanted, strict=False)]
            return all(alike), len(alike)

        named = [each for each in self._by_name.get(wanted[0], ()) if likeness(each)[0]]
        if not named:
            raise InvalidValue("is not among the files that were attached to the batch.")
        best = max(map(likeness, named))
        first, *others = (each for each in named if likeness(each) == best)
        if any(other.data != first.data for other in others):
            raise InvalidValue("is the name of several attached files. Give its folder too.")
        return file_value(first.name, first.data)


def unpacked(sheet: Upload, others: Iterable[Upload]) -> tuple[Upload, list[Upload]]:
    """The spreadsheet and its attachments, with each zip opened. The sheet may be in one too."""
    files = list(others)
    zips = [each for each in (sheet, *files) if each.name.lower().endswith(".zip")]
    for archive in zips:
        contents = list(_files_in(archive, MAX_BYTES - sum(len(each.data) for each in files)))
        if archive is sheet:
            sheets = [each for each in contents if _SHEET.search(each.name)]
            if len(sheets) != 1:
                raise InputError(
                    f"{archive.name}: holds {len(sheets)} spreadsheets. Send the one with the "
                    "rows by itself, and the zip as its attachments."
                )
            sheet = sheets[0]
        files += contents
    return sheet, files


def _files_in(archive: Upload, room: int) -> Iterator[Upload]:
    try:
        with zipfile.ZipFile(io.BytesIO(archive.data)) as opened:
            entries = opened.infolist()
            if len(entries) > MAX_FILES or sum(each.file_size for each in entries) > room:
                raise InputError(
                    f"{archive.name}: unpacks to more than the limit of {MAX_FILES:,} files or "
                    f"{MAX_BYTES // 2**20} MiB."
                )
            for entry in entries:
                if not entry.is_dir() and not _LITTER.search(entry.filename.removeprefix("./")):
                    with opened.open(entry) as stream:
                        yield Upload(entry.filename, stream.read(entry.file_size))
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, OSError, ValueError):
        raise InputError(f"{archive.name}: is a damaged zip, or has a password.") from None


def _parts(path: str) -> list[str]:
    """A path's names from the last to the first, as any system would compare them."""
    names = re.split(r"[/\\]", unicodedata.normalize("NFC", path.strip()).casefold())
    return [name for name in reversed(names) if name not in ("", ".", "..")] or [""]
