"""Reading a list while exploring: where its pager is, and whether the read can be whole."""

from collections.abc import Sequence
from itertools import zip_longest

from ....capabilities.model.fields import FieldSpec
from ....capabilities.model.targets import Locator, Scoped
from ....surfaces.discovery_protocol import Item
from ...replay.step_runner import StepRunner
from ..compile import pages
from ..compile.trail import Move
from ..planners.listings import row_count
from .journal import StepRefused
from .write_detection import WriteDetector


class ListReads:
    """Notes on each move what the compiler needs to make a loop over a list's pages."""

    def __init__(self, runner: StepRunner, write_detector: WriteDetector) -> None:
        self._runner = runner
        self._write_detector = write_detector
        self._has_pagers = runner.profile.traits.has_locator("pager")

    async def note_pager(self, move: Move) -> None:
        """Before the step is taken. Refuses a read whose pager looks like a write."""
        is_read, item = pages.reads_list(move), move.item
        may_turn = move.step.action == "click" and item and pages.is_pager_name(item.name)
        if not self._has_pagers or not (is_read or may_turn):
            return
        scope = Scoped.model_validate(pages.pager_scope(move.step) if is_read else {})
        find = self._runner.bindings.find((Locator(pager="next"),), scope)
        (found,) = await self._runner.find([find])
        move.has_pagers = True
        move.pager = next((element.ref for element in found.matches[0]), None)
        pager = next((one for one in move.before.items if one.ref == move.pager), None)
        if not is_read or pager is None:
            return
        if self._write_detector.declared(pager):
            move.has_pagers = False
        elif self._write_detector.click_writes(pager, move.before):
            raise StepRefused(
                f'The list goes on behind "{pager.name}", which may write. If it only turns the '
                "page, name it with --harmless."
            )

    def next_page_of(self, output: str, listing: Item, moves: Sequence[Move]) -> FieldSpec:
        """The spec of an output that is read again, which only its list's next page may be."""
        at = max((n for n, move in enumerate(moves) if move.step.output == output), default=None)
        read, since = (None, ()) if at is None else (moves[at], moves[at + 1 :])
        if read and read.item and read.output and pages.same_list(read.item, listing):
            if since and all(pages.stays_on_list(move, listing) for move in since):
                return read.output
            raise StepRefused(
                f'"{output}" has been read already. It is read again only right after a click '
                "that shows the list's next page."
            )
        raise StepRefused(f'"{output}" has been read already.')


def what_was_read(move: Move) -> str:
    """For a planner, after the read of a list."""
    if move.pager and move.has_pagers:
        return "done; its further pages are read too, with no step of yours"
    said = pages.part_shown(move.before)
    return f'done, but the screen says "{said}" and no pager was found' if said else "done"


def require_whole_lists(moves: Sequence[Move]) -> None:
    """Refuse a trail that would give part of a list as the whole."""
    folded = pages.with_page_loops(moves)
    for move, following in zip_longest(folded, folded[1:]):
        loop = following if following and following.step.action == "repeat" else None
        if not pages.reads_list(move) or (loop and (move.pager or loop.parts)):
            continue
        # Where there are several lists, the words may be about another.
        alone = sum(item.role == "table" for item in move.before.items) <= 1
        longest = max(move.before.items, key=row_count, default=None) is move.item
        if (alone or longest) and (said := pages.part_shown(move.before)):
            raise StepRefused(
                f'The screen says "{said}", so "{move.step.output}" is only part of the list. '
                "Click what shows its next page, and read it again as the same output."
            )
