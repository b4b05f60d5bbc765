"""A run that stands still, so that a person can look at its screen and try locators on it."""

import asyncio
from dataclasses import replace

from ....capabilities.model.steps import Step, walk
from ....capabilities.model.targets import Locator, Scoped, Target
from ....capabilities.redaction import REDACTED
from ....capabilities.runs.result import ErrorInfo, Fault
from ....capabilities.values.text import squeezed
from ....surfaces.explanations import ExplainsMatches
from ....surfaces.protocol import Element, Find, Found, Scope
from ..attempt import Attempt

_LOOK_S = 30
_LISTED = 5
"""A surface reports no more matches than this."""


async def pause(attempt: Attempt, step: Step | None, error: ErrorInfo | None = None) -> None:
    """Show the run to its debugger, if it has one: before a step, or after a failure."""
    debugger, profile = attempt.job.debugger, attempt.profile
    if debugger is None:
        return
    of_profile = walk((*(profile.login.steps if profile.login else ()), *profile.reset))
    if error is None and any(step is other for other in of_profile):
        return
    with attempt.clock.stopped():
        await debugger(Pause(attempt, step, error))
    attempt.prefetch.forget()


class Pause:
    """The `PausedRun` that a debugger gets. It sends no input, and all its text is redacted."""

    def __init__(self, attempt: Attempt, step: Step | None, error: ErrorInfo | None) -> None:
        self._attempt = attempt
        self.step = step
        self.error = error

    async def page(self) -> str:
        snapshot = await self._attempt.recorder.snapshot()
        withheld = "The screen is not listed: it is busy, or may show a sensitive output."
        return snapshot.text() if snapshot else withheld

    async def screenshot(self) -> str | None:
        return (await self._attempt.recorder.screenshot("pause", self.step)).path

    async def try_target(self, target: Target, scoped: Scoped) -> list[str]:
        lines: list[str] = []
        try:
            find = self._attempt.bindings.find(target, scoped)
            async with asyncio.timeout(_LOOK_S):
                for locator in find.locators:
                    lines += await self._try(locator, find.scope)
        except Fault as fault:
            lines.append(str(fault))
        except TimeoutError:
            lines.append("The app did not answer.")
        return self._attempt.bindings.redactor.texts(lines)

    async def _try(self, locator: Locator, scope: Scope) -> list[str]:
        find = Find((locator,), scope, "act", to_read=True)
        found = await self._look(find)
        elements = found.matches[0] if found.matches else ()
        if not elements:
            return [f"{locator} matches nothing.", *await self._why_not(find)]
        count = f"{_LISTED} or more" if len(elements) >= _LISTED else len(elements)
        if len(elements) > 1:
            head = f"matches {count} elements, so a step would stop. Add row, within or frame."
        elif found.ambiguous_scope:
            head = "matches 1 element, but several parts fit its scope, so a step would stop."
        else:
            head = "matches 1 element."
        return [f"{locator} {head}", *[f"  {await self._describe(e, locator)}" for e in elements]]

    async def _look(self, find: Find) -> Found:
        return (await self._attempt.surface.look((), (find,))).found[0]

    async def _describe(self, element: Element, locator: Locator) -> str:
        surface, words = self._attempt.surface, element.role or "element"
        if element.names:
            words += f' "{self._cut(element.names[0])}"'
        if element.value and element.value not in element.names:
            is_hidden = self._attempt.recorder.holds_sensitive_entry(element)
            words += f', showing "{REDACTED if is_hidden else self._cut(element.value)}"'
        words += f", at {element.box[0]:.0f},{element.box[1]:.0f}"
        if element.blocked:
            words += f", {element.blocked}"
        if isinstance(surface, ExplainsMatches):
            return f"{words}: {await surface.why_matched(element, locator)}"
        return f"{words}: found by {element.found_by}" if element.found_by else words

    async def _why_not(self, find: Find) -> list[str]:
        surface = self._attempt.surface
        if find.scope != Scope() and any((await self._look(replace(find, scope=Scope()))).matches):
            return ["  It matches outside the row, within or frame that is given."]
        if isinstance(surface, ExplainsMatches) and await surface.matches_hidden(find.locators[0]):
            return ["  It matches an element that is hidden. An earlier step may have to show it."]
        snapshot = await self._attempt.recorder.snapshot()
        return [
            f"  near it: {line}" for line in (snapshot.nearest(find.locators) if snapshot else ())
        ]

    def _cut(self, text: str) -> str:
        """Cut after redacting, or half of a sensitive value could be left."""
        return squeezed(self._attempt.bindings.redactor.text(text))[:80]
