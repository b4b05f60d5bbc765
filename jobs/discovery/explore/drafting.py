"""From a decision to a step: its target, its templates, and whether it is a commit."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

from pydantic import ValidationError

from ....capabilities.loading.name_checks import pattern_problems
from ....capabilities.model.actions import ACTIONS
from ....capabilities.model.fields import FieldSpec
from ....capabilities.model.steps import DialogRule, Step
from ....capabilities.model.targets import Condition, Locator, Scoped
from ....capabilities.model.wheel import wheel_of
from ....capabilities.policy.urls import absolute
from ....capabilities.redaction import REDACTED
from ....capabilities.values import templates
from ....capabilities.values.convert import read_value, same_value
from ....capabilities.values.patterns import PatternTooSlow, first_group
from ....surfaces.discovery_protocol import Item, Observer, Screen
from ...replay.step_runner import StepRunner
from ..compile.samples import Samples
from ..compile.screen_types import output_spec
from ..compile.trail import SETS_FIELD, Move, Way
from ..compile.words import PLACEHOLDER, slug
from ..planners.protocol import Decision
from ..request import DiscoveryRequest
from .journal import StepRefused
from .list_reads import ListReads
from .targeting import DraftTarget, Targeter
from .write_detection import WriteDetector

_VERBS = {"fill": "enter", "select": "choose", "click": "", "double_click": "open", "goto": "open"}
_SHORTEST_COPY = 3
"""A shorter text may equal a value that was read by chance."""
_PRESSES = tuple(name for name, spec in ACTIONS.items() if spec.sends and "target" in spec.needs)
_CAN_COMMIT = tuple(name for name, spec in ACTIONS.items() if "commit" in spec.takes)


class Drafter:
    """Turns a decision into a valid step, or refuses it with a reason for the planner."""

    def __init__(
        self, runner: StepRunner, observer: Observer, samples: Samples, request: DiscoveryRequest
    ):
        self._runner = runner
        self._observer = observer
        self._samples = samples
        self._targeter = Targeter(runner, observer, samples, request.goal)
        self.write_detector = WriteDetector(request.harmless, request.writes)
        self.names = list(samples.values)
        """The names that a template may refer to."""
        self.taken_ids: set[str] = set()
        self.list_reads = ListReads(runner, self.write_detector)

    def text(self, template: str) -> str:
        """Check that a template names only inputs and what was read, and so no secret."""
        known = (*self.names, *self._values_read())
        try:
            unknown = [name for name in templates.names(template) if name not in known]
        except ValueError as error:
            raise StepRefused(f"The text has {error}.") from None
        if unknown:
            raise StepRefused(f'"{unknown[0]}" is not an input.')
        if REDACTED in template:
            raise StepRefused("A hidden value can only be used by its input's name.")
        if templates.names(template):
            return template
        return self._samples.template(templates.render(template, str))

    def _values_read(self) -> dict[str, str]:
        bindings, specs = self._runner.bindings, self._runner.capability.outputs
        names = (name for name in bindings.outputs if specs[name].type not in ("list", "file"))
        return {name: bindings.text(f"{{{name}}}") for name in names}

    def entry(self, template: str) -> str:
        """What is entered in a field. A text that was read is the output, and not a constant."""
        if templates.names(template):
            return template
        text, bindings = templates.render(template, str), self._runner.bindings
        for name, spelled in self._values_read().items():
            spec, value = bindings.get(name)
            with suppress(ValueError):
                same = same_value(read_value(text, spec, bindings.locale), value, spec)
                if same and len(spelled) >= _SHORTEST_COPY:
                    return f"{{{name}}}"
        return template

    async def is_usable(self, item: Item, screen: Screen) -> bool:
        return await self._targeter.target_for(item, screen) is not None

    async def draft(
        self,
        decision: Decision,
        item: Item | None,
        screen: Screen,
        moves: Sequence[Move],
        entered: Collection[str],
    ) -> Move:
        action, value = decision.action, decision.value and self.text(decision.value)
        if item is not None and (action in SETS_FIELD or action == "type") and item.kind != "field":
            raise StepRefused(f"{action} needs a field, and this is not one.")
        if item is not None and item.kind == "table" and action not in ("read", "scroll"):
            raise StepRefused("A table can only be read.")
        if value and action in ("fill", "type", "select"):
            value = self.entry(value)
        typed = action == "type" or (action == "fill" and item and "multiline" not in item.states)
        if typed and re.search("[\r\n\t]", self._rendered(value)):
            raise StepRefused("A line break or a tab is a key of its own here. Use press.")
        ways = await self._ways(item) if action != "read" else {}
        drafted = item and await self._target_for(item, screen, reading=action == "read", ways=ways)
        keys: dict[str, object] = {"action": action, "value": value}
        move = Move(_PLACEHOLDER_STEP, item, screen, screen)
        if action in ("check", "uncheck") and value:
            move.switch = self._switch(value)
            keys = {"action": "check" if self._samples.values[move.switch] else "uncheck"}
        elif action == "wait":
            keys = {"action": action, "expect": Condition(text=self.text(decision.expect or ""))}
        elif action in ("read", "download") and item and drafted:
            keys = {"action": action, "output": decision.output, "pattern": decision.pattern}
            if item.kind == "table" and decision.output in self._runner.bindings.outputs:
                move.output = self.list_reads.next_page_of(decision.output or "", item, moves)
            else:
                move.output = self._output(decision, item, drafted, entered)
            if item.kind == "table" and action == "read":
                keys["items"] = drafted.offered.items or None
        elif action == "drag":
            keys = {"action": action, "to": await self._drop_target(decision, drafted, screen)}
        elif action == "scroll" and value:
            try:
                wheel_of(self._rendered(value))
            except ValueError as error:
                raise StepRefused(f"{error}.") from None
        if decision.dialog:
            answer = decision.dialog_value and self.text(decision.dialog_value)
            keys["dialog"] = DialogRule(answer=decision.dialog, value=answer)
        if action in _CAN_COMMIT:
            keys["commit"] = decision.commit or self._commits(decision, item, drafted, screen)
        if drafted:
            keys |= {"target": drafted.target, **dict(drafted.scope)}
        move.name = self._name(decision, item, drafted)
        taken = self.taken_ids | {other.step.id for other in moves}
        move.step = self._step(free_id(move.name, taken), keys)
        if move.step.commit and any(_same_write(move.step, other.step) for other in moves):
            raise StepRefused("This write has been made already, and is never made twice.")
        for way, found in ways.items():
            move.ways[way] = move.step.model_copy(
                update={"target": found.target, **dict(found.scope)}
            )
        await self.list_reads.note_pager(move)
        return move

    async def _ways(self, item: Item | None) -> dict[Way, DraftTarget]:
        """Where the item stands, in case the step turns out to be part of a loop over lines."""
        if item is None or item.described or not self._samples.item_fields:
            return {}
        if item.kind != "field" and not item.line:
            return {}
        return await self._targeter.by_place(item, await self._observer.candidates(item))

    async def reading(self, item: Item, screen: Screen) -> Step:
        step = _PLACEHOLDER_STEP.model_copy(update={"action": "read", "value": None})
        return await self.retargeted(step, item, screen)

    async def retargeted(self, step: Step, item: Item, screen: Screen) -> Step:
        """A copy of the step, with a target that finds this item."""
        drafted = await self._target_for(item, screen, reading=step.action == "read")
        return step.model_copy(update={"target": drafted.target, **dict(drafted.scope)})

    async def _target_for(
        self,
        item: Item,
        screen: Screen,
        *,
        reading: bool,
        ways: Mapping[Way, DraftTarget] | None = None,
    ) -> DraftTarget:
        drafted = await self._targeter.target_for(item, screen, reading=reading)
        if drafted := drafted or next(iter((ways or {}).values()), None):
            return drafted
        raise StepRefused(
            "That element is gone, or nothing but its position or this run's data tells it from "
            "others, so another run could not find it."
        )

    async def _drop_target(
        self, decision: Decision, dragged: DraftTarget | None, screen: Screen
    ) -> tuple[Locator, ...]:
        if not 1 <= (decision.to or 0) <= len(screen.items):
            raise StepRefused(f"There is no item {decision.to} on this screen.")
        drop = await self._target_for(screen.items[(decision.to or 0) - 1], screen, reading=False)
        if drop.scope not in (Scoped(), Scoped(frame=dragged and dragged.scope.frame)):
            raise StepRefused("The place to drop on must be told from others by itself.")
        return drop.target

    def _commits(
        self, decision: Decision, item: Item | None, drafted: DraftTarget | None, screen: Screen
    ) -> bool:
        if self.write_detector.declared(item) or (
            decision.dialog == "accept" and decision.dialog_value is None
        ):
            return True
        if decision.action in _PRESSES and item and drafted:
            return self.write_detector.click_writes(item, screen, drafted.element.names)
        if decision.action == "press":
            return self.write_detector.key_writes(self._rendered(decision.value), item, screen)
        if decision.action == "goto":
            address = self._runner.bindings.text(decision.value or "", "url")
            url = absolute(self._runner.profile.base_url or "", address)
            return self.write_detector.goto_writes(url, screen)
        return False

    def _output(
        self, decision: Decision, item: Item, drafted: DraftTarget, entered: Collection[str]
    ) -> FieldSpec:
        name, text = decision.output or "", drafted.element.value
        if name in self._samples.declared:
            raise StepRefused(f'"{name}" is an input. An output needs a name of its own.')
        if name in self._runner.bindings.outputs:
            raise StepRefused(f'"{name}" has been read already.')
        if decision.action == "download":
            return FieldSpec(type="file")
        if decision.pattern is not None:
            try:
                if item.kind == "table" or any(pattern_problems(decision.pattern, ())):
                    raise ValueError
                if templates.names(decision.pattern, regex=True):
                    raise ValueError
                text = first_group(decision.pattern, text) or ""
            except (ValueError, PatternTooSlow):
                raise StepRefused("The pattern is not a usable regular expression here.") from None
        return output_spec(item, text, self._samples, entered, drafted.offered.parts)

    def _switch(self, value: str) -> str:
        name = templates.only_name(value)
        if name not in self._samples.values or self._samples.specs[name].type != "boolean":
            raise StepRefused("The value of a check can only be a boolean input, as in {name}.")
        return name

    def _rendered(self, template: str | None) -> str:
        return self._runner.bindings.text(template or "")

    def _name(self, decision: Decision, item: Item | None, drafted: DraftTarget | None) -> str:
        """The step's id, made from its target: the item's own text may be this run's data."""
        verb, noun = _VERBS.get(decision.action, decision.action), ""
        if drafted and item:
            first = drafted.target[0]
            labels = first.name or first.label or first.text
            noun = labels or drafted.scope.row or self._samples.mask(item.name or item.hint)
        if drafted and (held := PLACEHOLDER.search(drafted.target[0].xpath or "")):
            noun = held[0]
        if decision.action in ("press", "goto"):
            noun = self._samples.mask(decision.value or "")
        if PLACEHOLDER.fullmatch(noun):
            verb = verb or "choose"
        noun = decision.output or noun.replace(REDACTED, " ")
        return slug(f"{verb} {noun}") or decision.action.replace("_", "-")

    def _step(self, step_id: str, keys: dict[str, object]) -> Step:
        try:
            return Step.model_validate({"id": step_id, **keys})
        except ValidationError as error:
            raise StepRefused(
                f"{error.errors()[0]['msg'].removeprefix('Value error, ')}."
            ) from None


_PLACEHOLDER_STEP = Step(id="none", action="press", value="Escape")


def free_id(base: str, taken: Collection[str]) -> str:
    names = (base, *(f"{base}-{number}" for number in range(2, len(taken) + 3)))
    return next(name for name in names if name not in taken)


def _same_write(step: Step, other: Step) -> bool:
    """A key may send the same form as a button, so it counts as a repeat of any commit."""
    if not other.commit:
        return False
    return "press" in (step.action, other.action) or all(
        getattr(step, key) == getattr(other, key) for key in ("target", "to", "row", "value")
    )
