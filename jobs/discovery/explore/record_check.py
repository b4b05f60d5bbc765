"""Makes a reconcile of one way to the record: a search, a list, or the record's own address.

`done` names the record itself. `not_done` must rule out that it is on another page, so it needs the
app's words for an empty result, a result too short to have been cut, or the end of a list.
"""

import re
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TypeVar, cast

from ....capabilities.model.base import Model
from ....capabilities.model.steps import Reconcile, Step
from ....capabilities.model.targets import Condition, Locator, Scoped, Target
from ....capabilities.values import templates
from ....capabilities.values.text import folded
from ....surfaces.discovery_protocol import Item, Screen
from ..compile.samples import Samples
from ..compile.trail import scope_of, shows
from ..compile.words import stable_text
from ..request import ShownSearch
from .explorer import Explorer
from .journal import StepRefused
from .read_back import ReadBack, StoredValue, fit

M = TypeVar("M", bound=Model)
Spelled = Mapping[str, str]

_SHORTEST_PAGE = 10
"""A result with fewer rows than this, and no pager, is taken to be whole."""
_MOST_LIST_PAGES = 20
_NOTHING = re.compile(
    r"(?<![\w.,])(0|no|none|nothing|not found|empty|keine?|aucune?|ning\w+|geen)(?![\w.,]\w)", re.I
)
_ONLY_THE_NEWEST = re.compile(r"\b(recent\w*|latest|newest|last|top \d+|neueste\w*|letzte\w*)\b")
_NEXT = (Locator(pager="next"),)
_NO_NEXT = Condition(hidden=_NEXT)
_SECOND_PAGE = ("page=2", "?p=2", "&p=2", "page/2", "offset=", "start=")
_NO_SECOND_PAGE = Condition(
    hidden=(Locator(css=", ".join(f"a[href*='{part}' i]" for part in _SECOND_PAGE)),)
)
"""For a pager whose words are not known."""


@dataclass(frozen=True, slots=True)
class FoundRecord:
    """A reconcile without its reads, and the values that its last page shows."""

    reconcile: Reconcile
    stored: Sequence[StoredValue]
    note: str | None = None
    key: Spelled | None = None
    """The key as the app has stored it, if that is not as it was typed."""


@dataclass(frozen=True, slots=True)
class _Table:
    target: Target
    headers: tuple[str, ...]
    columns: Mapping[str, str] = field(default_factory=dict[str, str])
    """By the template of each part of the key: the header of its column, if that is certain."""

    def rows(self, screen: Screen) -> list[tuple[str, ...]]:
        rows = dict.fromkeys(item.row for item in screen.items if item.kind != "field")
        return [row for row in rows if len(row) == len(self.headers) and row != self.headers]

    def row_at(self, number: int) -> Condition:
        return Condition(visible=(Locator(css="*"),), within=self.target, row_number=number)


