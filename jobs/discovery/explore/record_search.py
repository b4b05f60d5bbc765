"""Looks for the record that a discovery has just written, and makes a reconcile of the way there.

It only follows links, sends search forms and turns pages. `record_check.py` judges each way.
"""

import re
from collections.abc import Awaitable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from urllib.parse import urldefrag, urlsplit

from ....capabilities.model.capability import Capability
from ....capabilities.model.steps import Step
from ....capabilities.model.targets import Locator
from ....capabilities.runs.result import Fault
from ....capabilities.values import templates
from ....capabilities.values.text import folded
from ....surfaces.discovery_protocol import Item, Screen
from ..compile.samples import Samples
from ..compile.trail import Trail
from ..compile.words import split, stems
from ..request import ShownSearch
from .explorer import Explorer
from .journal import StepRefused
from .read_back import ReadBack, fit, is_respelling
from .record_check import FoundRecord, RecordCheck
from .write_detection import SEARCH_WORDS

_MOST_PAGES = 12
_MOST_FORMS = 3
_MOST_LISTS = 4
_SEARCHES = re.compile(r"search|find|filter|look ?up|query|such|recherch|busca|zoek|\bq\b", re.I)
_GOES = re.compile(r"go|show|list|display|redisplay|continue|view", re.IGNORECASE)
_LISTS = stems("search find list all report index overview browse transaction")
_LEAVES = re.compile(r"log\W?(out|off)|sign\W?(out|off)|abmeld|d.connex|password", re.IGNORECASE)
_NUMBER = re.compile(r"(?<![^\W\d])\d+(?=/|$)|(?<=[a-z])\d+$")
_SOMEWHERE = (Locator(css="body"),)
"""Stands in for a step's target until the real one has been chosen."""
_HOPELESS = ("surface_lost", "cancelled", "login_failed", "session_expired")


@dataclass(slots=True)
class _Leads:
    """The ways that are tried only if no search by a field of the key's own name will do."""

    boxes: list[ShownSearch] = field(default_factory=list[ShownSearch])
    lists: dict[str, int] = field(default_factory=dict[str, int])
    """Each page with a list, and how promising it is."""
    screens: list[Screen] = field(default_factory=list[Screen])
    weak_search: FoundRecord | None = None


