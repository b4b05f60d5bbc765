"""Folds the read of a list, and any turning of its pages, into a loop over all of them."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ....capabilities.model.steps import Step
from ....capabilities.model.targets import Condition, Locator
from ....surfaces.discovery_protocol import Item, Screen
from .trail import Move, scope_of

MOST_PAGES = 1000
_ONWARD = re.compile(
    r"\W*(next|older|more|load more|show more|weiter|suivante?|siguiente)( page)?\W*"
    r"|2|[>\u00bb\u203a]+",
    re.IGNORECASE,
)
_ELSEWHERE = re.compile(
    r"\W*(prev|previous|newer|first|last|start)( page)?\W*|(page )?\d+|[<\u00ab\u2039.\u2026]+",
    re.IGNORECASE,
)
_PART = re.compile(
    r"\b(\d[\d,]*)\s*(?:[-\u2013]|\.\.|to)\s*(\d[\d,]*) (?:out )?of (\d[\d,]*)"
    r"|\bpage (\d+) of (\d+)",
    re.IGNORECASE,
)


def is_pager_name(name: str) -> bool:
    return bool(_ONWARD.fullmatch(name.strip()) or _ELSEWHERE.fullmatch(name.strip()))


def reads_list(move: Move) -> bool:
    return move.step.action == "read" and move.output is not None and move.output.type == "list"


def same_list(one: Item, other: Item) -> bool:
    """Whether two pages show the same list. A header may hold the page's count."""

    def shape(item: Item) -> object:
        columns = [re.sub(r"\d.*", "", header) for header in item.options]
        return item.kind, item.role, item.frame, columns if item.role == "table" else None

    return shape(one) == shape(other)


def stays_on_list(move: Move, listing: Item) -> bool:
    """Whether this is a click that writes nothing, with the list there before and after it."""
    shown = (any(same_list(listing, i) for i in s.items) for s in (move.before, move.after))
    return move.step.action == "click" and not move.step.commit and all(shown)


def turns_page(move: Move, listing: Item) -> bool:
    return stays_on_list(move, listing) and move.item is not None and is_pager_name(move.item.name)


def part_shown(screen: Screen) -> str | None:
    """The words, such as "1-20 of 45", by which the screen says that it shows part of a list."""
    texts = (item.value for item in screen.items if item.kind == "text" and len(item.value) < 120)
    for match in filter(None, map(_PART.search, texts)):
        *first, last, total = (int(n.replace(",", "")) for n in match.groups() if n)
        if last < total or (first or [last])[0] > 1:
            return match[0]
    return None


def pager_scope(read: Step) -> dict[str, object]:
    return {"within": read.within or read.target, "frame": read.frame}


def page_loop(read: Step, turn: Move | None = None, *, has_pagers: bool = True) -> Step:
    """The loop that follows `read`. `turn` is a click on a pager that is not found by itself."""
    target, scope = (Locator(pager="next"),), pager_scope(read)
    if turn is not None and turn.item is not None and turn.step.target is not None:
        name = turn.step.target[0].name or turn.step.target[0].text
        if has_pagers and name:
            target = (Locator(pager=name),)
        else:
            target, scope = turn.step.target, scope_of(turn.step)
    click = Step.model_validate({"id": "next-page", "action": "click", "target": target, **scope})
    return Step(
        id="other-pages",
        action="repeat",
        until=(Condition.model_validate({"hidden": target, **scope}),),
        max=MOST_PAGES,
        steps=(click, read.model_copy(update={"id": "read-page"})),
    )


def with_page_loops(moves: Sequence[Move]) -> list[Move]:
    """Each list is read on its first page and then in a loop, even if it had one page that day."""
    folded = list(moves)
    for name in dict.fromkeys(move.step.output for move in moves if reads_list(move)):
        start, end = _span(folded, name)
        folded[start:end] = _fold(folded[start:end], folded[end : end + 1])
    return folded


def _span(moves: Sequence[Move], output: str | None) -> tuple[int, int]:
    """Where the reads into this output stand, with the turns of the page around them."""
    places = [index for index, move in enumerate(moves) if move.step.output == output]
    start, end, listing = places[0], places[-1] + 1, moves[places[0]].item
    while listing and start and turns_page(moves[start - 1], listing):
        start -= 1
    while listing and end < len(moves) and turns_page(moves[end], listing):
        end += 1
    return start, end


def _fold(moves: Sequence[Move], following: Sequence[Move]) -> list[Move]:
    read = next(filter(reads_list, moves))
    turns = [move for move in moves if not reads_list(move)]
    turn = None
    if turns and not any(move.pager for move in moves):
        turn = next(
            (m for m in turns if m.item and not _ELSEWHERE.fullmatch(m.item.name)), turns[0]
        )
    elif not read.has_pagers or any(m.item and m.item.ref == read.pager for m in following):
        # What looked like a pager has led away from the list, as a wizard's "Next" does.
        return [read]
    loop = page_loop(read.step, turn, has_pagers=read.has_pagers)
    first = replace(read, before=moves[0].before, after=moves[0].before, parts=(read,))
    last = moves[-1].after
    return [first, Move(loop, None, first.after, last, loop.id, parts=tuple(turns))]


def pager_left_alone(read: Move) -> str | None:
    """A control that may lead to more of the list, though it was not taken for its pager."""
    controls = (item for item in read.before.items if item.kind == "control" and not item.states)
    return next((item.name for item in controls if _ONWARD.fullmatch(item.name.strip())), None)
