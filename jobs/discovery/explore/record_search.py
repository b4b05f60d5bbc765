"""Looks for the record that a discovery has just written, and makes a reconcile of the search.

It only follows links and sends search forms. A search counts if it shows the sample's record, and
says that there is none for the proof's key, which was never written.
"""

import re
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urldefrag

from ....capabilities.model.steps import Reconcile, Step
from ....capabilities.model.targets import Condition, Locator
from ....capabilities.runs.result import Fault
from ....capabilities.values import templates
from ....capabilities.values.text import folded
from ....surfaces.discovery_protocol import Item, Screen
from ..compile.samples import Samples
from ..compile.trail import Trail, scope_of, shows
from ..compile.words import similarity, stable_text, stems
from .explorer import Explorer
from .journal import StepRefused

_MOST_PAGES = 12
_MOST_FORMS = 3
_SEARCHES = re.compile(r"search|find|filter|look ?up|query|such|recherch|busca|\bq\b", re.I)
_GOES = re.compile(r"go|show|list|display|redisplay|continue|view", re.IGNORECASE)
_LISTS = stems("search find list all report index overview browse transaction")
_LEAVES = re.compile(r"log\W?(out|off)|sign\W?(out|off)|abmeld|d.connex|password", re.IGNORECASE)
_NOTHING = re.compile(
    r"(?<![\w.,])(0|no|none|nothing|not found|empty|keine?|aucune?|ning\w+|geen)(?![\w.,]\w)", re.I
)
_SOMEWHERE = (Locator(css="body"),)
"""Stands in for a step's target until the real one has been chosen."""
_HOPELESS = ("surface_lost", "cancelled", "login_failed", "session_expired")


@dataclass(frozen=True, slots=True)
class _Search:
    entry: str
    steps: tuple[Step, ...]


