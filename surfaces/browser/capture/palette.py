"""Makes a screenshot small by giving it a palette.

Most of a screenshot's bytes go to the shades that smooth the edges of letters. A few shades read as
well as hundreds, unless the text is faint. Colours that fill an area stay exact, so pale
backgrounds and rules survive.

Most of its rows repeat the one above. Those are set aside before any pixel is looked at, which is
why this reads and writes a PNG's rows itself, and uses Pillow only on the rest.
"""

import struct
from collections.abc import Iterator
from io import BytesIO
from itertools import chain, compress, product
from typing import TYPE_CHECKING, NamedTuple, cast

from PIL import Image, ImageChops

if TYPE_CHECKING:
    import zlib  # The same interface, with complete types.
else:
    from zlib_ng import zlib_ng as zlib

Colour = tuple[int, int, int]

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_HEADER = struct.Struct(">IIBBBBB")
_MODES = {2: "RGB", 6: "RGBA"}
_INDEXED = 3
_UNFILTERED, _AS_ABOVE = b"\0", b"\2"
"""A row's first byte: it holds its pixels, or their differences from the row above."""

_MAX_COLOURS = 20_000
"""A picture with more is a photograph or a scan, and is kept as it is."""
_AREA_PIXELS = 1000
_MAX_AREAS = 32
_FAINT = range(6, 64)
"""Steps of brightness from one pixel to the next that a coarse palette may lose."""
_BLOCK = 16
_LETTER_STEPS = 40
"""So many steps in a square of `_BLOCK` pixels are letters, and not an edge or two."""


class _Spacing(NamedTuple):
    """Colours are sorted into cells, and a shade gets no entry if a cell nearby has one."""

    cell_bits: int
    reach: int


_FINE, _MEDIUM, _COARSE = _Spacing(3, 1), _Spacing(4, 1), _Spacing(4, 2)
"""A shade is under 16, 32 or 48 levels from an entry. The last never fills 256 entries."""


def with_palette(png: bytes, size: tuple[int, int] = (0, 0)) -> bytes:
    """The same picture as an indexed PNG. One that is smaller than `size` is extended to it, with
    the colour of its last pixel."""
    width, height, depth, kind, _, _, interlaced = _HEADER.unpack(next(_chunks(png, b"IHDR")))
    size = max(width, size[0]), max(height, size[1])
    if depth != 8 or kind not in _MODES or interlaced:
        return _extended(png, size)
    mode = _MODES[kind]
    stride = 1 + width * len(mode)
    data = zlib.decompress(b"".join(_chunks(png, b"IDAT")), bufsize=stride * height)
    repeat, starts = _AS_ABOVE.ljust(stride, b"\0"), range(0, len(data), stride)
    is_new = [not (start and data.startswith(repeat, start)) for start in starts]
    rows = [data[start : start + stride] for start in compress(starts, is_new)]
    stored = zlib.compress(b"".join(rows), 0)
    picture = Image.frombytes(mode, (width, len(rows)), stored, "zip", mode)
    if mode != "RGB":
        picture = picture.convert("RGB")
    counts = picture.getcolors(_MAX_COLOURS)
    if counts is None:
        return _extended(png, size)
    commonest = sorted(cast(list[tuple[int, Colour]], counts), reverse=True)
    choices = ((_choose(commonest, spacing), most) for spacing, most in _tries(picture, size[1]))
    colours = next(choice for choice, most in choices if len(choice) <= most)
    # With the page's background as entry 0, the empty rows below the content are all zeros.
    background = picture.getpixel((width - 1, len(rows) - 1))
    colours.sort(key=lambda colour: colour != background)
    palette = bytes(chain.from_iterable(colours))
    # Pillow matches by a channel's upper six bits, so the entries are matched that way too.
    matcher = Image.new("P", (1, 1))
    matcher.putpalette([value & 0xFC for value in palette])
    indexed = picture.quantize(palette=matcher, dither=Image.Dither.NONE)
    rows_wanted = len(rows) + (size[1] > height)
    is_new += [True, *[False] * (size[1] - height - 1)] if size[1] > height else []
    return _encode(_on_background(indexed, (size[0], rows_wanted)), palette, is_new)


