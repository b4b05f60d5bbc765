"""Embeds the PNG file of each `image` locator, so that a capability needs no other file."""

import base64
import binascii
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import cast

from .documents import Location
from .problems import LoadProblem

INLINE = "data:image/png;base64,"
MAX_BYTES = 100_000
_MAX_SIDE = 2000
_PNG = b"\x89PNG\r\n\x1a\n"


def crop_bytes(image: str) -> bytes | None:
    """The PNG embedded in an `image` locator; None if it holds no usable one."""
    try:
        data = base64.b64decode(image.removeprefix(INLINE)) if image.startswith(INLINE) else b""
    except (binascii.Error, ValueError):
        return None
    return data if _usable(data) else None


def embed_crops(data: object, folder: Path | None, at: Location = ()) -> Iterator[LoadProblem]:
    """Replace each `image` path in `data` with its content. With no folder, read no file."""
    if isinstance(data, list):
        for index, item in enumerate(cast(list[object], data)):
            yield from embed_crops(item, folder, (*at, index))
    elif isinstance(data, dict):
        keys = cast(dict[str, object], data)
        image = keys.get("image")
        in_target = any(
            key in ("target", "to", "within", "visible", "hidden", "value") for key in at[-2:]
        )
        if in_target and isinstance(image, str) and not crop_bytes(image):
            try:
                keys["image"] = INLINE + base64.b64encode(_read(image, folder)).decode()
            except ValueError as reason:
                yield LoadProblem((*at, "image"), f": the crop {reason}.")
        for key, value in keys.items():
            if key not in ("inputs", "outputs", "policy"):
                yield from embed_crops(value, folder, (*at, key))


def _read(name: str, folder: Path | None) -> bytes:
    data = b""
    if not name.startswith(INLINE):
        if folder is None:
            raise ValueError(f'"{name}" can\'t be read from here. Publish the file itself')
        path = folder / name
        if not path.is_file():
            raise ValueError(f'"{name}" is not a file. Its path counts from this file\'s folder')
        try:
            with path.open("rb") as file:
                data = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise ValueError(f'"{name}" can\'t be read: {error.strerror}') from None
    if not _usable(data):
        raise ValueError(
            f"must be a PNG of at most {MAX_BYTES:,} bytes and {_MAX_SIDE} pixels a side"
        )
    return data


def _usable(data: bytes) -> bool:
    if not data.startswith(_PNG) or not 24 < len(data) <= MAX_BYTES:
        return False
    return all(0 < side <= _MAX_SIDE for side in struct.unpack(">II", data[16:24]))
