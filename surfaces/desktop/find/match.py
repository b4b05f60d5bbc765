"""An element, with how it was found."""

from dataclasses import dataclass
from typing import Literal

from ...protocol import Element
from ..screen.geometry import Box, Picture, Pixels
from ..screen.scene import text_of
from ..system.protocol import AccessibilityNode
from .ocr import OcrLine

Localizer = Literal["accessibility", "crop", "ocr", "model", "at"]


@dataclass(frozen=True, slots=True, eq=False)
class RememberedCrop:
    """A crop around the model's answer, with its key in the `CropStore`."""

    key: str
    crop: Pixels


@dataclass(frozen=True, slots=True)
class Match:
    """A place on the screen that a locator matched, and what is known about it."""

    by: Localizer
    box: Box
    role: str = ""
    names: tuple[str, ...] = ()
    value: str = ""
    node: AccessibilityNode | None = None
    field: bool = False
    """Known to take text, or at least to look like it."""
    memory: RememberedCrop | None = None
    reply: str | None = None
    seen: Picture | None = None
    """Its pixels when found. Without a tree, they show whether it is still there."""

    @property
    def ref(self) -> str:
        centre = self.box.centre
        return self.node.ref if self.node else f"{centre.x:.0f},{centre.y:.0f}"

    def element(self) -> Element:
        box, node = self.box, self.node
        covered = "covered" if node and node.covered else None
        return Element(
            ref=self.ref,
            role=self.role,
            names=self.names,
            value=self.value,
            box=(box.x, box.y, box.width, box.height),
            blocked="disabled" if node and not node.enabled else covered,
            found_by=self.by,
            exact=node is not None and not node.secret,
            reply=self.reply,
        )


def of_node(node: AccessibilityNode, *labels: str) -> Match:
    names = tuple(dict.fromkeys(map(bare, filter(None, (*node.labels, node.name, *labels)))))
    value = node.name if node.value is None and not node.secret else node.value or ""
    field = node.role in ("textbox", "spinbutton")
    return Match("accessibility", node.box, node.role, names, value or text_of(node), node, field)


def of_line(line: OcrLine, role: str = "", *names: str) -> Match:
    return Match("ocr", line.box, role, (*names, line.text), line.text)


def bare(label: str) -> str:
    return label.strip().removesuffix(":").strip()
