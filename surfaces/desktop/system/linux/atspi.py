"""Linux's accessibility tree, read over D-Bus with concurrent calls for each level."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from ...screen.geometry import Box
from ..protocol import AccessibilityNode, AppBusy, DesktopWindow
from .app_connections import ROOT, AppConnection, AppConnections

T = TypeVar("T")

_TIMEOUT_S = 10
_MANY_CHILDREN = 200
_MAX_NODES = 20_000

# Bits of AtspiStateType, and a value of AtspiRelationType.
_CHECKED, _EDITABLE, _FOCUSED, _MULTI_LINE, _SENSITIVE, _SHOWING = 4, 7, 12, 17, 24, 25
_IS_DEFAULT, _READ_ONLY = 39, 43
_LABELLED_BY = 2
_PASSWORD_ROLE = 40

_ROLES = {
    "push button": "button", "toggle button": "button", "check box": "checkbox",
    "radio button": "radio", "combo box": "combobox", "text": "textbox", "entry": "textbox",
    "password text": "textbox", "spin button": "spinbutton", "page tab": "tab",
    "page tab list": "tablist", "menu item": "menuitem", "check menu item": "menuitem",
    "radio menu item": "menuitem", "table cell": "cell", "table column header": "columnheader",
    "tree table": "table", "list item": "listitem", "list box": "listbox", "label": "text",
    "static": "text", "icon": "img", "image": "img", "tool bar": "toolbar", "panel": "group",
    "filler": "group", "drawing area": "canvas", "alert": "dialog", "frame": "window",
    "list": "listbox", "root pane": "group", "layered pane": "group",
}  # fmt: skip
_CLIPPING = ("scroll pane", "viewport", "table", "tree table", "list")
_FIELDS = ("textbox", "spinbutton")


class AtSpi:
    """A blocking AT-SPI client, with an event loop of its own."""

    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._apps = AppConnections()

    def tree(self, windows: Sequence[DesktopWindow]) -> list[AccessibilityNode] | None:
        pid = windows[0].pid
        app = self._apps.get(pid) or self._run(self._apps.find(pid))
        return self._walk(app, lambda walk: walk.windows(windows))

    def refreshed(self, node: AccessibilityNode, window: DesktopWindow) -> AccessibilityNode | None:
        app = self._apps.get(window.pid)
        nodes = self._walk(app, lambda w: w.nodes(node.ref, node.parent, node.box, deep=False))
        return nodes[0] if nodes else None

    def row_of(self, table: AccessibilityNode, index: int, window: DesktopWindow) -> Box | None:
        return self._walk(self._apps.get(window.pid), lambda walk: walk.row(table.ref, index))

    def close(self) -> None:
        self._apps.close()
        self._loop.run_until_complete(asyncio.sleep(0))
        self._loop.close()

    def _walk(self, app: AppConnection | None, read: Callable[["_Walk"], Awaitable[T]]) -> T | None:
        if app is None:
            return None
        answer = self._run(read(_Walk(app)))
        if not app.bus.connected:
            raise AppBusy  # the answer may lack whatever came after the connection was lost
        return answer

    def _run(self, work: Awaitable[T]) -> T:
        try:
            return self._loop.run_until_complete(asyncio.wait_for(work, _TIMEOUT_S))
        except (TimeoutError, OSError, EOFError):
            raise AppBusy from None


class _Walk:
    def __init__(self, app: AppConnection) -> None:
        self._bus, self._app = app
        self._count = 0

    async def windows(self, windows: Sequence[DesktopWindow]) -> list[AccessibilityNode] | None:
        tops = [path for _, path in await self._ask(ROOT, "Accessible.GetChildren") or ()]
        boxes = await asyncio.gather(*map(self._window_box, tops))
        shown = [bool(await self._states(path) >> _SHOWING & 1) for path in tops]
        choices = [(p, box) for p, box, on in zip(tops, boxes, shown, strict=True) if on]
        if not choices:
            raise AppBusy
        nodes: list[AccessibilityNode] = []
        taken: set[str] = set()
        for window in windows:
            # The tree also lists what is behind a dialog, and knows no window ids.
            path, box = min(reversed(choices), key=lambda choice: choice[1].distance_to(window.box))
            if path not in taken and not box.cut_to(window.box).empty:
                taken.add(path)
                above = [each.box for each in windows[: windows.index(window)]]
                for node in await self.nodes(path, "", window.box):
                    under = any(popup.holds(node.box.centre) for popup in above)
                    nodes.append(replace(node, covered=True) if under else node)
        # A menu may also be listed under its control. Its own window comes first, and counts.
        unique: dict[str, AccessibilityNode] = {}
        for node in nodes:
            unique.setdefault(node.ref, node)
        return list(unique.values()) if len(nodes) > 1 else None

    async def nodes(
        self, path: str, parent: str, clip: Box, *, deep: bool = True
    ) -> list[AccessibilityNode]:
        self._count += 1
        states = await self._states(path)
        if not states >> _SHOWING & 1 or self._count > _MAX_NODES:
            return []
        asked = (
            self._ask(path, "Accessible.GetRoleName"),
            self._property(path, "Name"),
            self._property(path, "ChildCount"),
        )
        whole = await self._box(path)
        native, name, count = [await reply for reply in asked]
        if native is None:
            raise AppBusy
        box = whole.cut_to(clip)
        node = AccessibilityNode(
            ref=path,
            role=_ROLES.get(native) or native,
            box=box,
            name=name or "",
            parent=parent,
            enabled=bool(states >> _SENSITIVE & 1),
            focused=bool(states >> _FOCUSED & 1),
            editable=bool(states >> _EDITABLE & 1) and not states >> _READ_ONLY & 1,
            default=bool(states >> _IS_DEFAULT & 1),
            multiline=bool(states >> _MULTI_LINE & 1),
            secret=native == "password text",
        )
        children = await self._children(path, count, box) if count and deep else []
        inner = box if native in _CLIPPING else clip
        walks = [self.nodes(child, path, inner) for child in children]
        below = await asyncio.gather(*walks) if len(walks) > 1 else [await one for one in walks]
        own = [] if box.empty else [await self._filled_in(node, states)]
        return own + [node for nodes in below for node in nodes]

    async def row(self, table: str, index: int) -> Box | None:
        rows = await self._property(table, "NRows", "Table") or 0
        if not -rows <= index < rows:
            return None
        for column in range(await self._property(table, "NColumns", "Table") or 0):
            cell = await self._ask(table, "Table.GetAccessibleAt", "ii", index % rows, column)
            if cell and await self._states(cell[1]) >> _SHOWING & 1:
                return await self._box(cell[1])
        return None

    async def _filled_in(self, node: AccessibilityNode, states: int) -> AccessibilityNode:
        path = node.ref
        # Qt gives a password field the role's number, but the name of a plain one.
        if node.role == "textbox" and await self._ask(path, "Accessible.GetRole") == _PASSWORD_ROLE:
            node = replace(node, secret=True)
        if node.role in _FIELDS and not node.name:
            attributes: dict[str, str] = await self._ask(path, "Accessible.GetAttributes") or {}
            node = replace(node, name=attributes.get("placeholder-text", ""))
        if node.role in _FIELDS and not node.secret:
            node = replace(node, value=await self._ask(path, "Text.GetText", "ii", 0, -1) or "")
        elif node.role in ("checkbox", "radio"):
            node = replace(node, value="true" if states >> _CHECKED & 1 else "false")
        elif node.role == "combobox":
            node = replace(node, value=node.name, name="")
        elif node.role not in (*_FIELDS, "table"):
            return node
        relations = await self._ask(path, "Accessible.GetRelationSet") or ()
        labels = [label for kind, of in relations if kind == _LABELLED_BY for _, label in of]
        return replace(node, labels=tuple([await self._property(p, "Name") or "" for p in labels]))

    async def _children(self, path: str, count: int, box: Box) -> list[str]:
        if count <= _MANY_CHILDREN:
            return [child for _, child in await self._ask(path, "Accessible.GetChildren") or ()]
        # A long list: its headers, and the cells from the first to the last that can be seen.
        heights = range(round(box.y) + 2, round(box.bottom), 8)
        seen = await asyncio.gather(*(self._index_at(path, box.centre.x, y) for y in heights))
        columns = await self._property(path, "NColumns", "Table") or 1
        known = [index for index in seen if index >= columns] or [0]
        cells = range(max(min(known) - 2 * columns, 0), min(max(known) + 2 * columns, count))
        asked = (
            self._ask(path, "Accessible.GetChildAtIndex", "i", index)
            for index in sorted({*range(columns), *cells})
        )
        return [child[1] for child in await asyncio.gather(*asked) if child]

    async def _index_at(self, path: str, x: float, y: int) -> int:
        child = await self._ask(path, "Component.GetAccessibleAtPoint", "iiu", round(x), y, 0)
        return (child and await self._ask(child[1], "Accessible.GetIndexInParent")) or 0

    async def _states(self, path: str) -> int:
        words: list[int] = await self._ask(path, "Accessible.GetState") or []
        return sum(word << 32 * at for at, word in enumerate(words))

    async def _box(self, path: str) -> Box:
        return Box(*(await self._ask(path, "Component.GetExtents", "u", 0) or (0, 0, 0, 0)))

    async def _window_box(self, path: str) -> Box:
        """Java gives a window no place, but its one child fills it."""
        box = await self._box(path)
        child = box.empty and await self._ask(path, "Accessible.GetChildAtIndex", "i", 0)
        return await self._box(child[1]) if child else box

    def _property(self, path: str, name: str, of: str = "Accessible") -> asyncio.Future[Any]:
        get = ("org.freedesktop.DBus.Properties", "Get", "ss", f"org.a11y.atspi.{of}", name)
        return self._bus.call(self._app, path, *get)

    def _ask(
        self, path: str, method: str, types: str = "", *body: str | int
    ) -> asyncio.Future[Any]:
        interface, name = f"org.a11y.atspi.{method}".rsplit(".", 1)
        return self._bus.call(self._app, path, interface, name, types, *body)
