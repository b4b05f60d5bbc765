"""Where an attempt stands in its capability."""

from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from ....capabilities.model.capability import Capability
from ....capabilities.model.proofs import proof_of
from ....capabilities.model.steps import Step, walk
from ....capabilities.model.targets import Condition
from ....capabilities.runs.progress import Intent


class Round(NamedTuple):
    """One pass through a loop, counted from 0."""

    loop: Step
    number: int
    final: bool
    """Known to be the loop's last."""


class ScreenBefore(NamedTuple):
    """How the screen was when a step acted."""

    step: Step
    document: str
    proof_held: bool
    """The step's proof was true before it acted, so its being true afterwards says little."""
    acted_at: float
    """By the attempt's clock."""


@dataclass(slots=True)
class Cursor:
    """The step and the loop rounds under way, and what the latest action left open."""

    capability: Capability
    step: Step | None = None
    """The step under way, be it a login's or an interruption's."""
    main: Step | None = None
    """The capability's own step that was begun last."""
    acted: bool = False
    """The main step's action has been sent."""
    last_acted: Step | None = None
    """The step whose action was sent last."""
    acted_at: float = 0
    """When that action was begun, by the attempt's clock."""
    rounds: list[Round] = field(default_factory=list[Round])
    logging_in: bool = False
    unproven: ScreenBefore | None = None
    """The latest commit that has no `expect` of its own."""
    app_may_react: bool = False
    """The latest action may have set off something that no `expect` has waited for."""
    forms_sent: int = 0
    """How many of the capability's actions could have sent a form."""
    open_ended: bool = False
    """Steps are being chosen one at a time, so more commits may always follow."""

    def restart(self) -> None:
        """Go back to before the first step."""
        self.step, self.main, self.acted, self.forms_sent = None, None, False, 0

    def begin(self, step: Step, *, own: bool) -> None:
        """`own` is false for the steps of a login, a reset, a reconcile or an interruption."""
        self.step = step
        if own:
            self.main, self.acted = step, False

    def begin_unplanned(self, step: Step) -> None:
        """Make a step that the capability does not hold the main step."""
        self.begin(step, own=True)
        self.open_ended = True

    def return_to(self, step: Step | None) -> None:
        """Name this step in what follows, after other steps were taken on its behalf."""
        self.step = step

    def note_action(self, step: Step, now: float) -> None:
        """The step's input is about to be sent."""
        self.last_acted, self.acted_at = step, now
        self.acted |= step is self.main

    def note_not_acted(self, step: Step) -> None:
        self.acted &= step is not self.main

    def note_acted(self, step: Step) -> None:
        self.app_may_react = step.spec.late_effects
        self.forms_sent += step.spec.sends and step is self.main

    def note_effect(self, *, seen: bool) -> None:
        """Whether the latest action's effect has been seen, by its `expect` or a read-back."""
        self.app_may_react = not seen

    def note_unproven(self, before: ScreenBefore) -> None:
        self.unproven = before

    @contextmanager
    def in_login(self) -> Generator[None]:
        self.logging_in = True
        try:
            yield
        finally:
            self.logging_in = False

    @contextmanager
    def in_round(self, this: Round) -> Generator[None]:
        self.rounds.append(this)
        try:
            yield
        finally:
            self.rounds.pop()

    def proof_of(self, step: Step) -> tuple[Condition, ...]:
        return step.expect if self.open_ended else proof_of(self.capability, step)

    def commits_ahead(self) -> list[Step]:
        """The commits that may still be made, the nearest first."""
        steps = list(walk(self.capability.steps))
        here = next((index for index, step in enumerate(steps) if step is self.main), None)
        ahead = steps if here is None else steps[here + self.acted :]
        again = [step for r in self.rounds if not r.final for step in walk(r.loop.steps)]
        return [step for step in (*ahead, *again) if step.commit]

    def intent(self, step: Step) -> Intent:
        """The intent to record for the step under way, which is about to write."""
        others = self.commits_ahead()
        if step.commit and not self.acted:
            others = others[1:]
        # A write that no step declares may be followed by more of its kind.
        final = step.commit or step is self.capability.steps[-1]
        return Intent(
            step=step.id,
            rounds=tuple(r.number for r in self.rounds),
            last=final and not others and not self.open_ended,
            reconcilable=step.reconcile is not None,
        )

    def intent_by_hand(self) -> Intent | None:
        """The intent to record for an operator, who could make any commit that is still ahead."""
        ahead = self.commits_ahead()
        if not ahead:
            return None
        alone = len(ahead) == 1 and any(step is ahead[0] for step in self.capability.steps)
        return Intent(
            step=ahead[0].id, last=alone, reconcilable=alone and ahead[0].reconcile is not None
        )
