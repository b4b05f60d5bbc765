"""From a vision model's reply to points on the screen. Models keep to no one format."""

import json
import math
import re
from collections.abc import Iterator
from typing import cast

from pydantic import JsonValue

from ..screen.geometry import Box, Point
from ..settings import Space

_MAX_REPLY_LENGTH = 50_000
_NUMBER = r"-?\d+(?:\.\d+)?"
_PLACES = ("point", "point_2d", "coordinate", "coordinates", "position", "center", "click")
_BOXES = ("bbox", "bbox_2d", "box", "bounding_box")


class BadReply(ValueError):
    """The reply names no place on the screen."""


def _answer_of(reply: str) -> str:
    """The reply without its `<think>` section, whose numbers are only guesses."""
    answer = reply[-_MAX_REPLY_LENGTH:].rpartition("</think>")[2]
    if "<think>" in answer or ("<think>" in reply and "</think>" not in reply):
        raise BadReply("it ended while the model was still thinking")
    return answer


def _json_values(text: str) -> list[JsonValue]:
    """Each outermost JSON object or array in the text."""
    decoder, values, at = json.JSONDecoder(), list[JsonValue](), 0
    for tries, start in enumerate(re.finditer(r"[\[{]", text)):
        if tries > 200 and not values:
            break
        if start.start() >= at:
            try:
                value, at = decoder.raw_decode(text, start.start())
            except (ValueError, RecursionError):
                continue
            values.append(value)
    return values


def parse_points(reply: str, space: Space, screen: Box, image: tuple[int, int]) -> list[Point]:
    """No point if the model says that there is none, and several if it names several."""
    answer = _answer_of(reply)
    fenced = re.findall(r"```(?:json)?(.*?)```", answer, re.DOTALL)
    answer = fenced[-1] if fenced else answer
    values = _json_values(answer)
    objects: JsonValue = [value for value in values if _holds_objects(value)]
    # In prose, a bracket is as likely a footnote as a point.
    found = objects or _loose(answer) or (values[-1] if values else None)
    return _points(found, space, screen, image)


def _holds_objects(value: JsonValue) -> bool:
    return isinstance(value, dict) or (
        isinstance(value, list) and any(isinstance(each, dict) for each in value)
    )


def _points(value: JsonValue, space: Space, screen: Box, image: tuple[int, int]) -> list[Point]:
    if value is None:
        raise BadReply("it holds no coordinates")
    spans = {"thousandths": (1000, 1000), "logical": (screen.width, screen.height), "image": image}
    across, down = spans[space]
    points: list[Point] = []
    for numbers in _places(value, 0):
        xs, ys = numbers[0::2], numbers[1::2]
        if not (all(0 <= x <= across for x in xs) and all(0 <= y <= down for y in ys)):
            raise BadReply("its point is off the screen")
        x, y = sum(xs) / len(xs) / across, sum(ys) / len(ys) / down
        point = Point(screen.x + x * screen.width, screen.y + y * screen.height)
        if not screen.holds(point):
            raise BadReply("its point is off the screen")
        if point not in points:
            points.append(point)
    return points


def _places(value: JsonValue, depth: int) -> Iterator[list[float]]:
    """Each as x and y, or as two corners."""
    if depth > 8:
        raise BadReply("it is nested too deeply")
    if isinstance(value, dict):
        yield from _of_object({key.casefold(): each for key, each in value.items()}, depth)
    elif isinstance(value, list) and all(isinstance(each, dict | list) for each in value):
        for each in value:
            yield from _places(each, depth + 1)
    elif len(numbers := _numbers(value)) in (2, 4):
        yield numbers
    else:
        raise BadReply("its coordinates are neither a point nor a box")


def _of_object(keys: dict[str, JsonValue], depth: int) -> Iterator[list[float]]:
    if keys.get("found") is False or ("x" in keys and keys["x"] is None):
        return
    if "x" in keys:
        x, y = _numbers(keys["x"]), _numbers(keys.get("y", []))
        if len(x) == len(y) == 1:
            size = [_numbers(keys.get(side, 0))[:1] or [0] for side in ("width", "height")]
            yield [x[0], y[0], x[0] + size[0][0], y[0] + size[1][0]]
        elif len(x) == len(y) == 2 and x != y:
            yield [x[0], y[0], x[1], y[1]]
        else:
            # Some pack the whole point into "x", and may repeat it, or its second half, in "y".
            yield from _places(keys["x"], depth + 1)
    elif {"x1", "y1", "x2", "y2"} <= keys.keys():
        yield from _places([keys["x1"], keys["y1"], keys["x2"], keys["y2"]], depth + 1)
    elif name := next((name for name in (*_PLACES, *_BOXES) if name in keys), None):
        if keys[name] is not None:
            yield from _places(keys[name], depth + 1)
    elif len(inner := [each for each in keys.values() if isinstance(each, dict | list)]) == 1:
        yield from _places(inner[0], depth + 1)
    else:
        raise BadReply("it holds no coordinates")


def _numbers(value: JsonValue) -> list[float]:
    if value is None:
        return []
    parts = re.split(r"[\s,]+", value.strip("[]() ")) if isinstance(value, str) else value
    try:
        items = cast(list[str | bool], parts if isinstance(parts, list) else [parts])
        numbers = [math.nan if isinstance(item, bool) else float(item) for item in items]
    except (TypeError, ValueError, OverflowError):
        numbers = [math.nan]
    if not all(map(math.isfinite, numbers)):
        raise BadReply("its coordinates are not numbers")
    return numbers


def _loose(answer: str) -> JsonValue:
    """Points in text that is no JSON: `x=1, y=2`, `{"x": 1, 2}`, `(1, 2)`, or `(1,2),(3,4)`."""
    if answer.count("{") > answer.count("}"):
        return None  # cut short, perhaps inside a number
    named = rf"""\bx\W{{0,4}}?({_NUMBER})["'\s,]+(?:y\W{{0,4}}?)?({_NUMBER})(?![\d.])"""
    pair = rf"\(\s*({_NUMBER})\s*,\s*({_NUMBER})\s*\)"
    bare = rf"^\s*({_NUMBER})[\s,]+({_NUMBER})\s*$"
    for pattern in (named, rf"{pair}\s*,\s*{pair}", pair, bare):
        if found := re.findall(pattern, answer, re.IGNORECASE):
            return [list(numbers) for numbers in found]
    return None
