"""One look that also answers for the steps that follow it with no action in between."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from ....capabilities.runs.result import Fault
from ....surfaces.protocol import Find, Found, Surface, TextProbe, View
from .probes import Probes

_FRESH_S = 0.03
"""About what a look takes to come back on a busy worker, so an answer is never older than usual."""


@dataclass(slots=True)
class _Answers:
    view: View
    texts: dict[TextProbe, bool]
    found: dict[Find, Found]
    uses: int
    until: float


class Prefetch:
    """Adds the next steps' questions to a look, and answers them from it while it is fresh."""

    def __init__(self, surface: Surface) -> None:
        self._surface = surface
        self._expected: Sequence[Probes] = ()
        self._answers: _Answers | None = None

    def expect(self, looks: Sequence[Probes]) -> None:
        """These are likely to come right after the next look."""
        self._expected, self._answers = looks, None

    def forget(self) -> None:
        """The screen was acted on, or waited for."""
        self.expect(())

    async def look(self, probes: Probes) -> View:
        if view := self._recall(probes):
            return view
        expected = self._expected
        self.forget()
        if expected:
            # A later step's bad selector is that step's fault, and is raised when it comes.
            try:
                return await self._look_ahead(probes, expected)
            except Fault as fault:
                if fault.code != "target_not_found":
                    raise
        return await self._surface.look(probes.texts, probes.finds)

    async def _look_ahead(self, probes: Probes, expected: Sequence[Probes]) -> View:
        texts = [*probes.texts, *{t for e in expected for t in e.texts}.difference(probes.texts)]
        later = list({f for e in expected for f in e.finds}.difference(probes.finds))
        asked = [*probes.finds, *(replace(find, in_place=True) for find in later)]
        view = await self._surface.look(texts, asked)
        if view.settled:
            pairs = zip((*probes.finds, *later), view.found, strict=True)
            self._answers = _Answers(
                view,
                dict(zip(texts, view.texts, strict=True)),
                {find: found for find, found in pairs if not _is_covered(found)},
                uses=len(expected),
                until=asyncio.get_running_loop().time() + _FRESH_S,
            )
        return view

    def _recall(self, probes: Probes) -> View | None:
        answers = self._answers
        if answers and answers.uses and asyncio.get_running_loop().time() < answers.until:
            answers.uses -= 1
            with suppress(KeyError):
                return replace(
                    answers.view,
                    texts=tuple(answers.texts[text] for text in probes.texts),
                    found=tuple(answers.found[find] for find in probes.finds),
                )
        return None


def _is_covered(found: Found) -> bool:
    """It may only be out of view, which the step's own look mends."""
    return any(element.blocked == "covered" for some in found.matches for element in some)
