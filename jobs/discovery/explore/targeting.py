"""From an item on the screen to a target that will find it in another run."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from ....capabilities.model.targets import Locator, RowNumber, Scoped
from ....capabilities.values import templates
from ....capabilities.values.text import folded
from ....surfaces.discovery_protocol import Candidates, Item, Observer, Screen
from ....surfaces.protocol import Element
from ...replay.step_runner import StepRunner
from ..compile.samples import Samples
from ..compile.trail import Way
from ..compile.words import PLACEHOLDER, stems

_MAX_LOCATORS = 3
_ROW_VERBS = stems("add change choose delete details edit open pick remove select show view")
_TEXT_KEYS = ("name", "label", "text", "placeholder", "describe")


@dataclass(frozen=True, slots=True)
class DraftTarget:
    """Locators and a scope that find one element, and the element that they found."""

    target: tuple[Locator, ...]
    scope: Scoped
    element: Element
    offered: Candidates = field(default_factory=Candidates)


class Targeter:
    """Chooses locators for an item that do not depend on this run's data."""

    def __init__(self, runner: StepRunner, observer: Observer, samples: Samples, goal: str) -> None:
        self._runner = runner
        self._observer = observer
        self._samples = samples
        self._goal = stems(goal)

    async def target_for(
        self, item: Item, screen: Screen, *, reading: bool = False
    ) -> DraftTarget | None:
        """A target whose locators each match this item and nothing else, if there is one."""
        if item.described:
            return await self._target_by_description(item.name)
        offered = await self._observer.candidates(item)
        tries = list(self._scoped_locators(item, screen, offered, reading))
        # A scope that lets the best locator work is worth more than no scope.
        found = sorted(await self._unique(item, tries), key=lambda pair: pair[0])
        if found:
            # Where a list is missing, a fallback would find another, whose rows pass for its own.
            most = 1 if item.kind == "table" else None
            return replace(found[0][1], target=found[0][1].target[:most], offered=offered)
        if item.kind == "field" and offered.place.anonymous:
            return next(iter((await self.by_place(item, offered)).values()), None)
        return None

    async def by_place(self, item: Item, offered: Candidates) -> dict[Way, DraftTarget]:
        """Targets that find an item by the place of its line."""
        place, ways = offered.place, dict[Way, DraftTarget]()
        in_line = [one for raw in place.in_line if (one := self._as_template(raw, item, False))]
        frames = (None, item.frame) if item.frame else (None,)

        def rows(*numbers: RowNumber) -> list[tuple[Scoped, list[Locator]]]:
            return [
                (Scoped(within=(grid,), row_number=number, frame=frame), in_line)
                for grid in place.grids[:2]
                for number in numbers
                for frame in frames
            ]

        numbered = [(Scoped(frame=frame), list(place.numbered)) for frame in frames]
        tries: dict[Way, list[tuple[Scoped, list[Locator]]]] = {
            "row": rows(*place.numbers),
            "numbered": numbered if place.numbered else [],
            "last": rows("last"),
        }
        for way, scoped in tries.items():
            if scoped and (found := await self._unique(item, scoped)):
                # No fallbacks: where a line is missing, a label may find the total in its place.
                ways[way] = replace(found[0][1], target=found[0][1].target[:1], offered=offered)
        return ways

    async def _unique(
        self, item: Item, tries: Sequence[tuple[Scoped, list[Locator]]]
    ) -> list[tuple[bool, DraftTarget]]:
        """For each scope, whether its best locator failed, and those that find the item alone."""
        runner = self._runner
        purpose = "upload" if item.role == "file" else "see"
        finds = [
            runner.bindings.find((locator,), scope, purpose)
            for scope, locators in tries
            for locator in locators
        ]
        answers = iter(await runner.find(finds))
        candidates: list[tuple[bool, DraftTarget]] = []
        for scope, locators in tries:
            found = [next(answers) for _ in locators]
            unique = [
                (locator, one.matches[0][0])
                for locator, one in zip(locators, found, strict=True)
                if not one.ambiguous_scope and [e.ref for e in one.matches[0]] == [item.ref]
            ]
            if unique:
                target = tuple(locator for locator, _ in unique[:_MAX_LOCATORS])
                candidates.append(
                    (unique[0][0] != locators[0], DraftTarget(target, scope, unique[0][1]))
                )
        return candidates

    async def _target_by_description(self, words: str) -> DraftTarget | None:
        runner = self._runner
        target = (Locator(describe=words),)
        (found,) = await runner.find([runner.bindings.find(target, Scoped(), "act")])
        elements = found.matches[0]
        return DraftTarget(target, Scoped(), elements[0]) if len(elements) == 1 else None

    def _scoped_locators(
        self, item: Item, screen: Screen, offered: Candidates, reading: bool
    ) -> Iterator[tuple[Scoped, list[Locator]]]:
        samples = self._samples
        locators = [
            one for raw in offered.locators if (one := self._as_template(raw, item, reading))
        ]
        own = item.value if reading else item.name
        keys = [samples.template(cell) for cell in item.row if folded(cell) != folded(own)]
        rows = [key for key in keys if templates.only_name(key)]
        if item.line and offered.place.anonymous:
            # A line's number or its sum may equal an input by chance.
            keys = rows = []
        frames = (None, item.frame) if item.frame else (None,)
        if _uses_an_input(locators[:1]):
            # Any other locator would find this run's record, whatever the input.
            locators = [locator for locator in locators if _uses_an_input([locator])]
            if holding := self._link_holding_an_input(item):
                yield from ((Scoped(frame=frame), [holding]) for frame in frames)
        elif rows:
            in_row = _for_any_row(locators, item, screen)
            yield from ((Scoped(row=row, frame=frame), in_row) for row in rows for frame in frames)
            return
        yield from ((Scoped(frame=frame), locators) for frame in frames)
        for key in keys:
            if key in rows or (stems(key) and stems(key) <= self._goal):
                yield Scoped(row=key), locators
        for container in offered.containers:
            if within := self._as_template(container, item, False):
                yield Scoped(within=(within,)), locators

    def _link_holding_an_input(self, item: Item) -> Locator | None:
        """In a link such as "{code} - Blue widget", the other words are that record's own."""
        name = self._samples.template(item.name)
        held = PLACEHOLDER.findall(name)
        if item.role != "link" or len(held) != 1 or stems(name) <= self._goal | _ROW_VERBS:
            return None
        # Whole words only, so that "A-1" does not find "A-10".
        words = "concat(' ', normalize-space(translate(., ',:()#', '     ')), ' ')"
        return Locator(xpath=f"//a[contains({words}, concat(' ', '{held[0]}', ' '))]")

    def _as_template(self, locator: Locator, item: Item, reading: bool) -> Locator | None:
        """The locator as a template; None if it is built on this run's data."""
        samples = self._samples
        is_choice = item.kind not in ("field", "table") or item.role in ("radio", "checkbox")
        changes: dict[str, str] = {}
        for key, text in locator.model_dump(exclude_none=True).items():
            if not isinstance(text, str) or key == "role":
                continue
            plain, general = templates.literal(text), samples.template(text)
            if key not in _TEXT_KEYS and general != plain and item.kind != "table":
                return None
            changes[key] = general if is_choice and not (reading and key == "label") else plain
            if samples.redactor.text(changes[key]) != changes[key]:
                return None
            if reading and key in ("name", "text") and item.kind != "table":
                return None
        return locator.model_copy(update=changes)


def _uses_an_input(locators: Sequence[Locator]) -> bool:
    return any(templates.names(getattr(one, key) or "") for one in locators for key in _TEXT_KEYS)


def _for_any_row(locators: list[Locator], item: Item, screen: Screen) -> list[Locator]:
    """The locators that work in any record's row: a link's text often differs by record."""
    if item.kind != "control":
        return [locator for locator in locators if locator.text is None]
    repeated = sum(other.name == item.name and other.kind == "control" for other in screen.items)
    if item.role == "button" and not re.search(r"\d", item.name):
        return locators
    if repeated > 1 or stems(item.name) <= _ROW_VERBS:
        return [locator for locator in locators if not (locator.css and "href" in locator.css)]
    return [Locator(role=locator.role) for locator in locators if locator.role]