def _extended(png: bytes, size: tuple[int, int]) -> bytes:
    picture = Image.open(BytesIO(png))
    if picture.size == size:
        return png
    _on_background(picture.convert("RGB"), size).save(saved := BytesIO(), "PNG")
    return saved.getvalue()


def _on_background(picture: Image.Image, size: tuple[int, int]) -> Image.Image:
    if picture.size == size:
        return picture
    whole = Image.new(picture.mode, size, picture.getpixel((picture.width - 1, picture.height - 1)))
    whole.paste(picture)
    return whole


def _tries(picture: Image.Image, height: int) -> list[tuple[_Spacing, int]]:
    """Spacings in order of preference, each with the most colours that it may take."""
    usual = [(_MEDIUM, 256), (_COARSE, 256)]
    if _has_faint_text(picture):
        return [(_FINE, 256), *usual]
    # Sixteen colours fit in half a byte, which gains most on a nearly empty page.
    return [(_COARSE, 16), *usual] if 3 * picture.height < height else usual


def _choose(commonest: list[tuple[int, Colour]], spacing: _Spacing) -> list[Colour]:
    bits, steps = spacing.cell_bits, range(-spacing.reach, spacing.reach + 1)
    nearby = [(r << 16) + (g << 8) + b for r, g, b in product(steps, repeat=3)]
    chosen: list[Colour] = []
    covered: set[int] = set()
    for count, colour in commonest:
        cell = colour[0] >> bits << 16 | colour[1] >> bits << 8 | colour[2] >> bits
        if cell not in covered or (count >= _AREA_PIXELS and len(chosen) < _MAX_AREAS):
            chosen.append(colour)
            covered.update([cell + offset for offset in nearby])
    return chosen


def _has_faint_text(picture: Image.Image) -> bool:
    """Whether some small square has many faint steps of brightness, and no strong one."""
    grey = picture.convert("L")
    steps = ImageChops.difference(grey, ImageChops.offset(grey, 1, 0))
    # The mean of a square is then the number of such steps in it.
    faint = steps.point([255 * (step in _FAINT) for step in range(256)]).reduce(_BLOCK)
    strong = steps.point([255 * (step >= _FAINT.stop) for step in range(256)]).reduce(_BLOCK)
    counts = zip(faint.tobytes(), strong.tobytes(), strict=True)
    return any(faint >= _LETTER_STEPS and not strong for faint, strong in counts)


def _encode(indexed: Image.Image, palette: bytes, is_new: list[bool]) -> bytes:
    depth = 4 if len(palette) <= 3 * 16 else 8
    data = indexed.tobytes("raw", "P;4" if depth == 4 else "P")
    stride = len(data) // indexed.height
    rows = (_UNFILTERED + data[start : start + stride] for start in range(0, len(data), stride))
    empty, repeat = _UNFILTERED + bytes(stride), _AS_ABOVE + bytes(stride)
    lines: list[bytes] = []
    for new in is_new:
        lines.append(next(rows) if new else empty if lines[-1] == empty else repeat)
    # A long search for matches is quick on a nearly empty page, and gains most there.
    deflate = zlib.compressobj(8 if 3 * indexed.height < len(is_new) else 6, memLevel=6)
    pixels = deflate.compress(b"".join(lines)) + deflate.flush()
    header = _HEADER.pack(indexed.width, len(is_new), depth, _INDEXED, 0, 0, 0)
    parts = (b"IHDR" + header, b"PLTE" + palette, b"IDAT" + pixels, b"IEND")
    return _SIGNATURE + b"".join(
        (len(part) - 4).to_bytes(4) + part + zlib.crc32(part).to_bytes(4) for part in parts
    )


def _chunks(png: bytes, name: bytes) -> Iterator[bytes]:
    at = len(_SIGNATURE)
    while at < len(png):
        end = at + 8 + int.from_bytes(png[at : at + 4])
        if png[at + 4 : at + 8] == name:
            yield png[at + 8 : end]
        at = end + 4
