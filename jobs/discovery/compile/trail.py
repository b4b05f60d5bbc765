"""The steps that a discovery has taken, each with the screen before and after it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from ....capabilities.model.actions import ACTIONS
from ....capabilities.model.fields import FieldSpec
from ....capabilities.model.steps import Step
from ....capabilities.model.targets import Scoped
from ....capabilities.values import templates
from ....capabilities.values.text import folded
from ....surfaces.discovery_protocol import Item, Screen, SentRequest
from .samples import Samples

SETS_FIELD = tuple(
    action
    for action, spec in ACTIONS.items()
    if "target" in spec.needs and "commit" in spec.takes and not spec.sends
)
"""The actions that set a field."""
NAVIGATES = tuple(
    action
    for action, spec in ACTIONS.items()
    if action not in SETS_FIELD
    and not (spec.only_looks or spec.enters_text or {"output", "steps"} & set(spec.needs))
)
"""The actions that enter and read nothing, and so serve to reach another screen."""

Way = Literal["own", "row", "numbered", "last"]
"""How a field in a line is found: as any other, by its row's number, by a name that holds the
number, or in the last row."""


@dataclass(frozen=True, slots=True)
class Echo:
    """A labelled value that repeats an input."""

    input: str
    label: str
    step: Step
    """A step that reads the value."""


@dataclass(slots=True)
class Move:
    """One step that was taken, with the screens around it and the requests that it sent."""

    step: Step
    item: Item | None
    before: Screen
    after: Screen
    name: str = ""
    """The preferred id, which the step gets unless another step has it."""
    expected_text: str | None = None
    """What the planner expected, if the step made it appear."""
    output: FieldSpec | None = None
    switch: str | None = None
    """The boolean input that decides between check and uncheck."""
    requests: tuple[SentRequest, ...] = ()
    unmarked: bool = False
    """It sent requests, and is neither a commit nor declared harmless."""
    held: bool = False
    """It became a commit when its request was about to leave."""
    calls: tuple[SentRequest, ...] = ()
    """Those of its requests that its own scripts made."""
    blocked: tuple[SentRequest, ...] = ()
    """What the page tried to post by itself since the previous move."""
    echoes: list[Echo] = field(default_factory=list[Echo])
    ways: dict[Way, Step] = field(default_factory=dict[Way, Step])
    """For an item in a line: the same step with other targets, which go by the line's place."""
    has_pagers: bool = False
    """For the read of a list: the surface has the `pager` locator."""
    pager: str | None = None
    """The `Item.ref` of the control that led to a list's next page, as the step began."""
    parts: tuple["Move", ...] = ()
    """The moves that the compiler has folded into this one."""
    faded: bool = False
    """The text that shows the goal came after this step, and was gone by the end."""

    @property
    def inputs(self) -> set[str]:
        step = self.step
        texts = [step.value, step.row, step.dialog and step.dialog.value]
        for locator in (*(step.target or ()), *(step.to or ())):
            texts += [locator.name, locator.text, locator.label]
        named = {name for text in texts if text for name in templates.names(text)}
        return named | ({self.switch} if self.switch else set())


@dataclass(frozen=True, slots=True)
class Trail:
    """The record of a finished exploration, from which a capability is compiled."""

    first: Screen
    moves: Sequence[Move]
    phrase: str | None
    samples: Samples

    @property
    def screens(self) -> list[Screen]:
        return [self.first, *(move.after for move in self.moves)]


def scope_of(step: Step) -> dict[str, Any]:
    """The keys that narrow a step's search, for a condition on the same target."""
    return {key: getattr(step, key) for key in Scoped.model_fields}


def signature(screen: Screen) -> int:
    """A hash that is equal for screens that look alike and have the same addresses."""
    items = ((item.kind, item.role, item.name, item.value) for item in screen.items)
    return hash((screen.url.removesuffix("#"), screen.frames, screen.title, *items))


def shows(screen: Screen, text: str) -> bool:
    said = (item.name if item.kind == "control" else _words(item) for item in screen.items)
    return folded(text) in folded(" ".join(said))


def _words(item: Item) -> str:
    return item.name if item.kind == "field" else f"{item.name} {item.value}"


def without_detours(moves: Sequence[Move]) -> list[Move]:
    """Without the moves that led back to an earlier screen, and the entries that were replaced."""
    kept: list[Move] = []
    for move in moves:
        if move.step.action in SETS_FIELD:
            kept = _without_entry(kept, move)
        kept.append(move)
        if move.step.action in SETS_FIELD or _has_effect(move):
            continue
        here = signature(move.after)
        for index in reversed(range(len(kept) - 1)):
            if _has_effect(kept[index]):
                break
            # An entry that changed nothing on the screen is still part of the task.
            if signature(kept[index].before) == here and kept[index].step.action not in SETS_FIELD:
                del kept[index:]
                break
    return kept


def _has_effect(move: Move) -> bool:
    return move.step.commit or move.step.output is not None


def _without_entry(kept: list[Move], move: Move) -> list[Move]:
    for index in reversed(range(len(kept))):
        earlier = kept[index]
        if earlier.step.action not in SETS_FIELD or earlier.step.commit or earlier.requests:
            break
        if earlier.item and move.item and earlier.item.ref == move.item.ref:
            return kept[:index] + kept[index + 1 :]
    return kept
