"""The Surface protocol over an in-memory app."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from dataclasses import replace
from functools import partial
from typing import assert_never

from ...capabilities.model.surfaces import SURFACES, Traits
from ...capabilities.runs.live_view import Frame, OperatorInput
from ...capabilities.runs.result import Fault
from ..protocol import (
    Act,
    Acted,
    Capture,
    DialogAnswer,
    File,
    Find,
    Mask,
    NotActed,
    Request,
    RequestGate,
    TextProbe,
    Timer,
    View,
)
from . import query
from .network import App, Network
from .nodes import Node, visible_text
from .window import Window

LIKE_A_BROWSER = SURFACES["memory"]
LIKE_A_DESKTOP = Traits(sees_requests=False, shared_screen=True)

_ROUND_TRIP_S = 0.003


class MemorySurface:
    """One session with an in-memory app. Make it on the loop that will run it.

    A script's request keeps the page unsettled for `patience_s` at most, after which it is taken
    for a long poll. It has no pixels, so captures and frames hold only text.
    """

    def __init__(self, app: App, traits: Traits = LIKE_A_BROWSER, patience_s: float = 7) -> None:
        self.traits = traits
        self.network = Network(app, gated=traits.sees_requests)
        self.window = Window(self.network, patience_s if traits.sees_requests else 0)
        self._seen = (0, False)
        self._has_waited = False
        self._closed = False

    def close(self) -> None:
        """As when the browser is killed. What has reached the app still takes its course."""
        self._closed, self.network.gate = True, None
        self.window.close()

    async def begin(self, gate: RequestGate, *, fresh: bool = False) -> None:
        self._check_open()
        if not self.traits.shared_screen:
            self.window.clear()
        self.network.gate, self.network.fresh = gate, fresh

    async def end(self) -> None:
        self.network.gate = None

    async def keep_login(self) -> None:
        """An in-memory app keeps its logins itself."""

    async def look(self, texts: Sequence[TextProbe], finds: Sequence[Find]) -> View:
        window = self.window
        # Most looks follow a wait in which nothing happened, and a turn of the loop is their cost.
        if not self._has_waited:
            await asyncio.sleep(_ROUND_TRIP_S)
        self._has_waited = False
        await self._loaded()
        page, settled = window.page, not window.busy_for()
        self._seen = (window.changes, settled)
        return View(
            url=page.url,
            title=page.title,
            document=str(window.loads),
            settled=settled,
            status=page.status if self.traits.sees_requests else None,
            texts=tuple(query.has_text(page, probe) for probe in texts),
            found=tuple(query.find(page, find) for find in finds),
            invalid=page.invalid if self.traits.sees_requests else None,
        )

    async def changed(self, timeout_s: float) -> None:
        self._check_open()
        window, (changes, settled) = self.window, self._seen
        if changes == window.changes:
            await window.wait(timeout_s if settled else min(timeout_s, window.busy_for()))
            self._has_waited = timeout_s > 0 and changes == window.changes
        # A look may fail, and the next wait must not end for the same change again.
        self._seen = (window.changes, not window.busy_for())

    async def act(self, act: Act) -> Acted:
        self._check_open()
        if act.kind == "goto":
            loads = self.window.loads
            self.window.navigate(Request("GET", act.text))
            await self._loaded()
            if self.window.loads == loads:
                raise Fault("app_unreachable", "The page was held back.")
            return Acted()
        await asyncio.sleep(_ROUND_TRIP_S / 2)
        self._check_open()
        acted = self._act_on(self._node(act), act)
        await asyncio.sleep(_ROUND_TRIP_S / 2)
        return acted

    async def timers(self) -> Sequence[Timer]:
        self._check_open()
        return self.window.page.timers() if self.traits.sees_requests else ()

    async def capture(self, mask: Mask) -> Capture:
        self._check_open()
        page = self.window.page
        found = (query.find(page, find) for find in mask.finds)
        masked = {element.ref for each in found for some in each.matches for element in some}
        shown = visible_text(page.nodes)
        for node in page.visible:
            if node.ref in masked:
                shown = shown.replace(node.text, "")
        return Capture(b"", shown)

    async def frames(self) -> AsyncGenerator[Frame]:
        window = self.window
        while True:
            self._check_open()
            page, changes = window.page, window.changes
            height = len(page.visible) * query.LINE_HEIGHT
            yield Frame(
                jpeg="", width=200, height=height, url=page.url, title=page.title,
                dialog=window.dialog,
            )  # fmt: skip
            if changes == window.changes:
                await window.wait()

    async def apply(self, event: OperatorInput) -> None:
        self._check_open()
        page = self.window.page
        line, focus = int(event.y // query.LINE_HEIGHT), page.focus
        if event.type == "dialog":
            self.window.answer_dialog(DialogAnswer(event.accept, event.text))
        elif event.type in ("click", "up") and line < len(page.visible):
            self._click(page.visible[line])
        elif event.type == "key":
            self._press(event.key)
        elif event.type == "text" and focus:
            self._enter(focus, focus.value + event.text)
        elif event.type == "choose" and focus:
            self._enter(focus, focus.options[event.index])

    def centre_of(self, name: str) -> tuple[float, float] | None:
        """Where a person would click for the control of this name."""
        lines = (at for at, node in enumerate(self.window.page.visible) if node.name == name)
        return next(((100, (at + 0.5) * query.LINE_HEIGHT) for at in lines), None)

    def _check_open(self) -> None:
        if self._closed:
            raise Fault("surface_lost", "The session is closed.")

    async def _loaded(self) -> None:
        while self.window.navigating or self.window.dialog:
            await self.window.wait()
        self._check_open()
        if self.window.unreachable:
            raise Fault("app_unreachable", "The app closed the connection without an answer.")

    def _node(self, act: Act) -> Node | None:
        page = self.window.page
        if act.element is None:
            return page.focus
        node = next((node for node in page.visible if node.ref == act.element.ref), None)
        if node is None or (node.covered and act.kind not in ("read", "read_table")):
            raise NotActed("The element was replaced or covered.")
        return node

    def _act_on(self, node: Node | None, act: Act) -> Acted:
        self.window.page.invalid = None
        if act.kind == "press":
            self.window.page.focus = node
            self._press(act.text)
            return Acted()
        if node is None:
            return Acted()
        match act.kind:
            case "goto" | "hover":
                pass
            case "click" | "double_click":
                self._click(node)
            case "right_click":
                self.window.page.run(node.on_right_click, by_input=True)
            case "drag":
                onto = self._node(replace(act, element=act.to))
                if onto and onto.on_drop:
                    self.window.page.run(partial(onto.on_drop, node), by_input=True)
            case "scroll":
                if act.wheel and node.on_wheel:
                    self.window.page.run(partial(node.on_wheel, *act.wheel), by_input=True)
            case "download":
                return Acted(file=File(node.name, node.value.encode()))
            case "read":
                return Acted(node.value or node.text)
            case "read_table":
                return Acted(table=query.read_table(self.window.page, node, act.listing))
            case "fill" | "fill_by_keys" | "type" | "select" | "check" | "uncheck" | "upload":
                self._enter(node, _entered(node, act))
                return Acted(node.value)
            case _:
                assert_never(act.kind)
        return Acted()

    def _click(self, node: Node) -> None:
        page = self.window.page
        if node.disabled or node.covered:
            return
        page.focus = node
        if node.role == "checkbox":
            self._enter(node, str(node.value != "true").lower())
        elif node.on_click is None and node.destination:
            page.go(node.destination)
        else:
            page.run(node.on_click, by_input=True)

    def _press(self, chord: str) -> None:
        page = self.window.page
        if chord == "Backspace" and page.focus:
            self._enter(page.focus, page.focus.value[:-1])
        else:
            page.run(page.on_key.get(chord), by_input=True)

    def _enter(self, node: Node, value: str) -> None:
        page = self.window.page
        page.focus, node.value = node, value
        page.run(node.on_change, by_input=True)


def _entered(node: Node, act: Act) -> str:
    """What a field holds after this input."""
    if act.kind in ("fill", "fill_by_keys"):
        return act.text
    if act.kind == "type":
        return node.value + act.text
    if act.kind in ("check", "uncheck"):
        return str(act.kind == "check").lower()
    if act.kind == "upload" and act.file:
        return act.file.name
    if act.kind == "select":
        chosen = act.options or (act.text,)
        if missing := [option for option in chosen if option not in node.options]:
            raise NotActed(f'The list has no option "{missing[0]}".')
        return ", ".join(chosen)
    raise Fault("internal_error", f'The in-memory surface has no action "{act.kind}".')
