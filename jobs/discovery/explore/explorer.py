"""Performs each decision as an engine step, and records its effect on the screen."""

from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from typing import TypeVar

from ....capabilities.model.steps import DialogRule, Step
from ....capabilities.model.targets import Condition
from ....capabilities.runs.error_groups import TARGET_PROBLEMS
from ....capabilities.runs.result import Fault
from ....capabilities.values import templates
from ....capabilities.values.text import folded
from ....surfaces.discovery_protocol import Item, Observable, Screen
from ...replay.screen.waiting import GRACE_S
from ...replay.step_runner import StepRunner
from ..compile.landmarks import Landmarks
from ..compile.pages import page_loop, part_shown, reads_list, turns_page
from ..compile.samples import Samples
from ..compile.screen_types import echoed
from ..compile.trail import NAVIGATES, Echo, Move, scope_of, shows, signature
from ..compile.words import similarity, stable_text
from ..planners.listings import likeliest_list
from ..planners.protocol import Decision
from ..request import DiscoveryRequest
from .drafting import Drafter
from .journal import StepRefused
from .list_reads import require_whole_lists, what_was_read
from .write_holding import WriteHold

T = TypeVar("T")

_RECOVERABLE = (
    *TARGET_PROBLEMS, "value_rejected", "output_unreadable", "unexpected_dialog", "policy_denied",
)  # fmt: skip
_MOST_TRIED_FIELDS = 60
_MUST_CHANGE_SCREEN = (*NAVIGATES, "wait")
"""Actions that are pointless unless they change the screen."""


