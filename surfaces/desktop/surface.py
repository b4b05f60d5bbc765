"""The Surface protocol, for one app on this machine's screen."""

import asyncio
import threading
import time
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import suppress
from typing import TypeVar

import numpy as np

from ...capabilities.model.surfaces import SURFACES
from ...capabilities.runs.live_view import Frame, OperatorInput
from ...capabilities.runs.result import Fault
from ...capabilities.values.text import folded
from ..discovery_protocol import Observer
from ..protocol import (
    Act,
    Acted,
    Capture,
    Element,
    Find,
    Found,
    InputGuard,
    Mask,
    NotActed,
    RequestGate,
    TextProbe,
    Timer,
    View,
)
from . import live_view
from .find.by_model import ModelLocator, ModelNeeded
from .find.finder import FALLBACK_DELAY_S, Finder
from .find.key_target import field_with_key, key_target
from .find.match import Match
from .input.actions import DesktopAction
from .input.app_waits import AppWaits
from .input.devices import InputBlocked, InputDevices, in_corner
from .input.scrolling import ScrollSearch
from .machine import Machine
from .observer import DesktopObserver
from .screen import masking
from .screen.geometry import Picture, Point
from .screen.image import encoded
from .screen.scene import Scene
from .screen.window_tracker import WindowTracker
from .system.protocol import AppBusy, DesktopWindow

T = TypeVar("T")

_POLL_S = 0.03
_FRAME_S = 0.2
_FOCUS_S = 5.0
_HELD_S = 15.0
"""An operator who holds a button and sends nothing for this long has dropped out."""
_REPEATABLE = ("fill", "fill_by_keys", "read", "read_table")
_MAX_TEXT = 20_000


