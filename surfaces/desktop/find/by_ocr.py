"""The `role`, `label` and `text` locators, by what OCR reads."""

from collections.abc import Sequence

from ....capabilities.model.targets import Locator
from ....capabilities.values.text import as_read
from ..screen.geometry import Box
from .layout import FormLayout
from .match import Match, bare, of_line
from .ocr import OcrLine

_LABELLED_ROLES = ("textbox", "combobox", "spinbutton", "searchbox")
_MAX_LABEL_GAP = 300


def match(
    locator: Locator, lines: Sequence[OcrLine], layout: FormLayout, *, to_act: bool
) -> list[Match]:
    """OCR cannot see roles, so controls are matched by their text alone."""
    words = locator.label or locator.text or locator.name
    if not words or not as_read(bare(words)):
        return []
    if locator.label is None and locator.role not in _LABELLED_ROLES:
        same = (line for line in lines if as_read(line.text) == as_read(words))
        return [of_line(line, locator.role or "", words) for line in same]
    labels = [line for line in lines if as_read(bare(line.text)) == as_read(bare(words))]
    # If a column header and a field's label have the same text, prefer the one with a colon.
    labels = [line for line in labels if line.text.endswith(":")] or labels
    boxes = dict.fromkeys(filter(None, (layout.field_of(label.box) for label in labels)))
    if not boxes and locator.label is None:
        # An empty field may show its name inside it.
        boxes = dict.fromkeys(filter(None, (layout.entry_around(label.box) for label in labels)))
    fields = [field(box, lines, bare(words)) for box in boxes]
    if fields or to_act:
        return fields
    values = filter(None, (_next_on_its_line(label, lines) for label in labels))
    return [Match("ocr", line.box, "", (bare(words),), line.text) for line in values]


def field(box: Box, lines: Sequence[OcrLine], *names: str) -> Match:
    return Match("ocr", box, "textbox", names, content(box, lines), field=True)


def content(box: Box, lines: Sequence[OcrLine]) -> str:
    """The widest text of each row in the box. The rest is usually icons misread as letters."""
    inside = [line for line in lines if box.holds(line.box.centre)]
    widest = [
        line
        for line in inside
        if not any(o.box.level_with(line.box) and _weight(o) > _weight(line) for o in inside)
    ]
    return "\n".join(line.text for line in widest)


def _weight(line: OcrLine) -> tuple[bool, float]:
    return any(map(str.isdigit, line.text)), line.box.width


def _next_on_its_line(label: OcrLine, lines: Sequence[OcrLine]) -> OcrLine | None:
    level = (line for line in lines if label.box.level_with(line.box))
    after = [line for line in level if 0 < line.box.x - label.box.right < _MAX_LABEL_GAP]
    nearest = min(after, key=lambda line: line.box.x, default=None)
    return None if nearest is None or nearest.text.endswith(":") else nearest
