"""Events, screenshots and snapshots, redacted before they leave the engine."""

import asyncio
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import NamedTuple, cast

from pydantic import JsonValue

from ...capabilities.model.steps import Step, walk
from ...capabilities.model.targets import Locator
from ...capabilities.runs.result import ErrorInfo, Fault
from ...capabilities.values.text import squeezed
from ...surfaces.discovery_protocol import Observable, Observer
from ...surfaces.protocol import Element, Find, Mask, Surface
from .bindings import Bindings
from .debug.snapshot import Snapshot
from .job import Job
from .journal import Fact, Journal

_CAPTURE_S = 10
_EXCERPT = 400
_WITHHELD = "(the text is left out, since it may hold a sensitive output)"


class Screenshot(NamedTuple):
    """A stored picture's path in the evidence; None if it could not be taken."""

    path: str | None
    text: str
    """The start of what the screen said."""


class Recorder:
    """Writes an attempt's events, screenshots and error, with sensitive values masked."""

    def __init__(self, job: Job, bindings: Bindings, surface: Surface, journal: Journal) -> None:
        self._capability = job.capability
        self._show_fields = job.profile.show_fields
        self._bindings = bindings
        self._surface = surface
        self._journal = journal
        self._shots = 0
        self._observer: Observer | None = None
        self._sensitive_fields: dict[Find, None] = {}
        self._sensitive_refs: set[str] = set()

    @property
    def sensitive(self) -> tuple[str, ...]:
        return self._bindings.redactor.spellings

    def event(self, kind: str, step: Step | None = None, **detail: JsonValue) -> None:
        given: JsonValue = {key: value for key, value in detail.items() if value is not None}
        redacted = cast(dict[str, JsonValue], self._bindings.redactor.json(given))
        self._journal.event(kind, step and step.id, redacted)

    def report(self, fact: Fact) -> None:
        self._journal.report(fact)

    def note_sensitive_entry(self, find: Find | None, element: Element | None) -> None:
        """A field may respell a value beyond recognition, so the field itself has to be hidden."""
        if find is None or element is None or self._surface.traits.slow_finds:
            self._show_fields = False
        else:
            self._sensitive_fields[Find(find.locators)] = None
        if element is not None:
            self._sensitive_refs.add(element.ref)

    def holds_sensitive_entry(self, element: Element) -> bool:
        return element.ref in self._sensitive_refs

    async def screenshot(self, why: str, step: Step | None) -> Screenshot:
        """A screen that can't be captured or stored costs the run nothing but the picture."""
        redactor = self._bindings.redactor
        # Before its action, a step's screen is not yet the one that the next steps read.
        due = [] if why in ("before", "approval") else self._due_reads(step)
        lost = await self._misses_any(due)
        fields = lost or not self._show_fields
        finds = (*self._finds(self._sensitive_reads()), *(() if fields else self._sensitive_fields))
        mask = Mask(
            redactor.spellings,
            finds,
            all_text=lost,
            fields=fields,
            needs_text=why not in ("before", "after"),
        )
        try:
            async with asyncio.timeout(_CAPTURE_S):
                capture = await self._surface.capture(mask)
            self._shots += 1
            name = "-".join(filter(None, (f"{self._shots:02}", step and step.id[:30], why)))
            path = await self._journal.attach(f"{name}.png", capture.png)
        except (Fault, OSError) as error:
            self.event("screenshot_failed", step, why=why, reason=str(error) or "timed out")
            return Screenshot(None, "")
        self._journal.event("screenshot", step and step.id, {"why": why, "file": path})
        if lost or self._awaits_others(due):
            return Screenshot(path, _WITHHELD)
        # Cut after redacting, or half of a sensitive value could be left.
        return Screenshot(path, redactor.text(squeezed(capture.text))[:_EXCERPT])

    def error(
        self, fault: Fault, step: Step | None, shot: Screenshot, url: str | None
    ) -> ErrorInfo:
        redact = self._bindings.redactor.text
        screen = ": ".join(filter(None, (url, shot.text)))
        return ErrorInfo(
            code=fault.code,
            step=step and step.id,
            message=redact(str(fault)),
            expected=fault.expected and redact(fault.expected),
            observed=redact(fault.observed if fault.observed is not None else screen) or None,
            screenshot=shot.path,
        )

    async def snapshot(self) -> Snapshot | None:
        """None if the screen can't be listed, or may show a sensitive output that is not known."""
        if not isinstance(self._surface, Observable) or self._may_show_unknown_output():
            return None
        self._observer = self._observer or self._surface.observer()
        try:
            async with asyncio.timeout(_CAPTURE_S / 2):
                screen = await self._observer.observe()
                hidden = await self._sensitive_field_refs()
        except (Fault, TimeoutError):
            return None
        return Snapshot(screen, self._bindings.redactor, hidden_fields=hidden)

    async def with_snapshot(self, error: ErrorInfo, sought: Sequence[Locator]) -> ErrorInfo:
        """Add the nearest candidates, and keep the page as text."""
        # What a shared screen shows may not leave its machine.
        keeps_page = not self._surface.traits.shared_screen
        snapshot = await self.snapshot() if sought or keeps_page else None
        if snapshot is None:
            return error
        path = None
        with suppress(Fault, OSError):
            name = f"{self._shots:02}-snapshot.txt"
            path = (
                await self._journal.attach(name, snapshot.text().encode()) if keeps_page else None
            )
        return error.model_copy(update={"candidates": snapshot.nearest(sought), "snapshot": path})

    async def _sensitive_field_refs(self) -> set[str] | None:
        """None stands for every field."""
        if not self._show_fields:
            return None
        view = await self._surface.look((), list(self._sensitive_fields))
        matches = [elements for found in view.found for elements in found.matches]
        if any(len(elements) > 1 for elements in matches):
            return None  # a look lists only the first few
        return self._sensitive_refs | {element.ref for some in matches for element in some}

    def _may_show_unknown_output(self) -> bool:
        """A list may have more pages, so its values are never all known."""
        outputs = self._capability.outputs
        is_list = (outputs[s.output or ""].type == "list" for s in self._sensitive_reads())
        return self._awaits_others([]) or any(is_list)

    def _sequences(self) -> list[list[Step]]:
        capability = self._capability
        sequences = [
            capability.steps,
            *(outcome.steps for outcome in capability.outcomes.values()),
            *(each.do for each in capability.interruptions.values()),
            *(commit.reconcile.steps for commit in capability.commits if commit.reconcile),
        ]
        return [list(walk(steps)) for steps in sequences]

    def _is_sensitive_read(self, step: Step) -> bool:
        spec = self._capability.outputs.get(step.output or "")
        return bool(step.target and spec and spec.holds_sensitive)

    def _sensitive_reads(self) -> list[Step]:
        """Their values may be on the screen before they are read."""
        return [s for steps in self._sequences() for s in steps if self._is_sensitive_read(s)]

    def _finds(self, steps: Iterable[Step]) -> tuple[Find, ...]:
        finds: list[Find] = []
        for step in steps:
            with suppress(Fault):
                finds.append(self._bindings.find(step.target or (), step))
        return tuple(finds)

    def _due_reads(self, step: Step | None) -> list[Step]:
        """The sensitive reads whose values should be on the screen at this step."""
        near = (s for steps in self._sequences() for s in _on_the_same_screen(step, steps))
        return [s for s in near if s.action == "read" and self._is_sensitive_read(s)]

    def _awaits_others(self, due: list[Step]) -> bool:
        """Redaction finds only values that it knows, and an unread one may stand anywhere."""
        known = {*self._bindings.outputs, *(step.output for step in due)}
        return any(s.action == "read" and s.output not in known for s in self._sensitive_reads())

    async def _misses_any(self, reads: list[Step]) -> bool:
        finds = self._finds(reads)
        if not finds:
            return False
        try:
            async with asyncio.timeout(_CAPTURE_S / 2):
                view = await self._surface.look((), finds)
        except (Fault, TimeoutError):
            return True
        return not all(any(found.matches) for found in view.found)


def _on_the_same_screen(step: Step | None, steps: list[Step]) -> list[Step]:
    """The step, and those after it up to the next that may leave its screen."""
    if step is not None and step not in steps:
        return []
    start = 0 if step is None else steps.index(step) + 1
    later = takewhile(lambda each: not each.spec.sends, steps[start:])
    return [*([step] if step else []), *later]
