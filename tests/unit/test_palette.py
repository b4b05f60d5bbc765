import random
from io import BytesIO

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw

from deskhand.surfaces.browser.capture.palette import with_palette

FILTERS = (cv2.IMWRITE_PNG_FILTER_UP, cv2.IMWRITE_PNG_ALL_FILTERS, cv2.IMWRITE_PNG_FILTER_NONE)


def png_of(picture, filters=cv2.IMWRITE_PNG_FILTER_UP):
    order = cv2.COLOR_RGB2BGR if picture.mode == "RGB" else cv2.COLOR_RGBA2BGRA
    pixels = cv2.cvtColor(np.asarray(picture), order)
    return cv2.imencode(".png", pixels, [cv2.IMWRITE_PNG_FILTER, filters])[1].tobytes()


def pixels_of(png):
    """Decoded by libpng, which also checks each chunk."""
    return cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR_RGB).astype(int)


@pytest.mark.parametrize("seed", range(18))
def test_no_pixel_changes_by_enough_to_hide_anything(seed):
    draws = random.Random(seed)

    def colour():
        return tuple(draws.randbytes(3))

    width, height = draws.randint(1, 401), draws.randint(1, 200)
    picture = Image.new(("RGB", "RGBA")[seed % 2], (width, height), colour())
    pen = ImageDraw.Draw(picture)
    for _ in range(draws.choice((0, 2, 60))):
        x, y = draws.randrange(width), draws.randrange(height)
        pen.rectangle((x, y, x + draws.randrange(200), y + draws.randrange(40)), colour())
        pen.text((x, y), "Total 1,234.50", colour(), font_size=12)
    small = with_palette(png_of(picture, FILTERS[seed % 3]))
    assert Image.open(BytesIO(small)).mode == "P"
    assert np.abs(pixels_of(small) - np.asarray(picture.convert("RGB"))).max() < 88


def test_a_pale_area_keeps_its_colour_and_a_page_of_text_shrinks():
    picture = Image.new("RGB", (800, 600), "white")
    pen = ImageDraw.Draw(picture)
    pen.rectangle((0, 40, 799, 70), (251, 250, 249))
    for line in range(10):
        pen.text((10, 20 * line), f"Invoice {line * 7919} of Acme Freight", "black", font_size=13)
    small = with_palette(png_of(picture))
    assert pixels_of(small)[[50, 500], 700].tolist() == [[251, 250, 249], [255, 255, 255]]
    assert len(small) < len(png_of(picture)) / 4


@pytest.mark.parametrize("lines", [1, 40])
@pytest.mark.parametrize(("ink", "paper"), [(0xDD, 0xFF), (0xCC, 0xFF), (0x77, 0x55)])
def test_faint_grey_text_keeps_its_shades_beside_strong_colours(ink, paper, lines):
    picture = Image.new("RGB", (800, 600), "white")
    pen = ImageDraw.Draw(picture)
    for line in range(lines):
        pen.text((400, 14 * line), "Overdue", ("red", "black")[line % 2], font_size=11)
    pen.rectangle((0, 40, 300, 60), (paper,) * 3)
    pen.text((10, 44), "Total 1,386.08", (ink,) * 3, font_size=11)
    error = np.abs(pixels_of(with_palette(png_of(picture))) - np.asarray(picture))
    assert error[40:60, :300].max() < 16


def test_a_photograph_is_kept_as_it_is():
    photograph = png_of(Image.frombytes("RGB", (200, 200), random.Random(1).randbytes(120_000)))
    assert with_palette(photograph) == photograph


@pytest.mark.parametrize("size", [(200, 200), (321, 200), (200, 201), (333, 480)])
@pytest.mark.parametrize("is_photograph", [False, True])
def test_a_picture_is_extended_with_the_colour_of_its_last_pixel(size, is_photograph):
    picture = Image.new("RGB", (200, 200), (212, 208, 200))
    noise = Image.frombytes("RGB", (180, 180), random.Random(1).randbytes(97_200))
    picture.paste(noise if is_photograph else Image.new("RGB", (180, 180), (0, 48, 96)))
    whole = Image.new("RGB", size, (212, 208, 200))
    whole.paste(picture)
    assert (pixels_of(with_palette(png_of(picture), size)) == np.asarray(whole)).all()