class RecordCheck:
    """Tries a way with the record that was written, and with a key that never was."""

    def __init__(
        self,
        explorer: Explorer,
        read_back: ReadBack,
        key: Sequence[str],
        present: Spelled,
        absent: Samples,
        address_of: Callable[[str], str | None],
    ) -> None:
        """`address_of` makes a template of a page's address, if it is the same in every run."""
        self._explorer = explorer
        self._runner = explorer.runner
        self._read_back = read_back
        self._key = key
        self._present = present
        self._absent = absent
        self._address_of = address_of
        self._start = explorer.screen
        """The page on which the latest search began."""
        self.list_pages: list[Screen] = []
        """The later pages of the lists that were gone through."""

    async def of_search(self, way: ShownSearch) -> FoundRecord | None:
        """For steps that search for the key, or an address that holds it."""
        present, absent = self._present, self._absent.spelled
        found = await self._go(way, present)
        table = await self._table(found)
        signs = [s for s in self._signs(found, table, way) if await self._holds(s, present)]
        if not signs:
            return None
        gone = await self._gone(table)
        too_many = table and await self._too_many_rows(table, self._start if way.steps else found)
        empty = await self._go(way, absent)
        # The search box's own echo of the key must not pass for the record, and a list that still
        # shows the sample has ignored the search.
        signs = [
            sign
            for sign in signs
            if not (await self._holds(sign, absent) or await self._holds(sign, present))
        ]
        if not signs:
            return None
        said = [words async for words in self._words_for_nothing(empty, found)]
        counts = [count async for count in self._small_counts(empty)]
        guards = [g for g in (_NO_NEXT, _NO_SECOND_PAGE) if await self._holds([g], absent)]
        if gone and not (await self._holds([gone], absent) and _NO_NEXT in guards):
            gone = None
        listed = table and Condition(visible=table.target)
        if not said and listed and not await self._holds([listed], absent):
            return None
        way, found = await self._shortest(way, found, signs[0])
        words = [each for each in said if not await self._holds([each], present)][:1]
        counts = [count for count in counts if await self._holds([count], present)]
        # These also answer where the search finds other records that contain the key.
        if gone and listed and too_many:
            not_done = (_either(*words, listed), gone, _negated(too_many), *guards)
        elif gone and counts:
            not_done = (counts[0], gone, *guards)
        elif words:
            not_done = (words[0],)
        else:
            return None
        return await self._with_stored_values(way, signs[0], not_done, found, table)

    async def weakness(self, way: ShownSearch, found: FoundRecord) -> str | None:
        """How a search may fail on keys that are free text, in words for the review."""
        name = self._key[0]
        key = self._present[name]
        if len(words := key.split()) < 2:
            return None

        async def finds(text: str) -> bool:
            screen = await self._go(way, {**self._present, name: text})
            return self._cell_or_link(screen) is not None

        if not await finds(key[1:]) and await finds(" ".join(reversed(words))):
            return (
                "The search goes by whole words, and may miss a key that has punctuation. Try it "
                "on such a record, since a lost reply would then lead to a second write"
            )
        odd = {**self._absent.spelled, name: f"{self._absent.spelled[name]}'s & co"}
        await self._go(way, odd)
        if not await self._holds(found.reconcile.not_done, odd):
            return "The search can't take a key with an apostrophe, so such a run fails unwritten"
        return None

    async def of_list(self, entry: str) -> FoundRecord | None:
        """For a list with no search, which a reconcile goes through page by page."""
        way, present = ShownSearch(entry=entry), self._present
        found = await self._go(way, present)
        headings = [found.title, *(i.value for i in found.items if i.role == "heading")]
        if _ONLY_THE_NEWEST.search(folded(" ".join(headings))):
            return None
        paged = not await self._holds([_NO_NEXT], present)
        turn = Step(id="find-next-page", action="click", target=_NEXT)
        for _ in range(_MOST_LIST_PAGES):
            if self._cell_or_link(found) or await self._holds([_NO_NEXT], present):
                break
            await self._runner.perform(turn)
            found = await self._explorer.look()
            self.list_pages.append(found)
        table = await self._table(found)
        signs = [s for s in self._signs(found, table, way) if await self._holds(s, present)]
        listed = Condition(visible=table.target) if table else self._titled(found, paged)
        gone = await self._gone(table)
        if not (signs and listed and gone):
            return None
        if not (paged or (table and await self._is_whole(table, found))):
            return None
        walk = Step.model_validate(
            {
                "id": "find-page",
                "action": "repeat",
                "if": (gone, _negated(_NO_NEXT)),
                "until": (_either(_negated(gone), _NO_NEXT),),
                "max": 1000,
                "steps": (turn,),
            }
        )
        not_done, note = (listed, gone, _NO_NEXT), "The reconcile goes through the whole list"
        if not paged:
            # Once a page has been turned, the links to others lead back.
            not_done += (_either(_NO_SECOND_PAGE, _negated(Condition(url=entry))),)
            note += ", which had no pager: it can't see rows that scrolling would load"
        way = ShownSearch(entry=entry, steps=(walk,))
        record = await self._with_stored_values(way, signs[0], not_done, found, table)
        return replace(record, note=f"{note}. Make sure that {entry} lists every record")

    async def _go(self, way: ShownSearch, values: Spelled) -> Screen:
        entry = templates.render(way.entry, values.__getitem__, "url")
        await self._runner.open(templates.literal(entry))
        if way.steps:
            self._start = await self._explorer.look()
        for step in way.steps:
            await self._runner.perform(_filled(step, values))
        return await self._explorer.look()

    async def _holds(self, conditions: Sequence[Condition], values: Spelled) -> bool:
        return await self._runner.holds([_filled(each, values) for each in conditions])

    async def _shortest(
        self, way: ShownSearch, found: Screen, sign: list[Condition]
    ) -> tuple[ShownSearch, Screen]:
        """Opens the record's result again, by its address if that holds the key."""
        direct = self._address_of(found.url) if way.steps else None
        if direct and set[str]() < set(templates.names(direct)) <= set(self._key):
            screen = await self._go(ShownSearch(entry=direct), self._present)
            if await self._holds(sign, self._present):
                return ShownSearch(entry=direct), screen
        return way, await self._go(way, self._present)

    def _cell_or_link(self, screen: Screen) -> Item | None:
        """Where the record stands in a list."""
        key = folded(self._present[self._key[0]])
        items = [item for item in screen.items if item.kind != "field"]
        links = (i for i in items if i.role == "link" and folded(i.name) == key)
        return next(links, None) or next((i for i in items if key in map(folded, i.row)), None)

    async def _table(self, screen: Screen) -> _Table | None:
        """The table in which the record stands."""
        item = self._cell_or_link(screen)
        if item is None or not item.row:
            return None
        before = screen.items[: screen.items.index(item)]
        table = next((other for other in reversed(before) if other.kind == "table"), None)
        if table and len(table.options) == len(item.row):
            with suppress(StepRefused):
                read = await self._explorer.drafter.reading(table, screen)
                found = _Table((read.target or ())[:1], table.options)
                return replace(found, columns=dict(self._key_columns(screen, found)))
        any_table = (Locator(css="table"),)
        bindings = self._runner.bindings
        (tables,) = await self._runner.find([bindings.find(any_table, Scoped())])
        return _Table(any_table, ("",) * len(item.row)) if len(tables.matches[0]) == 1 else None

    def _key_columns(self, screen: Screen, table: _Table) -> Iterator[tuple[str, str]]:
        """A column is not taken if the sample may stand in it by chance."""
        rows, cells = table.rows(screen), self._cells(screen, table)
        for name in self._key:
            text, labels = folded(self._present[name]), self._read_back.labels.get(name, [name])
            places = {at for row in rows for at, cell in enumerate(row) if folded(cell) == text}
            best = max((fit(labels, header) for header in cells), default=0)
            for header, cell in cells.items() if len(places) == 1 else ():
                if folded(cell) == text and (best < 0.5 or fit(labels, header) == best):
                    yield f"{{{name}}}", templates.literal(header)

    def _cells(self, screen: Screen, table: _Table | None) -> dict[str, str]:
        """The record's row, by the headers that stand once."""
        item = self._cell_or_link(screen)
        if item is None or table is None:
            return {}
        cells = zip(table.headers, item.row, strict=False)
        return {
            header: text for header, text in cells if header and table.headers.count(header) == 1
        }

    def _signs(
        self, found: Screen, table: _Table | None, way: ShownSearch
    ) -> Iterator[list[Condition]]:
        """Ways to say that the record is on this screen, the strictest first."""
        shown = [f"{{{name}}}" for name in self._key]
        columns = {folded(text): header for header, text in self._cells(found, table).items()}
        headers = [columns.get(folded(self._present[name])) for name in self._key]
        own: Mapping[str, str] = table.columns if table else {}
        # What was searched for names the row best: another part may be a header, as "Total" is.
        sought = " ".join((way.entry, *(step.value or "" for step in way.steps)))
        for row in sorted(shown, key=lambda text: text not in sought) if table else ():
            if all(headers):
                yield [
                    Condition(
                        value=(Locator(label=templates.literal(header or "")),),
                        equals=text,
                        row=row,
                        column=own.get(row),
                    )
                    for header, text in zip(headers, shown, strict=True)
                ]
            if len(shown) > 1:
                yield [
                    Condition(text=text, row=row, column=own.get(row))
                    for text in shown
                    if text != row
                ]
        within = table and table.target
        yield [
            Condition(visible=(Locator(role="link", name=t),), within=within, column=own.get(t))
            for t in shown
        ]
        yield [
            Condition(visible=(Locator(text=t),), within=within, column=own.get(t)) for t in shown
        ]
        if templates.names(way.entry) and not table and "?" not in way.entry:
            yield [Condition(text=text) for text in shown]  # the record's own page

    async def _gone(self, table: _Table | None) -> Condition | None:
        """That the record is not on the screen. Not by its row, as two equal rows match none."""
        parts: list[Condition] = []
        for text in (f"{{{name}}}" for name in self._key):
            target = (Locator(text=text), Locator(role="link", name=text))
            parts.append(Condition.model_validate({"hidden": target, **_in_column(table, text)}))
        gone = _either(*parts)
        return None if await self._holds([gone], self._present) else gone

    async def _too_many_rows(self, table: _Table, unfiltered: Screen) -> Condition | None:
        """That a result is as long as a page of it can be."""
        shown = not any(table.headers) or any(i.options == table.headers for i in unfiltered.items)
        rows = len(table.rows(unfiltered)) if shown else 0
        is_cut = rows > 1 and not self._cell_or_link(unfiltered)
        counts = await self._holds([table.row_at(1)], self._present)
        return table.row_at(rows if is_cut else max(rows, _SHORTEST_PAGE)) if counts else None

    async def _is_whole(self, table: _Table, screen: Screen) -> bool:
        """Whether a list with no Next shows no sign of being the first part of a longer one."""
        rows = table.rows(screen)
        if not await self._holds([_NO_SECOND_PAGE], self._present):
            return False
        if len(rows) < _SHORTEST_PAGE:
            return True
        if len(rows) % 5 == 0:
            return False  # as long as a page often is
        last = {
            "target": (Locator(css=":first-child:is(td, th, [role$=cell])"),),
            "row_number": "last",
        }
        await self._runner.perform(
            Step.model_validate(
                {"id": "find-end", "action": "scroll", "within": table.target, **last}
            )
        )
        return table.rows(await self._explorer.look()) == rows

    def _titled(self, screen: Screen, paged: bool) -> Condition | None:
        """How a list that is no table is known. Only its pager shows that it is a list."""
        headings = (item.value for item in screen.items if item.role == "heading")
        text = stable_text(self._explorer.samples.mask(next(headings, "")))
        return Condition(text=text) if text and paged else None

    async def _words_for_nothing(self, empty: Screen, found: Screen) -> AsyncIterator[Condition]:
        """What the empty result, which is open now, says. Known words come first."""
        texts = [
            item.value
            for item in empty.items
            if item.kind == "text" and len(item.value) <= 200 and not shows(found, item.value)
        ]
        for text in sorted(texts, key=lambda text: not _NOTHING.search(text)):
            template = self._absent.mask(text)
            part = stable_text(template)
            conditions: list[Condition] = []
            if not re.search(r"[1-9]|\d\d", template) and not templates.names(template):
                # Whole, since "0 results" is also part of "10 results".
                conditions.append(Condition(visible=(Locator(text=template),)))
            if part and _NOTHING.search(part) and not shows(found, part):
                conditions.append(Condition(text=part))
            for condition in conditions:
                if await self._holds([condition], self._absent.spelled):
                    yield condition

    async def _small_counts(self, empty: Screen) -> AsyncIterator[Condition]:
        """For each "0 results": that it counts fewer than ten."""
        for item in empty.items:
            if item.kind == "text" and re.fullmatch(r"0 \D+", item.value):
                with suppress(StepRefused):
                    read = await self._explorer.drafter.reading(item, empty)
                    count = Condition(value=read.target, matches=r"\d \D+", **scope_of(read))
                    if await self._runner.holds([count]):
                        yield count

    async def _with_stored_values(
        self,
        way: ShownSearch,
        done: Sequence[Condition],
        not_done: tuple[Condition, ...],
        found: Screen,
        table: _Table | None,
    ) -> FoundRecord:
        """From the page that is open, or from the record's own page if that shows more."""
        name, read_back = self._key[0], self._read_back
        if done[0].row and done[0].value:
            row = done[0].row
            shown = self._present[templates.only_name(row) or name]
            stored = await read_back.in_row(self._cells(found, table), row, shown, done[0].column)
        else:
            stored = [] if table else await read_back.by_label(found, fields=False)
        look = Reconcile(
            entry=way.entry,
            steps=way.steps,
            done=tuple(done),
            not_done=not_done,
            precheck=True,
            confirm=True,
        )
        record = FoundRecord(look, stored)
        if len(self._key) == 1 and set(read_back.inputs) - {name, *(v.input for v in stored)}:
            return await self._from_its_page(record, found, table) or record
        return record

    async def _from_its_page(
        self, listed: FoundRecord, found: Screen, table: _Table | None
    ) -> FoundRecord | None:
        name, look, link = self._key[0], listed.reconcile, self._cell_or_link(found)
        if link is None or link.role != "link" or not link.destination:
            return None
        if self._explorer.drafter.write_detector.goto_writes(link.destination, found):
            return None
        target = (Locator(role="link", name=f"{{{name}}}"),)
        scope = _in_column(table, f"{{{name}}}")
        given = {"id": "find-record", "action": "click", "target": target, **scope}
        step = Step.model_validate(
            {**given, "if": Condition.model_validate({"visible": target, **scope})}
        )
        await self._runner.perform(_filled(step, self._present))
        stored = await self._read_back.by_label(await self._explorer.look(), fields=True)
        own = next((value.step for value in stored if value.input == name), None)
        if own is None or len(stored) <= max(len(listed.stored), 1):
            return None
        # A search form that is shown again has the key in a field too, but lacks the others.
        done = (
            Condition(value=own.target, equals=f"{{{name}}}", **scope_of(own)),
            *(
                Condition(visible=(value.step.target or ())[:1], **scope_of(value.step))
                for value in stored
                if value.input != name
            ),
        )
        if await self._holds(look.not_done, self._present):
            return None
        asked = {item.name for item in (*self._start.items, *found.items) if item.kind == "field"}
        if all(value.step.target and value.step.target[0].label in asked for value in stored):
            return None
        look = look.model_copy(update={"steps": (*look.steps, step), "done": done})
        return FoundRecord(look, stored)


def _in_column(table: _Table | None, part: str) -> dict[str, object]:
    """The scope in which to look for this part of the key."""
    return {"within": table.target, "column": table.columns.get(part)} if table else {}


def _either(*conditions: Condition) -> Condition:
    return conditions[0] if len(conditions) == 1 else Condition(any=conditions)


def _negated(condition: Condition) -> Condition:
    if condition.visible or condition.hidden:
        return condition.model_copy(
            update={"visible": condition.hidden, "hidden": condition.visible}
        )
    return Condition.model_validate({"not": condition})


def _filled(part: M, values: Spelled) -> M:
    """A step or a condition with these values in place of its inputs."""

    def fill(data: object, key: str = "") -> object:
        if isinstance(data, dict):
            return {k: fill(v, k) for k, v in cast(dict[str, object], data).items()}
        if isinstance(data, list | tuple):
            return [fill(each) for each in cast(Sequence[object], data)]
        if not isinstance(data, str) or key == "matches":
            return data
        into = key if key in ("css", "xpath") else "text"
        return templates.literal(templates.render(data, values.__getitem__, into))

    return part.model_validate(fill(part.model_dump(exclude_defaults=True, by_alias=True)))