class RecordSearch:
    """Learns a commit's reconcile from the app's own search."""

    def __init__(self, explorer: Explorer, key: Sequence[str], absent: Samples, goal: str) -> None:
        """`absent` holds the proof's inputs."""
        self._explorer = explorer
        self._runner = explorer.runner
        self._key = key
        self._absent = absent
        self._goal = stems(goal)
        self._base_url = (self._runner.profile.base_url or "").rstrip("/")

    async def learn(self, trail: Trail) -> Reconcile | None:
        ahead: dict[str, float] = {"/": 0.5}
        for screen in trail.screens:
            self._note_links(screen, ahead, 1)
        commit = next(move for move in trail.moves if move.step.commit)
        # Opening the reply's address could be the write again, unless a post redirected to it.
        posted_to = {request.url for request in commit.requests}
        if posted_to and commit.after.url not in posted_to:
            ahead |= dict.fromkeys(filter(None, [self._address(commit.after.url)]), 100)
        seen: set[str] = set()
        while len(seen) < _MOST_PAGES and (left := ahead.keys() - seen):
            entry = max(sorted(left), key=ahead.__getitem__)
            seen.add(entry)
            try:
                screen = await self._open(entry)
                self._note_links(screen, ahead, 0.9)
                for search in await self._searches_on(entry, screen):
                    if reconcile := await self._reconcile(search):
                        return reconcile
            except (Fault, StepRefused) as error:
                if isinstance(error, Fault) and error.code in _HOPELESS:
                    raise
                self._runner.clear_failure()
        return None

    def _address(self, url: str) -> str | None:
        """As a template under `base_url`. None if it is elsewhere, or has one record's number."""
        if not f"{url}/".startswith((f"{self._base_url}/", f"{self._base_url}?")):
            return None
        route = "#/" in url or "#!" in url
        rest = (url if route else urldefrag(url).url).removeprefix(self._base_url)
        template = self._explorer.samples.template(rest or "/")
        return None if re.search(r"[/=]\d+(/|&|$)", template.partition("?")[0]) else template

    def _note_links(self, screen: Screen, ahead: dict[str, float], weight: float) -> None:
        detector = self._explorer.drafter.write_detector
        for item in screen.items:
            if item.role != "link" or not item.destination:
                continue
            words, address = stems(item.name), self._address(item.destination)
            score = 2 * len(words & self._goal) + len(words & _LISTS) - len(words) / 10
            unsafe = _LEAVES.search(f"{item.name} {item.destination}") or (
                detector.click_writes(item, screen)
                or detector.goto_writes(item.destination, screen)
            )
            opens_a_form = words & stems("add new create")
            if address and score > 0 and not (unsafe or opens_a_form or templates.names(address)):
                ahead[address] = max(ahead.get(address, 0), score * weight)

    async def _open(self, entry: str) -> Screen:
        await self._runner.open(entry)
        return await self._explorer.look()

    async def _searches_on(self, entry: str, screen: Screen) -> list[_Search]:
        """The page's likeliest ways to search for the key."""
        searches: list[_Search] = []
        fields = [
            item
            for item in screen.items
            if item.role in ("textbox", "searchbox", "combobox") and item.kind == "field"
            if not item.options and not item.states
        ]
        for field in sorted(fields, key=self._fit, reverse=True)[:6]:
            button = self._search_button(field, screen)
            is_box = field.role == "searchbox" or _SEARCHES.search(f"{field.name} {field.hint}")
            if not (button and self._fit(field)) and not (
                is_box and self._only_asks(field, screen)
            ):
                continue
            name = max(self._key, key=lambda name: _named(name, field))
            steps = [await self._step("find-by-key", "fill", field, screen, f"{{{name}}}")]
            if button:
                steps.append(await self._step("find", "click", button, screen))
            else:
                steps.append(await self._step("find", "press", field, screen, "Enter"))
            searches.append(_Search(entry, tuple(steps)))
        return searches[:_MOST_FORMS]

    def _fit(self, field: Item) -> float:
        named = max(_named(name, field) for name in self._key)
        is_box = field.role == "searchbox" or _SEARCHES.search(f"{field.name} {field.hint}")
        # A box in no form often filters only a menu.
        return named if named >= 0.5 else (0.4 if field.form else 0.2) if is_box else 0

    def _search_button(self, field: Item, screen: Screen) -> Item | None:
        detector = self._explorer.drafter.write_detector
        after = screen.items[screen.items.index(field) :]
        near = (i for i in screen.items if i.form == field.form) if field.form else after[:3]
        for item in near:
            named = _SEARCHES.search(item.name) or _GOES.fullmatch(item.name)
            asks = item.submits == "query" or (named and item.role != "link")
            if item.kind == "control" and asks and not detector.click_writes(item, screen):
                return item
        return None

    def _only_asks(self, field: Item, screen: Screen) -> bool:
        """Enter in the field can't post a form."""
        return not any(i.form == field.form and i.submits == "change" for i in screen.items)

    async def _step(
        self, name: str, action: str, item: Item, screen: Screen, value: str | None = None
    ) -> Step:
        given = {"id": name, "action": action, "target": _SOMEWHERE, "value": value}
        return await self._explorer.drafter.retargeted(Step.model_validate(given), item, screen)

    async def _run(self, search: _Search, values: Mapping[str, str]) -> Screen:
        await self._open(search.entry)
        for step in search.steps:
            value = step.value and _filled(step.value, values)
            await self._runner.perform(step.model_copy(update={"value": value}))
        return await self._explorer.look()

    async def _reconcile(self, search: _Search) -> Reconcile | None:
        absent = self._absent.spelled
        found = await self._run(search, {})
        signs = [sign for sign in self._signs(found) if await self._runner.holds(sign)]
        if not signs:
            return None
        empty = await self._run(search, absent)
        for sign in signs:
            # The search box's own echo of the key must not pass for the record, and a list that
            # still shows the sample has ignored the search.
            for_absent = [_with_values(condition, absent) for condition in sign]
            if await self._runner.holds(for_absent) or await self._runner.holds(sign):
                continue
            if (not_done := await self._absence(search, sign, empty, found)) is None:
                return None
            direct = self._address(found.url)
            by_address = direct and set(templates.names(direct)) & set(self._key)
            if direct and by_address:
                await self._open(direct)
                if await self._runner.holds(sign):
                    search = _Search(direct, ())
            return Reconcile(
                entry=search.entry,
                steps=search.steps,
                done=tuple(sign),
                not_done=not_done,
                precheck=True,
                confirm=True,
            )
        return None

    def _signs(self, found: Screen) -> list[list[Condition]]:
        """Ways to say that the record is on this screen, the strictest first."""
        spelled = self._explorer.samples.spelled
        cells = {folded(cell) for item in found.items for cell in item.row}
        signs: list[list[Condition]] = []
        for name in self._key:
            own, others = f"{{{name}}}", [f"{{{n}}}" for n in self._key if n != name]
            if folded(spelled[name]) in cells:
                signs.append([Condition(text=text, row=own) for text in others or [own]])
        shown = [f"{{{name}}}" for name in self._key]
        signs.append([Condition(visible=(Locator(role="link", name=text),)) for text in shown])
        signs.append([Condition(visible=(Locator(text=text),)) for text in shown])
        return signs

    async def _absence(
        self, search: _Search, sign: list[Condition], empty: Screen, found: Screen
    ) -> tuple[Condition, ...] | None:
        """What the app says when the record is not there. That it is not on the screen would not
        do, as the screen may be the first page of many. The empty result is open now."""
        holds, absent = self._runner.holds, self._absent.spelled
        said = [
            words
            for item in empty.items
            for words in self._words_for_nothing(item, found)
            if await holds([_with_values(words, absent)])
        ]
        counts = [count async for count in self._small_counts(empty)] if len(sign) == 1 else []
        await self._run(search, {})
        for count in counts:
            # This also answers where the search finds other records that contain the key.
            if await holds([count]):
                return count, Condition.model_validate({"not": sign[0]})
        return next(((words,) for words in said), None)

    def _words_for_nothing(self, item: Item, found: Screen) -> Iterator[Condition]:
        text = item.value if item.kind == "text" else ""
        if len(text) > 200 or not _NOTHING.search(text) or shows(found, text):
            return
        template = self._absent.mask(text)
        if not re.search(r"[1-9]|\d\d", template):
            # Whole, since "0 results" is also part of "10 results".
            yield Condition(visible=(Locator(text=template),))
        part = stable_text(template)
        if part and _NOTHING.search(part) and not shows(found, part):
            yield Condition(text=part)

    async def _small_counts(self, empty: Screen) -> AsyncIterator[Condition]:
        """For each "0 results": that it counts fewer than ten, which fit on any one page."""
        for item in empty.items:
            if item.kind == "text" and re.fullmatch(r"0 \D+", item.value):
                with suppress(StepRefused):
                    read = Step(id="count", action="read", target=_SOMEWHERE, output="count")
                    read = await self._explorer.drafter.retargeted(read, item, empty)
                    count = Condition(value=read.target, matches=r"\d \D+", **scope_of(read))
                    if await self._runner.holds([count]):
                        yield count


def _named(name: str, field: Item) -> float:
    return max(similarity(name, field.name), similarity(name, field.hint))


def _filled(template: str, values: Mapping[str, str]) -> str:
    """A template of these values as plain text; with none, the template itself."""
    return templates.literal(templates.render(template, values.__getitem__)) if values else template


def _with_values(condition: Condition, values: Mapping[str, str]) -> Condition:
    def filled(part: Condition | Locator, *keys: str) -> dict[str, object]:
        return {key: _filled(text, values) for key in keys if (text := getattr(part, key))}

    target = condition.visible and tuple(
        each.model_copy(update=filled(each, "name", "text")) for each in condition.visible
    )
    return condition.model_copy(update={**filled(condition, "text", "row"), "visible": target})