class DesktopSurface:
    """An app's window on the machine's own screen."""

    traits = SURFACES["desktop"]

    def __init__(self, machine: Machine, app: str, window: str) -> None:
        self._machine = machine
        self._tracker = WindowTracker(machine, window)
        self._model_locator = ModelLocator(machine, app, self._is_sensitive)
        self._finder = Finder(machine, self._model_locator)
        self._input_guard: InputGuard | None = None
        self._aborted = self._closed = False
        self._looked_at = 0.0
        self._window: DesktopWindow | None = None
        """The one that the latest look saw."""
        self._matches: dict[Element, Match] = {}
        self._unverified: dict[Element, Match] = {}
        self._click: Point | None = None
        self._operator = live_view.OperatorInputs(machine.system)
        self._release_timer: asyncio.TimerHandle | None = None
        self._unseen: Find | None = None
        """A target that the latest look missed, and that scrolling may bring into view."""
        self._search: ScrollSearch | None = None

    async def begin(self, gate: RequestGate, *, fresh: bool = False) -> None:
        self._input_guard, self._aborted = gate.input_guard, False
        self._unverified.clear()
        if await self._machine.call(lambda: in_corner(self._machine.system)):
            # Otherwise one emergency stop would abort every run in the queue.
            raise Fault("surface_lost", "The pointer is in a corner of the screen. Move it out.")
        await self._machine.call(self._tracker.attach)
        await self._machine.call(self._sent_input)

    async def keep_login(self) -> None:
        """Nothing to save: a desktop app keeps its own login."""

    async def end(self) -> None:
        """A desktop app's requests cannot be intercepted, so only a held button is stopped."""
        self._release_soon()

    async def timers(self) -> Sequence[Timer]:
        return ()

    async def look(self, texts: Sequence[TextProbe], finds: Sequence[Find]) -> View:
        while True:
            try:
                view = await self.read_scene(lambda scene: self._view(scene, texts, finds))
            except ModelNeeded as question:
                await self._ask(question)
            else:
                if self._unseen is not None:
                    await self._machine.call(self._scroll_on)
                return view

    async def read_scene(self, read: Callable[[Scene], T]) -> T:
        """Call `read` once the app is in front and responsive, and again if the screen changed
        meanwhile."""
        began = time.monotonic()
        while not (seen := await self._machine.call(lambda: self._try(read, began))):
            await self._pause(_POLL_S)
        return seen[0]

    async def changed(self, timeout_s: float) -> None:
        deadline = time.monotonic() + timeout_s
        while (left_s := deadline - time.monotonic()) > 0:
            await self._machine.call(self._tracker.snapshot)
            if self._tracker.changed_since(self._looked_at):
                return
            await self._pause(min(2 * _POLL_S, left_s))

    async def act(self, act: Act) -> Acted:
        abandoned = threading.Event()
        try:
            return await self._machine.call(lambda: self._act(act, abandoned))
        finally:
            abandoned.set()

    async def learn(self, element: Element | None, *, right: bool) -> None:
        for each in list(self._unverified) if element is None else [element]:
            if match := self._unverified.pop(each, None):
                await asyncio.to_thread(self._model_locator.learn, match, right=right)

    async def capture(self, mask: Mask) -> Capture:
        def capture() -> Capture:
            scene = self._tracker.snapshot()
            if scene is None:
                raise Fault("surface_lost", "The app has no window.")
            if not self._machine.system.responds(scene.window, 2):
                raise AppBusy
            hidden = masking.showing(mask.values, scene)
            if mask.fields:
                hidden += masking.entries(scene)
            if mask.all_text:
                hidden += masking.texts(scene)
            for find in mask.finds:
                hidden += [s.box for found in self._finder.find(find, scene)[0] for s in found]
            picture = masking.app_only(scene)
            masking.cover(picture, hidden)
            if self._click is not None:
                masking.mark(picture, self._click)
            return Capture(encoded(picture.pixels), masking.visible_text(scene, hidden)[:_MAX_TEXT])

        while True:
            with suppress(AppBusy):
                return await self._machine.call(capture)

    async def frames(self) -> AsyncGenerator[Frame]:
        last: Picture | None = None

        def frame() -> Frame | None:
            nonlocal last
            if scene := self._tracker.snapshot(fresh=True):
                before, last = last, masking.app_only(scene, blur_behind=False)
                if before is None or not np.array_equal(before.pixels, last.pixels):
                    return live_view.frame_of(last, scene.window.title)
            return None

        try:
            while True:
                if new := await self._machine.call(frame):
                    yield new
                await asyncio.sleep(_FRAME_S)
        finally:
            self._release_soon()

    async def apply(self, event: OperatorInput) -> None:
        def apply() -> None:
            system, deadline = self._machine.system, time.monotonic() + 1
            while not self._tracker.in_front() and time.monotonic() < deadline:
                time.sleep(_POLL_S)
            if window := self._tracker.window():
                self._sent_input()
                devices = InputDevices(system, window, self._may_send)
                with suppress(InputBlocked):
                    self._operator.send(event, devices, lambda: system.responds(window, 5))

        with suppress(Fault):
            await self._machine.call(apply)
        if self._release_timer is not None:
            self._release_timer.cancel()
        if self._operator.held:
            self._release_timer = asyncio.get_running_loop().call_later(_HELD_S, self._release_soon)

    def observer(self) -> Observer:
        return DesktopObserver(self.read_scene)

    @property
    def model(self) -> str | None:
        return self._machine.vision and self._machine.vision.name

    async def consult(self, prompt: str) -> str:
        vision, guard = self._machine.vision, self._input_guard
        assert vision and guard
        picture = await self.read_scene(self._for_model)
        with self._machine.timings.timing("model"):
            reply = await vision.ask(picture, prompt)
        guard.note("model", reply=reply)
        return reply

    async def close(self) -> None:
        """Returns once no more input can leave."""
        self._closed = True
        with suppress(Fault):
            await self._machine.call(self._operator.release)

    async def _pause(self, most_s: float) -> None:
        if self._input_guard and self._input_guard.attended:
            await asyncio.sleep(most_s)  # the screen's thread stays free for the operator
        else:
            await self._machine.call(lambda: self._tracker.pause(most_s))

    def _try(self, read: Callable[[Scene], T], began: float) -> tuple[T] | None:
        tracker = self._tracker
        if not (self._input_guard and self._input_guard.attended):
            self._operator.release()
            self._check_corner()
            if not tracker.in_front() and tracker.window() and self._input_guard:
                if time.monotonic() - began > _FOCUS_S:
                    raise Fault("surface_lost", "The app could not be brought to the front.")
                return None
        # An app that moves for ever is read as it is, but each look first gives it a moment.
        lenient = tracker.never_settles and time.monotonic() - began > 1
        try:
            scene = tracker.ready() if lenient else tracker.still_scene()
            if scene is None:
                return None
            self._looked_at = time.monotonic()
            seen = read(scene)
        except AppBusy:
            return None
        after = tracker.ready()
        if not lenient and (after is None or tracker.changed_since(self._looked_at)):
            return None
        self._window = scene.window
        return (seen,)

    def _view(self, scene: Scene, texts: Sequence[TextProbe], finds: Sequence[Find]) -> View:
        if len(self._matches) > 200:
            self._matches.clear()
        found: list[Found] = []
        self._unseen = None
        for find in finds:
            if find.key is not None and find.purpose == "see":
                found.append(Found(((key_target(find.key, scene),),)))
                continue
            matches, ambiguous = self._finder.find(find, scene)
            # Only a step's first target: scrolling to where a drag ends would lose its start.
            if not any(matches) and find is _first_needed(finds):
                self._unseen = find if self._finder.may_be_out_of_sight(find) else None
            elements = [{_element(m, find, scene): m for m in some[:5]} for some in matches]
            for some in elements:
                self._matches |= some
            found.append(Found(tuple(map(tuple, elements)), ambiguous))
        held = tuple(self._finder.contains(probe, scene) for probe in texts)
        window = scene.window
        # Under another app's window, what seems absent may only be hidden from OCR.
        settled = not (scene.covered and scene.nodes is None)
        return View("", window.title, str(window.id), settled, None, held, tuple(found))

    def _scroll_on(self) -> None:
        """Scroll once in search of the missing target. The engine's next look sees the result."""
        guard, scene, find = self._input_guard, self._tracker.scene, self._unseen
        if guard is None or guard.attended or scene is None or find is None:
            return
        with suppress(InputBlocked, AppBusy):
            if self._search is None:
                # An app that is still drawing may be about to show it.
                if self._tracker.changed_since(time.monotonic() - FALLBACK_DELAY_S):
                    return
                self._search = ScrollSearch(scene, self._finder.within(find.scope, scene)[0])
            devices = InputDevices(self._machine.system, scene.window, self._may_send)
            if self._search.advance(scene, devices):
                self._tracker.sent_input()
            else:
                self._search = None

    def _release_soon(self) -> None:
        if self._operator.held:
            self._machine.call_soon(self._operator.release)

    async def _ask(self, question: ModelNeeded) -> None:
        vision, guard = self._machine.vision, self._input_guard
        assert vision and guard
        with suppress(AppBusy), guard.untimed():
            picture = await self._machine.call(lambda: self._for_model(question.scene))
            with self._machine.timings.timing("model"):
                model_answer = await vision.point_at(question.words, picture)
            guard.note(
                "model",
                words=question.words,
                reply=model_answer.reply,
                refusal=model_answer.refusal,
            )
            await self._machine.call(
                lambda: self._model_locator.take(question, model_answer, picture)
            )

    def _for_model(self, scene: Scene) -> Picture:
        picture = masking.app_only(scene)
        sensitive = self._input_guard.sensitive if self._input_guard else ()
        masking.cover(picture, [*masking.showing(sensitive, scene), *masking.passwords(scene)])
        return picture

    def _act(self, act: Act, abandoned: threading.Event) -> Acted:
        def raise_if_abandoned() -> None:
            if abandoned.is_set():
                raise Fault("timeout", "The action was abandoned.")

        def may_send() -> None:
            raise_if_abandoned()
            self._check_corner()
            self._may_send()

        target = act.element and self._matches.get(act.element)
        if self._window is None or (act.element and target is None):
            raise NotActed("The element is no longer known.")
        devices = InputDevices(self._machine.system, self._window, may_send)
        waits = AppWaits(self._machine.system, self._tracker, self._window, raise_if_abandoned)
        action = DesktopAction(self._machine, self._finder, devices, waits)
        drop = act.to and self._matches.get(act.to)
        try:
            acted = action.perform(act, target, drop, sensitive=self._is_sensitive(act.text))
        except InputBlocked as reason:
            # A fill or a read can safely start again. Other half-sent input cannot be undone.
            if devices.sent and (act.commit or act.kind not in _REPEATABLE):
                raise Fault("surface_lost", f"The action was cut short. {reason}") from None
            raise NotActed(str(reason)) from None
        finally:
            self._sent_input()
        self._click = target and target.box.centre
        if act.element and target and target.memory:
            self._unverified[act.element] = target
        return acted

    def _sent_input(self) -> None:
        self._tracker.sent_input()
        self._finder.sent_input()
        self._search = None

    def _may_send(self) -> None:
        if self._closed or self._input_guard is None:
            raise Fault("surface_lost", "The session is closed.")
        self._input_guard.before_input()

    def _check_corner(self) -> None:
        self._aborted = self._aborted or (
            self._input_guard is not None and in_corner(self._machine.system)
        )
        if self._aborted:
            raise Fault("cancelled", "The pointer was moved to a corner of the screen, to abort.")

    def _is_sensitive(self, text: str) -> bool:
        values = self._input_guard.sensitive if self._input_guard else ()
        return any(folded(value) in folded(text) for value in values)


def _element(match: Match, find: Find, scene: Scene) -> Element:
    return match.element() if find.key is None else field_with_key(find.key, match, scene)


def _first_needed(finds: Sequence[Find]) -> Find | None:
    return next((find for find in finds if find.purpose == "act" or find.to_read), None)
