"""Files as values: they travel whole with a run, so that a worker may be on another machine."""

import base64
import re
from collections.abc import Mapping
from pathlib import Path
from typing import cast

from pydantic import JsonValue

from .messages import InvalidValue

MAX_FILE_BYTES = 25 * 2**20
_TOO_LARGE = f"is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB for a file."
_SHAPE = '{"name": ..., "base64": ...}'


def file_value(name: str, data: bytes) -> JsonValue:
    """The canonical form of a file. Its name can lead to no other folder."""
    last = re.split(r"[/\\]", name)[-1]
    safe = "".join(char for char in last if char.isprintable()).strip()[-200:]
    return {"name": safe if safe.strip(".") else "file", "base64": base64.b64encode(data).decode()}


def file_name(value: JsonValue) -> str:
    return cast(dict[str, str], value)["name"]


def file_bytes(value: JsonValue) -> tuple[str, bytes]:
    """The name and the content of a file in canonical form."""
    return file_name(value), base64.b64decode(cast(dict[str, str], value)["base64"])


def parse_file(raw: object, folder: Path | None) -> JsonValue:
    """Take a file's content, or its path relative to `folder`. With no folder, no path is read."""
    if isinstance(raw, Mapping):
        return _from_content(cast(Mapping[str, object], raw))
    if folder is None or not isinstance(raw, str | Path):
        raise InvalidValue(f"can't be read as a file here. Give its content, as {_SHAPE}.")
    try:
        path = folder / Path(raw).expanduser()
        if not path.is_file() and "\\" in str(raw):  # a sheet that was made on Windows
            path = folder / str(raw).replace("\\", "/")
        if not path.is_file():
            raise InvalidValue(f"is not a file (looked for {path.absolute()}).", "is not a file.")
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except (OSError, RuntimeError) as error:
        raise InvalidValue(f"can't be read: {getattr(error, 'strerror', None) or error}.") from None
    if len(data) > MAX_FILE_BYTES:
        raise InvalidValue(_TOO_LARGE)
    return file_value(path.name, data)


def _from_content(raw: Mapping[str, object]) -> JsonValue:
    name, content = raw.get("name"), raw.get("base64")
    if len(raw) != 2 or not isinstance(name, str) or not isinstance(content, str):
        raise InvalidValue(f"is not a file. Give it as {_SHAPE}.")
    try:
        data = base64.b64decode("".join(content.split()), validate=True)
    except ValueError:
        raise InvalidValue('has content that is not "base64".') from None
    if len(data) > MAX_FILE_BYTES:
        raise InvalidValue(_TOO_LARGE)
    return file_value(name, data)