class Explorer:
    """Performs decisions on the app, and keeps the moves that a capability is compiled from."""

    def __init__(self, runner: StepRunner, request: DiscoveryRequest) -> None:
        if not isinstance(runner.surface, Observable):
            raise Fault("discovery_failed", "Discovery does not work on this surface.")
        self.runner = runner
        self.observer = runner.surface.observer()
        self.samples = request.samples(runner.profile)
        # One redactor, so that it also knows the secrets and what the engine reads.
        self.samples.redactor = runner.bindings.redactor
        if request.mode == "repair":
            # The capability has its loops already, and their steps name its items.
            self.samples = _without_lists(self.samples)
        for one in self.samples.item_fields.values():
            runner.bindings.name_item(one.item, one.list, one.index)
        self.drafter = Drafter(runner, self.observer, self.samples, request)
        self.write_hold = WriteHold(self.drafter.write_detector)
        runner.screen_requests(self.write_hold)
        self._is_task = request.mode == "task"
        self.moves: list[Move] = []
        self.unmarked_steps: list[str] = []
        """The steps that sent requests without being commits, even if they were dropped."""
        self.screen = self.first = Screen("", "", ())
        self._usable: dict[str, bool] = {}
        self.waited_s = 0.0
        """Time spent waiting for a person, which does not count against the time limit."""

    async def from_entry(self, work: Callable[[], Awaitable[T]]) -> T:
        """Do `work`, and do it again from the start should the app ask for a login."""

        async def from_the_start() -> T:
            self.moves = []
            self.write_hold.resume()
            self.first = await self.look()
            self.observer.sent()
            return await work()

        return await self.runner.from_entry(from_the_start)

    @property
    def entered(self) -> set[str]:
        """The inputs that have been used."""
        names = set(templates.names(self.runner.capability.entry or ""))
        return names.union(*(move.inputs for move in self.moves))

    async def look(self) -> Screen:
        await self.runner.settle()
        self.screen = await self.runner.within_time_limit(self.observer.observe())
        return self.screen

    async def mark_unusable_fields(self) -> None:
        """So that a planner is not offered a field that no target could find again."""
        screen = self.screen
        fields = [item for item in screen.items if item.kind == "field"]
        names = Counter(item.name for item in fields)
        doubtful = [item for item in fields if not item.name or names[item.name] > 1]
        for item in doubtful[:_MOST_TRIED_FIELDS]:
            if item.ref not in self._usable:
                in_loop = bool(item.line and self.samples.item_fields)
                self._usable[item.ref] = in_loop or await self.drafter.is_usable(item, screen)
        items = tuple(
            item if self._usable.get(item.ref, True) else replace(item, states=("unusable",))
            for item in screen.items
        )
        self.screen = replace(screen, items=items)

    async def shows_text(self, text: str, patience_s: float = 0) -> bool:
        """Whether the screen shows this template, by the test that a replay will apply."""
        return await self.runner.comes_to_hold(Condition(text=text), patience_s)

    async def take(self, decision: Decision, item: Item | None) -> str:
        """Returns what happened, in words. Raises `StepRefused` if the step was not taken."""
        return await self.perform_move(await self.draft(decision, item), decision.expect)

    async def draft(self, decision: Decision, item: Item | None) -> Move:
        return await self.drafter.draft(decision, item, self.screen, self.moves, self.entered)

    async def perform_move(self, move: Move, expected: str | None, *, needed: bool = False) -> str:
        """A step that changes nothing is dropped, unless it is known to be `needed`."""
        runner, step = self.runner, move.step
        expected = self.drafter.text(expected) if expected else None
        held = expected is not None and await self.shows_text(expected)
        self.runner.dialogs.clear()
        if step.output and move.output:
            runner.capability.outputs[step.output] = move.output
        self.write_hold.begin(move, self.drafter.write_detector)
        try:
            await self._perform(step)
            came = (
                expected is not None and not held and await self.shows_text(expected, 2 * GRACE_S)
            )
            move.after = await self._after(move)
            await self._await_late_requests(move)
        finally:
            self.write_hold.end(move)
            self._record_requests(move)
        step = move.step
        move.expected_text = expected if came else None
        self._declare_dialog(move)
        if signature(move.after) == signature(move.before) and step.action in _MUST_CHANGE_SCREEN:
            if not (needed or step.commit or move.requests or self.runner.dialogs):
                return "nothing on the screen changed, so the step was dropped"
            return self._keep(move, "nothing on the screen changed")
        if step.action in _MUST_CHANGE_SCREEN:
            self.moves.append(move)
            move.echoes = await self.echoes()
            self.moves.pop()
        if reads_list(move):
            await self._read_other_pages(move)
            return self._keep(move, what_was_read(move))
        return self._keep(move, "done" if came or held or not expected else "the text did not come")

    async def _read_other_pages(self, move: Move) -> None:
        """A task's own outputs are its result, so they can't wait for a replay to be whole."""
        if not self._is_task or move.item is None:
            return
        last = self.moves[-1] if self.moves else None
        is_first = not any(other.step.output == move.step.output for other in self.moves)
        if is_first and last and turns_page(last, move.item) and part_shown(move.before):
            message = "The list was not read from its first page, so the result would be partial."
            raise Fault("incomplete_read", message)
        if move.pager and move.has_pagers:
            loop = page_loop(move.step)
            self.write_hold.resume()
            self.write_hold.cleared |= {step.id for step in loop.steps}
            await self.runner.perform(loop)
            move.after = await self.look()

    async def echoes(self) -> list[Echo]:
        found: dict[str, Echo] = {}
        entered, screen = self.entered, self.screen
        for item in screen.items:
            # Skip table rows: they come in any order, and may hold the value more than once.
            if item.kind != "value" or len(item.row) > 2:
                continue
            name = echoed(item.name, item.value, self.samples, entered)
            if name and name not in found:
                with suppress(StepRefused):
                    found[name] = Echo(name, item.name, await self.drafter.reading(item, screen))
        return list(found.values())

    def _keep(self, move: Move, result: str) -> str:
        self.moves.append(move)
        said = "".join(
            f'; a dialog said "{self.samples.mask(d.text)}"' for d in self.runner.dialogs
        )
        return result + said

    async def _perform(self, step: Step) -> None:
        runner = self.runner
        try:
            await runner.perform(step)
        except StepRefused:
            runner.clear_failure()
            raise
        except Fault as fault:
            if await runner.may_have_written(step, fault) or fault.code not in _RECOVERABLE:
                raise
            runner.clear_failure()
            runner.capability.outputs.pop(step.output or "", None)
            await self.look()
            seen = f' It said: "{fault.observed}".' if fault.code == "unexpected_dialog" else ""
            raise StepRefused(self.samples.mask(f"{fault}{seen}")) from None

    async def _await_late_requests(self, move: Move) -> None:
        """A script may put its request off, and must not have it taken for the next step's."""
        if move.step.commit or move.step.spec.only_looks or move.step.output:
            return
        held = self.write_hold.is_holding
        await self.runner.await_timers(2 * GRACE_S)
        if self.write_hold.is_holding != held:
            move.after = await self._after(move)

    def _record_requests(self, move: Move) -> None:
        runner, move.requests = self.runner, self.write_hold.left(self.observer.sent(), move)
        if move.held and runner.has_intended(move.step):
            move.step = move.step.model_copy(update={"commit": True})
            if move.item:
                self.drafter.write_detector.note_write(move.item)
        elif move.held:
            move.requests = ()  # the approval was not given
        if move.step.commit or self.drafter.write_detector.declared(move.item) is False:
            return
        # A request that the policy does not allow outright was blocked, or approved as a write.
        move.unmarked = any(runner.allows_request(r.method, r.url) for r in move.requests)
        if move.unmarked:
            self.unmarked_steps.append(move.step.id)

    async def _after(self, move: Move) -> Screen:
        """A page's timers can't be seen, so a screen that has not changed is given a moment."""
        clock, before = self.runner.clock, signature(move.before)
        until = clock.now() + (GRACE_S if move.step.action in _MUST_CHANGE_SCREEN else 0)
        while signature(await self.look()) == before and clock.now() < until:
            await self.runner.wait_for_change(until)
        return self.screen

    def _declare_dialog(self, move: Move) -> None:
        if self.runner.dialogs:
            rule = move.step.dialog or DialogRule(answer="accept")
            text = stable_text(self.samples.mask(self.runner.dialogs[0].text))
            dialog = rule.model_copy(update={"text": text})
            move.step = move.step.model_copy(update={"dialog": dialog})
        elif move.step.dialog:
            move.step = move.step.model_copy(update={"dialog": None})

    async def verify_end(self, phrase: str | None, wanted: tuple[str, ...]) -> str | None:
        """Raises `StepRefused` unless the screen shows the task done, and returns that text."""
        if unused := [name for name in self.samples.values if not self._is_used(name)]:
            raise StepRefused(f"No step has used the input {', '.join(unused)}.")
        if unread := [name for name in wanted if name not in self.runner.bindings.outputs]:
            raise StepRefused(f"No step has read the output {', '.join(unread)}.")
        require_whole_lists(self.moves)
        shown = phrase is None or await self.shows_text(phrase, GRACE_S)
        if phrase is not None and not shown and not self._has_faded(phrase):
            raise StepRefused(f'The screen does not show "{phrase}".')
        # A task is never replayed as a proof, so the planner's claim alone is not enough.
        if self._is_task and phrase is None and not self.runner.bindings.outputs:
            raise StepRefused('In "expect", name a text here that shows the goal is reached.')
        commit = next((move for move in reversed(self.moves) if move.step.commit), None)
        if commit is not None:
            is_new = phrase and not shows(commit.before, self.runner.bindings.text(phrase))
            if not is_new and not await self._has_emptied_form(commit):
                raise StepRefused(
                    "Nothing shows that the write landed. Name a text that is on the screen now, "
                    "and was not before the write."
                )
            await self.runner.confirm_commit()
        return phrase

    def _is_used(self, name: str) -> bool:
        """A line's field needs no step where it held the value already, if another line's has."""
        samples, entered = self.samples, self.entered
        own = samples.item_fields.get(name)
        if name in entered or own is None:
            return name in entered
        alike = (
            n for n, f in samples.item_fields.items() if (f.list, f.field) == (own.list, own.field)
        )
        value = samples.values[name]
        text = folded(samples.spelled.get(name, str(value)))
        fields = (item for move in self.moves for item in move.after.items if item.line)
        held = any(item.kind == "field" and folded(item.value) == text for item in fields)
        return any(n in entered and (held or samples.values[n] == value) for n in alike)

    def _has_faded(self, phrase: str) -> bool:
        """Whether the last step that moved on brought this text, as a banner that is gone now."""
        move = next(
            (m for m in reversed(self.moves) if m.step.action in NAVIGATES or m.step.commit), None
        )
        if move is None:
            return False
        text = self.runner.bindings.text(phrase)
        came = shows(move.after, text) or move.expected_text == phrase
        move.faded = came and not shows(move.before, text)
        return move.faded

    async def _has_emptied_form(self, commit: Move) -> bool:
        """Some apps answer a write only with an empty form for the next record. A form that is
        refused keeps its entries, or comes with an alert."""
        before, after = commit.before, commit.after
        alerts = (item.value for item in after.items if item.role == "alert")
        if not commit.requests or not all(shows(before, text) for text in alerts):
            return False
        typed = [
            move
            for move in self.moves
            if move.step.action == "fill" and move.item and not move.item.value
            if move.inputs - self.samples.item_fields.keys() and "secret" not in move.item.states
            if any(item.name == move.item.name and item.value for item in before.items)
        ]
        empty = [Condition(value=m.step.target, equals="", **scope_of(m.step)) for m in typed]
        if not empty or not await self.runner.holds(empty):
            return False
        commit.step = commit.step.model_copy(update={"expect": tuple(empty[:1])})
        return True

    def record_typing(self, move: Move, text: str) -> None:
        """Record a field that a person has filled. The step is not performed again."""
        assert move.item is not None
        move.step = move.step.model_copy(
            update={"value": self.drafter.entry(move.step.value or "")}
        )
        typed = replace(move.item, value=text)
        items = tuple(typed if item.ref == typed.ref else item for item in self.screen.items)
        move.after = self.screen = replace(self.screen, items=items)
        self.moves.append(move)

    async def read_by_label(self, outputs: tuple[str, ...]) -> None:
        """Read each output whose name matches a label on this screen."""
        for name in outputs:
            if name in self.runner.bindings.outputs:
                continue
            values = [item for item in self.screen.items if item.kind in ("value", "table")]
            item = max(values, key=lambda item: similarity(name, item.name), default=None)
            if item is None or similarity(name, item.name) < 0.5:
                item = likeliest_list(name, self.screen.items, self.screen.title)
            if item is not None:
                await self.take(Decision(action="read", ref=0, output=name), item)

    def confirmation_text(self) -> str | None:
        """What the screen says now that it did not before the last write."""
        before = [move.before for move in self.moves if move.step.commit][-1:]
        if not before:
            return None
        # A banner may have faded by now.
        reply = next(move.after for move in reversed(self.moves) if move.step.commit)
        landmarks = Landmarks(self.samples, [self.screen])
        tries = (
            (self.screen, "alert"),
            (reply, "alert"),
            (self.screen, "heading"),
            (self.screen, ""),
        )
        is_last = not any(
            m.step.action in NAVIGATES for m in takewhile(_is_no_commit, reversed(self.moves))
        )
        texts = (
            landmarks.new(screen, before, role)
            for screen, role in tries
            if is_last or screen is self.screen
        )
        return next(filter(None, texts), None)


def _is_no_commit(move: Move) -> bool:
    return not move.step.commit


def _without_lists(samples: Samples) -> Samples:
    specs = {name: spec for name, spec in samples.declared.items() if spec.type != "list"}
    plain = Samples(specs, {n: v for n, v in samples.values.items() if n in specs}, samples.locale)
    plain.redactor = samples.redactor
    return plain