class RecordSearch:
    """Learns a commit's reconcile from the app's own search, list or receipt."""

    def __init__(self, explorer: Explorer, capability: Capability, absent: Samples) -> None:
        """`capability` has a key and one commit. `absent` holds the proof's inputs."""
        self._explorer = explorer
        self._runner = explorer.runner
        self._key = capability.key
        self._entry = capability.entry or "/"
        self._absent = absent
        self._goal = stems(capability.description)
        self._base_url = (self._runner.profile.base_url or "").rstrip("/")
        self._read_back = ReadBack(explorer, capability.steps, self._key)
        self._everywhere: set[tuple[str, str]] = set()
        """A search box that the task's first page has too searches the whole app, and loosely."""
        self.stored_key: dict[str, str] = {}
        """What the app seems to have made of the key, if it did not store it as it was typed."""

    async def learn(self, trail: Trail | None, shown: ShownSearch | None) -> FoundRecord | None:
        """`shown` is where a person says that the record is. It is tried first."""
        typed, leads = self._explorer.samples.spelled, _Leads()
        self._read_back.before = trail and trail.first
        first = self._explorer.first.items
        self._everywhere = {(item.name, item.hint) for item in first if item.kind == "field"}
        shown_ids = (step.id for step in (shown.steps if shown else ()))
        self._explorer.write_hold.cleared = {"find-by-key", "find", "find-next-page", *shown_ids}
        self.stored_key = self._respelled_key(trail.screens[-1:] if trail else ())
        if not self.stored_key:
            if found := await self._search(trail, shown, typed, leads):
                return found
            self.stored_key = self._respelled_key(leads.screens)
        if not self.stored_key:
            return None
        found = await self._search(trail, shown, typed | self.stored_key, _Leads())
        return found and replace(found, key=self.stored_key)

    def _respelled_key(self, screens: Sequence[Screen]) -> dict[str, str]:
        items = [item for screen in screens for item in screen.items if item.kind != "field"]
        texts = dict.fromkeys(text for i in items for text in (i.name, i.value, *i.row))
        typed, shown = self._explorer.samples.spelled, set(map(folded, texts))
        return {
            name: text
            for name in self._key
            if folded(typed[name]) not in shown
            for text in reversed(texts)
            if is_respelling(typed[name], text)
        }

    async def _search(
        self,
        trail: Trail | None,
        shown: ShownSearch | None,
        present: Mapping[str, str],
        leads: _Leads,
    ) -> FoundRecord | None:
        check = RecordCheck(
            self._explorer,
            self._read_back,
            self._key,
            present,
            self._absent,
            lambda url: self._address(url, present),
        )
        if shown and shown.steps and (found := await self._tried(check.of_search(shown))):
            return found
        ahead, seen = self._first_pages(trail, shown, present), set[str]()
        while len(seen) < _MOST_PAGES and (left := ahead.keys() - seen):
            entry = max(sorted(left), key=ahead.__getitem__)
            seen.add(entry)
            if found := await self._tried(self._visit(entry, check, ahead, leads)):
                return found
        for way in leads.boxes[:_MOST_FORMS]:
            if found := await self._tried(self._by_search(way, check, leads)):
                return found
        for entry in best_lists(leads.lists):
            if found := await self._tried(check.of_list(entry)):
                return found
        leads.screens += check.list_pages
        return leads.weak_search

    async def _tried(self, way: Awaitable[FoundRecord | None]) -> FoundRecord | None:
        try:
            return await way
        except (Fault, StepRefused) as error:
            if isinstance(error, Fault) and error.code in _HOPELESS:
                raise
            self._runner.clear_failure()
            self._runner.recorder.event("search_failed", reason=str(error))
            return None

    def _first_pages(
        self, trail: Trail | None, shown: ShownSearch | None, present: Mapping[str, str]
    ) -> dict[str, float]:
        ahead: dict[str, float] = {"/": 0.5}
        if not templates.names(self._entry):
            ahead[self._entry] = 3 if self._entry != "/" else 0.5
        for screen in trail.screens if trail else ():
            self._note_links(screen, ahead, 1)
        for commit in (move for move in (trail.moves if trail else ()) if move.step.commit):
            # Opening the reply's address could be the write again, unless a post redirected to it.
            posted_to = {request.url for request in commit.requests}
            landing = self._address(commit.after.url, present)
            if landing and posted_to and commit.after.url not in posted_to:
                ahead[landing] = 100
        if shown:
            ahead[shown.entry] = 200
        return ahead

    async def _visit(
        self, entry: str, check: RecordCheck, ahead: dict[str, float], leads: _Leads
    ) -> FoundRecord | None:
        if names := set(templates.names(entry)):
            is_receipt = names <= set(self._key)
            return await check.of_search(ShownSearch(entry=entry)) if is_receipt else None
        await self._runner.open(entry)
        screen = await self._explorer.look()
        self._note_links(screen, ahead, 0.9)
        leads.screens.append(screen)
        if any(item.kind == "table" or item.role == "link" for item in screen.items):
            self._note_list(entry, screen, leads)
        for box, way in await self._searches_on(entry, screen):
            if self._named(box) < 0.5 and (box.name, box.hint) in self._everywhere:
                leads.boxes += [way] * all(way.steps != other.steps for other in leads.boxes)
            elif found := await self._tried(self._by_search(way, check, leads)):
                return found
        return None

    async def _by_search(
        self, way: ShownSearch, check: RecordCheck, leads: _Leads
    ) -> FoundRecord | None:
        """A search that may fail on a key such as "O'Neil & Co" is kept for want of a list."""
        found = None if leads.weak_search else await check.of_search(way)
        if found is None or (note := await check.weakness(way, found)) is None:
            return found
        leads.weak_search = replace(found, note=note)
        return await check.of_list(way.entry) if way.entry in leads.lists else None

    def _note_list(self, entry: str, screen: Screen, leads: _Leads) -> None:
        """A list that shows the record comes before one that may have it on a later page."""
        key = self._explorer.samples.spelled | self.stored_key
        texts = {folded(text) for i in screen.items for text in (i.name, i.value, *i.row)}
        if folded(key[self._key[0]]) in texts:
            leads.lists[entry] = 2 + (not urlsplit(entry).query)  # a query may be a filter
        elif any(item.kind == "table" for item in screen.items) or self._goal & stems(entry):
            leads.lists[entry] = 1

    def _address(self, url: str, present: Mapping[str, str] | None = None) -> str | None:
        """As a template under `base_url`. None if it is elsewhere, or has one record's number."""
        if not f"{url}/".startswith((f"{self._base_url}/", f"{self._base_url}?")):
            return None
        route = "#/" in url or "#!" in url
        rest = (url if route else urldefrag(url).url).removeprefix(self._base_url)
        samples = self._explorer.samples
        if present and self.stored_key:
            specs = {name: samples.specs[name] for name in self.stored_key}
            samples = Samples(specs, dict(self.stored_key), samples.locale)
        template = samples.template(rest or "/")
        numbers = set(_NUMBER.findall(template.partition("?")[0]))
        return template if numbers <= set(re.findall(r"\d+", self._entry)) else None

    def _note_links(self, screen: Screen, ahead: dict[str, float], weight: float) -> None:
        detector = self._explorer.drafter.write_detector
        for item in screen.items:
            if item.role != "link" or not item.destination:
                continue
            words, address = stems(item.name), self._address(item.destination)
            score = 2 * len(words & self._goal) + len(words & _LISTS) - len(words) / 10
            score += 2 * bool(SEARCH_WORDS & set(split(item.name)))
            unsafe = _LEAVES.search(f"{item.name} {item.destination}") or (
                detector.click_writes(item, screen)
                or detector.goto_writes(item.destination, screen)
            )
            opens_a_form = words & stems("add new create")
            if address and score > 0 and not (unsafe or opens_a_form or templates.names(address)):
                ahead[address] = max(ahead.get(address, 0), score * weight)

    async def _searches_on(self, entry: str, screen: Screen) -> list[tuple[Item, ShownSearch]]:
        """The page's likeliest ways to search for the key, each with its field."""
        searches: list[tuple[Item, ShownSearch]] = []
        fields = [
            item
            for item in screen.items
            if item.role in ("textbox", "searchbox", "combobox") and item.kind == "field"
            if not item.options and not item.states
        ]
        for box in sorted(fields, key=self._fit, reverse=True)[:6]:
            button = self._search_button(box, screen)
            if not self._fit(box) or not (button or (_is_box(box) and _only_asks(box, screen))):
                continue
            name = max(self._key, key=lambda name: self._named(box, name))
            with suppress(StepRefused):
                steps = [await self._step("find-by-key", "fill", box, screen, f"{{{name}}}")]
                if button:
                    steps.append(await self._step("find", "click", button, screen))
                else:
                    steps.append(await self._step("find", "press", box, screen, "Enter"))
                searches.append((box, ShownSearch(entry=entry, steps=tuple(steps))))
        return searches[:_MOST_FORMS]

    def _named(self, box: Item, *names: str) -> float:
        """How well the field's label fits the key's name, or the label of the key's own field."""
        labels = self._read_back.labels
        called = [label for name in names or self._key for label in labels.get(name, [name])]
        return fit(called, box.name, box.hint)

    def _fit(self, box: Item) -> float:
        named = self._named(box)
        # A box in no form often filters only a menu.
        return named if named >= 0.5 else (0.4 if box.form else 0.2) if _is_box(box) else 0

    def _search_button(self, box: Item, screen: Screen) -> Item | None:
        detector = self._explorer.drafter.write_detector
        after = screen.items[screen.items.index(box) :]
        near = [i for i in screen.items if i.form == box.form] if box.form else after[:3]
        # In the task's own form, "Continue" leads to the write. A report may ask for the key too.
        is_report = self._named(box) >= 0.5 and screen.title != self._explorer.first.title
        goes = is_report or (box.name, box.hint) not in self._everywhere
        for item in near:
            named = _SEARCHES.match(item.name) or (goes and _GOES.fullmatch(item.name))
            asks = (item.submits == "query" and goes) or (named and item.role != "link")
            if item.kind == "control" and asks and not detector.click_writes(item, screen):
                return item
        return None

    async def _step(
        self, name: str, action: str, item: Item, screen: Screen, value: str | None = None
    ) -> Step:
        given = {"id": name, "action": action, "target": _SOMEWHERE, "value": value}
        return await self._explorer.drafter.retargeted(Step.model_validate(given), item, screen)


def _is_box(item: Item) -> bool:
    return item.role == "searchbox" or bool(_SEARCHES.search(f"{item.name} {item.hint}"))


def _only_asks(box: Item, screen: Screen) -> bool:
    """Enter in the field can't post a form."""
    return not any(i.form == box.form and i.submits == "change" for i in screen.items)


def best_lists(scores: Mapping[str, float]) -> list[str]:
    """A list comes before its own sorted or filtered forms, whichever of them showed the record."""
    ordered: list[str] = []
    for entry in sorted(scores, key=scores.__getitem__, reverse=True)[:_MOST_LISTS]:
        ordered += [each for each in (entry.partition("?")[0], entry) if each in scores]
    return list(dict.fromkeys(ordered))
