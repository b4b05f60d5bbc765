"""The accessibility tree of macOS. PyObjC returns a C function's out-argument after its result."""

import importlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from ...screen.geometry import Box, Point
from ..protocol import AccessibilityNode, AppBusy, DesktopWindow

AX: Any = importlib.import_module("HIServices")

_TIMEOUT_S = 5.0
_MAX_NODES = 5000
_MAX_DEPTH = 80
_ROLES = {
    "AXButton": "button", "AXMenuButton": "button", "AXCheckBox": "checkbox",
    "AXRadioButton": "radio", "AXPopUpButton": "combobox", "AXComboBox": "combobox",
    "AXTextField": "textbox", "AXTextArea": "textbox", "AXStaticText": "text", "AXLink": "link",
    "AXMenuItem": "menuitem", "AXMenu": "menu", "AXCell": "cell", "AXTable": "table",
    "AXOutline": "table", "AXImage": "img", "AXToolbar": "toolbar", "AXTabGroup": "tablist",
    "AXScrollArea": "scroll pane", "AXWindow": "window", "AXSheet": "dialog",
    "AXUnknown": "canvas",
}  # fmt: skip
_SUBROLES = {"AXTabButton": "tab", "AXSortButton": "columnheader"}
_WINDOW_BUTTONS = ("AXCloseButton", "AXMinimizeButton", "AXZoomButton", "AXFullScreenButton")


class MacTree:
    """Reads apps' accessibility trees through the AX API."""

    def __init__(self) -> None:
        self._system = AX.AXUIElementCreateSystemWide()
        # Set on the system-wide element, it holds for every element of this process.
        AX.AXUIElementSetMessagingTimeout(self._system, _TIMEOUT_S)
        self._elements: dict[str, Any] = {}

    def focused_pid(self) -> int | None:
        error, app = AX.AXUIElementCopyAttributeValue(self._system, "AXFocusedApplication", None)
        return None if error else _pid(app)

    def pid_at(self, point: Point) -> int | None:
        error, element = AX.AXUIElementCopyElementAtPosition(self._system, point.x, point.y, None)
        return None if error else _pid(element)

    def responds(self, pid: int, timeout_s: float) -> bool:
        """An app answers from its main thread, and so not while it is frozen."""
        app = AX.AXUIElementCreateApplication(pid)
        AX.AXUIElementSetMessagingTimeout(app, timeout_s)
        error, _ = AX.AXUIElementCopyAttributeValue(app, "AXWindows", None)
        return error != AX.kAXErrorCannotComplete

    def read(self, windows: Sequence[DesktopWindow]) -> list[AccessibilityNode] | None:
        current = windows[-1]
        tops = list(_get(AX.AXUIElementCreateApplication(current.pid), "AXWindows") or ())
        inner = (child for top in tops for child in _get(top, "AXChildren") or ())
        tops += [child for child in inner if _get(child, "AXRole") == "AXSheet"]
        top = min(tops, key=lambda each: _box(each).distance_to(current.box), default=None)
        if top is None:
            return None
        self._elements = {}
        # A menu is a child of the control that opened it, and may reach past the window.
        nodes = list(self._walk(top, "", current.box, 0))
        default = str(hash(_get(top, "AXDefaultButton")))
        nodes = [replace(node, default=node.ref == default) for node in nodes]
        # GTK and Tk draw their own widgets, and expose only the title bar.
        told = (n for n in nodes[1:] if (n.name or n.value is not None) and n.name != current.title)
        return nodes if any(told) else None

    def refreshed(self, node: AccessibilityNode) -> AccessibilityNode | None:
        element = self._elements.get(node.ref)
        return None if element is None else _node(element, node.parent, node.box)

    def row_of(self, table: AccessibilityNode, index: int) -> Box | None:
        element = self._elements.get(table.ref)
        rows: list[Any] = [] if element is None else list(_get(element, "AXRows") or ())
        if not -len(rows) <= index < len(rows) or rows[index] not in _rows(element):
            return None
        return _box(rows[index])

    def _walk(
        self, element: Any, parent: str, clip: Box, depth: int
    ) -> Iterator[AccessibilityNode]:
        if _get(element, "AXRole") == "AXMenu":
            clip = _box(element)
        node = _node(element, parent, clip)
        if node is None or depth > _MAX_DEPTH or len(self._elements) > _MAX_NODES:
            return
        self._elements[node.ref] = element
        yield node
        children = (
            list(_get(element, "AXChildren") or ()) if node.role != "table" else _rows(element)
        )
        inner = node.box if node.role == "scroll pane" else clip
        for child in children:
            yield from self._walk(child, node.ref, inner, depth + 1)


def _rows(table: Any) -> list[Any]:
    """Its children hold each cell twice, by row and by column, and those out of sight too."""
    header = _get(table, "AXHeader")
    return [*([header] if header is not None else []), *(_get(table, "AXVisibleRows") or ())]


def _node(element: Any, parent: str, clip: Box) -> AccessibilityNode | None:
    native, subrole = _get(element, "AXRole"), _get(element, "AXSubrole")
    box = _box(element).cut_to(clip)
    if native is None or box.empty or subrole in _WINDOW_BUTTONS:
        return None
    role = _SUBROLES.get(subrole) or _ROLES.get(native, "group")
    secret, held = subrole == "AXSecureTextField", _get(element, "AXValue")
    names = (_get(element, key) for key in ("AXTitle", "AXDescription", "AXPlaceholderValue"))
    name = str(held or "") if role == "text" else next((str(n) for n in names if n), "")
    value: str | None = None
    if role in ("checkbox", "radio"):
        value = "true" if held == 1 else "false"
    elif role in ("textbox", "combobox") and not secret:
        value = str(held or "")
    label = _get(element, "AXTitleUIElement")
    typed_in = native in ("AXTextField", "AXTextArea", "AXComboBox")
    return AccessibilityNode(
        # Equal elements have equal hashes, from one walk to the next.
        ref=str(hash(element)),
        role=role,
        box=box,
        name=name,
        value=value,
        labels=() if label is None else (str(_get(label, "AXValue") or ""),),
        parent=parent,
        enabled=_get(element, "AXEnabled") in (None, True),
        focused=bool(_get(element, "AXFocused")),
        editable=typed_in and (secret or _settable(element)),
        multiline=native == "AXTextArea",
        secret=secret,
    )


def _box(element: Any) -> Box:
    position, size = _get(element, "AXPosition"), _get(element, "AXSize")
    if position is None or size is None:
        return Box(0, 0, 0, 0)
    corner = AX.AXValueGetValue(position, AX.kAXValueCGPointType, None)[1]
    extent = AX.AXValueGetValue(size, AX.kAXValueCGSizeType, None)[1]
    return Box(corner.x, corner.y, extent.width, extent.height)


def _settable(element: Any) -> bool:
    error, settable = AX.AXUIElementIsAttributeSettable(element, "AXValue", None)
    return not error and bool(settable)


def _pid(element: Any) -> int | None:
    error, pid = AX.AXUIElementGetPid(element, None)
    return None if error else int(pid)


def _get(element: Any, attribute: str) -> Any:
    """None if the element has no such attribute, or is gone."""
    error, value = AX.AXUIElementCopyAttributeValue(element, attribute, None)
    if error == AX.kAXErrorCannotComplete:
        raise AppBusy
    return None if error else value
