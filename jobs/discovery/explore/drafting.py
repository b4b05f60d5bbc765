"""From a decision to a step: its target, its templates, and whether it is a commit."""

import re
from collections.abc import Collection, Sequence

from pydantic import ValidationError

from ....capabilities.model.actions import ACTIONS
from ....capabilities.loading.name_checks import pattern_problems
from ....capabilities.model.fields import FieldSpec
from ....capabilities.model.steps import DialogRule, Step
from ....capabilities.model.targets import Condition
from ....capabilities.policy.urls import absolute
from ....capabilities.redaction import REDACTED
from ....capabilities.values import templates
from ....capabilities.values.patterns import PatternTooSlow, first_group
from ....surfaces.discovery_protocol import Item, Observer, Screen
from ...replay.step_runner import StepRunner
from ..compile.samples import Samples
from ..compile.screen_types import output_spec
from ..compile.trail import ENTERS, Move
from ..compile.words import PLACEHOLDER, slug
from ..planners.protocol import Decision
from ..request import DiscoveryRequest
from .journal import StepRefused
from .targeting import DraftTarget, Targeter
from .write_detection import WriteDetector

_VERBS = {"fill": "enter", "select": "choose", "click": "", "double_click": "open", "goto": "open"}
_PRESSES = tuple(name for name, spec in ACTIONS.items() if spec.sends and "target" in spec.needs)
_CAN_COMMIT = tuple(name for name, spec in ACTIONS.items() if "commit" in spec.takes)


class Drafter:
    def __init__(
        self, attempt: StepRunner, observer: Observer, samples: Samples, brief: DiscoveryRequest
    ):
        self._attempt = attempt
        self._samples = samples
        self._targeter = Targeter(attempt, observer, samples, brief.goal)
        self.judge = WriteDetector(brief.harmless, brief.writes)
        self.names = list(samples.values)
        """What a template may refer to."""
        self.taken_ids: set[str] = set()

    def text(self, template: str) -> str:
        """A planner's template, once it is known to name inputs only: never a secret."""
        try:
            unknown = [name for name in templates.names(template) if name not in self.names]
        except ValueError as error:
            raise StepRefused(f"The text has {error}.") from None
        if unknown:
            raise StepRefused(f'"{unknown[0]}" is not an input.')
        if REDACTED in template:
            raise StepRefused("A hidden value can only be used by its input's name.")
        if templates.names(template):
            return template
        return self._samples.template(templates.render(template, str))

    async def draft(
        self,
        decision: Decision,
        item: Item | None,
        screen: Screen,
        moves: Sequence[Move],
        entered: Collection[str],
    ) -> Move:
        action, value = decision.action, decision.value and self.text(decision.value)
        if item is not None and (action in ENTERS or action == "type") and item.kind != "field":
            raise StepRefused(f"{action} needs a field, and this is not one.")
        if item is not None and item.kind == "table" and action != "read":
            raise StepRefused("A table can only be read.")
        typed = action == "type" or (action == "fill" and item and "multiline" not in item.states)
        if typed and re.search("[\r\n\t]", self._spelled(value)):
            raise StepRefused("A line break or a tab is a key of its own here. Use press.")
        aim = item and await self._aim(item, screen, reading=action == "read")
        keys: dict[str, object] = {"action": action, "value": value}
        move = Move(_NOTHING, item, screen, screen)
        if action in ("check", "uncheck") and value:
            move.switch = self._switch(value)
            keys = {"action": "check" if self._samples.values[move.switch] else "uncheck"}
        elif action == "wait":
            keys = {"action": action, "expect": Condition(text=self.text(decision.expect or ""))}
        elif action in ("read", "download") and item and aim:
            keys = {"action": action, "output": decision.output, "pattern": decision.pattern}
            move.output = self._output(decision, item, aim, entered)
        if decision.dialog:
            answer = decision.dialog_value and self.text(decision.dialog_value)
            keys["dialog"] = DialogRule(answer=decision.dialog, value=answer)
        if action in _CAN_COMMIT:
            keys["commit"] = decision.commit or self._commits(decision, item, aim, screen)
        if aim:
            keys |= {"target": aim.target, **dict(aim.scope)}
        move.name = self._name(decision, item, aim)
        taken = self.taken_ids | {other.step.id for other in moves}
        move.step = self._step(free_id(move.name, taken), keys)
        if move.step.commit and any(_same_write(move.step, other.step) for other in moves):
            raise StepRefused("This write has been made already, and is never made twice.")
        return move

    async def reading(self, item: Item, screen: Screen) -> Step:
        step = _NOTHING.model_copy(update={"action": "read", "value": None})
        return await self.aimed(step, item, screen)

    async def aimed(self, step: Step, item: Item, screen: Screen) -> Step:
        """The same step, at this item."""
        aim = await self._aim(item, screen, reading=step.action == "read")
        return step.model_copy(update={"target": aim.target, **dict(aim.scope)})

    async def _aim(self, item: Item, screen: Screen, *, reading: bool) -> DraftTarget:
        if aim := await self._targeter.aim(item, screen, reading=reading):
            return aim
        raise StepRefused(
            "That element is gone, or nothing but its position or this run's data tells it from "
            "others, so another run could not find it."
        )

    def _commits(
        self, decision: Decision, item: Item | None, aim: DraftTarget | None, screen: Screen
    ) -> bool:
        if self.judge.told(item) or (decision.dialog == "accept" and decision.dialog_value is None):
            return True
        if decision.action in _PRESSES and item and aim:
            return self.judge.press(item, screen, aim.element.names)
        if decision.action == "press":
            return self.judge.key(self._spelled(decision.value), item, screen)
        if decision.action == "goto":
            address = self._attempt.bindings.text(decision.value or "", "url")
            url = absolute(self._attempt.profile.base_url or "", address)
            return self.judge.address(url, screen)
        return False

    def _output(
        self, decision: Decision, item: Item, aim: DraftTarget, entered: Collection[str]
    ) -> FieldSpec:
        name, text = decision.output or "", aim.element.value
        if name in self._samples.specs:
            raise StepRefused(f'"{name}" is an input. An output needs a name of its own.')
        if name in self._attempt.bindings.outputs:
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
        return output_spec(item, text, self._samples, entered)

    def _switch(self, value: str) -> str:
        name = templates.only_name(value)
        if name not in self._samples.values or self._samples.specs[name].type != "boolean":
            raise StepRefused("The value of a check can only be a boolean input, as in {name}.")
        return name

    def _spelled(self, template: str | None) -> str:
        return self._attempt.bindings.text(template or "")

    def _name(self, decision: Decision, item: Item | None, aim: DraftTarget | None) -> str:
        """From the target, since the item's own words may be this run's data."""
        verb, noun = _VERBS.get(decision.action, decision.action), ""
        if aim and item:
            first = aim.target[0]
            spoken = first.name or first.label or first.text
            noun = spoken or aim.scope.row or self._samples.mask(item.name or item.hint)
        if aim and (held := PLACEHOLDER.search(aim.target[0].xpath or "")):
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


_NOTHING = Step(id="none", action="press", value="Escape")


def free_id(base: str, taken: Collection[str]) -> str:
    names = (base, *(f"{base}-{number}" for number in range(2, len(taken) + 3)))
    return next(name for name in names if name not in taken)


def _same_write(step: Step, other: Step) -> bool:
    """Keys may send the same form as a button, so they count as any write before them."""
    if not other.commit:
        return False
    return "press" in (step.action, other.action) or all(
        getattr(step, key) == getattr(other, key) for key in ("target", "row", "value")
    )
