"""A watched folder, or a prefix in an object store.

A file is taken by moving it to working/ID/, and ends in done/ID/ or failed/ID/. So the folder
itself records what was taken, even if the keeper dies before Redis hears of it.
"""

import hashlib
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import PurePosixPath
from typing import Any, Literal, NamedTuple, cast

import fsspec  # pyright: ignore[reportMissingTypeStubs]
import psutil

from ...capabilities.errors import InputError, UsageError
from ..sheets import Upload
from ..sheets.grid import MAX_BYTES

_UNFINISHED = (".tmp", ".part", ".partial", ".filepart", ".crdownload", ".download", ".swp", "~")
_NOT_DATA = ("thumbs.db", "desktop.ini")


class Arrival(NamedTuple):
    """A file's name, and an id made from its name, size and time of last change."""

    id: str
    name: str


class DropFolder:
    """Finds the files that have stopped changing, and moves them on."""

    def __init__(self, location: str) -> None:
        try:
            files, root = cast(Any, fsspec).url_to_fs(location)
        except (ImportError, ValueError) as error:
            raise UsageError(
                f"{location} can't be watched: {error}. For S3, install deskhand[s3]."
            ) from None
        self._files: Any = files
        self._root: str = root.rstrip("/")
        self._is_local = "file" in files.protocol
        self._first_seen: dict[Arrival, float] = {}
        self._watched_since: float | None = None

    def settled(self, settle_s: float) -> list[Arrival] | None:
        """The files that have not changed for `settle_s`, oldest first. None until the folder has
        been watched for that long. A file's own times are not trusted: a copy may keep them."""
        now = time.monotonic()
        arrivals = [
            Arrival(_id_of(name, facts), name) for name, facts in self._list("", "file").items()
        ]
        self._first_seen = {each: self._first_seen.get(each, now) for each in arrivals}
        self._watched_since = self._watched_since or now
        if now - self._watched_since < settle_s:
            return None
        still = sorted(each for each in arrivals if now - self._first_seen[each] >= settle_s)
        return [each for each in still if not _is_passed_over(each.name)]

    def take(self, arrivals: list[Arrival]) -> None:
        """Move these to working/, except any that a process of this machine is still writing."""
        in_use = _open_for_writing() if arrivals and self._is_local else set[str]()
        for arrival in arrivals:
            path = f"{self._root}/{arrival.name}"
            with suppress(FileNotFoundError):  # another keeper has taken it
                unchanged = _id_of(arrival.name, self._files.info(path)) == arrival.id
                if unchanged and os.path.realpath(path) not in in_use:
                    self._move(path, f"{self._root}/working/{arrival.id}", arrival.name)

    def taken(self) -> list[Arrival]:
        with suppress(FileNotFoundError):
            return [
                Arrival(folder, name)
                for folder in sorted(self._list("working", "directory"))
                for name in self._list(f"working/{folder}", "file")
                if not _is_passed_over(name)
            ]
        return []

    def read(self, file: Arrival) -> Upload:
        """As an upload, so that no cell can name a file of the keeper's machine."""
        path = f"{self._root}/working/{file.id}/{file.name}"
        try:
            with self._files.open(path, "rb") as opened:
                data = opened.read(MAX_BYTES + 1)
        except (FileNotFoundError, PermissionError) as error:
            raise InputError(f"{file.name}: can't be read ({type(error).__name__}).") from None
        return Upload(file.name, data)

    def put_aside(
        self, file: Arrival, place: Literal["done", "failed"], reports: Mapping[str, bytes]
    ) -> None:
        """Write `reports`, by the ends of their names, and then move the file to them."""
        working, folder = f"{self._root}/working/{file.id}", f"{self._root}/{place}/{file.id}"
        self._files.makedirs(folder, exist_ok=True)
        for ending, data in reports.items():
            name = PurePosixPath(file.name).stem[:200] + ending
            self._files.pipe_file(f"{folder}/.report", data)
            self._move(f"{folder}/.report", folder, name)
        with suppress(FileNotFoundError):
            self._move(f"{working}/{file.name}", folder, file.name)
        if self._is_local:
            with suppress(OSError):
                self._files.rmdir(working)

    def _move(self, path: str, folder: str, name: str) -> None:
        self._files.makedirs(folder, exist_ok=True)
        if self._is_local:
            self._files.mv(path, f"{folder}/{name}")
        else:  # `mv` would read brackets in a name as a glob
            self._files.cp_file(path, f"{folder}/{name}")
            self._files.rm_file(path)

    def _list(self, folder: str, kind: str) -> dict[str, dict[str, Any]]:
        self._files.invalidate_cache()
        try:
            entries = self._files.ls(f"{self._root}/{folder}".rstrip("/"), detail=True)
        except FileNotFoundError:
            if self._is_local:
                raise
            return {}  # in an object store, a prefix with nothing under it does not exist
        named = {each["name"].rpartition("/")[2]: each for each in entries}
        return {
            name: each
            for name, each in named.items()
            if name and each["type"] == kind and not each.get("islink")
        }


def _is_passed_over(name: str) -> bool:
    lower = name.lower()
    return lower.startswith((".", "~$")) or lower.endswith(_UNFINISHED) or lower in _NOT_DATA


def _id_of(name: str, facts: Mapping[str, Any]) -> str:
    changed = facts.get("mtime") or facts.get("LastModified") or facts.get("created") or 0
    if isinstance(changed, int | float):
        changed = datetime.fromtimestamp(changed, UTC)
    stamp = f"{changed:%Y%m%d-%H%M%S}" if isinstance(changed, datetime) else "file"
    # An object store's listing and its other calls give times of different precision.
    version = facts.get("ETag") or changed
    digest = hashlib.sha256(ascii((name, facts["size"], version)).encode()).hexdigest()
    return f"{stamp}-{digest[:10]}"


def _open_for_writing() -> set[str]:
    """Only Linux tells a file's mode, and only for processes that this user may inspect."""
    return {
        file.path
        for process in psutil.process_iter(["open_files"])
        for file in process.info["open_files"] or ()
        if getattr(file, "mode", "r") != "r"
    }
