"""The `value` of a `scroll` step: how far to turn the wheel."""

import re

_DIRECTIONS = {"down": (0, 1), "up": (0, -1), "right": (1, 0), "left": (-1, 0)}
_DEFAULT_PIXELS = 400
_MOST_PIXELS = 1_000_000
_VALUE = re.compile(r"(down|up|left|right)?\s*(?:([+-]?[0-9]{1,9})\s*(?:px)?)?")


def wheel_of(value: str) -> tuple[int, int]:
    """Pixels to the right and down. Raises `ValueError` with the words for a user."""
    match = _VALUE.fullmatch(value.strip().casefold())
    if not match or not any(match.groups()):
        raise ValueError('scroll takes pixels, as in 600, -600, "down", "up 200" or "right 300"')
    pixels = int(match[2] or _DEFAULT_PIXELS)
    if abs(pixels) > _MOST_PIXELS:
        raise ValueError(f"scroll takes at most {_MOST_PIXELS:,} pixels")
    across, down = _DIRECTIONS[match[1] or "down"]
    return across * pixels, down * pixels
